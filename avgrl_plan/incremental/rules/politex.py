"""Politex (Abbasi-Yadkori et al. 2019): each phase's policy is a softmax of the sum of all earlier phases' Q.

Within a phase, Q is estimated by differential expected Sarsa.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..exploration import NO_EXPLORATION
from ..features.linear import Linear, adjust, estimate
from ..rule import Rule, Task, Transition
from ..settings import NOT_NEGATIVE, POSITIVE
from . import differential_q
from .softmax import RULE_FIELDS, Softmax, prepare, renew, start_softmax

PHASE_STEPS = 100  # for each pair, by default: enough for Q to catch up with the new policy


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    features: Linear | None
    policy: Softmax
    steps_taken: Indices
    weight: float
    phase: int


def start(task: Task, eta: float | None = None, kappa: float = 1.0, phase: int | None = None) -> Tables:
    """`kappa` weighs each phase's Q, on rewards scaled to a range of 1."""
    phase = max(1, round(phase or PHASE_STEPS * task.pair_basis.entries))
    critic = differential_q.start(task, eta)
    return Tables(*critic, start_softmax(task), np.zeros(1, np.int64), kappa / task.reward_span, phase)


def update(tables: Tables, step: Transition, alpha: float) -> None:
    features, policy = tables.features, tables.policy
    delta = step.reward - tables.gain[0] - estimate(features, tables.q, step.pair)
    prepare(policy, step.next_state)
    for pair in range(tables.first_pair[step.next_state], tables.first_pair[step.next_state + 1]):
        delta += policy.probability[pair] * estimate(features, tables.q, pair)
    adjust(features, tables.q, step.pair, alpha * delta)
    tables.gain[0] += tables.eta * alpha * delta
    tables.steps_taken[0] += 1
    if tables.steps_taken[0] % tables.phase == 0:
        for i in range(len(tables.q)):
            policy.preference[i] += tables.weight * tables.q[i]
        renew(policy, 0, len(tables.first_pair) - 1)


RULE = Rule(
    "politex",
    "control",
    start,
    update,
    exploration=NO_EXPLORATION,
    ranges={"eta": NOT_NEGATIVE, "kappa": POSITIVE, "phase": POSITIVE},
    **RULE_FIELDS,
)
