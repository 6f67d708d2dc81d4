"""CSV tables as spreadsheets save them: any separator, a title above the header, empty rows, decimal commas."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow.compute as pc

from ..errors import ModelError, quoted
from ..support.arrays import Array, Indices, Mask
from ..support.factorize import factorize
from ..support.files import from_spreadsheet, read_utf8, with_line_feeds
from .table_cells import line_after, read_cells
from .table_header import HEADER_SEARCH, Columns, Header, find_header, note_unknown, split_lines
from .table_numbers import Marks, Notation, distinct_texts, shows_mark

TRUTHS = dict.fromkeys(["true", "yes", "1", "1.0"], True) | dict.fromkeys(["false", "no", "0", "0.0", ""], False)
_LINE = rb"([^\r\n]*)(?:\r\n|\r|\n|\Z)"


def read_table(path: Path, columns: Columns, data: bytes | None = None) -> Table:
    data = read_utf8(path) if data is None else data
    header, start = header_of(data, path, columns)
    return Table(path, header, read_cells(data, start, header, path), columns).with_rows()


def header_of(data: bytes, path: Path, columns: Columns) -> tuple[Header, int]:
    """And where the rows start."""
    top = list(itertools.islice(re.finditer(_LINE, data), HEADER_SEARCH))
    header = find_header(split_lines([line[1].decode() for line in top]), path, columns)
    note_unknown(header, path)
    return header, top[header.line - 1].end()


class Table:
    """Columns of text, without the empty rows."""

    def __init__(self, path: object, header: Header, cells: Any, columns: Columns, marks: Marks | None = None) -> None:
        """The decimal `marks` are those of the whole file, if these cells are only part of it."""
        self.path, self.header, self._all_rows = path, header, cells
        self._filled = _filled_rows([cells[position] for position in header.columns.values()])
        if len(self._filled) < len(cells):
            cells = cells.take(self._filled)
        self._columns = {name: cells[position] for name, position in header.columns.items()}
        numeric = [self._columns[name] for name in (*columns.numbers, *columns.optional_numbers) if name in self]
        self.marks = Marks(partial(shows_mark, numeric)) if marks is None else marks
        self._notation = Notation(self.marks, header.separator)

    def with_rows(self) -> Table:
        if not len(self):
            raise ModelError(f"{self.path}: the table has no rows under its header")
        return self

    def __len__(self) -> int:
        return len(self._filled)

    @property
    def last_line(self) -> int:
        return line_after(self._all_rows, self.header) - 1

    def __contains__(self, column: str) -> bool:
        return column in self._columns

    def place(self, row: int) -> str:
        return f"{self.path}:{line_after(self._all_rows.slice(0, self._filled[row]), self.header)}: "

    def names(self, column: str, known: Sequence[str] = ()) -> tuple[list[str], Indices]:
        """The names in order of appearance, after those already `known`, and each row's position among them."""
        texts, codes = distinct_texts(self._columns[column])
        tidy = [from_spreadsheet(with_line_feeds(text).strip()) for text in texts]
        if "" in tidy:
            row = int(np.argmax(codes == tidy.index("")))
            raise ModelError(f"{self.place(row)}the {column} is empty; every row needs one")
        names, renumbered = factorize(_spelled_alike(tidy, known), known)
        return names, renumbered[codes]

    def texts(self, column: str) -> list[str]:
        return [from_spreadsheet(text.strip()) for text in self._columns[column].to_pylist()]

    def numbers(self, column: str, exact: bool = False, blank: str = "") -> Array:
        """An empty cell counts as `blank`."""
        return self._notation.numbers(self._columns[column], lambda row: f"{self.place(row)}{column}: ", exact, blank)

    def truths(self, column: str) -> Mask:
        texts, codes = distinct_texts(self._columns[column])
        for i in (i for i, text in enumerate(texts) if text.strip().lower() not in TRUTHS):
            raise ModelError(
                f"{self.place(int(np.argmax(codes == i)))}{column}: {quoted(texts[i])} is not true or false"
            )
        return np.array([TRUTHS[text.strip().lower()] for text in texts])[codes]


def _filled_rows(columns: list[Any]) -> Indices:
    is_empty = np.ones(len(columns[0]), bool)
    for column in columns:
        is_empty &= (np.array(pc.binary_length(column)) == 0) | np.array(pc.utf8_is_space(column))
        if not is_empty.any():
            break
    return np.flatnonzero(~is_empty)


def _spelled_alike(names: list[str], known: Sequence[str]) -> list[str]:
    """An accent may be a character of its own or part of its letter. The first spelling of a name stands for both."""
    spelling: dict[str, str] = {}
    for name in (*known, *names):
        if not name.isascii():
            spelling.setdefault(normalize("NFC", name), name)
    if not spelling:
        return names
    return [spelling.get(normalize("NFC", name), name) for name in names]
