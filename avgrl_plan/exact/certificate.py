"""The one stopping rule.

For any values at all, the least of a policy's own rates is at most its gain, and the greatest rate of
any pair is at least the optimal gain (Odoni 1969). So any heuristic may produce the values.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..chains.accuracy import Accuracy
from ..chains.problem import Problem
from ..chains.values import Values
from ..support.arrays import Floats, Indices, Mask, segment_max, segment_min, spread
from .backup import Backup, back_up

INPUT_SHARE = 1 / 40  # of a tolerance, kept on each side for the rounding of the model's own numbers
NARROWEST_AIM = 1e-200  # stands for an aim of 0, so that no width divided by it overflows
ATTAINABLE = 8  # times the error of the folded values: no narrower width is sought, as none can be relied on


class Bounds(NamedTuple):
    """By block: lower ≤ the policy's gain ≤ the optimal gain ≤ upper."""

    gain: Floats
    lower: Floats
    upper: Floats
    width: Floats  # before the offset was added, which costs digits
    aim: Floats
    required: Floats

    @classmethod
    def unknown(cls, problem: Problem) -> Bounds:
        endless, zero = np.full(problem.block_count, np.inf), np.zeros(problem.block_count)
        return cls(zero, -endless, endless, endless, zero, zero)

    @property
    def open(self) -> Mask:
        return ~(self.width <= self.aim)

    @property
    def certified(self) -> Mask:
        return self.width <= self.required

    @property
    def closed(self) -> bool:
        return not self.open.any()

    def replacing(self, blocks: Mask, others: Bounds) -> Bounds:
        """These bounds, but with `others` for the chosen blocks."""
        merged = np.array(self)
        merged[:, blocks] = others
        return Bounds._make(merged)

    @property
    def shortfall(self) -> float:
        """How many times too wide the worst block's bounds are."""
        return float((self.width / np.maximum(self.aim, NARROWEST_AIM)).max())

    def describe(self) -> str:
        worst = np.argmax(self.width - self.aim)
        return f"gain known to within {self.width[worst]:.1e}"


def improve(values: Values, policy: Indices, accuracy: Accuracy, margin: Floats) -> tuple[Backup, Bounds]:
    """The greedy policy, which keeps the actions of `policy` that are within `margin` of the best, and its bounds."""
    problem, blocks = values.problem, values.problem.blocks
    margin = spread(margin, blocks)
    backup = back_up(problem.transitions, values.reward, problem.duration, values.correction, policy, margin)
    least, most = segment_min(backup.own_rates, blocks), segment_max(backup.best_rates, blocks)
    gain = values.offset + (least + segment_max(backup.own_rates, blocks)) / 2
    error = values.rounding(np.maximum(abs(least), abs(most)))
    return backup, bounds_around(gain, values.offset, least, most, error, values.base_error, accuracy)


def bounds_around(
    gain: Floats, offset: Any, least: Floats, most: Floats, error: Any, base_error: Any, accuracy: Accuracy
) -> Bounds:
    """From the least of a policy's own rates and the most of any pair's, less `offset` and each within `error`.

    `base_error` is the part of that which no more work can remove.
    """
    slack = error
    if accuracy.tolerance is not None:  # otherwise the driver allows for the input's rounding, once it knows the policy
        slack = error + INPUT_SHARE * accuracy.tolerance
    lower = _rounded_towards(-np.inf, offset + (least - slack))
    upper = _rounded_towards(np.inf, offset + (most + slack))
    least_size = np.maximum(np.maximum(lower, -upper), 0)  # of the gain
    required = accuracy.required(least_size)
    aim = np.maximum(accuracy.aim(least_size), np.minimum(ATTAINABLE * base_error, required))
    return Bounds(gain, lower, upper, most - least + 2 * error, aim, required)


def _rounded_towards(side: float, sums: Floats) -> Floats:
    """A sum that comes out as 0 was not rounded."""
    return np.where(sums == 0, sums, np.nextafter(sums, side))
