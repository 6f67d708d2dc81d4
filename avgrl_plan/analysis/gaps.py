"""How far a policy's gain is from the optimal one."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, NamedTuple

from ..support.columns import json_numbers

NO_GAP = 2e-8  # of the optimum: each of the two gains has eight digits


class Benchmark(NamedTuple):
    """The optimal gain from the start."""

    gain: Any
    bounds: tuple[Any, Any]
    sign: int  # 1 if more is better

    def gap(self, gain: Any) -> Any:
        """It is below 0 only for a policy that breaks the model's constraints."""
        gap = self.sign * (self.gain - gain)
        if isinstance(gap, Fraction):
            return gap
        return 0.0 if abs(gap) <= max(NO_GAP * abs(self.gain), self.bounds[1] - self.bounds[0]) else gap

    def relative_gap(self, gain: Any) -> float | None:
        """As a share of the optimum, unless that is 0."""
        if not (gap := self.gap(gain)):
            return 0.0
        return None if self.bounds[0] <= 0 <= self.bounds[1] else float(gap / abs(self.gain))

    def compared_with(self, gain: Any) -> dict[str, Any]:
        optimal, gap = json_numbers([self.gain, self.gap(gain)])
        return {"optimal_gain": optimal, "gap": gap, "relative_gap": self.relative_gap(gain)}
