"""RVI Q-learning (Abounadi, Bertsekas and Borkar 2001): a function f of the table stands in for the gain."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats, Indices
from ...jit import inline
from ..rule import Rule, Task, Transition
from .differential_q import td_error
from .references import reference_pairs


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats  # f(Q), as used in the last update
    epsilon: float
    first: int  # f is the max of q[first:stop], unless that is empty
    stop: int
    total: Floats  # of q, for the mean
    tournament: Floats  # for the max of all: entry i is the greater of 2i and 2i + 1, and q is the second half


def start(task: Task, reference: Any = "mean", epsilon: float = 0.1) -> Tables:
    whole = reference.lower() if isinstance(reference, str) and reference.lower() in ("mean", "max") else None
    pairs = range(0) if whole else reference_pairs(task.mdp, reference)
    tournament = np.zeros(2 * task.pairs * (whole == "max"))
    q = tournament[task.pairs :] if whole == "max" else np.zeros(task.pairs)
    return Tables(task.first_pair, q, np.zeros(1), epsilon, pairs.start, pairs.stop, np.zeros(1), tournament)


@inline
def _reference_value(tables: Tables) -> float:
    if len(tables.tournament):
        return tables.tournament[1]
    if tables.first == tables.stop:
        return tables.total[0] * (1 / len(tables.q))
    best = -np.inf
    for pair in range(tables.first, tables.stop):
        best = max(best, tables.q[pair])
    return best


def update(tables: Tables, step: Transition, alpha: float) -> None:
    tables.gain[0] = _reference_value(tables)
    change = alpha * td_error(tables, step)
    tables.q[step.pair] += change
    tables.total[0] += change
    if len(tables.tournament):
        node, winner = np.uint32(step.pair + len(tables.q)), tables.q[step.pair]
        while node > 1:
            rival = tables.tournament[node ^ 1]
            node, winner = np.uint32(node >> 1), rival if rival > winner else winner
            tables.tournament[node] = winner


RULE = Rule("rvi-q", "control", start, update)
