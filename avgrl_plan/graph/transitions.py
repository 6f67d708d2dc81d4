"""The transition table: states own pairs, pairs own outcomes, as in a CSR matrix with grouped rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import INDEX, Floats, Indices, frozen, offsets
from ..support.jit import kernel
from ..support.parallel import in_slices

BATCH = 64  # rows whose cache misses can overlap before the first is evicted again
COPY_WORK = 2  # copying an outcome takes about as long as backing up two


class Transitions(NamedTuple):
    """State s owns pairs `first_pair[s]:first_pair[s + 1]`, and likewise a pair its outcomes.

    Every probability is positive. A successor may repeat. A Markov chain has one pair a state.
    """

    first_pair: Indices
    first_outcome: Indices
    successor: Indices
    probability: Floats

    @classmethod
    def of(cls, first_pair: Any, first_outcome: Any, successor: Any, probability: Any) -> Transitions:
        """Build with the one set of array types that the kernels are compiled for."""
        indices = (frozen(array, INDEX) for array in (first_pair, first_outcome, successor))
        return cls._make((*indices, frozen(probability, float)))

    @property
    def states(self) -> int:
        return len(self.first_pair) - 1

    @property
    def pairs(self) -> int:
        return len(self.first_outcome) - 1

    @property
    def size(self) -> int:
        return len(self.successor)

    def in_floats(self) -> Transitions:
        """Kernels cannot take probabilities that are fractions."""
        return Transitions.of(*self)

    def select(self, pairs: Indices, first_pair: Indices | None = None, rename: Indices | None = None) -> Transitions:
        """Keep `pairs`, in that order, as a chain or grouped by `first_pair`; successor s becomes `rename[s]`."""
        pairs = frozen(pairs, INDEX)
        first = _first_outcomes(self.first_outcome, pairs)
        successor, probability = np.empty(first[-1], INDEX), np.empty(first[-1])
        rename = frozen(() if rename is None else rename, INDEX)
        in_slices(
            _copy_rows, len(pairs), COPY_WORK * len(successor), self, pairs, rename, first, successor, probability
        )
        if first_pair is None:
            first_pair = np.arange(len(pairs) + 1, dtype=INDEX)
        return Transitions.of(first_pair, first, successor, probability)

    def with_state(self, successor: Any, probability: Any) -> Transitions:
        """Append a state with one action."""
        return Transitions.of(
            np.append(self.first_pair, self.pairs + 1),
            np.append(self.first_outcome, self.size + len(successor)),
            np.append(self.successor, np.asarray(successor, INDEX)),
            np.append(self.probability, probability),
        )

    def matrix(self) -> Any:
        """A new scipy sparse matrix, a row for each pair, with repeated successors added up."""
        from scipy.sparse import csr_array

        arrays = (self.probability, self.successor.view(np.int32), self.first_outcome.view(np.int32))
        matrix = csr_array(arrays, shape=(self.pairs, self.states), copy=True)
        matrix.sum_duplicates()
        return matrix

    def merged(self) -> Transitions:
        """The same transitions with each pair's successors distinct and sorted."""
        matrix = self.matrix()
        return Transitions.of(self.first_pair, matrix.indptr, matrix.indices, matrix.data)

    def mix(self, weight: Floats) -> Transitions:
        """The chain that takes each pair with probability `weight`."""
        pairs = np.flatnonzero(weight)
        chain = self.select(pairs)
        if len(pairs) == self.states:
            return chain
        first = chain.first_outcome[offsets(weight > 0)[self.first_pair]]
        probability = chain.probability * np.repeat(weight[pairs], np.diff(chain.first_outcome))
        return Transitions.of(np.arange(self.states + 1), first, chain.successor, probability)


@kernel
def _first_outcomes(first_outcome: Indices, pairs: Indices) -> Indices:
    first = np.zeros(len(pairs) + 1, np.uint32)
    for row, pair in enumerate(pairs):
        first[row + 1] = first[row] + (first_outcome[pair + 1] - first_outcome[pair])
    return first


@kernel
def _copy_rows(
    start: int,
    stop: int,
    transitions: Transitions,
    pairs: Indices,
    rename: Indices,
    first: Indices,
    successor: Indices,
    p: Floats,
) -> None:
    for batch in range(start, stop, BATCH):
        rows = range(np.uint32(batch), np.uint32(min(batch + BATCH, stop)))
        for row in rows:  # touching the rows' ends first lets their cache misses overlap
            if first[row + 1] > first[row]:
                source, last = (
                    transitions.first_outcome[pairs[row]],
                    transitions.first_outcome[pairs[row] + 1] - np.uint32(1),
                )
                successor[first[row]] = transitions.successor[source] | transitions.successor[last]
                p[first[row]] = transitions.probability[source] + transitions.probability[last]
        for row in rows:
            source, target = transitions.first_outcome[pairs[row]], first[row]
            for k in range(first[row + 1] - target):
                state = transitions.successor[np.uint32(source + k)]
                successor[np.uint32(target + k)] = rename[state] if len(rename) else state
                p[np.uint32(target + k)] = transitions.probability[np.uint32(source + k)]
