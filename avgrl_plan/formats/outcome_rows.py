"""Group rows of (state, action, outcome), in any order, into a model's pairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..support.arrays import Indices, offsets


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
