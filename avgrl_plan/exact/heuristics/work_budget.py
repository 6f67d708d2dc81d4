"""Whether a cheap way of narrowing the bounds is worth going on with.

Work is counted in sweeps of one policy's chain, never in seconds, so that a model always takes the same path.
"""

from __future__ import annotations

import math
from typing import NamedTuple


class Allowance(NamedTuple):
    advance: float  # the work that may be done before any progress shows
    per_digit: float  # what the next method would take to narrow the bounds tenfold
    most: float  # so that early success does not pay for a long standstill


class WorkBudget:
    def __init__(self, terms: Allowance, width: float = math.inf) -> None:
        self._terms, self._narrowest = terms, width
        self.credit, self._digits = terms.advance, 0.0

    @property
    def has_gained(self) -> bool:
        """Whether the bounds have narrowed tenfold."""
        return self._digits >= 1

    def record(self, width: float, work: float) -> None:
        gained = math.log10(self._narrowest / width) if 0 < width < self._narrowest < math.inf else 0.0
        self._narrowest = min(self._narrowest, width)
        self._digits += gained
        self.credit = min(self.credit + self._terms.per_digit * gained - work, self._terms.most)
