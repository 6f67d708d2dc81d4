"""Reading and changing estimates, so that one rule serves both a table and features.

An *entry* is a state or a pair. Where `features` is None the weights are the table itself, and numba compiles that case
apart, so a table pays nothing for the choice.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ...support.jit import inline, lean_kernel
from ..tables import epsilon_greedy, greatest


class Linear(NamedTuple):
    """Each entry's features are a row of a sparse matrix, placed in a block of the weights."""

    row: Indices  # by entry
    block: Indices  # by entry, the first weight of its block
    begin: Indices  # by row, where its terms are in the next three
    end: Indices
    column: Indices
    value: Floats
    direction: Floats  # in which a step moves the weights: the value, perhaps rescaled
    estimates: Floats  # by entry: room for those that were last asked for


@inline
def estimate(features: Linear | None, weights: Floats, entry: Any) -> float:
    """w·x."""
    if features is None:
        return weights[entry]
    return _weighted_sum(features, features.value, weights, entry)


@inline
def adjust(features: Linear | None, weights: Floats, entry: Any, change: float) -> None:
    """w += change·x."""
    if features is None:
        weights[entry] += change
        return
    row, block = features.row[entry], features.block[entry]
    for term in range(features.begin[row], features.end[row]):
        k = np.uint32(term)
        weights[block + features.column[k]] += change * features.direction[k]


@inline
def effect_on_total(features: Linear | None, totals: Floats, entry: Any) -> float:
    """How far adjusting an entry by 1 moves the sum of all estimates. `totals` is the sum of all their features."""
    if features is None:
        return 1.0
    return _weighted_sum(features, features.direction, totals, entry)


@inline
def _weighted_sum(features: Linear, terms: Floats, weights: Floats, entry: Any) -> float:
    row, block, total = features.row[entry], features.block[entry], 0.0
    for term in range(features.begin[row], features.end[row]):
        k = np.uint32(term)
        total += terms[k] * weights[block + features.column[k]]
    return total


@inline
def best_estimate(features: Linear | None, first_pair: Indices, weights: Floats, state: Any) -> float:
    """max Q(state, ·)."""
    if features is None:
        return greatest(first_pair, weights, state)
    _estimate_pairs(features, first_pair, weights, state)
    return greatest(first_pair, features.estimates, state)


@inline
def nearly_greedy(
    features: Linear | None, first_pair: Indices, weights: Floats, state: Any, epsilon: float, rng: Any
) -> Any:
    """An ε-greedy pair."""
    if features is None:
        return epsilon_greedy(first_pair, weights, state, epsilon, rng)
    _estimate_pairs(features, first_pair, weights, state)
    return epsilon_greedy(first_pair, features.estimates, state, epsilon, rng)


@inline
def _estimate_pairs(features: Linear, first_pair: Indices, weights: Floats, state: Any) -> None:
    for pair in range(first_pair[state], first_pair[state + np.uint32(1)]):
        features.estimates[np.uint32(pair)] = _weighted_sum(features, features.value, weights, np.uint32(pair))


@inline
def terms_of(features: Linear | None, entry: Any) -> tuple[Any, Any]:
    """The range of its terms, for `term_of`. In a table each entry has one."""
    if features is None:
        return 0, 1
    return features.begin[features.row[entry]], features.end[features.row[entry]]


@inline
def term_of(features: Linear | None, entry: Any, k: Any) -> tuple[Any, float, float]:
    """The position of its weight, its value and its direction."""
    if features is None:
        return np.uint32(entry), 1.0, 1.0
    return np.uint32(features.block[entry] + features.column[k]), features.value[k], features.direction[k]


@inline
def q_estimate(tables: Any, state: int, pair: int) -> float:
    return estimate(tables.features, tables.q, pair)


@inline
def v_estimate(tables: Any, state: int, pair: int) -> float:
    return estimate(tables.features, tables.v, state)


def all_estimates(features: Linear | None, weights: Floats) -> Floats:
    """By entry."""
    if features is None:
        return weights
    _estimate_each(features, weights)
    return features.estimates.copy()


@lean_kernel
def _estimate_each(features: Linear, weights: Floats) -> None:
    for entry in range(len(features.row)):
        features.estimates[entry] = estimate(features, weights, entry)
