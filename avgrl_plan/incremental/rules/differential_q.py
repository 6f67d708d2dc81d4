"""Differential Q-learning and Q-planning (Wan, Naik and Sutton 2021)."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...structure.classes import Classes
from ...support.arrays import Floats, Indices
from ...support.jit import inline
from ..features.linear import Linear, adjust, best_estimate, estimate
from ..rule import Rule, Task, Transition
from ..settings import NOT_NEGATIVE


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    features: Linear | None


def start(task: Task, eta: float | None = None) -> Tables:
    basis = task.pair_basis
    return Tables(task.first_pair, basis.zeros(), np.zeros(1), basis.eta if eta is None else eta, basis.features)


@inline
def td_error(tables: Any, step: Transition) -> float:
    next_value = best_estimate(tables.features, tables.first_pair, tables.q, step.next_state)
    # The gain comes last, as it is the one term that waits for the step before.
    return step.reward + next_value - estimate(tables.features, tables.q, step.pair) - tables.gain[0]


@inline
def update(tables: Any, step: Transition, alpha: float) -> None:
    delta = td_error(tables, step)
    adjust(tables.features, tables.q, step.pair, alpha * delta)
    tables.gain[0] += tables.eta * alpha * delta


def guarantee(classes: Classes) -> str:
    return "guaranteed" if classes.weakly_communicating else "not guaranteed: the optimal gain can differ by state"


RANGES = {"eta": NOT_NEGATIVE}
RULE = Rule("differential-q", "control", start, update, takes_features=True, ranges=RANGES, guarantee=guarantee)
