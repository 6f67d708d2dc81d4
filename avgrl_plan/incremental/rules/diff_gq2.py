"""Diff-GQ2: a second, independent sample stands for the gain, so that the weights are learned without it.

So it updates after every other step.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ...support.jit import inline
from ..features.linear import Linear, adjust, estimate
from ..rule import ON_POLICY, UNIFORM, Rule, Task, Transition
from ..tables import draw_pair
from .gradient_q import RULE_FIELDS, shrink, widen_gap
from .memory import Memory, recalled, start_memory

IS_WAITING, PAIR, NEXT_PAIR = range(3)  # the entries of `Tables.first`


class Tables(NamedTuple):
    first_pair: Indices
    target: Floats
    features: Linear | None
    q: Floats
    gain: Floats
    nu: Floats
    first: Indices  # of the two samples
    first_reward: Floats
    memory: Memory
    ridge: float
    rng: Any


def start(task: Task, ridge: float = 0.0, memory: int | None = None) -> Tables:
    basis = task.pair_basis
    return Tables(
        first_pair=task.first_pair,
        target=task.target,
        features=basis.features,
        q=basis.zeros(),
        gain=np.zeros(1),
        nu=basis.zeros(),
        first=np.zeros(3, np.uint32),
        first_reward=np.zeros(1),
        memory=start_memory(task, memory),
        ridge=ridge,
        rng=task.rng,
    )


def update(tables: Tables, step: Transition, alpha: float) -> None:
    pair, reward, next_state = recalled(tables.memory, step, tables.rng)
    next_pair = draw_pair(tables.first_pair, tables.target, next_state, tables.rng)
    features, q, first = tables.features, tables.q, tables.first
    if not first[IS_WAITING]:
        first[IS_WAITING], first[PAIR], first[NEXT_PAIR], tables.first_reward[0] = 1, pair, next_pair, reward
        return
    first[IS_WAITING] = 0
    first_rate = _rate(features, q, first[PAIR], tables.first_reward[0], first[NEXT_PAIR])
    rate = _rate(features, q, pair, reward, next_pair)
    expected = estimate(features, tables.nu, pair)
    adjust(features, tables.nu, pair, alpha * (rate - first_rate - expected))
    shrink(q, alpha * tables.ridge)
    widen_gap(features, q, pair, next_pair, alpha * expected)
    widen_gap(features, q, first[PAIR], first[NEXT_PAIR], -alpha * expected)
    tables.gain[0] += alpha * ((first_rate + rate) / 2 - tables.gain[0])


@inline
def _rate(features: Linear | None, q: Floats, pair: Any, reward: float, next_pair: Any) -> float:
    """The gain that one sample suggests."""
    return reward + estimate(features, q, next_pair) - estimate(features, q, pair)


# In a sweep, the two samples would always be neighbours.
RULE = Rule("diff-gq2", "prediction", start, update, searches=(UNIFORM, ON_POLICY), **RULE_FIELDS)
