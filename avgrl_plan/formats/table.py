"""CSV tables as spreadsheets save them: any separator, a title above the header, empty rows, decimal commas."""

from __future__ import annotations

import csv
import difflib
import io
import re
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from ..arrays import Array, Indices
from ..errors import ModelError, ModelWarning, quoted
from ..files import from_spreadsheet, read_text
from ..garbage import gc_paused
from .numerals import parse_numbers
from .source import Positions, factorize

SLICE = 250_000  # characters, few enough for their cells to stay in the cache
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

    def __init__(self, path: Path, separator: str, cells: Mapping[str, Sequence[str]], lines: Indices) -> None:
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
        tidy = [from_spreadsheet(text) if text[:1] == "'" else text for text in map(str.strip, texts)]
        if "" in tidy:
            raise ModelError(
                f"{self.place(int(np.argmax(codes == tidy.index(''))))}the {column} is empty; every row needs one"
            )
        spelling: dict[str, str] = {}  # an accent may be a character of its own or part of its letter
        for name in (*known, *tidy):
            if not name.isascii():
                spelling.setdefault(normalize("NFC", name), name)
        if spelling:
            tidy = [spelling.get(normalize("NFC", name), name) for name in tidy]
        names, renumbered = factorize(tidy, known)
        return names, renumbered[codes]

    def numbers(self, column: str, exact: bool = False, blank: str = "") -> Array:
        """An empty cell counts as `blank`."""
        if not exact and (plain := self._plain_numbers(column)) is not None:
            return plain
        texts, codes = self.distinct(column)
        tidy = partial(self._with_decimal_point, blank=blank)
        return parse_numbers(texts, exact, lambda i: self.place(int(np.argmax(codes == i)), column), tidy)[codes]

    def _plain_numbers(self, column: str) -> Array | None:
        """A shortcut for a column in which nothing needs tidying."""
        return None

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
    layout = find_layout(text[:1_000_000].split("\n", HEADER_SEARCH), path, required, optional)
    body = "".join(text.split("\n", layout.header_line)[layout.header_line :]).rstrip("\n")
    with gc_paused():
        try:
            return _RegularTable(path, layout, body)
        except ValueError:
            return _any_table(path, layout, body)


def decimal_mark(sample: str, separator: str) -> str | None:
    """The mark that a table's numbers use, if its first rows leave no doubt."""
    if separator == ",":
        return "."
    marks = set(re.findall(rf"(?:^|[{separator}])-?0([.,])\d+(?=$|[{separator}])", sample, re.MULTILINE))
    return marks.pop() if len(marks) == 1 else None if marks or separator == ";" else "."


class _RegularTable(Table):
    """A table with full rows of plain numbers, read by numpy. Raises ValueError for any other."""

    def __init__(self, path: Path, layout: Layout, body: str) -> None:
        self._source, positions = (path, layout, body), {name: Positions() for name in NAME_COLUMNS}
        if not (mark := decimal_mark(body[:SLICE], layout.separator)) or f'{layout.separator} "' in body:
            raise ValueError
        numeric = [i for name, i in layout.columns.items() if name not in NAME_COLUMNS]
        options: dict[str, Any] = {
            "dtype": ",".join("f8" if i in numeric else "O" for i in range(layout.width)),
            "converters": dict.fromkeys(numeric if mark == "," else (), _comma_float),
            "delimiter": layout.separator,
        }
        parts: dict[str, list[Array]] = {name: [] for name in layout.columns}
        start = 0
        while start <= len(body):
            stop = body.find("\n", start + SLICE) % (len(body) + 1)
            texts, start = body[start:stop].split("\n"), stop + 1
            rows: Any = (
                np.loadtxt(texts, comments=None, quotechar='"', ndmin=1, **options) if all(texts) else np.empty(0)
            )
            if len(rows) != len(texts):
                raise ValueError
            for name, i in layout.columns.items():
                cells = rows[f"f{i}"]
                parts[name].append(cells.copy() if i in numeric else positions[name].of(cells.tolist()))
        self._names = {name: list(found) for name, found in positions.items()}
        self._columns = {name: np.concatenate(pieces) for name, pieces in parts.items()}
        if not all(map(str.strip, positions["state"])) or not all(np.isfinite(c).all() for c in self._columns.values()):
            raise ValueError
        lines = np.arange(len(self._columns["state"])) + layout.header_line + 1
        super().__init__(path, layout.separator, dict.fromkeys(layout.columns, ()), lines)

    def distinct(self, column: str) -> tuple[list[str], Indices]:
        if column in NAME_COLUMNS:
            return self._names[column], self._columns[column]
        return self._as_text.distinct(column)

    def _plain_numbers(self, column: str) -> Array:
        return self._columns[column]

    @cached_property
    def _as_text(self) -> Table:
        return _any_table(*self._source)


def _comma_float(text: str) -> float:
    return float(text.replace(".", "?").replace(",", "."))


def _any_table(path: Path, layout: Layout, body: str) -> Table:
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
                lines.append(layout.header_line + reader.line_num)
    except csv.Error as error:
        raise ModelError(f"{path}:{layout.header_line + reader.line_num}: {error}") from None
    columns = list(zip(*rows, strict=True)) or [()] * layout.width
    return Table(path, layout.separator, {name: columns[i] for name, i in layout.columns.items()}, np.array(lines, int))
