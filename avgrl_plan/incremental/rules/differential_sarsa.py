"""Differential Sarsa (Sutton and Barto 2018, section 10.3): the target uses the action that is taken next."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..rule import Rule, Task, Transition
from . import differential_q
from .fading import FADES, fading_greedy


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    epsilon: float
    visits: Floats
    promised: Indices  # the state for which `update` has already chosen, and the pair that it chose
    rng: Any


def start(task: Task, eta: float | None = None, epsilon: float = FADES) -> Tables:
    return Tables(*differential_q.start(task, eta, epsilon), np.zeros(task.states), np.full(2, -1), task.rng)


def act(tables: Tables, state: int, rng: Any) -> Any:
    return np.uint32(tables.promised[1]) if tables.promised[0] == state else fading_greedy(tables, state, rng)


def update(tables: Tables, step: Transition, alpha: float) -> None:
    next_pair = fading_greedy(tables, step.next_state, tables.rng)
    tables.promised[0], tables.promised[1] = step.next_state, next_pair
    delta = step.reward - tables.gain[0] + tables.q[next_pair] - tables.q[step.pair]
    tables.q[step.pair] += alpha * delta
    tables.gain[0] += tables.eta * alpha * delta


RULE = Rule("differential-sarsa", "control", start, update, modes=("learn",), act=act, ranges=differential_q.RANGES)
