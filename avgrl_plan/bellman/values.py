"""Values with more digits than a float has.

Biases of 1e12 are common, and their differences must still be right to 1e-9. So the values are a base,
folded into the rewards once with extra precision, plus a correction on which every backup works.
Folding changes no policy's rank and shifts each gain by the known `offset`.
"""

from __future__ import annotations

import numpy as np

from ..arrays import EPS, Array, Floats, Indices, frozen, spread
from ..parallel import in_slices
from .compensated import shape_rewards, two_sum
from .problem import Problem, largest, span


class Values:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.reset()

    def reset(self) -> None:
        self.reward = self.problem.reward
        self.offset = np.zeros(len(self.problem.blocks) - 1)
        self.correction = np.zeros(self.problem.moves.states)
        self._high = self._low = np.zeros(self.problem.moves.states)
        self.base_error = np.zeros_like(self.offset)

    def fold(self, gain: Floats) -> None:
        """Move the correction into the base, and `gain` (by block) into the offset."""
        problem, moves = self.problem, self.problem.moves
        high, lost = two_sum(self._high, self.correction)
        self._high, self._low = two_sum(high, self._low + lost)
        self.correction = np.zeros(moves.states)
        self.offset = self.offset + gain
        shaped = np.empty(moves.pairs)
        arguments = (problem.reward, problem.duration, by_state(self.offset, problem.blocks), self._high, self._low)
        in_slices(shape_rewards, moves.states, 4 * moves.size, moves, *arguments, shaped)
        self.reward = frozen(shaped)
        magnitude = 2 * largest(self._high, problem.blocks) / problem.shortest_duration + abs(self.offset)
        self.base_error = self._relative_error**2 * magnitude

    def foldable_error(self, rate: Floats) -> Floats:
        """The part of `rounding` that `fold` would remove."""
        problem = self.problem
        return self._relative_error * (span(self.correction, problem.blocks) / problem.shortest_duration + abs(rate))

    def rounding(self, rate: Floats) -> Floats:
        """By block, the most by which a backed-up rate no larger than `rate` can be off."""
        return self.foldable_error(rate) + self.base_error

    def take_over(self, other: Values) -> None:
        """Start from the values of another problem on the same states."""
        self._high, self._low, self.correction = other._high, other._low, other.correction.copy()
        if other.base_error.any():
            self.fold(other.offset)

    def adopt(self, advantage: Floats, gain: Floats, error: Floats) -> None:
        """Stand for values that were folded elsewhere, in longer floats. Only a backup makes sense after this."""
        self.reset()
        self.reward, self.offset, self.base_error = frozen(advantage), gain, error

    def parts(self, reference: Indices) -> tuple[Floats, Floats]:
        """The values as a high and a low part, 0 at each block's reference state."""
        blocks = self.problem.blocks
        high, lost = two_sum(self._high, self.correction)
        low = self._low + lost
        high, lost = two_sum(high, -spread(high[reference], blocks))
        return two_sum(high, lost + (low - spread(low[reference], blocks)))

    def relative_to(self, reference: Indices) -> Floats:
        """The values as plain floats, 0 at each block's reference state."""
        return self.parts(reference)[0]

    @property
    def _relative_error(self) -> float:
        return (self.problem.longest_row + 4) * EPS


def by_state(values: Array, blocks: Indices) -> Array:
    return np.repeat(values, np.diff(blocks))
