"""The one stopping rule.

For any values at all, the least of a policy's own rates is at most its gain, and the greatest rate of
any pair is at least the optimal gain (Odoni 1969). So any heuristic may produce the values.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import EPS, Floats, Indices, segment_max, segment_min, spread
from ..parallel import in_slices
from .backup import back_up
from .problem import Problem
from .values import Values


class Goal:
    """How narrow bounds must be, and how narrow they should get if progress allows.

    With no tolerance the `required` width gives nine digits of the gain, and the `aim` is far below the
    usual difference between rewards, so that no state is left with an action that could be improved.
    """

    def __init__(self, problem: Problem, policy: Indices, tolerance: float | None) -> None:
        self.tolerance = tolerance
        if tolerance is not None:
            return
        sampled = policy[:: len(policy) // 997 + 1]
        time = _typical(problem.durations(sampled)) or 1.0
        reward = problem.reward[policy] / time
        paying = reward[reward != 0]
        self._typical = _typical(paying[:: len(paying) // 997 + 1])
        self._spread = _typical(problem.reward[sampled] / time - _middle(problem.reward[sampled] / time)) or np.inf
        # Where gains and losses cancel, the gain cannot have more digits than the inputs do.
        gains, losses = segment_max(reward, problem.blocks), -segment_min(reward, problem.blocks)
        self._cancelling = np.minimum(gains, losses).clip(0)

    def required(self, gain: Floats) -> Floats:
        if self.tolerance is not None:
            return np.full(len(gain), 0.4 * self.tolerance)  # the rest is for rounding and for transient states
        return np.maximum(1e-9 * abs(gain), np.maximum(1e-13 * self._cancelling, 1e-15 * self._typical))

    def aim(self, gain: Floats) -> Floats:
        if self.tolerance is not None:
            return self.required(gain)
        wanted = np.minimum(1e-10 * abs(gain), 1e-11 * min(self._spread, self._typical or np.inf))
        return np.maximum(
            wanted, np.maximum(1e-15 * np.minimum(self._cancelling, self._typical), 1e-22 * self._typical)
        )

    def padding(self, gain: Floats) -> Floats:
        """Room for the rounding of the model's own numbers, such as 1/3."""
        if self.tolerance is not None:
            return self.required(gain) / 16
        return np.minimum(16 * EPS * (abs(gain) + 2 * self._cancelling), self.required(gain) / 8)


def _middle(values: Floats) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2]) if len(values) else 0.0


def _typical(values: Floats) -> float:
    """The median magnitude of the entries that are not 0, or 0."""
    return _middle(abs(values[values != 0]))


@dataclass(frozen=True)
class Bounds:
    """By block: lower ≤ the policy's gain ≤ the optimal gain ≤ upper."""

    gain: Floats
    lower: Floats
    upper: Floats
    width: Floats  # before the offset was added, which costs digits
    aim: Floats
    required: Floats
    switches: int
    rates: Floats  # by state: the best rate, less the offset
    own_rates: Floats

    @property
    def closed(self) -> bool:
        return bool((self.width <= self.aim).all())

    @property
    def acceptable(self) -> bool:
        return bool((self.width <= self.required).all())

    @property
    def shortfall(self) -> float:
        """How many times too wide the worst block's bounds are."""
        return float((self.width / np.maximum(self.aim, 1e-200)).max())

    def describe(self) -> str:
        worst = np.argmax(self.width - self.aim)
        return f"gain known to within {self.width[worst]:.1e}"


def improve(values: Values, policy: Indices, goal: Goal, margin: Floats) -> Bounds:
    """Make `policy` greedy, keeping actions within `margin` of the best, and bound the gain."""
    problem, moves, blocks = values.problem, values.problem.moves, values.problem.blocks
    best, own = np.empty(moves.states), np.empty(moves.states)
    arguments = (values.reward, problem.duration, values.correction, spread(margin, blocks), policy, best, own)
    switches = sum(in_slices(back_up, moves.states, moves.size, moves, *arguments))
    least, most = segment_min(own, blocks), segment_max(best, blocks)
    gain = values.offset + (least + segment_max(own, blocks)) / 2
    error = values.rounding(np.maximum(abs(least), abs(most)))
    slack = error + goal.padding(gain)
    lower, upper = values.offset + (least - slack), values.offset + (most + slack)
    lower, upper = lower - np.spacing(abs(lower)) * (lower != 0), upper + np.spacing(abs(upper)) * (upper != 0)
    surely = np.maximum(np.maximum(lower, -upper), 0)  # the gain is at least this large
    return Bounds(
        gain, lower, upper, most - least + 2 * error, goal.aim(surely), goal.required(surely), switches, best, own
    )


class Answer(NamedTuple):
    """What a solver returns."""

    policy: Indices  # a pair for each state
    bounds: Bounds
    values: Values
    steps: str  # what it did, in words
