"""Expand many states or pairs, in pieces that fit the cache."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ...support.arrays import Indices
from ..branching.draws import TooManyRows
from ..expressions.scope import SLICE_ROWS
from ..reading.rules import Rules
from .pair_outcomes import Expanded, Slice
from .states import States

FIRST_PIECE = 256  # pairs, which show how many outcomes a pair has
GROWTH = 16  # of a piece over the last, at most


class Piece(NamedTuple):
    row: Indices  # by pair, a position among the cells that were asked for
    code: Indices
    expanded: Expanded


class Expander:
    def __init__(self, rules: Rules, states: States, by_payment: bool = True, first_piece: int = FIRST_PIECE) -> None:
        self._rules = rules
        self._slice = partial(Slice, rules, states, by_payment=by_payment)
        most_outcomes = max(len(recipe.outcomes) for recipe in rules.recipes)
        self._pairs_a_piece = first_piece if rules.has_draws else SLICE_ROWS // max(most_outcomes, 1)

    def slices(self, cells: Indices) -> Iterator[tuple[int, Slice]]:
        """Each with the position of its first cell. Their pairs can be listed at once."""
        step = max(1, SLICE_ROWS // self._rules.codes)
        for start in range(0, len(cells), step):
            yield start, self._slice(cells[start : start + step])

    def of_cells(self, cells: Indices) -> Iterator[Piece]:
        """All their pairs, in order."""
        for start, some in self.slices(cells):
            yield from self._pieces(some, start, *some.pairs())

    def of_pairs(self, cells: Indices, codes: Indices) -> Iterator[Piece]:
        for start in range(0, len(cells), SLICE_ROWS):
            own = slice(start, start + SLICE_ROWS)
            some = self._slice(cells[own])
            yield from self._pieces(some, start, np.arange(len(cells[own])), codes[own])

    def _pieces(self, some: Slice, first_row: int, rows: Indices, codes: Indices) -> Iterator[Piece]:
        done = 0
        while done < len(rows):
            own = slice(done, done + self._pairs_a_piece)
            count = len(rows[own])
            try:
                expanded = some.expand(rows[own], codes[own])
            except TooManyRows:
                if count == 1:
                    raise
                self._pairs_a_piece = max(1, count // GROWTH)
                continue
            fitting = count * SLICE_ROWS // max(len(expanded.outcomes.pair), 1)
            self._pairs_a_piece = max(1, min(fitting, GROWTH * self._pairs_a_piece))
            done += count
            yield Piece(first_row + rows[own], codes[own], expanded)
