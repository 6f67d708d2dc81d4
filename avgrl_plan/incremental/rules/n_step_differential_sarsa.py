"""n-step Differential Sarsa (Sutton and Barto 2018, section 10.5): the target is n rewards and the next value."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...support.arrays import INDEX, Floats, Indices
from ..features.linear import Linear
from ..observed_space import LIFETIME
from ..rule import Rule, Task, Transition
from ..settings import Count
from . import differential_q
from .differential_sarsa import move_toward

OLDEST, HELD, NEXT_STATE = range(3)  # the entries of `Window.position`


class Window(NamedTuple):
    """The last n steps, in a ring."""

    pair: Indices
    reward: Floats
    alpha: Floats
    position: Indices


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    features: Linear | None
    window: Window


def start(task: Task, eta: float | None = None, n: int = 4) -> Tables:
    if eta is None:
        eta = task.pair_basis.eta / n  # an error holds the gain n times
    window = Window(np.zeros(n, INDEX), np.zeros(n), np.zeros(n), np.array([0, 0, -1]))
    return Tables(*differential_q.start(task, eta), window)


def update(tables: Tables, step: Transition, alpha: float) -> None:
    window, n = tables.window, len(tables.window.pair)
    oldest = window.position[OLDEST]
    held = window.position[HELD] if window.position[NEXT_STATE] == step.state else 0
    if held == n:
        earned = -n * tables.gain[0]
        for reward in window.reward:
            earned += reward
        move_toward(tables, window.pair[oldest], earned, step.pair, window.alpha[oldest])
    window.pair[oldest], window.reward[oldest], window.alpha[oldest] = step.pair, step.reward, alpha
    window.position[OLDEST] = oldest + 1 if oldest + 1 < n else 0
    window.position[HELD] = held + 1 if held < n else n
    window.position[NEXT_STATE] = step.next_state


RULE = Rule(
    "n-step-differential-sarsa",
    "control",
    start,
    update,
    modes=("learn",),
    on_policy=True,
    takes_features=True,
    ranges={**differential_q.RANGES, "n": Count(most=LIFETIME)},
)
