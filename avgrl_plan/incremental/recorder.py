"""What is measured during a run, in memory that does not grow with it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Floats, Indices
from ..support.jit import inline

# The columns of `Recorder.curves`. The first three are running totals.
COLUMNS = REWARD, TIME, GAIN_TOTAL, GAIN, VALUE_ERROR, ABSOLUTE_ERROR, LARGEST = range(7)
EVEN_CHECKPOINTS = 100  # a smooth line at the size of a figure
EARLY_CHECKPOINTS, EARLY_SHARE = 40, 10  # further ones in the first tenth of the run, for logarithmic plots
SAMPLING_WORK = 100_000  # states looked at in a run, up to which every step is sampled
LONGEST_STRIDE = 16  # steps for each state, which keeps sampling to a few per cent of the time
STATE, CHECKPOINT, SAMPLES, NEXT_SAMPLE = range(4)
VALUE_ERRORS, ABSOLUTE_ERRORS, SQUARED_GAIN_ERRORS = range(3)
GOLDEN = 0.6180339887498949  # spreads the sampled steps over their strides, whatever the chain's period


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


class Recorder(NamedTuple):
    exact: ExactValues
    checkpoints: Indices  # from 0 to the last step
    curves: Floats  # a row for each checkpoint
    stride: int
    position: Indices  # STATE, CHECKPOINT, SAMPLES, NEXT_SAMPLE
    totals: Floats  # REWARD, TIME, GAIN_TOTAL
    sampled: Floats  # the sums VALUE_ERRORS, ABSOLUTE_ERRORS, SQUARED_GAIN_ERRORS
    estimates: Floats  # of `exact.bias`

    @property
    def mean_errors(self) -> Floats:
        return self.sampled / self.position[SAMPLES]


def checkpoints(steps: int) -> Indices:
    """Half way is always one."""
    even = np.arange(EVEN_CHECKPOINTS + 1) * steps // EVEN_CHECKPOINTS
    early = np.geomspace(1, max(steps // EARLY_SHARE, 1), EARLY_CHECKPOINTS).astype(np.int64)
    return np.union1d(even, early)


def new_recorder(exact: ExactValues, marks: Indices, state: Any) -> Recorder:
    """A value error takes a pass over the states, so long runs take it at one step in each `stride`."""
    size, steps = max(len(exact.state), 1), int(marks[-1])
    stride = min(max(steps * size // SAMPLING_WORK, 1), LONGEST_STRIDE * size, steps)
    curves, position = np.full((len(marks), len(COLUMNS)), np.nan), np.array([state, 0, 0, stride // 2], np.int64)
    return Recorder(exact, marks, curves, stride, position, np.zeros(3), np.zeros(3), np.zeros(len(exact.state)))


@inline
def next_due(recorder: Recorder) -> int:
    return min(recorder.checkpoints[recorder.position[CHECKPOINT]], recorder.position[NEXT_SAMPLE])


@inline
def measure(recorder: Recorder, now: int, gain: float) -> None:
    """Compare `recorder.estimates` and `gain` with the exact ones, for the curves, the means over the run, or both."""
    exact, position = recorder.exact, recorder.position
    # Errors are taken relative to the first, so that a large common offset costs no digits.
    shift = recorder.estimates[0] - exact.bias[0] if len(exact.bias) else np.nan
    mean, square, largest = 0.0, 0.0, -np.inf
    if not np.isfinite(shift):  # there is no exact answer, or no estimate
        mean = largest = np.nan
    for i in range(len(exact.bias)):
        error = recorder.estimates[i] - exact.bias[i] - shift
        mean += exact.weight[i] * error
        square += exact.weight[i] * error * error
        largest = max(largest, recorder.estimates[i])
    variance = abs(square - mean * mean)
    value_error, absolute_error = np.sqrt(variance), np.sqrt(variance + (mean + shift) ** 2)
    if now == recorder.checkpoints[position[CHECKPOINT]]:
        row = recorder.curves[position[CHECKPOINT]]
        row[REWARD], row[TIME], row[GAIN_TOTAL] = (
            recorder.totals[REWARD],
            recorder.totals[TIME],
            recorder.totals[GAIN_TOTAL],
        )
        row[GAIN], row[VALUE_ERROR], row[ABSOLUTE_ERROR], row[LARGEST] = gain, value_error, absolute_error, largest
        position[CHECKPOINT] = min(position[CHECKPOINT] + 1, len(recorder.checkpoints) - 1)
    if now == position[NEXT_SAMPLE] < recorder.checkpoints[-1]:
        recorder.sampled[VALUE_ERRORS] += value_error
        recorder.sampled[ABSOLUTE_ERRORS] += absolute_error
        recorder.sampled[SQUARED_GAIN_ERRORS] += (gain - exact.gain) ** 2
        position[SAMPLES] += 1
        offset = (0.5 + position[SAMPLES] * GOLDEN) % 1
        position[NEXT_SAMPLE] = position[SAMPLES] * recorder.stride + int(offset * recorder.stride)
