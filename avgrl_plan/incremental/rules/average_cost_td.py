"""Average Cost TD (Tsitsiklis and Van Roy 1999): the gain is a running mean of the rewards."""

from __future__ import annotations

from ..features.linear import adjust
from ..rule import Rule, Transition, one_step
from ..schedules import StepSize
from . import differential_td
from .differential_td import Tables, start, td_error


def update(tables: Tables, step: Transition, alpha: float) -> None:
    adjust(tables.features, tables.v, step.state, alpha * td_error(tables, step))
    tables.gain[0] += tables.eta * alpha * (step.reward - tables.gain[0])


RULE = Rule(
    "average-cost-td",
    "prediction",
    start,
    update,
    step_size=StepSize(schedule="time"),
    on_policy=True,
    takes_features=True,
    td_lambda=one_step,
    ranges=differential_td.RANGES,
)
