"""The one stopping rule.

For any values at all, the least of a policy's own rates is at most its gain, and the greatest rate of
any pair is at least the optimal gain (Odoni 1969). So any heuristic may produce the values.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import EPS, Floats, Indices, Mask, segment_max, segment_min, spread
from ..parallel import in_slices
from .backup import back_up
from .chain_solver import ChainSolver
from .problem import SAMPLE, Problem, typical
from .values import Values

# What counts as accurate when no tolerance is given.
DIGITS = 1e-9  # of the gain: the widest that its bounds may be
TIE = 1e-11  # of the usual difference between rewards: an advantage too small to act on
NEGLIGIBLE = 1e-15  # of a reward: a gain this small has no digits to speak of
INPUT_ROUNDING = 16 * EPS  # of the mean size of the rewards earned: what storing 1/3 as a float can do to the gain


class Goal:
    """How narrow bounds must be (`required`), and how narrow they should get if progress allows (`aim`)."""

    def __init__(self, problem: Problem, policy: Indices, tolerance: float | None) -> None:
        self.tolerance = tolerance
        if tolerance is not None:
            return
        sampled = policy[:: len(policy) // SAMPLE + 1]
        time = typical(problem.durations(sampled)) or 1.0
        reward = problem.reward[policy] / time
        self._typical = typical(reward)
        self._least = max(abs(reward[reward != 0]).min(initial=self._typical), NEGLIGIBLE * self._typical)
        self._difference = min(
            typical(reward - np.median(problem.reward[sampled]) / time) or np.inf, self._typical or np.inf
        )

    @property
    def tie(self) -> float:
        """A difference between two rates that is too small to act on."""
        return TIE * self._difference if self.tolerance is None else self.tolerance

    def required(self, gain: Floats) -> Floats:
        if self.tolerance is not None:
            return np.full(len(gain), 0.4 * self.tolerance)  # the rest is for rounding and for transient states
        return np.maximum(DIGITS * abs(gain), min(NEGLIGIBLE * self._typical, DIGITS * self._least))

    def aim(self, gain: Floats) -> Floats:
        if self.tolerance is not None:
            return self.required(gain)
        return np.maximum(np.minimum(DIGITS / 10 * abs(gain), self.tie), 1e-7 * NEGLIGIBLE * self._least)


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
        merged = {name: getattr(self, name).copy() for name in ("gain", "lower", "upper", "width", "aim", "required")}
        for name, values in merged.items():
            values[blocks] = getattr(others, name)
        return replace(self, **merged)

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
    # The share of the tolerance covers the rounding of the input; with no tolerance, `solve` allows for that.
    slack = error + (goal.tolerance or 0) / 40
    lower, upper = values.offset + (least - slack), values.offset + (most + slack)
    lower, upper = lower - np.spacing(abs(lower)) * (lower != 0), upper + np.spacing(abs(upper)) * (upper != 0)
    surely = np.maximum(np.maximum(lower, -upper), 0)  # the gain is at least this large
    required = goal.required(surely)
    aim = np.maximum(goal.aim(surely), np.minimum(8 * values.base_error, required))  # no finer than can be had
    return Bounds(gain, lower, upper, most - least + 2 * error, aim, required, switches, best, own)


class Answer(NamedTuple):
    """What a solver returns."""

    policy: Indices  # a pair for each state
    bounds: Bounds
    values: Values  # the solver's latest, which go with the bounds if those are closed and there is one block
    steps: str  # what it did, in words
    solver: ChainSolver | None = None  # what evaluated the last policy
    obstacle: str = ""  # why the bounds are open, if that is known
