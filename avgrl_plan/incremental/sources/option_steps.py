"""The steps that options take, one for each turn of the loop, so that a run counts time and not decisions."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import INDEX, Floats, Indices, frozen
from ...support.jit import inline
from ..option_runs import IS_RUNNING, OptionRun, OptionStep, begin, next_action, take
from ..setup import Learner, Setup
from ..tables import followed_pair
from .outcomes import Outcomes, sample
from .pair_choice import PairChoice
from .source import Batch, Batches, Stepper, TransitionSource

BATCH_STEPS = 2**17  # enough to hide the cost of entering the loop


class _Data(NamedTuple):
    outcomes: Outcomes  # of the model beneath
    run: OptionRun
    first_pair: Indices
    behaviour: Floats | None
    planned: Indices  # the pairs that a planner runs next; empty along a trajectory
    used: Indices  # one number: how many of them


class OptionSteps(TransitionSource):
    """A planner picks a pair, runs its option to the end, and picks again."""

    def __init__(self, outcomes: Outcomes, setup: Setup) -> None:
        self.stepper = Stepper(_draw_within_option, needs_choice=_is_between_options)
        self._outcomes, self._setup = outcomes, setup

    def batches(self, rng: np.random.Generator, steps: int, learner: Learner) -> Batches:
        setup = self._setup
        assert setup.options is not None
        size = steps if setup.is_trajectory else min(BATCH_STEPS, steps)
        planned, used = np.empty(0 if setup.is_trajectory else size, INDEX), np.zeros(1, np.int64)
        first_pair, run = frozen(setup.space.first_pair, INDEX), OptionRun.of(setup.options)
        data = _Data(self._outcomes.for_one_run(), run, first_pair, setup.policies.followed, planned, used)
        choice, done = PairChoice(setup), 0
        for _ in range(0, steps, size):
            done, used[0] = done + int(used[0]), 0
            choice.fill(planned, done, rng)
            yield Batch(data, size)


@inline
def _is_between_options(data: _Data) -> bool:
    return not data.run.status[IS_RUNNING]


@inline
def _draw_within_option(data: _Data, state: Any, pair: Any, rng: Any) -> OptionStep:
    if _is_between_options(data):
        if len(data.planned):
            pair = data.planned[data.used[0]]
            data.used[0] += 1
            state = data.run.options.state_of_pair[pair]
        else:
            pair = followed_pair(data.first_pair, data.behaviour, state, pair, rng)
        begin(data.run, pair)
    return take(data.run, sample(data.outcomes, state, next_action(data.run, state, rng), 1.0, rng), rng)
