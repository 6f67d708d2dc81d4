"""Diff-GQ1: the gain is one more weight, whose feature is always 1."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..features.linear import Linear, adjust, estimate
from ..rule import WITHOUT_VALUES, Rule, Task, Transition
from ..tables import draw_pair
from .gradient_q import RULE_FIELDS, shrink, widen_gap
from .memory import Memory, recalled, start_memory


class Tables(NamedTuple):
    first_pair: Indices
    target: Floats
    features: Linear | None
    q: Floats
    gain: Floats
    nu: Floats
    constant_nu: Floats  # one number: the part of ν that goes with the gain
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
        constant_nu=np.zeros(1),
        memory=start_memory(task, memory),
        ridge=ridge,
        rng=task.rng,
    )


def update(tables: Tables, step: Transition, alpha: float) -> None:
    pair, reward, next_state = recalled(tables.memory, step, tables.rng)
    next_pair = draw_pair(tables.first_pair, tables.target, next_state, tables.rng)
    features, q = tables.features, tables.q
    delta = reward + estimate(features, q, next_pair) - estimate(features, q, pair) - tables.gain[0]
    expected = tables.constant_nu[0] + estimate(features, tables.nu, pair)
    adjust(features, tables.nu, pair, alpha * (delta - expected))
    tables.constant_nu[0] += alpha * (delta - expected)
    shrink(q, alpha * tables.ridge)
    widen_gap(features, q, pair, next_pair, alpha * expected)
    tables.gain[0] += alpha * expected


RULE = Rule("diff-gq1", "prediction", start, update, searches=WITHOUT_VALUES, **RULE_FIELDS)
