"""The layout that the explicit files of PRISM and Storm share."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path

import numpy as np

from ..errors import ModelError
from ..parsing.numerals import parse_indices, parse_numbers
from ..support.arrays import EXACT_BELOW, Array
from ..support.files import read_text
from ..support.words import counted

LABEL_COLUMN = 4  # after the state, the choice, the successor and the probability
_INITIAL = re.compile(r"\s*(?:-\s+){1,2}(\d{1,18})\s+(\S+)\s*")  # a row from no state, and by no choice


class Listing:
    """A file of comments, then perhaps a header line, then rows of words."""

    def __init__(self, path: Path, has_header: bool) -> None:
        text = read_text(path)
        top = re.match(r"(?:[ \t]*(?:#.*)?\n)*", text)
        assert top is not None
        self.path, self.comments, body = path, top[0], text[top.end() :].rstrip()
        self.header_line = self.comments.count("\n") + 1
        self._lines, self._commented = body.split("\n") if body else [], "\n#" in body or " #" in body
        self.header = self._lines.pop(0).split() if has_header and self._lines else []
        self._first_line = self.header_line + has_header
        self.initial_states: dict[int, str] = {}  # each with its probability, if that is given
        for i, line in enumerate(self._lines):
            if not (initial := _INITIAL.fullmatch(line)):
                break
            self.initial_states[int(initial[1])] = initial[2].removeprefix("-")
            self._lines[i] = ""

    def require_declared_rows(self) -> None:
        if not self.header:
            return
        rows = len(self._lines) if self._is_plain else len(self._filled_lines)
        if self.header[-1] != str(rows):
            cause = f"the file lists {counted(rows, 'row')}, which is not what its header says"
            raise ModelError(f"{self.path}:{self.header_line}: {cause}")

    @property
    def _is_plain(self) -> bool:
        return not self._commented and all(map(str.strip, self._lines))

    @cached_property
    def _filled_lines(self) -> list[tuple[int, list[str]]]:
        return [(i, words) for i, line in enumerate(self._lines) if (words := line.split()) and words[0][0] != "#"]

    def place(self, row: int | np.integer) -> str:
        return f"{self.path}:{self._first_line + self._filled_lines[row][0]}: "

    def numbers(self, limits_by_column: list[int], exact: bool) -> list[Array]:
        """The columns of indices, each below its limit, and then the column of numbers."""
        count = len(limits_by_column)
        columns = None if exact or not self._lines else self._plain(count)
        if columns is None:
            rows = [words for _, words in self._filled_lines]
            if short := [i for i, words in enumerate(rows) if len(words) <= count]:
                raise ModelError(f"{self.place(short[0])}a row needs {count + 1} numbers")
            texts = list(zip(*rows, strict=False)) or [()] * (count + 1)
            columns = [
                *(parse_indices(column, self.place) for column in texts[:count]),
                parse_numbers(texts[count], exact, self.place),
            ]
        for values, limit in zip(columns, limits_by_column, strict=False):
            if len(bad := np.flatnonzero((values < 0) | (values >= limit))):
                raise ModelError(f"{self.place(bad[0])}the index {values[bad[0]]} is not from 0 to {limit - 1}")
        return columns

    def _plain(self, count: int) -> list[Array] | None:
        try:
            table = np.loadtxt(self._lines, comments=None, usecols=range(count + 1), ndmin=2)
        except ValueError:
            return None  # fractions, comments or a mistake
        *indices, numbers = table.T  # as floats, since numpy before 2.3 would read the integer 1 from "1.5"
        if not all(((column == column.round()) & (abs(column) < EXACT_BELOW)).all() for column in indices):
            return None
        return [*(column.astype(np.int64) for column in indices), numbers.copy()]

    def labels(self, rows: list[int]) -> list[str]:
        """The word after the four numbers of an MDP's row, if any."""
        lines = self._lines
        if not self._is_plain:
            lines = [" ".join(words) for _, words in self._filled_lines]
        return [
            "".join(lines[row].split()[LABEL_COLUMN : LABEL_COLUMN + 1]) if row < len(lines) else "" for row in rows
        ]
