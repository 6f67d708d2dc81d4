"""CSV tables as spreadsheets save them: any separator, a title above the header, empty rows, decimal commas."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow.compute as pc

from ..errors import ModelError
from ..support.arrays import Array, Indices
from ..support.factorize import factorize
from ..support.files import from_spreadsheet, read_utf8, with_line_feeds
from .numerals import is_in_plain_range, parse_numbers
from .table_cells import line_after, read_cells
from .table_header import HEADER_SEARCH, Header, find_header
from .table_numbers import Notation

_LINE = rb"([^\r\n]*)(?:\r\n|\r|\n|\Z)"


def read_table(path: Path, names: Sequence[str], required: Sequence[str] = (), optional: Sequence[str] = ()) -> Table:
    """It must have the columns of `names` and the `required` columns of numbers, and may have `optional` ones."""
    data = read_utf8(path)
    top = list(itertools.islice(re.finditer(_LINE, data), HEADER_SEARCH))
    header = find_header([line[1].decode() for line in top], path, [*names, *required], optional)
    return Table(path, header, read_cells(data, top[header.line - 1].end(), header, path), names)


class Table:
    """Columns of text, without the empty rows."""

    def __init__(self, path: Path, header: Header, cells: Any, name_columns: Sequence[str]) -> None:
        self.path, self._header, self._all_rows = path, header, cells
        self._filled = _filled_rows([cells[position] for position in header.columns.values()])
        if not len(self._filled):
            raise ModelError(f"{path}: the table has no rows under its header")
        if len(self._filled) < len(cells):
            cells = cells.take(self._filled)
        self._columns = {name: cells[position] for name, position in header.columns.items()}
        numeric = [column for name, column in self._columns.items() if name not in name_columns]
        self._notation = Notation(numeric, header.separator)

    def __contains__(self, column: str) -> bool:
        return column in self._columns

    def place(self, row: int) -> str:
        return f"{self.path}:{line_after(self._all_rows.slice(0, self._filled[row]), self._header)}: "

    def names(self, column: str, known: Sequence[str] = ()) -> tuple[list[str], Indices]:
        """The names in order of appearance, after those already `known`, and each row's position among them."""
        texts, codes = _distinct(self._columns[column])
        tidy = [from_spreadsheet(with_line_feeds(text).strip()) for text in texts]
        if "" in tidy:
            row = int(np.argmax(codes == tidy.index("")))
            raise ModelError(f"{self.place(row)}the {column} is empty; every row needs one")
        names, renumbered = factorize(_spelled_alike(tidy, known), known)
        return names, renumbered[codes]

    def numbers(self, column: str, exact: bool = False, blank: str = "") -> Array:
        """An empty cell counts as `blank`."""
        cells = self._columns[column]
        values = np.empty(len(cells), object) if exact else self._notation.plain_numbers(cells)
        rows = np.arange(len(cells)) if exact else np.flatnonzero(~is_in_plain_range(abs(values)))
        if not len(rows):
            return values
        texts, codes = _distinct(cells.take(rows))

        def place(text: int) -> str:
            return f"{self.place(rows[np.argmax(codes == text)])}{column}: "

        def tidy(text: str) -> str:
            return self._notation.with_decimal_point(text.strip() or blank)

        values[rows] = parse_numbers(texts, exact, place, tidy)[codes]
        return values


def _filled_rows(columns: list[Any]) -> Indices:
    is_empty = np.ones(len(columns[0]), bool)
    for column in columns:
        is_empty &= (np.array(pc.binary_length(column)) == 0) | np.array(pc.utf8_is_space(column))
        if not is_empty.any():
            break
    return np.flatnonzero(~is_empty)


def _distinct(cells: Any) -> tuple[list[str], Indices]:
    """Like `factorize`."""
    encoded = pc.dictionary_encode(cells).combine_chunks()
    return encoded.dictionary.to_pylist(), np.array(encoded.indices)


def _spelled_alike(names: list[str], known: Sequence[str]) -> list[str]:
    """An accent may be a character of its own or part of its letter. The first spelling of a name stands for both."""
    spelling: dict[str, str] = {}
    for name in (*known, *names):
        if not name.isascii():
            spelling.setdefault(normalize("NFC", name), name)
    if not spelling:
        return names
    return [spelling.get(normalize("NFC", name), name) for name in names]
