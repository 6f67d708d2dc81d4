"""Centered Differential Q (Wan, Naik and Sutton 2021): Q less its long-run mean, which is the bias itself."""

from __future__ import annotations

from typing import NamedTuple

from ...support.arrays import Floats, Indices
from ..features.linear import Linear
from ..rule import Rule, Task, Transition
from ..tables import greedy_pair
from . import differential_q
from .centering import CENTERING_RANGES, Centering, center, start_centering


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    features: Linear | None
    centering: Centering


def start(
    task: Task,
    eta: float | None = None,
    beta: float | None = None,
    kappa: float | None = None,
) -> Tables:
    return Tables(*differential_q.start(task, eta), start_centering(task.pairs, beta, kappa))


def update(tables: Tables, step: Transition, alpha: float) -> None:
    differential_q.update(tables, step, alpha)
    next_pair = greedy_pair(tables.first_pair, tables.q, step.next_state, 0.0)
    center(tables.centering, tables.q[step.pair], step.pair, next_pair, alpha, 1.0)


def value(tables: Tables, state: int, pair: int) -> float:
    return tables.q[pair] - tables.centering.offset[0]


RULE = Rule(
    "centered-differential-q",
    "control",
    start,
    update,
    value=value,
    values=lambda t: t.q - t.centering.offset,
    ranges=differential_q.RANGES | CENTERING_RANGES,
)
