"""Singh's algorithm 3 (1994): Differential Q, with one reference pair held at 0."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...support.arrays import Floats, Indices
from ..features.linear import Linear
from ..rule import Rule, Task, Transition
from . import differential_q
from .references import Reference, objection_to_reference, reference_pairs, usual_pair


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    eta: float
    features: Linear | None
    reference: int


def start(task: Task, eta: float | None = None, reference: Any = None) -> Tables:
    pair = usual_pair(task) if reference is None else reference_pairs(task, reference)[0]
    return Tables(*differential_q.start(task, eta), pair)


def update(tables: Tables, step: Transition, alpha: float) -> None:
    differential_q.update(tables, step, alpha)
    tables.q[tables.reference] = 0.0


def settle(tables: Tables) -> None:
    tables.q[:] -= tables.q[tables.reference]


RULE = Rule(
    "singh",
    "control",
    start,
    update,
    modes=("learn", "replay"),
    ranges={**differential_q.RANGES, "reference": Reference()},
    settle=settle,
    objection=lambda task, tables: objection_to_reference(task, tables.reference),
)
