"""Step sizes: constant, decaying exponentially, or shrinking with time or with each entry's visits."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import ModelError, quoted, suggestion
from ..support.arrays import Floats
from ..support.jit import inline
from .settings import POSITIVE, Range, Setting

SHRINKING = ("time", "visits", "annealed")
SCHEDULES = ("constant", "exponential", *SHRINKING)
ANNEALING = 40  # factors of e over a run, so that the exponential is spent after a fifth of it
SPENT = 1e-100  # a step size that is no longer multiplied, which stops short of slow denormal numbers
STEP_SIZE_SETTINGS = {"alpha": POSITIVE, "schedule": Setting(), "decay": Range(above=0, most=1), "halving": POSITIVE}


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
        schedule = str(given.get("schedule", self._schedule_implied_by(given))).lower()
        chosen = replace(replace(self, **given), schedule=schedule)
        if chosen.schedule not in SCHEDULES:
            raise ModelError(f"unknown schedule {quoted(chosen.schedule)}{suggestion(chosen.schedule, SCHEDULES)}")
        if ("decay" in given) != (chosen.schedule == "exponential"):
            raise ModelError("'decay', the factor for each step, goes with the exponential schedule and only with it")
        if "halving" in given and chosen.schedule not in SHRINKING:
            raise ModelError("'halving' goes with the schedules 'time', 'visits' and 'annealed'")
        return chosen

    def _schedule_implied_by(self, given: dict[str, Any]) -> str:
        if "decay" in given:
            return "exponential"
        if "halving" in given:
            return self.schedule if self.schedule in SHRINKING else "visits"
        return "constant" if "alpha" in given else self.schedule

    def start(self, entries: int, steps: int | None) -> StepSizes:
        """For one run, on a table of so many entries."""
        alpha, no_visits = float(self.alpha), np.zeros(0)
        if self.schedule == "exponential":
            return StepSizes(0.0, 0.0, no_visits, np.array([alpha]), float(self.decay))
        if self.schedule == "visits":
            return StepSizes(alpha, 1 / self.halving, np.zeros(entries), np.zeros(1), 1.0)
        pace = 1 / self.halving / entries if self.schedule in SHRINKING else 0.0
        if self.schedule != "annealed":
            return StepSizes(alpha, pace, no_visits, np.zeros(1), 1.0)
        if steps is None:
            raise ModelError("the annealed schedule needs to know the number of steps, which an agent does not")
        return StepSizes(alpha, pace, no_visits, np.array([alpha]), math.exp(-ANNEALING / steps))


PLANNING = StepSize(schedule="annealed", halving=11)  # the usual default where every pair is drawn alike


class StepSizes(NamedTuple):
    """The state of one run's schedule. A step is the greater of a shrinking part and an exponential one."""

    first: float
    pace: float
    visits: Floats  # by entry; empty if it is time that counts
    exponential: Floats  # one number
    decay: float


@inline
def next_step_size(sizes: StepSizes, entry: int, time: int) -> float:
    if len(sizes.visits):
        sizes.visits[entry] += 1
        return sizes.first / (1 + (sizes.visits[entry] - 1) * sizes.pace)
    shrinking = sizes.first / (1 + time * sizes.pace) if sizes.pace else sizes.first
    exponential = sizes.exponential[0]
    if exponential > SPENT:
        sizes.exponential[0] = exponential * sizes.decay
    return max(shrinking, exponential)
