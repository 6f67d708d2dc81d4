"""A variant of Wang's stochastic primal-dual method (2017) on the linear program's saddle point.

The distribution over pairs takes exponentiated steps, with a floor under each state's mass, and the values take clipped
gradient steps. The policy is the averaged distribution's. Wang draws pairs from the distribution; here they are drawn
uniformly and weighted by it, which gives the same expected steps. Rewards are scaled to a range of 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices, lengths, segment_sum
from ...support.jit import inline
from ..rule import SWEEP, UNIFORM, Rule, Task, Transition
from ..schedules import StepSize
from ..settings import POSITIVE
from ..tables import v_value
from .differential_td import td_error

SPARE_MIXING_TIME = 10.0  # the values are clipped as if the model mixed in a step a state, and this many more
LEAST_MASS = 1e-9  # so that a pair that looked poor can come back
LEAST_SHARE = 1e-3  # of the mean state's mass, so that every state's value keeps moving
EVEN_SHARE = 3 * LEAST_SHARE  # which outweighs the floor, and costs a much-visited state next to nothing
GAIN_STEP = 0.02  # so that the gain is a mean over the last fifty passes or so


class Tables(NamedTuple):
    first_pair: Indices
    v: Floats
    gain: Floats
    mass: Floats  # by pair, with mean near 1
    averaged: Floats  # later steps count for more
    total: Floats  # of `mass`
    steps_taken: Indices
    kappa: float
    scale: float
    bound: float
    features: None = None  # for the TD error


def start(task: Task, kappa: float = 20.0) -> Tables:
    """The distribution's step is `kappa` times the values'."""
    scale = task.reward_span
    return Tables(
        first_pair=task.first_pair,
        v=np.zeros(task.states),
        gain=np.zeros(1),
        mass=np.ones(task.pairs),
        averaged=np.zeros(task.pairs),
        total=np.array([float(task.pairs)]),
        steps_taken=np.zeros(1, np.int64),
        kappa=kappa,
        scale=scale,
        bound=scale * (SPARE_MIXING_TIME + task.states),
    )


def update(tables: Tables, step: Transition, alpha: float) -> None:
    v, mass, pairs = tables.v, tables.mass, len(tables.mass)
    weight = mass[step.pair] * pairs / tables.total[0]
    delta = td_error(tables, step)
    change = min(alpha * weight, 1.0)
    v[step.state] = min(v[step.state] + change * tables.scale, tables.bound)
    v[step.next_state] = max(v[step.next_state] - change * tables.scale, -tables.bound)
    tables.gain[0] += GAIN_STEP * weight / pairs * delta
    grown = max(mass[step.pair] * np.exp(min(tables.kappa * alpha * delta / tables.scale, 1.0)), LEAST_MASS)
    tables.total[0] += grown - mass[step.pair]
    mass[step.pair] = grown
    _keep_mass_up(tables, step.state)
    tables.steps_taken[0] += 1
    tables.averaged[step.pair] += weight * tables.steps_taken[0]
    if tables.steps_taken[0] % pairs == 0:  # keep the mean at 1, at a constant cost per step
        factor, tables.total[0] = pairs / tables.total[0], 0.0
        for pair in range(pairs):
            mass[pair] *= factor
            tables.total[0] += mass[pair]


@inline
def _keep_mass_up(tables: Tables, state: int) -> None:
    pairs, held = range(tables.first_pair[state], tables.first_pair[state + 1]), 0.0
    for pair in pairs:
        held += tables.mass[pair]
    least = LEAST_SHARE * tables.total[0] / len(tables.v)
    if held < least:
        for pair in pairs:
            tables.mass[pair] *= least / held
        tables.total[0] += least - held


def averaged_policy(tables: Tables) -> Floats:
    """Where only the floor holds a state's mass up, its share among the actions means nothing, and is evened out."""
    mass = tables.averaged + EVEN_SHARE * tables.averaged.mean() + LEAST_MASS
    return mass / np.repeat(segment_sum(mass, tables.first_pair), lengths(tables.first_pair))


RULE = Rule(
    "primal-dual",
    "control",
    start,
    update,
    modes=("plan",),
    step_size=StepSize(0.001, "time", halving=10_000),
    run_step_size=StepSize(0.001, "annealed", halving=20, fall=3),  # with larger steps the iterates circle widely
    value=v_value,
    values=lambda tables: tables.v,
    probabilities=averaged_policy,
    searches=(UNIFORM, SWEEP),  # its weights assume that all pairs are drawn alike
    ranges={"kappa": POSITIVE},
)
