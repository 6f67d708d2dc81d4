"""Centered Differential TD (Wan, Naik and Sutton 2021): V less its long-run mean, which is the bias itself."""

from __future__ import annotations

from typing import NamedTuple

from ...support.arrays import Floats
from ..features.linear import Linear
from ..rule import Rule, Task, Transition
from . import differential_td
from .centering import CENTERING_RANGES, Centering, center, start_centering


class Tables(NamedTuple):
    v: Floats
    gain: Floats
    eta: float
    features: Linear | None
    centering: Centering


def start(task: Task, eta: float | None = None, beta: float | None = None, kappa: float | None = None) -> Tables:
    return Tables(*differential_td.start(task, eta), start_centering(task.states, beta, kappa))


def update(tables: Tables, step: Transition, alpha: float) -> None:
    differential_td.update(tables, step, alpha)
    center(tables.centering, tables.v[step.state], step.state, step.next_state, alpha, step.ratio)


def value(tables: Tables, state: int, pair: int) -> float:
    return tables.v[state] - tables.centering.offset[0]


RULE = Rule(
    "centered-differential-td",
    "prediction",
    start,
    update,
    run_step_size=differential_td.LOCAL_CLOCKS,
    value=value,
    values=lambda t: t.v - t.centering.offset,
    ranges=differential_td.RANGES | CENTERING_RANGES,
)
