"""Wang's stochastic primal-dual method (2017) on the linear program's saddle point.

The distribution over pairs takes exponentiated steps and the values take clipped gradient steps. Pairs
are drawn uniformly and weighted by the distribution. Rewards are scaled to a range of 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..rule import Rule, Task, Transition
from ..schedules import StepSize
from ..settings import POSITIVE
from ..tables import v_value
from .differential_td import td_error

SPARE_MIXING_TIME = 10.0  # the values are clipped as if the model mixed in a step a state, and this many more
LEAST_MASS = 1e-9  # so that a pair that looked poor can come back


class Tables(NamedTuple):
    first_pair: Indices
    v: Floats
    gain: Floats
    mass: Floats  # by pair, with mean near 1
    averaged: Floats  # later steps count for more
    total: Floats  # of `mass`; then the steps taken
    kappa: float
    scale: float
    bound: float


def start(task: Task, kappa: float = 20.0) -> Tables:
    """The distribution's step is `kappa` times the values'."""
    scale = task.reward_span
    return Tables(
        first_pair=task.first_pair,
        v=np.zeros(task.states),
        gain=np.zeros(1),
        mass=np.ones(task.pairs),
        averaged=np.zeros(task.pairs),
        total=np.array([task.pairs, 0.0]),
        kappa=kappa,
        scale=scale,
        bound=scale * (SPARE_MIXING_TIME + task.states),
    )


def update(tables: Tables, step: Transition, alpha: float) -> None:
    v, mass, pairs = tables.v, tables.mass, len(tables.mass)
    weight = mass[step.pair] * pairs / tables.total[0]
    delta = td_error(tables, step)
    change = min(alpha * weight, 1.0)
    v[step.state] = min(v[step.state] + change * tables.scale, tables.bound)
    v[step.next_state] = max(v[step.next_state] - change * tables.scale, -tables.bound)
    tables.gain[0] += min(alpha * weight / pairs, 1.0) * delta
    grown = max(mass[step.pair] * np.exp(min(tables.kappa * alpha * delta / tables.scale, 1.0)), LEAST_MASS)
    tables.total[0] += grown - mass[step.pair]
    tables.total[1] += 1
    mass[step.pair] = grown
    tables.averaged[step.pair] += weight * tables.total[1]
    if tables.total[1] % pairs == 0:  # keep the mean at 1, at a constant cost per step
        factor, tables.total[0] = pairs / tables.total[0], 0.0
        for pair in range(pairs):
            mass[pair] *= factor
            tables.total[0] += mass[pair]


RULE = Rule(
    "primal-dual",
    "control",
    start,
    update,
    modes=("plan",),
    step_size=StepSize(0.001, "time", halving=10_000),
    value=v_value,
    values=lambda tables: tables.v,
    preferences=lambda tables: tables.averaged,
    ranges={"kappa": POSITIVE},
)
