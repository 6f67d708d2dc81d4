"""Differential TD(λ), on- and off-policy (Naik 2024). Off-policy, the gain's step carries a trace of its own."""

from __future__ import annotations

from typing import NamedTuple

from ...support.arrays import Floats
from ..features.linear import Linear
from ..rule import Rule, Task, Transition
from ..schedules import StepSize
from ..settings import PROBABILITY
from . import differential_td
from .traces import Trace, extend, lambda_of, start_trace


class Tables(NamedTuple):
    v: Floats
    gain: Floats
    eta: float
    features: Linear | None
    trace: Trace
    off_policy: bool


def start(task: Task, eta: float | None = None, lam: float | None = None) -> Tables:
    return Tables(*differential_td.start(task, eta), start_trace(task, lam), task.off_policy)


def update(tables: Tables, step: Transition, alpha: float) -> None:
    trace, change = tables.trace, alpha * differential_td.td_error(tables, step)
    extend(trace, tables.features, step)
    for i in range(trace.counts[0]):
        tables.v[trace.active[i]] += change * trace.weight[trace.active[i]]
    tables.gain[0] += tables.eta * change * (trace.constant[0] if tables.off_policy else 1.0)


RULE = Rule(
    "differential-td-lambda",
    "prediction",
    start,
    update,
    modes=("learn", "replay"),
    takes_features=True,
    td_lambda=lambda_of,
    step_size=StepSize(0.1, "time", halving=500),
    run_step_size=StepSize(0.1, "annealed", halving=20, fall=4),  # a trace shares one step among many states
    ranges=differential_td.RANGES | {"lam": PROBABILITY},
)
