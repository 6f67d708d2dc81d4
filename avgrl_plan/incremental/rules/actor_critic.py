"""One-step actor-critic (Bhatnagar, Sutton, Ghavamzadeh and Lee 2009, algorithm 1)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ..features.linear import Linear, adjust, v_estimate
from ..rule import Rule, Task, Transition
from ..schedules import StepSize
from ..settings import NOT_NEGATIVE, POSITIVE
from . import differential_td
from .softmax import RULE_FIELDS, Softmax, prepare, renew, start_softmax
from .time_scales import slower


class Tables(NamedTuple):
    v: Floats
    gain: Floats
    eta: float
    features: Linear | None
    first_pair: Indices
    policy: Softmax
    actor_step: float
    largest_step: Floats


def start(task: Task, eta: float | None = None, kappa: float = 0.5) -> Tables:
    """The actor's step starts as `kappa` times the critic's, on rewards scaled to a range of 1."""
    critic = differential_td.start(task, eta)
    return Tables(*critic, task.first_pair, start_softmax(task), kappa / task.reward_span, np.zeros(1))


def update(tables: Tables, step: Transition, alpha: float) -> None:
    delta, policy = differential_td.td_error(tables, step), tables.policy
    adjust(tables.features, tables.v, step.state, alpha * delta)
    tables.gain[0] += tables.eta * alpha * (step.reward - tables.gain[0])
    change = tables.actor_step * slower(alpha, tables.largest_step) * delta
    prepare(policy, step.state)
    for pair in range(tables.first_pair[step.state], tables.first_pair[step.state + 1]):
        adjust(policy.features, policy.preference, pair, change * (int(pair == step.pair) - policy.probability[pair]))
    renew(policy, step.state, step.state + 1)


RULE = Rule(
    "actor-critic",
    "control",
    start,
    update,
    step_size=StepSize(0.1, "time", halving=50_000),
    value=v_estimate,
    on_policy=True,
    ranges={"eta": NOT_NEGATIVE, "kappa": POSITIVE},
    **RULE_FIELDS,
)
