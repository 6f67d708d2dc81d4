"""Which actions keep a gain, when gains that differ only by rounding count as the same."""

from __future__ import annotations

import numpy as np

from ..graph.transitions import Transitions
from ..support.arrays import Floats, Mask
from ..support.jit import kernel

SAME_GAIN = 1e-13  # of a gain: a difference that the rounding of the model's own numbers could make
TIES_MAY_LOSE = 1e-10  # of a gain, which is below the digits that are promised
LOSSES_IN_A_ROW = 10  # of the size of the noise, for a gain too near 0 to have digits


def least_kept_gain(gain: Floats, noise: Floats) -> Floats:
    """The least that may be left of a gain after switches between actions that seemed to tie."""
    return gain - TIES_MAY_LOSE * abs(gain) - LOSSES_IN_A_ROW * noise


@kernel
def keeps_gain(transitions: Transitions, gain: Floats, noise: Floats) -> Mask:
    """By pair. Each step is judged before it is weighted, so that a rare loss does not pass for noise."""
    keeps = np.empty(len(transitions.first_outcome) - 1, np.bool_)
    for state in range(len(gain)):
        for pair in range(transitions.first_pair[state], transitions.first_pair[state + 1]):
            change = 0.0
            for k in range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1]):
                successor = transitions.successor[k]
                step = gain[successor] - gain[state]
                change += transitions.probability[k] * (step + min(abs(step), noise[successor] + noise[state]))
            keeps[pair] = change >= 0
    return keeps
