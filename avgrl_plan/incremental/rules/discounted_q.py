"""Discounted Q-learning (Watkins 1989) with reward centering (Naik, Wan, Tomar and Sutton 2024).

The centre is learned as Differential Q learns its gain. The gain itself is the centre plus (1 − γ) times the long-run
mean of the values, which only a trajectory shows. Elsewhere a centre that moves has to stand for it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..features.linear import Linear, adjust, best_estimate, estimate
from ..rule import WITHOUT_VALUES, Rule, Task, Transition
from ..settings import PROBABILITY
from . import differential_q

USUAL_DISCOUNT = 0.9999  # whose best policy is the best in the long run too, unless the model mixes very slowly
MEAN_VALUE_STEP = 1e-3  # so that the mean of the values is over the last thousand steps or so


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    features: Linear | None
    centre: Floats
    mean_value: Floats
    gamma: float
    carried: float  # the weight of the mean value in the gain


def start(task: Task, eta: float | None = None, gamma: float = USUAL_DISCOUNT) -> Tables:
    carried = 1 - gamma if task.is_trajectory or eta == 0 else 0.0
    return Tables(*differential_q.start(task, eta), np.zeros(1), np.zeros(1), gamma, carried)


def update(tables: Tables, step: Transition, alpha: float) -> None:
    next_value = best_estimate(tables.features, tables.first_pair, tables.q, step.next_state)
    delta = step.reward + tables.gamma * next_value - estimate(tables.features, tables.q, step.pair) - tables.centre[0]
    adjust(tables.features, tables.q, step.pair, alpha * delta)
    tables.centre[0] += tables.eta * alpha * delta
    tables.mean_value[0] += MEAN_VALUE_STEP * (next_value - tables.mean_value[0])
    tables.gain[0] = tables.centre[0] + tables.carried * tables.mean_value[0]


def settle(tables: Tables) -> None:
    tables.centre[0] = tables.gain[0]


RULE = Rule(
    "discounted-q",
    "control",
    start,
    update,
    searches=WITHOUT_VALUES,
    takes_features=True,
    settle=settle,
    ranges=differential_q.RANGES | {"gamma": PROBABILITY},
)
