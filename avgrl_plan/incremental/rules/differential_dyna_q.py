"""Differential Dyna-Q: after each real step, more steps of the same update on samples of a learned model."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..defaults import TAPERED_IN_TIME
from ..features.linear import Linear
from ..rule import Rule, Task, Transition
from ..schedules import StepSize
from ..settings import Range
from . import differential_q
from .tally import Tally, draw_recorded, record, start_tally

MOST_PLANNING_STEPS = 10_000  # for one real step; Ctrl-C is looked for only between real ones


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    features: Linear | None
    model: Tally
    tried: Indices  # the pairs taken so far; the last entry is their number
    planning_steps: int
    rng: Any


def start(task: Task, eta: float | None = None, planning_steps: int = 5) -> Tables:
    tried = np.zeros(task.pairs + 1, np.uint32)
    return Tables(*differential_q.start(task, eta), start_tally(task), tried, int(planning_steps), task.rng)


def update(tables: Tables, step: Transition, alpha: float) -> None:
    differential_q.update(tables, step, alpha)
    model = tables.model
    if not model.visits[step.pair]:
        tables.tried[tables.tried[-1]] = step.pair
        tables.tried[-1] += 1
    record(model, step)
    for _ in range(tables.planning_steps):
        pair = tables.tried[int(tables.rng.random() * tables.tried[-1])]
        k = draw_recorded(model, pair, tables.rng)
        imagined = Transition(step.state, pair, model.paid[k] / model.times[k], model.successor[k], 1.0, 1.0)
        differential_q.update(tables, imagined, alpha)  # which has no use for the state


RULE = Rule(
    "differential-dyna-q",
    "control",
    start,
    update,
    modes=("learn", "replay"),
    step_size=StepSize(schedule="time"),
    run_step_size=TAPERED_IN_TIME,  # as the imagined steps take the size of the real one
    effort=0.25,  # as each real step brings several more updates
    ranges=differential_q.RANGES | {"planning_steps": Range(least=0, most=MOST_PLANNING_STEPS)},
)
