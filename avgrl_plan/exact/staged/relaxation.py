"""Relative value iteration with any backup: the optimal one, or one policy's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ... import limits
from ...model.choices import Choices
from ...stages.stages import Stages
from ...support import progress
from ...support.arrays import Floats
from ...support.jit import heavy_kernel
from ...support.parallel import in_slices

STEP = 0.9  # of each backup's change; the rest stays put, which makes a periodic chain settle too
MOST_SWEEPS = 20_000  # where there is no other way
FEWEST_SWEEPS = 500  # before expanding is tried instead; most models that suit stages take 20 to 150
PATIENCE = 4  # times the time of expanding, since sweeps use every core and little memory
LARGE_TABLE = 0.5  # of the limit: a table that takes gigabytes, and may prove past the limit, is a last resort
PACE_ROOM = 2  # the width can shrink from both ends
NOISE_SHARE = 1 / 16  # of the rounding allowance, which is for the worst case: what rounding usually comes to


class Relaxed(NamedTuple):
    values: Floats
    least: float  # of the last backup's changes to the values, which enclose the gain
    most: float
    error: float  # in those
    pace: float  # the most by which a state's change differed from that of the sweep before
    sweeps: int
    is_settled: bool

    @property
    def width(self) -> float:
        return self.most - self.least

    @property
    def gain(self) -> float:
        return (self.least + self.most) / 2


def sweeps_allowed(stages: Stages, choices: Choices | None = None) -> int:
    """Before it is better to expand the model, or just a policy's choices."""
    if stages.origin.transitions(choices) > LARGE_TABLE * limits.EXPANDED_TRANSITIONS:
        return MOST_SWEEPS
    return int(np.clip(PATIENCE * stages.origin.expanding_time(choices) / stages.time, FEWEST_SWEEPS, MOST_SWEEPS))


def relax(
    back_up: Callable[[Floats], Floats],
    values: Floats,
    wanted: Callable[[float], float],
    stages: Stages,
    most_sweeps: int,
    activity: str,
    leaps: Sequence[float] = (),
) -> Relaxed:
    """Go on until the width is `wanted(gain)`, or down to rounding, or plainly will not be within `most_sweeps`.

    While the policy stays, the rates never move faster than they just did. But they also stand still while the values
    drift towards the point where a one-off cost pays. So before giving up, skip as many sweeps as the next of `leaps`.
    """
    values, rates, leaps = np.array(values, float), np.zeros(len(values)), list(leaps)
    narrowest = last = first = _sweep(back_up, values, rates, stages, sweeps=1)
    while True:
        swept = _sweep(back_up, values, rates, stages, last.sweeps + 1)
        aim = max(wanted(swept.gain), NOISE_SHARE * swept.error)
        is_only_rounding = last.width <= swept.width <= 2 * swept.error
        if swept.width <= aim or is_only_rounding:
            return swept._replace(is_settled=True)
        narrowest, last = min(swept, narrowest, key=lambda relaxed: relaxed.width), swept
        sweeps_left = most_sweeps - swept.sweeps
        if not swept.width <= PACE_ROOM * swept.pace * sweeps_left:
            if not leaps or sweeps_left <= 0:
                return narrowest._replace(sweeps=swept.sweeps)
            values += leaps.pop(0) * (rates - rates[0])
        done = np.log(first.width / narrowest.width) / np.log(first.width / aim) if first.width > aim else 0
        progress.report(f"{activity}, sweep {swept.sweeps:,}: within {narrowest.width:.1e}", float(np.clip(done, 0, 1)))


def _sweep(back_up: Callable[[Floats], Floats], values: Floats, rates: Floats, stages: Stages, sweeps: int) -> Relaxed:
    backed_up = back_up(values)
    offset = backed_up[0] - values[0]
    found = np.array(in_slices(_step, len(values), len(values), backed_up, offset, values, rates))
    least = found[:, 0].min()
    most, pace, largest_value = found[:, 1:].max(axis=0)
    error = stages.rounding(largest_value + max(abs(least), abs(most)))
    return Relaxed(values, float(least), float(most), float(error), float(pace), sweeps, is_settled=False)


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
