"""Numbers that go with a model's transitions: lump sums, rates and durations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..graph.transitions import Transitions
from ..support.arrays import Array, Indices, Mask, frozen, lengths, segment_max, segment_slices, segment_sum


@dataclass(frozen=True, eq=False)
class Amounts:
    """An outcome's amount is its pair's plus its own. A part that is None is 0 throughout."""

    by_pair: Array | None = None
    by_outcome: Array | None = None

    @property
    def is_zero(self) -> bool:
        return self.by_pair is None and self.by_outcome is None

    def mean(self, transitions: Transitions) -> Array:
        """By pair."""
        mean = self.by_pair
        if self.by_outcome is not None:
            mean = _sum(mean, _mean_of_outcomes(self.by_outcome, transitions))
        return frozen(np.zeros(transitions.pairs, transitions.probability.dtype) if mean is None else mean)

    def each_outcome(self, transitions: Transitions) -> Array:
        total = self.by_outcome
        if self.by_pair is not None:
            total = _sum(total, np.repeat(self.by_pair, lengths(transitions.first_outcome)))
        return frozen(np.zeros(transitions.size, transitions.probability.dtype) if total is None else total)

    def plus(self, other: Amounts) -> Amounts:
        return Amounts(_sum(self.by_pair, other.by_pair), _sum(self.by_outcome, other.by_outcome))

    def times(self, other: Amounts, transitions: Transitions) -> Amounts:
        if self.is_zero or other.is_zero:
            return Amounts()
        if self.by_outcome is None and other.by_outcome is None:
            return Amounts(by_pair=self.mean(transitions) * other.mean(transitions))
        return Amounts(by_outcome=self.each_outcome(transitions) * other.each_outcome(transitions))

    def without_pairs(self, pairs: Mask, transitions: Transitions) -> Amounts:
        """With 0 for those pairs."""
        by_pair, by_outcome = self.by_pair, self.by_outcome
        if by_pair is not None:
            by_pair = np.where(pairs, 0, by_pair)
        if by_outcome is not None:
            by_outcome = np.where(np.repeat(pairs, lengths(transitions.first_outcome)), 0, by_outcome)
        return Amounts(by_pair, by_outcome)

    def map(self, change: Callable[[Array], Array]) -> Amounts:
        by_pair = None if self.by_pair is None else change(self.by_pair)
        return replace(self.map_outcomes(change), by_pair=by_pair)

    def map_outcomes(self, change: Callable[[Array], Array]) -> Amounts:
        return self if self.by_outcome is None else Amounts(self.by_pair, change(self.by_outcome))

    def compacted(self, first_outcome: Indices) -> Amounts:
        """Without the parts that tell nothing."""
        by_pair, by_outcome = self.by_pair, self.by_outcome
        if by_outcome is not None and not _ever_differ(by_outcome, first_outcome):
            by_pair = _sum(by_pair, by_outcome[first_outcome[:-1]])
            by_outcome = None
        if by_pair is not None and not by_pair.any():
            by_pair = None
        return Amounts(by_pair, by_outcome)


def _sum(a: Array | None, b: Array | None) -> Array | None:
    if a is None or b is None:
        return b if a is None else a
    return a + b


def _differs_from_first(by_outcome: Array, first: Indices) -> Mask:
    """By outcome, whether its amount is not that of its pair's first outcome."""
    return by_outcome != np.repeat(by_outcome[first[:-1]], lengths(first))


def _ever_differ(by_outcome: Array, first_outcome: Indices) -> bool:
    return any(_differs_from_first(by_outcome[own], first).any() for _, own, first in segment_slices(first_outcome))


def _mean_of_outcomes(by_outcome: Array, transitions: Transitions) -> Array:
    """Where a pair's outcomes agree, their amount is kept to the last digit."""
    mean = np.empty(transitions.pairs, np.result_type(by_outcome, transitions.probability))
    for pairs, outcomes, first in segment_slices(transitions.first_outcome):
        amounts = by_outcome[outcomes]
        varies = segment_max(_differs_from_first(amounts, first), first)
        mean[pairs] = np.where(
            varies, segment_sum(transitions.probability[outcomes] * amounts, first), amounts[first[:-1]]
        )
    return mean
