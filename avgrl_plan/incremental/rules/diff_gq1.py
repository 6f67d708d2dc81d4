"""Diff-GQ1: the gain is one more weight, whose feature is always 1."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..features.linear import Linear, adjust, estimate
from ..rule import Rule, Task, Transition
from ..tables import draw_pair
from .gradient_q import RANGES, RULE_FIELDS, shrink


class Tables(NamedTuple):
    first_pair: Indices
    target: Floats
    features: Linear | None
    q: Floats
    gain: Floats
    nu: Floats
    constant_nu: Floats  # one number: the part of ν that goes with the gain
    ridge: float
    rng: Any


def start(task: Task, ridge: float = 0.0) -> Tables:
    basis = task.pair_basis
    return Tables(
        task.first_pair,
        task.target,
        basis.features,
        basis.zeros(),
        np.zeros(1),
        basis.zeros(),
        np.zeros(1),
        ridge,
        task.rng,
    )


def update(tables: Tables, step: Transition, alpha: float) -> None:
    features, q = tables.features, tables.q
    next_pair = draw_pair(tables.first_pair, tables.target, step.next_state, tables.rng)
    delta = step.reward + estimate(features, q, next_pair) - estimate(features, q, step.pair) - tables.gain[0]
    expected = tables.constant_nu[0] + estimate(features, tables.nu, step.pair)
    adjust(features, tables.nu, step.pair, alpha * (delta - expected))
    tables.constant_nu[0] += alpha * (delta - expected)
    shrink(q, alpha * tables.ridge)
    adjust(features, q, step.pair, alpha * expected)
    adjust(features, q, next_pair, -alpha * expected)
    tables.gain[0] += alpha * expected


RULE = Rule("diff-gq1", "prediction", start, update, ranges=RANGES, **RULE_FIELDS)
