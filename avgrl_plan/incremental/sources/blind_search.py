"""Planning by uniform draws or by sweeps.

Neither looks at the tables, so a batch is sampled before it is used. The pairs are then known in advance,
and their outcomes are fetched while earlier ones are sampled.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...support.arrays import INDEX, Floats, Indices
from ...support.jit import lean_kernel, prefetch
from ..setup import Learner, Setup
from .outcomes import Outcomes, expect, sample
from .pair_choice import PairChoice
from .rows import Rows, draw_row
from .source import Batch, Batches, Stepper, TransitionSource

BATCH_STEPS = 2**17  # enough to hide the cost of entering the loops
LOOK_AHEAD = 16  # samples, which take about as long as a load from memory
CACHED_OUTCOMES = 2**14  # so many stay close to the processor unasked


class BlindSearch(TransitionSource):
    def __init__(self, outcomes: Outcomes, setup: Setup) -> None:
        self.stepper = Stepper(draw_row)
        self._outcomes, self._policies, self._choice = outcomes, setup.policies, PairChoice(setup)

    def batches(self, rng: np.random.Generator, steps: int, learner: Learner) -> Batches:
        outcomes, size = self._outcomes.for_one_run(), min(BATCH_STEPS, steps)
        pair, successor, reward = np.empty(size, INDEX), np.empty(size, INDEX), np.empty(size)
        duration = None if outcomes.duration is None else np.empty(size)
        for done in range(0, steps, size):
            self._choice.fill(pair, done, rng)
            _sample_each(outcomes, pair, reward, successor, duration, rng)
            ratio = None if self._policies.ratio is None else self._policies.ratio.take(pair)
            yield Batch(Rows.of(outcomes.state_of_pair, pair, reward, successor, duration, ratio), size)


@lean_kernel
def _sample_each(
    outcomes: Outcomes, pair: Indices, reward: Floats, successor: Indices, duration: Floats | None, rng: Any
) -> None:
    last_fetch = len(pair) - 2 * LOOK_AHEAD if len(outcomes.table) > CACHED_OUTCOMES else 0
    for i in range(len(pair)):
        if i < last_fetch:
            prefetch(outcomes.first_outcome, pair[i + 2 * LOOK_AHEAD])
            expect(outcomes, pair[i + LOOK_AHEAD])
        step = sample(outcomes, outcomes.state_of_pair[pair[i]], pair[i], 1.0, rng)
        reward[i], successor[i] = step.reward, step.next_state
        if duration is not None:
            duration[i] = step.duration
