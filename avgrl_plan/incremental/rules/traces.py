"""Eligibility traces that cost the length of their memory, not the number of states or features."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ...support.jit import inline
from ..features.linear import Linear, term_of, terms_of
from ..rule import Task, Transition

USUAL_LAMBDA = 0.5
FORGOTTEN = 1e-12  # of a feature: a weight whose updates would be lost in rounding


class Trace(NamedTuple):
    weight: Floats  # z, by feature or by state
    active: Indices  # the first `counts[0]` are those whose weight is not 0
    counts: Indices  # and the second entry is the state where the last step ended
    constant: Floats  # one number: the trace of a feature that is always 1
    forgotten: Floats  # by feature, the size below which a weight counts as 0; NaN while it is not active
    lam: float


def start_trace(task: Task, lam: float | None) -> Trace:
    if lam is None:
        lam = min(USUAL_LAMBDA, 1 / task.largest_ratio)  # where ρλ is above 1, a trace can grow without bound
    size = task.state_basis.size
    return Trace(np.zeros(size), np.zeros(size, np.uint32), np.array([0, -1]), np.zeros(1), np.full(size, np.nan), lam)


def lambda_of(tables: Any) -> float:
    return tables.trace.lam


@inline
def extend(trace: Trace, features: Linear | None, step: Transition) -> None:
    """z = ρ(λz + x). A step that does not continue the last one starts afresh."""
    decay = step.ratio * trace.lam if trace.counts[1] == step.state else 0.0
    kept = 0
    for i in range(trace.counts[0]):
        feature = trace.active[i]
        weight = decay * trace.weight[feature]
        if abs(weight) > trace.forgotten[feature]:
            trace.weight[feature], trace.active[kept] = weight, feature
            kept += 1
        else:
            trace.weight[feature], trace.forgotten[feature] = 0.0, np.nan
    if step.ratio > 0:
        begin, end = terms_of(features, step.state)
        for k in range(begin, end):
            feature, _, direction = term_of(features, step.state, k)
            if np.isnan(trace.forgotten[feature]):
                trace.active[kept] = feature
                kept += 1
            trace.weight[feature] += step.ratio * direction
            trace.forgotten[feature] = FORGOTTEN * abs(direction)
    trace.constant[0] = decay * trace.constant[0] + step.ratio
    trace.counts[0], trace.counts[1] = kept, step.next_state
