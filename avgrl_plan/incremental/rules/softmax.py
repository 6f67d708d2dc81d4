"""A policy that is the softmax of preferences.

A table's probabilities are kept, and renewed when their preferences change. With features a change reaches any state,
so they are worked out whenever they are needed.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...model.policy import Policy
from ...support.arrays import Floats, Indices
from ...support.jit import inline, lean_kernel
from ..features.linear import Linear, estimate
from ..rule import Task
from ..tables import draw_pair


class Softmax(NamedTuple):
    first_pair: Indices
    features: Linear | None
    preference: Floats  # the weights
    probability: Floats  # by pair


def start_softmax(task: Task) -> Softmax:
    basis = task.pair_basis
    return Softmax(task.first_pair, basis.features, basis.zeros(), Policy.uniform(task).probabilities.copy())


def act(tables: Any, state: int, rng: Any) -> Any:
    prepare(tables.policy, state)
    return draw_pair(tables.first_pair, tables.policy.probability, state, rng)


@inline
def prepare(policy: Softmax, state: Any) -> None:
    """Before this state's probabilities are read."""
    if not _is_table(policy.features):
        _soften(policy, state)


@inline
def renew(policy: Softmax, first_state: Any, stop: Any) -> None:
    """After a change to these states' preferences."""
    if _is_table(policy.features):
        for state in range(first_state, stop):
            _soften(policy, np.uint32(state))


@inline
def _is_table(features: Linear | None) -> bool:
    return features is None


@inline
def _soften(policy: Softmax, state: Any) -> None:
    pairs, top, total = range(policy.first_pair[state], policy.first_pair[state + 1]), -np.inf, 0.0
    for pair in pairs:
        policy.probability[pair] = estimate(policy.features, policy.preference, pair)
        top = max(top, policy.probability[pair])
    for pair in pairs:
        policy.probability[pair] = np.exp(policy.probability[pair] - top)
        total += policy.probability[pair]
    for pair in pairs:
        policy.probability[pair] /= total


def probabilities(tables: Any) -> Floats:
    if tables.policy.features is not None:
        _soften_all(tables.policy)
    return tables.policy.probability


@lean_kernel
def _soften_all(policy: Softmax) -> None:
    for state in range(len(policy.first_pair) - 1):
        _soften(policy, np.uint32(state))


RULE_FIELDS: dict[str, Any] = {
    "modes": ("learn",),
    "act": act,
    "preferences": lambda tables: tables.policy.preference,
    "probabilities": probabilities,
    "takes_features": True,
}
