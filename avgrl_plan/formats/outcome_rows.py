"""Group rows of (state, action, outcome), in any order, into a model's pairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Indices, offsets
from ..names import Names
from .source import factorize


class Grouping(NamedTuple):
    order: Indices  # the rows by state, then by the first mention of their action in it
    first_pair: Indices
    first_outcome: Indices

    @property
    def leading_rows(self) -> Indices:
        """The first row of each pair."""
        return self.order[self.first_outcome[:-1]]


def group_rows(state: Indices, action: Indices, states: int) -> Grouping:
    """Rows of one pair usually come together, so whole runs of them are sorted."""
    starts = np.flatnonzero(np.append(True, (state[1:] != state[:-1]) | (action[1:] != action[:-1])))
    sizes, state, action = np.diff(starts, append=len(state)), state[starts], action[starts]
    _, first_run, pair = np.unique(
        state.astype(np.int64) * (int(action.max()) + 1) + action, return_index=True, return_inverse=True
    )
    pair = np.argsort(np.lexsort((first_run, state[first_run])))[pair]
    order = np.argsort(np.repeat(pair, sizes), kind="stable")
    return Grouping(
        order,
        offsets(np.bincount(state[first_run], minlength=states)),
        offsets(np.bincount(pair, sizes).astype(np.int64)),
    )


def label_actions(labels: list[str], first_pair: Indices) -> tuple[Names, Indices]:
    """Names for pairs whose labels may be empty or repeat within a state: those get the action's number."""
    counts = np.diff(first_pair).astype(np.intp)
    state = np.repeat(np.arange(len(counts)), counts)
    position = np.arange(len(state)) - first_pair[state]
    names, codes = factorize(labels)
    if names == [""]:
        return Names(int(counts.max())), position
    while True:
        _, inverse, uses = np.unique(state * len(names) + codes, return_inverse=True, return_counts=True)
        unclear = np.flatnonzero((uses[inverse] > 1) | (codes == (names.index("") if "" in names else -1)))
        if not len(unclear):
            return Names.of(names), codes
        for pair in unclear.tolist():
            labels[pair] = f"{labels[pair]}#{position[pair]}".removeprefix("#")
        names, codes = factorize(labels)
