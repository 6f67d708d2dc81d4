"""Singh's algorithm 3 (1994): Differential Q, with one reference pair held at 0."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...arrays import Floats, Indices
from ..rule import Rule, Task, Transition
from . import differential_q
from .references import reference_pairs


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    epsilon: float
    reference: int


def start(task: Task, eta: float | None = None, epsilon: float = 0.1, reference: Any = None) -> Tables:
    pair = (task.lasting_pairs if reference is None else reference_pairs(task.mdp, reference))[0]
    return Tables(*differential_q.start(task, eta, epsilon), pair)


def update(tables: Tables, step: Transition, alpha: float) -> None:
    differential_q.update(tables, step, alpha)
    tables.q[tables.reference] = 0.0


RULE = Rule("singh", "control", start, update, modes=("learn", "replay"))
