"""Step sizes: constant, decaying exponentially, or shrinking with time or with each entry's visits."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import ModelError, quoted, suggestion
from ..jit import inline

SHRINKING = ("time", "visits", "annealed")
SCHEDULES = ("constant", "exponential", *SHRINKING)
ANNEALING = 40  # factors of e over a run
SETTINGS = ("alpha", "schedule", "decay", "halving")


@dataclass(frozen=True)
class StepSize:
    """`alpha` is the first step. It is multiplied by `decay` each step, or it is
    alpha / (1 + n / halving), where n counts an entry's own updates ("visits") or the mean entry's ("time").

    "annealed" is the greater of "time" and an exponential that is over in a fifth of the run. The large
    early steps settle the slow parts of the solution, and the small later ones average the noise away.
    """

    alpha: float = 0.5
    schedule: str = "visits"
    decay: float = 1.0
    halving: float = 100.0

    def with_settings(self, given: dict[str, Any]) -> StepSize:
        """A bare `alpha` is constant; `decay` or `halving` implies its schedule."""
        shrinking = self.schedule if self.schedule in SHRINKING else "visits"
        implied = (
            "exponential"
            if "decay" in given
            else shrinking
            if "halving" in given
            else "constant"
            if "alpha" in given
            else self.schedule
        )
        chosen = replace(replace(self, **given), schedule=str(given.get("schedule", implied)).lower())
        if chosen.schedule not in SCHEDULES:
            raise ModelError(f"unknown schedule {quoted(chosen.schedule)}{suggestion(chosen.schedule, SCHEDULES)}")
        if ("decay" in given) != (chosen.schedule == "exponential"):
            raise ModelError("'decay', the factor for each step, goes with the exponential schedule and only with it")
        if "halving" in given and chosen.schedule not in SHRINKING:
            raise ModelError("'halving' goes with the schedules 'time', 'visits' and 'annealed'")
        return chosen

    def clock(self, entries: int, steps: int | None) -> Clock:
        by_visits = self.schedule == "visits"
        pace = 1 / self.halving / (1 if by_visits else entries) if self.schedule in SHRINKING else 0.0
        first, fading, decay = float(self.alpha), 0.0, float(self.decay)
        if self.schedule == "exponential":
            first, fading = 0.0, first
        elif self.schedule == "annealed":
            if steps is None:
                raise ModelError("the annealed schedule needs to know the number of steps, which an agent does not")
            fading, decay = first, math.exp(-ANNEALING / steps)
        return Clock(first, pace, np.zeros(entries * by_visits), np.array([fading]), decay)


class Clock(NamedTuple):
    first: float
    pace: float
    visits: Floats
    fading: Floats
    decay: float


@inline
def next_step_size(clock: Clock, entry: int, time: int) -> float:
    if len(clock.visits):
        clock.visits[entry] += 1
        return clock.first / (1 + (clock.visits[entry] - 1) * clock.pace)
    alpha, fading = clock.first / (1 + time * clock.pace) if clock.pace else clock.first, clock.fading[0]
    if fading > 1e-100:  # which stops short of denormal numbers
        clock.fading[0] = fading * clock.decay
    return max(alpha, fading)
