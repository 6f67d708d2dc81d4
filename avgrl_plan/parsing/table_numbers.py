"""Numbers in a table, whose decimal mark may be a point or a comma and whose thousands may be grouped."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import ModelError, quoted
from ..support.arrays import Floats

ROWS_AT_ONCE = 50_000  # in looking for a decimal mark, which the first rows nearly always show
_PLAIN = r"^-?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$"
_UNCLEAR = r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}"  # about one, or about a thousand
_GROUPED_BY = {
    ".": re.compile(r"[+\-−]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
    ",": re.compile(r"[+\-−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
}
_GROUPING_SPACE = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d|/))")


class Notation:
    """How one table writes its numbers, as all its `columns` of numbers show."""

    def __init__(self, columns: Sequence[Any], separator: str) -> None:
        self._mark: str | None = None  # if the table shows none, or both
        shows_comma = any(_shows(",", column) for column in columns)
        if not shows_comma and separator != ";":  # semicolons go with decimal commas
            self._mark = "."
        elif shows_comma != any(_shows(".", column) for column in columns):
            self._mark = "," if shows_comma else "."
        self._columns = columns

    def plain_numbers(self, cells: Any) -> Floats:
        """NaN for each cell that is more than digits with the table's decimal mark."""
        if self._mark != ".":
            cells = pc.replace_substring(cells, ".", "?")
        if self._mark == ",":
            cells = pc.replace_substring(cells, ",", ".")
        try:
            return pc.cast(cells, pa.float64()).to_numpy().copy()
        except pa.ArrowInvalid:  # Arrow casts all cells or none
            cells = pc.utf8_trim_whitespace(cells)
        plain = pc.match_substring_regex(cells, _PLAIN)
        values = np.full(len(cells), np.nan)
        values[np.array(plain)] = pc.cast(cells.filter(plain), pa.float64())
        return values

    def with_decimal_point(self, text: str) -> str:
        """One number, with no grouping."""
        if re.fullmatch(_UNCLEAR, text):
            return self._clarified(text)
        for grouping, pattern in _GROUPED_BY.items():
            if pattern.fullmatch(text):
                text = text.replace(grouping, "")
                break
        return _GROUPING_SPACE.sub("", text).replace(",", ".")

    def _clarified(self, text: str) -> str:
        mark = "," if "," in text else "."
        if mark == self._mark:
            return text.replace(",", ".")
        if self._mark == "," or (self._mark == "." and self._shows_point):
            return text.replace(mark, "")
        raise ModelError(f"{quoted(text)} could be about one or about a thousand; add a digit, or drop the separator")

    @cached_property
    def _shows_point(self) -> bool:
        return any(_shows(".", column) for column in self._columns)


def _shows(mark: str, cells: Any) -> bool:
    """Whether some number can only be read with this as its decimal mark."""
    last_and_only = rf"^[^{mark}]*[{mark}][^.,]*$"
    for start in range(0, len(cells), ROWS_AT_ONCE):
        some = cells.slice(start, ROWS_AT_ONCE)
        marked = some.filter(pc.match_substring(some, mark))
        marked = marked.filter(pc.match_substring_regex(marked, last_and_only))
        if not pc.all(pc.match_substring_regex(marked, rf"^\s*{_UNCLEAR}\s*$"), min_count=0).as_py():
            return True
    return False
