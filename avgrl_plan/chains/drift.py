"""The expected change of some values in one step."""

from __future__ import annotations

import numpy as np

from ..graph.transitions import Transitions
from ..support.arrays import Floats
from ..support.jit import inline, kernel
from ..support.parallel import in_slices


@inline
def drift(transitions: Transitions, pair: int, values: Floats, here: float) -> float:
    total = 0.0
    for k in range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1]):
        total += transitions.probability[k] * (values[transitions.successor[k]] - here)
    return total


def drifts(transitions: Transitions, values: Floats) -> Floats:
    """Each pair's Σ p·(v[s'] − v[s]); for a chain, (P − I)v."""
    out = np.empty(transitions.pairs)
    in_slices(_drifts, transitions.states, transitions.size, transitions, values, out)
    return out


@kernel
def _drifts(start: int, stop: int, transitions: Transitions, values: Floats, out: Floats) -> None:
    if len(out) == len(values):  # a chain
        for state in range(np.uint32(start), np.uint32(stop)):
            out[state] = drift(transitions, state, values, values[state])
        return
    for state in range(np.uint32(start), np.uint32(stop)):
        for pair in range(transitions.first_pair[state], transitions.first_pair[state + 1]):
            out[pair] = drift(transitions, pair, values, values[state])
