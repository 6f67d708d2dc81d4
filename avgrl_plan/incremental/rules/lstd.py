"""LSTD(λ) for average reward (after Yu and Bertsekas 2009).

The gain is solved for with the values, in place of the free constant, so it serves off-policy too.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...errors import NotApplicable
from ...support.arrays import Floats, Mask
from ...support.jit import inline
from ..features.linear import Linear, term_of, terms_of
from ..rule import BATCH_EFFORT, Rule, Task, Transition
from ..settings import PROBABILITY
from .reach import reached_from
from .traces import Trace, extend, lambda_of, start_trace

MOST_WEIGHTS = 1_100  # a dense solve at each checkpoint then takes seconds in all
RIDGE = 1e-12  # keeps the system solvable while the data still fall into several classes
FEATURE_RIDGE = 1e-10  # and where features depend on one another, as tiles do, which rounding hides


class Tables(NamedTuple):
    v: Floats
    gain: Floats
    features: Linear | None
    trace: Trace
    matrix: Floats  # Σ z (x − x')ᵀ. Like the next two, it ends with a row for the trace of a constant.
    paid: Floats  # Σ z R
    weight: Floats  # Σ z
    has_moved: Mask  # by state and next state, under the target; empty unless features merely group the states


def start(task: Task, lam: float | None = None) -> Tables:
    basis = task.state_basis
    if (size := basis.size) > MOST_WEIGHTS:
        raise NotApplicable(f"lstd solves a dense system, and is limited to {MOST_WEIGHTS:,} states or features")
    return Tables(
        basis.zeros(),
        np.zeros(1),
        basis.features,
        start_trace(task, lam),
        np.zeros((size + 1, size)),
        np.zeros(size + 1),
        np.zeros(size + 1),
        np.zeros((size, size) if basis.is_partition else (0, 0), bool),
    )


def update(tables: Tables, step: Transition, alpha: float) -> None:
    trace, features = tables.trace, tables.features
    extend(trace, features, step)
    for i in range(trace.counts[0]):
        _add_to_row(tables, trace.active[i], trace.weight[trace.active[i]], step)
    if not len(tables.has_moved):
        _add_to_row(tables, np.uint32(len(tables.v)), trace.constant[0], step)
    elif step.ratio:
        tables.has_moved[_group_of(features, step.state), _group_of(features, step.next_state)] = True


@inline
def _add_to_row(tables: Tables, row: Any, z: float, step: Transition) -> None:
    _add_features(tables.matrix, row, tables.features, step.state, z)
    _add_features(tables.matrix, row, tables.features, step.next_state, -z)
    tables.paid[row] += z * step.reward
    tables.weight[row] += z


@inline
def _add_features(matrix: Floats, row: Any, features: Linear | None, state: Any, times: float) -> None:
    begin, end = terms_of(features, state)
    for k in range(begin, end):
        column, value, _ = term_of(features, state, np.uint32(k))
        matrix[row, column] += times * value


@inline
def _group_of(features: Linear | None, state: Any) -> Any:
    return term_of(features, state, terms_of(features, state)[0])[0]


def refresh(tables: Tables) -> None:
    if not np.isfinite(tables.matrix).all():
        tables.gain[0] = np.nan
    elif tables.weight.any():
        (_solve_for_states if len(tables.has_moved) else _solve_for_features)(tables)


def _solve_for_states(tables: Tables) -> None:
    """Only for those that bear on the long run."""
    seen, (origin, destination) = np.flatnonzero(tables.weight), np.nonzero(tables.has_moved)
    seen = seen[reached_from(int(np.argmax(tables.weight)), origin, destination, len(tables.v))[seen]]
    anchor = np.argmax(tables.weight[seen])  # its value is 0, and its column carries the gain
    system = tables.matrix[np.ix_(seen, seen)] / tables.weight[seen, None] + RIDGE * np.eye(len(seen))
    system[:, anchor] = 1
    solution = np.linalg.solve(system, tables.paid[seen] / tables.weight[seen])
    tables.gain[0], solution[anchor] = solution[anchor], 0
    tables.v[seen] = solution


def _solve_for_features(tables: Tables) -> None:
    """The last equation gives the gain in terms of the weights, which takes it out of the others."""
    steps = tables.weight[-1]
    mean_trace, mean_change, mean_reward = (
        tables.weight[:-1] / steps,
        tables.matrix[-1] / steps,
        tables.paid[-1] / steps,
    )
    system = tables.matrix[:-1] / steps - np.outer(mean_trace, mean_change)
    system[np.diag_indices_from(system)] += FEATURE_RIDGE
    tables.v[:] = np.linalg.solve(system, tables.paid[:-1] / steps - mean_trace * mean_reward)
    tables.gain[0] = mean_reward - mean_change @ tables.v


RULE = Rule(
    "lstd",
    "prediction",
    start,
    update,
    modes=("learn", "replay"),
    step_size=None,
    takes_features=True,
    td_lambda=lambda_of,
    starts_from=(),
    effort=BATCH_EFFORT,
    refresh=refresh,
    practical_states=300,
    ranges={"lam": PROBABILITY},
)
