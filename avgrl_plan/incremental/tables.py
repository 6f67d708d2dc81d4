"""Reading values and choosing actions from a rule's tables. Kernels call these."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..support.arrays import Floats, Indices
from ..support.jit import inline

USUAL_EPSILON = 0.1  # as in the experiments of Wan, Naik and Sutton


@inline
def best_value(tables: Any, state: int) -> float:
    """max Q(state, ·)."""
    best = -np.inf
    for pair in range(tables.first_pair[state], tables.first_pair[state + 1]):
        best = tables.q[pair] if tables.q[pair] > best else best
    return best


@inline
def greedy_pair(tables: Any, state: int, chance: float) -> int:
    """A pair with the greatest Q. `chance`, in [0, 1), picks among ties."""
    best, found, ties = best_value(tables, state), tables.first_pair[state], 0
    for pair in range(tables.first_pair[state], tables.first_pair[state + 1]):
        found = np.uint32(pair) if tables.q[pair] == best else found
        ties += int(tables.q[pair] == best)
    if ties > 1:
        skip = int(chance * ties)
        for pair in range(tables.first_pair[state], tables.first_pair[state + 1]):
            found = np.uint32(pair) if tables.q[pair] == best and skip >= 0 else found
            skip -= int(tables.q[pair] == best)
    return found


@inline
def explore(tables: Any, state: int, epsilon: float, rng: Any) -> Any:
    """Any action with probability `epsilon`, otherwise a greedy one; a single draw serves for both."""
    chance, first = rng.random(), tables.first_pair[state]
    if chance < epsilon:
        return np.uint32(first + int(chance / epsilon * (tables.first_pair[state + 1] - first)))
    return greedy_pair(tables, state, (chance - epsilon) / (1 - epsilon))


@inline
def epsilon_greedy(tables: Any, state: int, rng: Any) -> Any:
    return explore(tables, state, tables.epsilon, rng)


@inline
def draw_pair(first_pair: Indices, probability: Floats, state: int, rng: Any) -> int:
    """A pair of `state`, with the given probabilities."""
    chance, found = rng.random(), first_pair[state]
    for pair in range(first_pair[state], first_pair[state + 1]):
        found = np.uint32(pair) if chance >= 0 and probability[pair] > 0 else found
        chance -= probability[pair]
    return found


@inline
def q_value(tables: Any, state: int, pair: int) -> float:
    return tables.q[pair]


@inline
def v_value(tables: Any, state: int, pair: int) -> float:
    return tables.v[state]


@inline
def no_value(tables: Any, state: int, pair: int) -> float:
    return np.nan
