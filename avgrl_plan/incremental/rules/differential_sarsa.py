"""Differential Sarsa (Sutton and Barto 2018, section 10.3): the target uses the action that is taken next.

So each transition waits for the one after it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ...support.jit import inline
from ..features.linear import Linear, adjust, estimate
from ..rule import Rule, Task, Transition
from . import differential_q

PAIR, NEXT_STATE = range(2)  # the entries of `Tables.waiting`
REWARD, ALPHA = range(2)  # and of `Tables.waiting_with`


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    features: Linear | None
    waiting: Indices
    waiting_with: Floats


def start(task: Task, eta: float | None = None) -> Tables:
    return Tables(*differential_q.start(task, eta), np.full(2, -1), np.zeros(2))


@inline
def move_toward(tables: Any, pair: Any, earned: float, later_pair: Any, alpha: float) -> None:
    """`earned` is what was paid between the two pairs, beyond the gain."""
    delta = earned + estimate(tables.features, tables.q, later_pair) - estimate(tables.features, tables.q, pair)
    adjust(tables.features, tables.q, pair, alpha * delta)
    tables.gain[0] += tables.eta * alpha * delta


def update(tables: Tables, step: Transition, alpha: float) -> None:
    if tables.waiting[NEXT_STATE] == step.state:
        pair = np.uint32(tables.waiting[PAIR])
        move_toward(tables, pair, tables.waiting_with[REWARD] - tables.gain[0], step.pair, tables.waiting_with[ALPHA])
    tables.waiting[PAIR], tables.waiting[NEXT_STATE] = step.pair, step.next_state
    tables.waiting_with[REWARD], tables.waiting_with[ALPHA] = step.reward, alpha


RULE = Rule(
    "differential-sarsa",
    "control",
    start,
    update,
    modes=("learn",),
    on_policy=True,
    takes_features=True,
    ranges=differential_q.RANGES,
)
