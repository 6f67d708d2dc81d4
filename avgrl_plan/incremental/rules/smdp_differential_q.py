"""Differential Q with durations (Wan, Naik and Sutton 2021, on options).

Time is counted in units of the shortest action, so that dividing by a duration never enlarges a step.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ...support.jit import inline
from ..features.linear import Linear, adjust, best_estimate, estimate
from ..rule import Rule, Task, Transition
from ..settings import Range
from . import differential_q


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    features: Linear | None
    length: Floats  # each pair's mean duration so far
    visits: Floats
    unit: float
    beta: float  # the step size of the lengths; 0 for the plain mean


def start(task: Task, eta: float | None = None, beta: float | None = None) -> Tables:
    duration = None if task.stepped is None else task.stepped.duration
    unit = 1.0 if duration is None else float(duration[duration > 0].min())
    return Tables(*differential_q.start(task, eta), np.full(task.pairs, unit), np.zeros(task.pairs), unit, beta or 0.0)


@inline
def update(tables: Tables, step: Transition, alpha: float) -> None:
    length = tables.length[step.pair] if tables.visits[step.pair] or tables.beta else step.duration
    next_value = best_estimate(tables.features, tables.first_pair, tables.q, step.next_state)
    delta = step.reward - length * tables.gain[0] + next_value - estimate(tables.features, tables.q, step.pair)
    change = alpha * delta / max(length, tables.unit)
    adjust(tables.features, tables.q, step.pair, tables.unit * change)
    tables.gain[0] += tables.eta * change
    tables.visits[step.pair] += 1
    tables.length[step.pair] = length + (step.duration - length) * (tables.beta or 1 / tables.visits[step.pair])


RANGES = differential_q.RANGES | {"beta": Range(above=0, most=1)}
RULE = Rule("smdp-differential-q", "control", start, update, uses_durations=True, takes_features=True, ranges=RANGES)
