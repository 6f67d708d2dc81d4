"""CSV tables as spreadsheets save them: any separator, a title above the header, empty rows, decimal commas."""

from __future__ import annotations

import csv
import difflib
import io
import re
import warnings
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Indices
from ..errors import ModelError, ModelWarning, quoted
from ..files import from_spreadsheet, read_text
from .numerals import parse_numbers
from .source import factorize, gc_paused

HEADER_SEARCH = 50  # lines
NAME_COLUMNS = ("state", "action", "next_state")
SYNONYMS = {
    "state": "s from fromstate currentstate",
    "action": "a",
    "next_state": "nextstate next to tostate snext successor",
    "probability": "p prob",
    "reward": "r rewards",
    "cost": "costs",
    "behaviour_probability": "behaviourprobability behaviorprobability behaviourprob behaviorprob behaviour behavior "
    "propensity probability prob p b",
}
_GROUPED = {
    ",": re.compile(r"[+\-−]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
    ".": re.compile(r"[+\-−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
}
_UNCLEAR = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")


class Layout(NamedTuple):
    separator: str
    header_line: int  # from 1
    width: int
    columns: dict[str, int]


def find_layout(lines: Sequence[str], path: Path, required: Sequence[str], optional: Sequence[str]) -> Layout:
    """The header is the first line that names every required column."""
    known = {word: name for name in (*required, *optional) for word in (name, *SYNONYMS.get(name, "").split())}
    nearest: tuple[int, list[str]] = (1, list(required))
    for number, line in enumerate(lines[:HEADER_SEARCH], 1):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:10_000].replace("\r", "")], delimiter=separator, skipinitialspace=True), [])
            words = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in cells]
            names = [known.get(word) for word in words]
            if missing := [name for name in required if name not in names]:
                nearest = min(nearest, (number, missing), key=lambda candidate: len(candidate[1]))
                continue
            for cell, word, name in zip(cells, words, names, strict=True):
                if name and names.count(name) > 1:
                    raise ModelError(f"{path}:{number}: two columns give the {name}")
                if word and not name:
                    if near := [n for n in difflib.get_close_matches(word, optional, 1, 0.8) if n not in names]:
                        raise ModelError(f"{path}:{number}: unknown column {quoted(cell)}; did you mean '{near[0]}'?")
                    warnings.warn(f"{path}: the column {quoted(cell)} is not used", ModelWarning, stacklevel=2)
            return Layout(separator, number, len(cells), {name: i for i, name in enumerate(names) if name})
    raise ModelError(
        f"{path}:{nearest[0]}: the header has no column for {', '.join(nearest[1])}; it needs {', '.join(required)}"
    )


class Table:
    """Columns of text. `lines` holds each row's line in the file."""

    def __init__(self, path: Path, separator: str, cells: dict[str, Sequence[str]], lines: Indices) -> None:
        self.path, self.separator, self.lines, self._cells = path, separator, lines, cells
        if not len(lines):
            raise ModelError(f"{path}: the table has no rows under its header")

    def __contains__(self, column: str) -> bool:
        return column in self._cells

    def place(self, row: int, column: str = "") -> str:
        return f"{self.path}:{self.lines[row]}: " + f"{column}: " * bool(column)

    def distinct(self, column: str) -> tuple[list[str], Indices]:
        return factorize(self._cells[column])

    def names(self, column: str, known: Sequence[str] = ()) -> tuple[list[str], Indices]:
        """The names in order of appearance, after those already `known`, and each row's position among them."""
        texts, codes = self.distinct(column)
        tidy = [from_spreadsheet(text.strip()) for text in texts]
        if "" in tidy:
            raise ModelError(
                f"{self.place(int(np.argmax(codes == tidy.index(''))))}the {column} is empty; every row needs one"
            )
        names, renumbered = factorize(tidy, known)
        return names, renumbered[codes]

    def numbers(self, column: str, exact: bool = False, blank: str = "") -> Array:
        """An empty cell counts as `blank`."""
        if not exact and self.separator != ";" and (plain := self._plain_numbers(column)) is not None:
            return plain
        texts, codes = self.distinct(column)
        tidy = partial(self._with_decimal_point, blank=blank)
        return parse_numbers(texts, exact, lambda i: self.place(int(np.argmax(codes == i)), column), tidy)[codes]

    def _plain_numbers(self, column: str) -> Array | None:
        try:
            values = np.fromiter(map(float, self._cells[column]), float, len(self.lines))
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def _with_decimal_point(self, text: str, blank: str) -> str:
        text = text.strip() or blank
        if _UNCLEAR.fullmatch(text):
            mark = text[-4]
            if self._decimal_marks != {mark} and (mark == "," or self._decimal_marks or self.separator == ";"):
                if len(self._decimal_marks) != 1:
                    raise ModelError(
                        f"{quoted(text)} could be about one or about a thousand; add a digit, or drop the separator"
                    )
                return text.replace(mark, "")
        elif _GROUPED[","].fullmatch(text):
            text = text.replace(".", "")
        elif _GROUPED["."].fullmatch(text):
            text = text.replace(",", "")
        return re.sub(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d|/))", "", text).replace(",", ".")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that the table's unambiguous numbers use."""
        texts = (
            text.strip() for column in self._cells if column not in NAME_COLUMNS for text in self.distinct(column)[0]
        )
        clear = (text for text in texts if not _UNCLEAR.fullmatch(text))
        return {marks[-1] for text in clear if (marks := re.findall("[.,]", text)) and marks.count(marks[-1]) == 1}


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    text = read_text(path)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    layout = find_layout(text[:1_000_000].split("\n", HEADER_SEARCH), path, required, optional)
    body = "".join(text.split("\n", layout.header_line)[layout.header_line :]).rstrip("\n")
    with gc_paused():
        columns = None if '"' in body else split_columns(body, layout.width, layout.separator)
        if columns is not None and all(map(str.strip, set(columns[layout.columns["state"]]))):
            lines = np.arange(len(columns[0]))
        else:
            columns, lines = _ragged_columns(body, layout, path)
    cells = {name: columns[i] for name, i in layout.columns.items()}
    return Table(path, layout.separator, cells, lines + layout.header_line + 1)


def split_columns(body: str, width: int, separator: str | None = None) -> list[Sequence[str]] | None:
    """The columns of a text whose every line has `width` cells, without a loop over the lines; otherwise None."""
    gap = separator or " "
    cells = body.replace("\n", f"{gap}\0{gap}").split(separator)
    rows = body.count("\n") + 1
    if len(cells) != rows * (width + 1) - 1 or cells[width :: width + 1].count("\0") != rows - 1:
        return None
    return [cells[i :: width + 1] for i in range(width)]


def _ragged_columns(body: str, layout: Layout, path: Path) -> tuple[list[Sequence[str]], Indices]:
    reader = csv.reader(io.StringIO(body), delimiter=layout.separator, skipinitialspace=True, strict=False)
    rows, lines = [], []
    try:
        for row in reader:
            if (row and row[0]) or "".join(row).strip():
                if len(row) != layout.width:
                    if "".join(row[layout.width :]).strip():
                        raise csv.Error(
                            "the row has more cells than the header; quote a name or number that holds the separator"
                        )
                    if not "".join(row).strip():
                        continue
                    row = (row + [""] * layout.width)[: layout.width]
                rows.append(row)
                lines.append(reader.line_num - 1)
    except csv.Error as error:
        raise ModelError(f"{path}:{layout.header_line + reader.line_num}: {error}") from None
    return list(zip(*rows, strict=True)) or [()] * layout.width, np.array(lines, int)
