"""RVI Q-learning (Abounadi, Bertsekas and Borkar 2001): a function f of the table stands in for the gain.

If f reads a state that the trajectory has left for good, it is stuck. The TD errors then have a mean of the true gain
less f, and the values drift by that much for ever.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...errors import ModelError
from ...structure.classes import Classes
from ...support.arrays import Floats, Indices, Mask
from ...support.jit import inline
from ..features.linear import Linear, adjust, effect_on_total, estimate
from ..observed_space import FIRST
from ..rule import Rule, Task, Transition
from ..tournament import play_all, replay
from . import differential_q
from .differential_q import td_error
from .references import ONE_PAIR, Reference, objection_to_reference, reference_pairs

CLEAR_DRIFT = 5  # standard errors of the mean TD error, which chance does not reach
LEAST_DRIFT = 0.01  # of the range of the rewards: less may be only what is left of the values' settling
STEPS, TOTAL, SQUARES = range(3)  # the entries of `Drift.sums`


class Drift(NamedTuple):
    """The TD errors since f became stuck."""

    is_stuck_in: Mask  # by state; empty if the reference cannot be lost
    sums: Floats  # of 1, δ and δ²
    least: float


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats  # f(Q), as used in the last update
    features: Linear | None
    first: int  # f is the max over the pairs from this one to `stop`, unless there are none
    stop: int
    total: Floats  # of Q, for the mean
    feature_totals: Floats
    tournament: Floats  # for the max of a whole table; q is its second half
    drift: Drift


def start(task: Task, reference: Any = "mean") -> Tables:
    word, basis = reference.lower() if isinstance(reference, str) else None, task.pair_basis
    if not task.lists_states and word != "mean" and str(reference).partition("/")[0] != FIRST:
        raise ModelError(f"where states cannot be listed, the reference is mean, {FIRST} or {FIRST}/ACTION")
    pairs = range(0) if word in ("mean", "max") else reference_pairs(task, reference)
    q, tournament, drift = basis.zeros(), np.zeros(0), _start_drift(task, pairs)
    if word == "max" and basis.features is not None:
        pairs = range(task.pairs)  # as a step may change any of them
    elif word == "max":
        tournament = np.zeros(2 * task.pairs)
        q = tournament[task.pairs :]
    return Tables(
        task.first_pair,
        q,
        np.zeros(1),
        basis.features,
        pairs.start,
        pairs.stop,
        np.zeros(1),
        basis.totals,
        tournament,
        drift,
    )


def _start_drift(task: Task, reference: range) -> Drift:
    if task.mdp is None or not reference or objection_to_reference(task, reference.start) is None:
        return Drift(np.zeros(0, bool), np.zeros(3), 0.0)
    is_stuck_in = task.mdp.graph.distance_to(task.space.state_of([reference.start])) == task.states
    return Drift(is_stuck_in, np.zeros(3), LEAST_DRIFT * task.reward_span)


@inline
def _reference_value(tables: Tables) -> float:
    if len(tables.tournament):
        return tables.tournament[1]
    if tables.first == tables.stop:
        return tables.total[0] * (1 / tables.first_pair[-1])
    best = -np.inf
    for pair in range(tables.first, tables.stop):
        best = max(best, estimate(tables.features, tables.q, pair))
    return best


def update(tables: Tables, step: Transition, alpha: float) -> None:
    tables.gain[0] = _reference_value(tables)
    delta = td_error(tables, step)
    adjust(tables.features, tables.q, step.pair, alpha * delta)
    tables.total[0] += alpha * delta * effect_on_total(tables.features, tables.feature_totals, step.pair)
    if len(tables.tournament):
        replay(tables.tournament, step.pair)
    elif len(tables.drift.is_stuck_in):
        _note_drift(tables.drift, step.state, delta)


@inline
def _note_drift(drift: Drift, state: int, delta: float) -> None:
    if drift.is_stuck_in[state]:
        drift.sums[STEPS] += 1
        drift.sums[TOTAL] += delta
        drift.sums[SQUARES] += delta * delta


def settle(tables: Tables) -> None:
    tables.total[0] = tables.q.sum() if tables.features is None else tables.feature_totals @ tables.q
    play_all(tables.tournament)
    tables.gain[0] = _reference_value(tables)


def diverged(tables: Tables) -> bool:
    steps, total, squares = tables.drift.sums
    return bool(abs(total) > max(CLEAR_DRIFT * np.sqrt(squares), tables.drift.least * steps))


def objection(task: Task, tables: Tables) -> str | None:
    is_one_state = 0 < tables.stop - tables.first < task.pairs
    return objection_to_reference(task, tables.first) if is_one_state else None


def guarantee(classes: Classes) -> str:
    if classes.weakly_communicating and not classes.recurrent:
        return "guaranteed with the default reference, the mean"
    return differential_q.guarantee(classes)


RULE = Rule(
    "rvi-q",
    "control",
    start,
    update,
    takes_features=True,
    ranges={"reference": Reference()},
    objection=objection,
    diverged=diverged,
    guarantee=guarantee,
    starts_from=("initial_values",),
    settle=settle,
    variants={"one pair": {"reference": ONE_PAIR}},  # with the mean, it takes the very steps of Differential Q
)
