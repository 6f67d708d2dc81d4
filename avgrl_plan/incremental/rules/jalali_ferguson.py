"""Asynchronous expected backups, in the style of Jalali and Ferguson (1990).

One pair is backed up at a time, and values are measured from a reference state, whose own backup is the gain.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats, Indices
from ...graph.moves import Moves
from ..rule import Rule, Task, Transition, best_value
from ..schedules import StepSize
from .references import reference_pairs


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    best: Floats  # by state: max Q
    moves: Moves
    reward: Floats
    reference: int


def start(task: Task, reference: Any = None) -> Tables:
    mdp = task.mdp
    state = int(mdp.state_of((task.lasting_pairs if reference is None else reference_pairs(mdp, reference))[0]))
    return Tables(
        task.first_pair,
        np.zeros(task.pairs),
        np.zeros(1),
        np.zeros(task.states),
        mdp.moves,
        mdp.sign * mdp.reward,
        state,
    )


def update(tables: Tables, step: Transition, alpha: float) -> None:
    moves, target = tables.moves, tables.reward[step.pair]
    for k in range(moves.first_outcome[step.pair], moves.first_outcome[step.pair + 1]):
        target += moves.probability[k] * (tables.best[moves.successor[k]] - tables.gain[0])
    tables.q[step.pair] += alpha * (target - tables.q[step.pair])
    tables.best[step.state] = best_value(tables, step.state)
    tables.gain[0] = tables.best[tables.reference]


RULE = Rule(
    "jalali-ferguson",
    "control",
    start,
    update,
    modes=("plan",),
    step_size=StepSize(0.5, "constant"),
    values=lambda t: t.q - t.gain,
    needs_model=True,
)
