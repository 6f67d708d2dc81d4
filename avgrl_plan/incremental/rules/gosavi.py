"""Gosavi's rule for semi-Markov models (2004): the gain is a ratio of slower running means of reward and time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..features.linear import Linear
from ..rule import Rule, Task, Transition
from ..schedules import StepSize
from ..settings import POSITIVE
from ..tables import best_value
from . import differential_q
from .time_scales import slower


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    features: Linear | None
    largest_step: Floats
    means: Floats  # of reward and of duration, on greedy steps


def start(task: Task, eta: float | None = None) -> Tables:
    return Tables(*differential_q.start(task, eta), np.zeros(1), np.zeros(2))


def update(tables: Tables, step: Transition, alpha: float) -> None:
    greedy = tables.q[step.pair] == best_value(tables, step.state)
    target = step.reward - step.duration * tables.gain[0] + best_value(tables, step.next_state)
    tables.q[step.pair] += alpha * (target - tables.q[step.pair])
    if greedy:
        beta = tables.eta * slower(alpha, tables.largest_step)
        tables.means[0] += beta * (step.reward - tables.means[0])
        tables.means[1] += beta * (step.duration - tables.means[1])
        tables.gain[0] = tables.means[0] / tables.means[1] if tables.means[1] > 0 else 0.0


RULE = Rule(
    "gosavi",
    "control",
    start,
    update,
    modes=("learn",),
    step_size=StepSize(schedule="time"),
    on_policy=True,  # as its gain is that of the states that it visits
    starts_from=("initial_values",),
    uses_durations=True,
    ranges={"eta": POSITIVE},
)
