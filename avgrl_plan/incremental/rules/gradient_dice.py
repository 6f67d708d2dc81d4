"""GradientDICE (Zhang, Liu and Whiteson 2020): learn τ, the ratio of the target's frequency of each pair to the data's.

The gain is a running mean of τ·R. The method assumes independent samples, and steps that follow on from one another
bias it badly, so those go into a memory from which each update draws one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..features.linear import Linear, adjust, estimate
from ..rule import WITHOUT_VALUES, Rule, Task, Transition
from ..schedules import StepSize
from ..settings import POSITIVE
from ..tables import draw_pair, no_value
from .memory import MEMORY_RANGES, Memory, recalled, start_memory


class Tables(NamedTuple):
    first_pair: Indices
    target: Floats
    features: Linear | None
    tau: Floats
    dual: Floats
    excess: Floats  # u: how far the mean of τ is above 1
    gain: Floats
    memory: Memory
    penalty: float
    rng: Any


def start(task: Task, penalty: float = 1.0, memory: int | None = None) -> Tables:
    basis = task.pair_basis
    return Tables(
        first_pair=task.first_pair,
        target=task.target,
        features=basis.features,
        tau=np.ones(basis.size) if basis.is_partition else basis.zeros(),
        dual=basis.zeros(),
        excess=np.zeros(1),
        gain=np.zeros(1),
        memory=start_memory(task, memory),
        penalty=penalty,
        rng=task.rng,
    )


def update(tables: Tables, step: Transition, alpha: float) -> None:
    pair, reward, next_state = recalled(tables.memory, step, tables.rng)
    next_pair = draw_pair(tables.first_pair, tables.target, next_state, tables.rng)
    features, excess = tables.features, tables.excess[0]
    tau, dual = estimate(features, tables.tau, pair), estimate(features, tables.dual, pair)
    next_dual = estimate(features, tables.dual, next_pair)
    adjust(features, tables.tau, pair, -alpha * (next_dual - dual + tables.penalty * excess))
    adjust(features, tables.dual, next_pair, alpha * tau)
    adjust(features, tables.dual, pair, -alpha * (tau + dual))
    tables.excess[0] += alpha * tables.penalty * (tau - 1 - excess)
    tables.gain[0] += alpha * (tau * reward - tables.gain[0])


RULE = Rule(
    "gradient-dice",
    "prediction",
    start,
    update,
    step_size=StepSize(0.05, "time", halving=2_000),
    run_step_size=StepSize(0.1, "annealed", halving=20, fall=5),  # a first step of 0.3 can diverge
    searches=WITHOUT_VALUES,
    takes_features=True,
    starts_from=("initial_gain",),
    value=no_value,
    values=lambda t: t.tau,
    ranges={"penalty": POSITIVE, **MEMORY_RANGES},
)
