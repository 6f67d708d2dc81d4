"""Samples of a user's function, for planning.

Which pairs a planner asks for does not depend on its tables, so Python records a batch for the compiled loop.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ...support.arrays import INDEX, frozen, owners
from ..declared_space import DeclaredSpace
from ..setup import Learner, Setup
from ..simulators.simulator import Step, checked_result
from .pair_choice import PairChoice
from .rows import Rows, draw_row
from .source import Batch, Batches, Seen, Stepper, TransitionSource

BATCH_STEPS = 10_000  # enough to hide the cost of entering that loop


class SampledFunction(TransitionSource):
    calls_python = True

    def __init__(self, step: Step, declared: DeclaredSpace, setup: Setup) -> None:
        self.stepper = Stepper(draw_row)
        self._step, self._spaces, self._policies = step, declared, setup.policies
        self._choice = PairChoice(setup)
        self._choices = [
            (state, action)
            for state, actions in zip(declared.states, declared.actions, strict=True)
            for action in actions
        ]

    def batches(self, rng: np.random.Generator, steps: int, learner: Learner) -> Batches:
        first_pair = frozen(self._spaces.space.first_pair, INDEX)
        state_of_pair, largest_reward = owners(first_pair), 0.0
        for done in range(0, steps, BATCH_STEPS):
            pairs = np.empty(min(BATCH_STEPS, steps - done), INDEX)
            self._choice.fill(pairs, done, rng)
            rewards, successors = self._steps(pairs.tolist(), rng)
            ratio = None if self._policies.ratio is None else self._policies.ratio[pairs]
            rows = Rows.of(state_of_pair, pairs, rewards, successors, None, ratio)
            largest_reward = max(largest_reward, float(abs(rows.reward).max()))
            yield Batch(rows, len(pairs), partial(Seen, largest_reward))

    def _steps(self, pairs: list[int], rng: np.random.Generator) -> tuple[list[Any], list[int]]:
        rewards, successors = [], []
        for pair in pairs:
            state, action = self._choices[pair]
            reward, successor = checked_result(state, action, self._step(state, action, rng))
            rewards.append(reward)
            successors.append(self._spaces.index(successor))
        return rewards, successors
