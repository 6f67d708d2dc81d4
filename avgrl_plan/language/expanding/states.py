"""The states of a rule-form model: some cells of its grid, numbered in order."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...model.names import Names
from ...support.arrays import Indices
from ..reading.grid import Grid

TABLE_ROOM = 16  # cells for each state, up to which a table by cell is kept; otherwise cells are searched for


class States(Names):
    def __init__(self, grid: Grid, cells: Indices | None = None) -> None:
        """By default, every cell is a state."""
        super().__init__(grid.size if cells is None else len(cells), self._labels)
        self.grid = grid
        self.cells = None if len(self) == grid.size else cells

    def cells_of(self, states: Indices) -> Indices:
        return np.asarray(states, np.int64) if self.cells is None else self.cells[states]

    def of_cells(self, cells: Indices) -> Indices:
        """-1 where a cell is no state."""
        if self.cells is None:
            return cells
        if self.grid.size <= TABLE_ROOM * len(self):
            return self._by_cell[cells]
        states = np.searchsorted(self.cells, cells).clip(max=len(self) - 1)
        return np.where(self.cells[states] == cells, states, -1)

    @cached_property
    def _by_cell(self) -> Indices:
        state = np.full(self.grid.size, -1, np.int32)
        state[self.cells] = np.arange(len(self))
        return state

    def _labels(self, states: Indices) -> list[str]:
        return self.grid.labels(self.cells_of(states))

    @cached_property
    def positions(self) -> Mapping[str, int]:
        return _ByName(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, States):
            return super().__eq__(other)
        if len(self) != len(other) or self.grid.outline != other.grid.outline:
            return len(self) == len(other) and super().__eq__(other)
        return self.cells is None or np.array_equal(self.cells, other.cells)  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[Any, ...]:
        return States, (self.grid, self.cells)


class _ByName(Mapping[str, int]):
    """A name spells its state's cell, so millions of names need not be made to find one."""

    def __init__(self, states: States) -> None:
        self._states = states

    def __getitem__(self, name: str) -> int:
        cell: Any = self._states.grid.cell_of(name) if isinstance(name, str) else None
        if cell is None or (state := int(self._states.of_cells(cell))) < 0:
            raise KeyError(name)
        return state

    def __iter__(self) -> Iterator[str]:
        return iter(self._states)

    def __len__(self) -> int:
        return len(self._states)
