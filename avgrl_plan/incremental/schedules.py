"""Step sizes: constant, decaying exponentially, or shrinking with time or with each entry's visits."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import ModelError, quoted, suggestion
from .rates import Rates
from .settings import POSITIVE, Range, Setting

OVER_THE_RUN = ("annealed", "tapered")  # these need its length
BY_VISITS = ("visits", "tapered")  # these count each entry's updates
SHRINKING = ("time", "visits", *OVER_THE_RUN)
SCHEDULES = ("constant", "exponential", *SHRINKING)
STEP_SIZE_SETTINGS = {"alpha": POSITIVE, "schedule": Setting(), "decay": Range(above=0, most=1), "halving": POSITIVE}


@dataclass(frozen=True)
class StepSize:
    """`alpha` is the first step. It is multiplied by `decay` each step, or it is
    alpha / (1 + n / halving), where n counts an entry's own updates ("visits") or the mean entry's ("time").

    "annealed" and "tapered" keep "time" and "visits" above an exponential, which over the run `fall`s by so many
    factors of e or, for None, until it meets them. Large early steps settle the slow parts of the solution, and small
    later ones average the noise away.
    """

    alpha: float = 0.5
    schedule: str = "visits"
    decay: float = 1.0
    halving: float = 100.0
    fall: float | None = 40.0  # which is over in a fifth of the run

    def with_settings(self, given: dict[str, Any]) -> StepSize:
        """A bare `alpha` is constant; `decay` or `halving` implies its schedule."""
        schedule = str(given.get("schedule", self._schedule_implied_by(given))).lower()
        chosen = replace(replace(self, **given), schedule=schedule)
        if schedule == "tapered" and self.schedule != "tapered":
            chosen = replace(chosen, fall=None)
        if chosen.schedule not in SCHEDULES:
            raise ModelError(f"unknown schedule {quoted(chosen.schedule)}{suggestion(chosen.schedule, SCHEDULES)}")
        if ("decay" in given) != (chosen.schedule == "exponential"):
            raise ModelError("'decay', the factor for each step, goes with the exponential schedule and only with it")
        if "halving" in given and chosen.schedule not in SHRINKING:
            raise ModelError(f"'halving' goes with the schedules {', '.join(SHRINKING)}")
        return chosen

    def _schedule_implied_by(self, given: dict[str, Any]) -> str:
        if "decay" in given:
            return "exponential"
        if "halving" in given:
            return self.schedule if self.schedule in SHRINKING else "visits"
        return "constant" if "alpha" in given else self.schedule

    def start(self, entries: float, counters: int, steps: int | None) -> Rates:
        """For one run, on a table that learns like one of so many `entries`, and has so many `counters` of visits."""
        alpha, no_visits = float(self.alpha), np.zeros(0)
        if self.schedule == "constant":
            return Rates(alpha, 0.0, no_visits, np.zeros(1), 1.0)
        if self.schedule == "exponential":
            return Rates(0.0, 0.0, no_visits, np.array([alpha]), float(self.decay))
        if self.schedule in BY_VISITS:
            shrinking = Rates(alpha, 1 / self.halving, np.zeros(counters), np.zeros(1), 1.0)
        else:
            shrinking = Rates(alpha, 1 / self.halving / entries, no_visits, np.zeros(1), 1.0)
        if self.schedule not in OVER_THE_RUN:
            return shrinking
        if steps is None:
            raise ModelError(f"the {self.schedule} schedule needs to know the number of steps, which an agent does not")
        fall = math.log1p(steps / entries / self.halving) if self.fall is None else self.fall
        return shrinking._replace(exponential=np.array([alpha]), decay=math.exp(-fall / steps))
