"""GradientDICE (Zhang, Liu and Whiteson 2020): learn τ, the ratio of the target's frequency of each pair to the data's.

The gain is the mean of τ·R over the data so far, divided by the mean of τ.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..rule import Rule, Task, Transition
from ..schedules import StepSize
from ..settings import POSITIVE
from ..tables import draw_pair, no_value


class Tables(NamedTuple):
    first_pair: Indices
    target: Floats
    tau: Floats
    dual: Floats
    excess: Floats  # u: how far the mean of τ is above 1
    gain: Floats
    visits: Floats
    paid: Floats
    sums: Floats  # of τ·R and of τ, over the data
    penalty: float
    rng: Any


def start(task: Task, penalty: float = 1.0) -> Tables:
    return Tables(
        first_pair=task.first_pair,
        target=task.target,
        tau=np.ones(task.pairs),
        dual=np.zeros(task.pairs),
        excess=np.zeros(1),
        gain=np.zeros(1),
        visits=np.zeros(task.pairs),
        paid=np.zeros(task.pairs),
        sums=np.zeros(2),
        penalty=penalty,
        rng=task.rng,
    )


def update(tables: Tables, step: Transition, alpha: float) -> None:
    pair, next_pair = step.pair, draw_pair(tables.first_pair, tables.target, step.next_state, tables.rng)
    tau, dual, excess = tables.tau[pair], tables.dual[pair], tables.excess[0]
    change = -alpha * (tables.dual[next_pair] - dual + tables.penalty * excess)
    tables.tau[pair] += change
    tables.dual[next_pair] += alpha * tau
    tables.dual[pair] -= alpha * (tau + dual)
    tables.excess[0] += alpha * tables.penalty * (tau - 1 - excess)
    tables.sums[0] += change * tables.paid[pair] + tables.tau[pair] * step.reward
    tables.sums[1] += change * tables.visits[pair] + tables.tau[pair]
    tables.paid[pair] += step.reward
    tables.visits[pair] += 1
    tables.gain[0] = tables.sums[0] / tables.sums[1] if tables.sums[1] else 0.0


RULE = Rule(
    "gradient-dice",
    "prediction",
    start,
    update,
    step_size=StepSize(0.05, "time", halving=2_000),
    value=no_value,
    values=lambda t: t.tau,
    ranges={"penalty": POSITIVE},
)
