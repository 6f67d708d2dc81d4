"""What is measured during a run, in memory that does not grow with it.

The loop only takes snapshots, which keeps it short to compile. Errors are worked out from them afterwards.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Indices
from ..support.jit import compiling, kernel

# The columns of `Recorder.curves`. The first three are running totals.
COLUMNS = REWARD, TIME, GAIN_TOTAL, GAIN, VALUE_ERROR, ABSOLUTE_ERROR, LARGEST = range(7)
ESTIMATES = VALUE_ERROR  # a snapshot has the same columns before this one, and from here on its estimates
EVEN_CHECKPOINTS = 100  # a smooth line at the size of a figure
EARLY_CHECKPOINTS, EARLY_SHARE = 40, 10  # further ones in the first tenth of the run, for logarithmic plots
SAMPLING_WORK = 100_000  # states looked at in a run, up to which every step is sampled
ENOUGH_SAMPLES = 5_000  # for a mean over a long run
SHORTEST_LONG_STRIDE = 16  # steps for each state, which keeps those samples to a few per cent of the time
SNAPSHOT_ROOM = 2**17  # numbers, which stay in the cache until they are used
GOLDEN = 0.6180339887498949  # spreads the sampled steps over their strides, whatever the chain's period
STATE, TAKEN = range(2)  # the entries of `Camera.position`


class ExactValues(NamedTuple):
    """The exact answer on the states that its policy keeps visiting."""

    gain: float
    state: Indices
    pair: Indices
    weight: Floats
    bias: Floats

    @classmethod
    def unknown(cls) -> ExactValues:
        return cls(np.nan, np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


class Timetable(NamedTuple):
    """The steps before which a snapshot is taken. It is the same for all runs."""

    due: Indices  # the last entry is never reached
    checkpoints: Indices  # from 0 to the last step, for the curves
    is_checkpoint: np.ndarray  # by snapshot
    is_sample: np.ndarray  # for the means over the run

    @classmethod
    def of(cls, steps: int, exact: ExactValues) -> Timetable:
        marks, samples = checkpoints(steps), _sampled_steps(steps, max(len(exact.state), 1))
        due = np.union1d(marks, samples)
        return cls(np.append(due, steps + 1), marks, np.isin(due, marks), np.isin(due, samples))


def checkpoints(steps: int) -> Indices:
    """Half way is always one."""
    even = np.arange(EVEN_CHECKPOINTS + 1) * steps // EVEN_CHECKPOINTS
    early = np.geomspace(1, max(steps // EARLY_SHARE, 1), EARLY_CHECKPOINTS).astype(np.int64)
    return np.union1d(even, early)


def _sampled_steps(steps: int, states: int) -> Indices:
    """A value error takes a pass over the states, so long runs take it at one step in each stride."""
    long_stride = max(SHORTEST_LONG_STRIDE * states, steps // ENOUGH_SAMPLES)
    stride = min(max(steps * states // SAMPLING_WORK, 1), long_stride, steps)
    number = np.arange(steps // stride + 1)
    sampled = number * stride + ((0.5 + number * GOLDEN) % 1 * stride).astype(np.int64)
    return sampled[sampled < steps]


class Camera(NamedTuple):
    """The loop's part of a recorder."""

    state: Indices  # whose estimates are wanted, with the pair that is taken there
    pair: Indices
    due: Indices
    snapshots: Floats  # a row for each of the first that are `due`
    position: Indices  # STATE, TAKEN
    totals: Floats  # REWARD, TIME, GAIN_TOTAL


class Recorder:
    def __init__(self, exact: ExactValues, timetable: Timetable, state: int, is_compiled: bool) -> None:
        self._exact, self._timetable, self._is_compiled = exact, timetable, is_compiled
        width, count = ESTIMATES + len(exact.state), len(timetable.is_sample)
        snapshots = np.empty((min(max(SNAPSHOT_ROOM // width, 1), count), width))
        position = np.array([state, 0], np.int64)
        self.camera = Camera(exact.state, exact.pair, timetable.due, snapshots, position, np.zeros(GAIN))
        self._measured = np.full((count, len(COLUMNS)), np.nan)

    def move_to(self, state: int) -> None:
        self.camera.position[STATE] = state

    def make_room(self) -> int:
        """The step up to which the loop may go on."""
        if self.camera.position[TAKEN] == len(self.camera.snapshots):
            self._measure()
        return int(self.camera.due[min(len(self.camera.snapshots), len(self.camera.due) - 1)])

    def _measure(self) -> None:
        camera, taken = self.camera, self.camera.position[TAKEN]
        done = len(self._timetable.due) - len(camera.due)
        with compiling(always=self._is_compiled):  # as the loop is, so that a short run needs no compiler
            _errors(camera.snapshots[:taken], self._exact.weight, self._exact.bias, self._measured[done : done + taken])
        camera.position[TAKEN] = 0
        self.camera = camera._replace(due=camera.due[taken:])

    def results(self) -> tuple[Floats, Floats]:
        """The curves, by checkpoint; and the means of the two value errors and of the gain's squared error."""
        self._measure()
        sampled = self._measured[self._timetable.is_sample]
        errors = sampled[:, VALUE_ERROR], sampled[:, ABSOLUTE_ERROR], (sampled[:, GAIN] - self._exact.gain) ** 2
        return self._measured[self._timetable.is_checkpoint], np.mean(errors, axis=1)


@kernel
def _errors(snapshots: Floats, weight: Floats, bias: Floats, measured: Floats) -> None:
    for row in range(len(snapshots)):
        for column in range(ESTIMATES):
            measured[row, column] = snapshots[row, column]
        # Errors are taken relative to the first, so that a large common offset costs no digits.
        shift = snapshots[row, ESTIMATES] - bias[0] if len(bias) else np.nan
        if not np.isfinite(shift):  # there is no exact answer, or no estimate
            continue
        mean, square, largest = 0.0, 0.0, -np.inf
        for i in range(len(bias)):
            estimate = snapshots[row, ESTIMATES + i]
            error = estimate - bias[i] - shift
            mean += weight[i] * error
            square += weight[i] * error * error
            largest = estimate if estimate > largest else largest
        variance = abs(square - mean * mean)
        measured[row, VALUE_ERROR] = np.sqrt(variance)
        measured[row, ABSOLUTE_ERROR] = np.sqrt(variance + (mean + shift) * (mean + shift))
        measured[row, LARGEST] = largest
