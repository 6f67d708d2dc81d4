"""Differential TD-learning and TD-planning, on- and off-policy (Wan, Naik and Sutton 2021)."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...structure.classes import Classes
from ...support.arrays import Floats
from ...support.jit import inline
from ..features.linear import Linear, adjust, estimate
from ..rule import Rule, Task, Transition, one_step
from ..schedules import StepSize
from ..settings import NOT_NEGATIVE


class Tables(NamedTuple):
    v: Floats
    gain: Floats
    eta: float
    features: Linear | None


def start(task: Task, eta: float | None = None) -> Tables:
    basis = task.state_basis
    return Tables(basis.zeros(), np.zeros(1), basis.eta if eta is None else eta, basis.features)


@inline
def td_error(tables: Any, step: Transition) -> float:
    next_value = estimate(tables.features, tables.v, step.next_state)
    return step.reward + next_value - estimate(tables.features, tables.v, step.state) - tables.gain[0]


@inline
def update(tables: Any, step: Transition, alpha: float) -> None:
    change = alpha * step.ratio * td_error(tables, step)
    adjust(tables.features, tables.v, step.state, change)
    tables.gain[0] += tables.eta * change


def guarantee(classes: Classes) -> str:
    return "guaranteed for every policy" if classes.unichain else "guaranteed for policies with one recurrent class"


RANGES = {"eta": NOT_NEGATIVE}
# Off-policy, the proof needs a clock for each state, and one clock for all can diverge.
LOCAL_CLOCKS = StepSize(schedule="visits", halving=1000)
RULE = Rule(
    "differential-td",
    "prediction",
    start,
    update,
    takes_features=True,
    td_lambda=one_step,
    ranges=RANGES,
    run_step_size=LOCAL_CLOCKS,
    guarantee=guarantee,
)
