"""What is measured during a run, in memory that does not grow with it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Indices
from ..jit import inline

# The columns of `Meter.curves`. The first three are running totals.
REWARD, TIME, GAIN_TOTAL, GAIN, VALUE_ERROR, ABSOLUTE_ERROR, LARGEST = range(7)
STATE, CHECKPOINT, SAMPLES, NEXT_SAMPLE = range(4)
GOLDEN = 0.6180339887498949  # spreads the sampled steps over their strides, whatever the chain's period


class Truth(NamedTuple):
    """The exact answer on the states that its policy keeps visiting."""

    gain: float
    state: Indices
    pair: Indices
    weight: Floats
    bias: Floats

    @classmethod
    def unknown(cls) -> Truth:
        return cls(np.nan, np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


class Meter(NamedTuple):
    truth: Truth
    checkpoints: Indices  # from 0 to the last step
    curves: Floats  # a row for each checkpoint
    stride: int
    position: Indices  # STATE, CHECKPOINT, SAMPLES, NEXT_SAMPLE
    totals: Floats  # REWARD, TIME, GAIN_TOTAL
    sampled: Floats  # sums of the value error, the absolute error and the squared gain error
    estimates: Floats  # of `truth.bias`

    @property
    def mean_errors(self) -> Floats:
        return self.sampled / self.position[SAMPLES]


def checkpoints(steps: int) -> Indices:
    """Evenly spaced, with more near the start for logarithmic plots. Half way is always one."""
    return np.unique(
        np.concatenate([np.arange(101) * steps // 100, np.geomspace(1, max(steps // 10, 1), 40).astype(np.int64)])
    )


def new_meter(truth: Truth, marks: Indices, state: Any) -> Meter:
    """A value error takes a pass over the states, so long runs take it at one step in each `stride`."""
    size, steps = max(len(truth.state), 1), int(marks[-1])
    stride = min(max(steps * size // 100_000, 1), 16 * size, steps)
    curves, position = np.full((len(marks), 7), np.nan), np.array([state, 0, 0, stride // 2], np.int64)
    return Meter(truth, marks, curves, stride, position, np.zeros(3), np.zeros(3), np.zeros(len(truth.state)))


@inline
def next_due(meter: Meter) -> int:
    return min(meter.checkpoints[meter.position[CHECKPOINT]], meter.position[NEXT_SAMPLE])


@inline
def measure(meter: Meter, now: int, gain: float) -> None:
    """Compare `meter.estimates` and `gain` with the truth, for the curves, the means over the run, or both."""
    truth, position = meter.truth, meter.position
    # Errors are taken relative to the first, so that a large common offset costs no digits.
    shift = meter.estimates[0] - truth.bias[0] if len(truth.bias) else np.nan
    mean, square, largest = 0 * shift, 0.0, 0 * shift - np.inf
    for i in range(len(truth.bias)):
        error = meter.estimates[i] - truth.bias[i] - shift
        mean += truth.weight[i] * error
        square += truth.weight[i] * error * error
        largest = max(largest, meter.estimates[i])
    variance = abs(square - mean * mean)
    value_error, absolute_error = np.sqrt(variance), np.sqrt(variance + (mean + shift) ** 2)
    if now == meter.checkpoints[position[CHECKPOINT]]:
        row = meter.curves[position[CHECKPOINT]]
        row[REWARD], row[TIME], row[GAIN_TOTAL] = meter.totals[REWARD], meter.totals[TIME], meter.totals[GAIN_TOTAL]
        row[GAIN], row[VALUE_ERROR], row[ABSOLUTE_ERROR], row[LARGEST] = gain, value_error, absolute_error, largest
        position[CHECKPOINT] = min(position[CHECKPOINT] + 1, len(meter.checkpoints) - 1)
    if now == position[NEXT_SAMPLE] < meter.checkpoints[-1]:
        meter.sampled[0] += value_error
        meter.sampled[1] += absolute_error
        meter.sampled[2] += (gain - truth.gain) ** 2
        position[SAMPLES] += 1
        offset = (0.5 + position[SAMPLES] * GOLDEN) % 1
        position[NEXT_SAMPLE] = position[SAMPLES] * meter.stride + int(offset * meter.stride)
