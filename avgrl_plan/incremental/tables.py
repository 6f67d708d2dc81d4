"""Reading values and choosing actions from a rule's tables. Kernels call these.

Those that take arrays are compiled once for all rules, and those that take `tables` once for each.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..support.arrays import Floats, Indices
from ..support.jit import inline


@inline
def greatest(first: Indices, values: Floats, state: Any) -> float:
    """Among the entries of `state`."""
    entry, stop = first[state], first[state + np.uint32(1)]
    best = values[entry]
    entry += np.uint32(1)
    while entry < stop:
        best = values[entry] if values[entry] > best else best
        entry += np.uint32(1)
    return best


@inline
def best_value(tables: Any, state: int) -> float:
    """max Q(state, ·)."""
    return greatest(tables.first_pair, tables.q, state)


@inline
def greedy_pair(first_pair: Indices, q: Floats, state: Any, chance: float) -> Any:
    """A pair with the greatest Q. `chance`, in [0, 1), picks among ties."""
    best, found, ties = greatest(first_pair, q, state), first_pair[state], 0
    for pair in range(first_pair[state], first_pair[state + 1]):
        found = np.uint32(pair) if q[pair] == best else found
        ties += int(q[pair] == best)
    if ties > 1:
        skip = int(chance * ties)
        for pair in range(first_pair[state], first_pair[state + 1]):
            found = np.uint32(pair) if q[pair] == best and skip >= 0 else found
            skip -= int(q[pair] == best)
    return found


@inline
def any_pair(first_pair: Indices, state: Any, chance: float) -> Any:
    return np.uint32(first_pair[state] + int(chance * (first_pair[state + 1] - first_pair[state])))


@inline
def epsilon_greedy(first_pair: Indices, q: Floats, state: Any, epsilon: float, rng: Any) -> Any:
    """Any action with probability `epsilon`, otherwise a greedy one; a single draw serves for both."""
    chance = rng.random()
    if chance < epsilon:
        return any_pair(first_pair, state, chance / epsilon)
    return greedy_pair(first_pair, q, state, (chance - epsilon) / (1 - epsilon))


@inline
def draw_pair(first_pair: Indices, probability: Floats, state: int, rng: Any) -> int:
    """A pair of `state`, with the given probabilities."""
    chance, found = rng.random(), first_pair[state]
    for pair in range(first_pair[state], first_pair[state + 1]):
        found = np.uint32(pair) if chance >= 0 and probability[pair] > 0 else found
        chance -= probability[pair]
    return found


@inline
def followed_pair(first_pair: Indices, behaviour: Floats | None, state: Any, chosen: Any, rng: Any) -> Any:
    """The behaviour's, or else the one that was `chosen`."""
    if behaviour is None:
        return chosen
    return draw_pair(first_pair, behaviour, state, rng)


@inline
def ratio_at(target: Floats | None, behaviour: Any, pair: Any) -> float:
    """ρ, which is 1 in control, and 0 for what the behaviour never does."""
    if target is None:
        return 1.0
    return target[pair] / behaviour[pair] if behaviour[pair] else 0.0


@inline
def q_value(tables: Any, state: int, pair: int) -> float:
    return tables.q[pair]


@inline
def v_value(tables: Any, state: int, pair: int) -> float:
    return tables.v[state]


@inline
def no_value(tables: Any, state: int, pair: int) -> float:
    return np.nan
