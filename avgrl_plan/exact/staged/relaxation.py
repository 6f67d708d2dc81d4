"""Relative value iteration with any backup: the optimal one, or one policy's."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...model.choices import Choices
from ...stages.stages import Stages
from ...support import progress
from ...support.arrays import Floats
from ...support.jit import heavy_kernel
from ...support.parallel import in_slices

STEP = 0.9  # of each backup's change; the rest stays put, which makes a periodic chain settle too
MOST_SWEEPS = 20_000  # where there is no other way
FEWEST_SWEEPS = 300  # before expanding is tried instead; models that suit stages take 20 to 150
NOISE_SHARE = 1 / 16  # of the rounding allowance, which is for the worst case: what rounding usually comes to


class Relaxed(NamedTuple):
    values: Floats
    least: float  # of the last backup's changes to the values, which enclose the gain
    most: float
    error: float  # in those
    sweeps: int
    is_settled: bool

    @property
    def width(self) -> float:
        return self.most - self.least

    @property
    def gain(self) -> float:
        return (self.least + self.most) / 2


def sweeps_allowed(stages: Stages, choices: Choices | None = None) -> int:
    """As many as take the time of expanding the model, or just a policy's choices, if that can be done."""
    if not stages.origin.fits(choices):
        return MOST_SWEEPS
    return int(np.clip(stages.origin.expanding_time(choices) / stages.time, FEWEST_SWEEPS, MOST_SWEEPS))


def relax(
    back_up: Callable[[Floats], Floats],
    values: Floats,
    wanted: Callable[[float], float],
    stages: Stages,
    most_sweeps: int,
    activity: str,
) -> Relaxed:
    """Go on until the width is `wanted(gain)`, or down to rounding, or plainly will not be within `most_sweeps`."""
    values, rates = np.array(values, float), np.zeros(len(values))
    first_width = last_width = np.inf
    sweeps = 0
    while True:
        sweeps += 1
        backed_up = back_up(values)
        slices = np.array(
            in_slices(_step, len(values), len(values), backed_up, backed_up[0] - values[0], values, rates)
        )
        least, (most, change, largest) = slices[:, 0].min(), slices[:, 1:].max(axis=0)
        del backed_up
        width, error = most - least, stages.rounding(largest + max(abs(least), abs(most)))
        aim = max(wanted((least + most) / 2), NOISE_SHARE * error)
        is_settled = width <= aim or last_width <= width <= 2 * error
        # While the policy stays, the rates never move faster than they just did.
        is_hopeless = sweeps > 1 and width > 2 * change * (most_sweeps - sweeps)
        if is_settled or is_hopeless or not np.isfinite(width):
            return Relaxed(values, float(least), float(most), float(error), sweeps, bool(is_settled))
        first_width, last_width = width if sweeps == 1 else first_width, width
        done = np.log(first_width / width) / np.log(first_width / aim) if first_width > aim else 0
        progress.report(f"{activity}, sweep {sweeps:,}: within {width:.1e}", float(np.clip(done, 0, 1)))


@heavy_kernel
def _step(
    start: int, stop: int, backed_up: Floats, offset: float, values: Floats, rates: Floats
) -> tuple[float, float, float, float]:
    """Updates both arrays. Returns the least and the most rate, their largest change, and the largest value."""
    least, most, change, largest = np.inf, -np.inf, 0.0, 0.0
    for state in range(np.uint64(start), np.uint64(stop)):
        rate = backed_up[state] - values[state]
        least, most = min(least, rate), max(most, rate)
        change, largest = max(change, abs(rate - rates[state])), max(largest, abs(values[state]))
        rates[state] = rate
        values[state] += STEP * (rate - offset)
    return least, most, change, largest
