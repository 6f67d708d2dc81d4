"""Features that are known for every state, or for every pair, before a run starts."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ... import limits
from ...errors import ModelError, quoted
from ...model.space import Space
from ...support.arrays import INDEX, Floats, Indices, owner_of, owners
from . import conditioning
from .basis import Bases, Basis, Features, require_few_weights
from .conditioning import Directions
from .linear import Linear


class ListedFeatures(Features):
    """A sparse matrix with a row for each state or each pair. A pair has its state's features in its action's block."""

    def __init__(self, space: Space, matrix: Any, description: str) -> None:
        self.description, self._space = description, space
        states, pairs = len(space.states), space.pair_count
        if matrix.shape[0] not in (states, pairs):
            raise ModelError(
                f"there must be a row for each of the {states:,} states, or of the {pairs:,} pairs, "
                f"but the shape is {matrix.shape}"
            )
        self.are_by_state = matrix.shape[0] == states
        self.matrix = self._checked(matrix)
        self.width, self.active = self.matrix.shape[1], self.matrix.nnz / self.matrix.shape[0]
        self._shares_weights = bool(np.bincount(self.matrix.indices).max() > 1)
        self.is_like_a_table = not self._shares_weights and bool(np.diff(self.matrix.indptr).all())
        self._has_blocks = self.are_by_state and pairs > states
        self._blocks = len(space.action_names) if self._has_blocks else 1
        require_few_weights(self._blocks * self.width)

    def _checked(self, matrix: Any) -> Any:
        matrix = matrix.astype(float, copy=True)
        matrix.sum_duplicates()
        for term in np.flatnonzero(~(abs(matrix.data) <= limits.MAGNITUDE))[:1]:
            row = owner_of(matrix.indptr, term)
            state = self._space.states[row if self.are_by_state else self._space.state_of(row)]
            raise ModelError(
                f"number {matrix.indices[term]} is {matrix.data[term]:g} in state {quoted(state)}; "
                f"its size must be at most {limits.MAGNITUDE:g}"
            )
        matrix.data[abs(matrix.data) < 1 / limits.MAGNITUDE] = 0  # whose square could not be divided by
        matrix.eliminate_zeros()
        if not matrix.nnz:
            raise ModelError("they are 0 everywhere")
        return matrix

    @cached_property
    def _as_given(self) -> Directions:
        return conditioning.as_given(self.matrix)

    @cached_property
    def _conditioned(self) -> Directions:
        return conditioning.conditioned(self.matrix, self._shares_weights)

    @cached_property
    def _places_of_pairs(self) -> tuple[Indices, Indices]:
        """Each one's row, and the first weight of its block."""
        space = self._space
        if not self._has_blocks:
            return np.arange(space.pair_count, dtype=INDEX), np.zeros(space.pair_count, INDEX)
        return owners(space.first_pair), (space.action_codes().astype(np.int64) * self.width).astype(INDEX)

    @cached_property
    def pair_matrix(self) -> Any:
        """With the blocks written out."""
        row, block = self._places_of_pairs
        rows = self.matrix[row]
        columns = rows.indices + np.repeat(block, np.diff(rows.indptr))
        return type(rows)((rows.data, columns, rows.indptr), (len(row), self._blocks * self.width))

    @cached_property
    def _pair_totals(self) -> Floats:
        from scipy.sparse import csr_array

        row, block = self._places_of_pairs
        membership = csr_array((np.ones(len(row)), (block // self.width, row)), (self._blocks, self.matrix.shape[0]))
        return (membership @ self.matrix).toarray().ravel()

    def like_a_table_of(self, by_pair: bool) -> float:
        return self._entries(self._conditioned, by_pair)

    def _entries(self, directions: Directions, by_pair: bool) -> float:
        return directions.entries * self._space.pair_count / self.matrix.shape[0] if by_pair else directions.entries

    def start(self, is_conditioned: bool) -> Bases:
        directions = self._conditioned if is_conditioned else self._as_given
        matrix = directions.matrix
        first = matrix.indptr.astype(INDEX)
        terms = first[:-1], first[1:], matrix.indices.astype(INDEX), matrix.data, directions.direction
        is_partition = bool((np.diff(matrix.indptr) == 1).all() and (matrix.data == 1).all())

        def basis(row: Indices, block: Indices, shape: tuple[int, ...], totals: Floats, by_pair: bool) -> Basis:
            linear = Linear(row, block, *terms, np.zeros(len(row)))
            eta = 1 / self._entries(directions, by_pair)
            return Basis(linear, shape, self.like_a_table_of(by_pair), eta, totals, is_partition)

        shape = (self._blocks, self.width) if self._has_blocks else (self.width,)
        by_pair = basis(*self._places_of_pairs, shape, self._pair_totals, by_pair=True)
        if not self.are_by_state:
            return Bases(None, by_pair)
        states = np.arange(matrix.shape[0], dtype=INDEX)
        return Bases(basis(states, np.zeros_like(states), (self.width,), matrix.sum(axis=0), by_pair=False), by_pair)
