"""The cells of a grid that meet the condition in `where`, found without looking at each.

A *box* is a run of cells: some elements are fixed, the next lies in a range, and the rest are free. A box in which
the condition cannot hold, as its intervals show, is dropped. The others are split.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import limits
from ...errors import ModelError
from ...support import progress
from ...support.arrays import Indices, Mask
from ..expressions import intervals
from ..expressions.arithmetic import value_in
from ..expressions.operations import Operation, in_order
from ..expressions.scope import SLICE_ROWS
from ..reading.rules import Rules

PARTS = 16  # into which a box is split; a box of no more cells is not worth splitting


def meets_where(rules: Rules, cells: Indices) -> Mask:
    return np.broadcast_to(True if rules.where is None else value_in(rules.scope(cells), rules.where), len(cells))


def allowed_cells(rules: Rules) -> Iterator[Indices]:
    """In order, a slice at a time."""
    return _Search(rules).within(np.zeros(1, np.int64), level=-1, width=1)


class _Search:
    """A box is given by its first cell. The element at `level` has `width` positions in it, a power of 2."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._grid = rules, rules.grid
        self._elements = list(rules.grid.domains)
        self._operations = in_order([rules.where])
        self._looked_at = 0

    def within(self, corners: Indices, level: int, width: int) -> Iterator[Indices]:
        while width == 1 and level + 1 < len(self._elements):
            level += 1
            width = 1 << (self._grid.domains[self._elements[level]].size - 1).bit_length()
        stride = self._grid.strides[self._elements[level]]
        if width * stride <= PARTS or len(corners) * width * stride <= SLICE_ROWS:
            cells = (self._split(corners, level, width, 1)[:, None] + np.arange(stride)).ravel()
            self._count(cells)
            yield cells[meets_where(self._rules, cells)]
            return
        narrower = max(width // PARTS, 1)
        corners = self._split(corners, level, width, narrower)
        self._count(corners)
        corners = corners[self._may_hold(corners, level, narrower)]
        for start in range(0, len(corners), SLICE_ROWS // PARTS):
            yield from self.within(corners[start : start + SLICE_ROWS // PARTS], level, narrower)

    def _split(self, corners: Indices, level: int, width: int, narrower: int) -> Indices:
        element, shifts = self._elements[level], np.arange(0, width, narrower)
        exists = self._grid.positions(element, corners)[:, None] + shifts < self._grid.domains[element].size
        return (corners[:, None] + shifts * self._grid.strides[element])[exists]

    def _may_hold(self, corners: Indices, level: int, width: int) -> Mask:
        spans: dict[Operation, intervals.Interval] = {}
        for i, element in enumerate(self._elements[: level + 1]):
            domain, first = self._grid.domains[element], self._grid.positions(element, corners)
            last = first if i < level else np.minimum(first + width, domain.size) - 1
            spans[self._grid.operations[element]] = domain.interval(first, last)

        def span(value: Any) -> intervals.Interval:
            return spans.get(value, value.interval) if isinstance(value, Operation) else intervals.around(value)

        for operation in self._operations:
            spans[operation] = intervals.after(operation.kind, list(map(span, operation.inputs)))
        return np.broadcast_to(span(self._rules.where).may_be_true, len(corners))

    def _count(self, cells: Indices) -> None:
        progress.report("listing the states", cells[0] / self._grid.size)
        self._looked_at += len(cells)
        if self._looked_at > limits.SEARCHED_CELLS:
            raise ModelError(
                f"'where' would have to be tried on more than {limits.SEARCHED_CELLS:,} combinations; "
                "narrow the variables' ranges, or write 'where: reachable'"
            )
