"""What the two Diff-GQ methods share (Zhang, Wan, Sutton and Whiteson 2021).

They descend the projected Bellman error of the target's action values, so they converge however the pairs are sampled.
ν is a second set of weights, which estimates the expected TD error. Samples must be independent, so steps that
follow on from one another go through a memory.
"""

from __future__ import annotations

from typing import Any

from ...support.arrays import Floats
from ...support.jit import inline
from ..features.linear import Linear, adjust, estimate
from ..rule import one_step
from ..schedules import StepSize
from ..settings import NOT_NEGATIVE
from .memory import MEMORY_RANGES


@inline
def shrink(weights: Floats, share: float) -> None:
    """The ridge term's part in a step."""
    if share:
        for i in range(len(weights)):
            weights[i] -= share * weights[i]


def value(tables: Any, state: int, pair: int) -> float:
    """The mean of Q under the target."""
    mean = 0.0
    for own in range(tables.first_pair[state], tables.first_pair[state + 1]):
        mean += tables.target[own] * estimate(tables.features, tables.q, own)
    return mean


RULE_FIELDS: dict[str, Any] = {
    "step_size": StepSize(0.05, "time", halving=20_000),
    "run_step_size": StepSize(0.1, "annealed", halving=20, fall=2),  # they settle slowly, and 0.3 can diverge
    "value": value,
    "ranges": {"ridge": NOT_NEGATIVE, **MEMORY_RANGES},
    "takes_features": True,
    "has_one_clock": True,
    "td_lambda": one_step,
}


@inline
def widen_gap(features: Linear | None, q: Floats, pair: Any, next_pair: Any, change: float) -> None:
    """w += change·(x − x′)."""
    adjust(features, q, pair, change)
    adjust(features, q, next_pair, -change)
