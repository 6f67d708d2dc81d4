"""One unbroken path through a model."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats
from ...support.jit import inline
from ..policies import Policies
from ..rule import Transition
from ..setup import Learner
from ..tables import draw_pair
from .outcomes import Outcomes, expect, sample
from .rows import ratio_of
from .source import Batch, Batches, Stepper, TransitionSource


class _Following(NamedTuple):
    outcomes: Outcomes
    behaviour: Floats
    ratio: Floats | None


class Trajectory(TransitionSource):
    def __init__(self, outcomes: Outcomes, policies: Policies) -> None:
        self._outcomes, self._policies = outcomes, policies
        self.stepper = Stepper(_take if policies.behaviour is None else _follow)

    def batches(self, rng: np.random.Generator, steps: int, learner: Learner) -> Batches:
        outcomes, behaviour = self._outcomes.for_one_run(), self._policies.followed
        yield Batch(outcomes if behaviour is None else _Following(outcomes, behaviour, self._policies.ratio), steps)


@inline
def _take(outcomes: Outcomes, state: Any, pair: Any, rng: Any) -> Transition:
    step = sample(outcomes, state, pair, 1.0, rng)
    expect(outcomes, outcomes.first_pair[step.next_state])
    return step


@inline
def _follow(data: _Following, state: Any, pair: Any, rng: Any) -> Transition:
    pair = draw_pair(data.outcomes.first_pair, data.behaviour, state, rng)
    return sample(data.outcomes, state, pair, ratio_of(data.ratio, pair), rng)
