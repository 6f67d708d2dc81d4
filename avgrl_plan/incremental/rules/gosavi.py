"""Gosavi's rule for semi-Markov models (2004): the gain is a ratio of running means of reward and time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..rule import Rule, Task, Transition
from ..schedules import StepSize
from ..tables import best_value
from . import differential_q
from .fading import FADES, fading_greedy


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    epsilon: float
    visits: Floats
    means: Floats  # of reward and of duration, on greedy steps


def start(task: Task, eta: float | None = None, epsilon: float = FADES) -> Tables:
    return Tables(*differential_q.start(task, eta, epsilon), np.zeros(task.states), np.zeros(2))


def update(tables: Tables, step: Transition, alpha: float) -> None:
    greedy = tables.q[step.pair] == best_value(tables, step.state)
    target = step.reward - step.duration * tables.gain[0] + best_value(tables, step.next_state)
    tables.q[step.pair] += alpha * (target - tables.q[step.pair])
    if greedy:
        tables.means[0] += tables.eta * alpha * (step.reward - tables.means[0])
        tables.means[1] += tables.eta * alpha * (step.duration - tables.means[1])
        tables.gain[0] = tables.means[0] / tables.means[1] if tables.means[1] > 0 else 0.0


RULE = Rule(
    "gosavi",
    "control",
    start,
    update,
    modes=("learn",),
    step_size=StepSize(schedule="time"),
    act=fading_greedy,
    uses_durations=True,
    ranges=differential_q.RANGES,
)
