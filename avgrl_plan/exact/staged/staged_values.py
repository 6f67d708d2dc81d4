"""What one policy earns in a model in stages.

Sweeps find it, if the policy's chain is seen to forget its start quickly. Otherwise that one chain is expanded.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ...chains.accuracy import Accuracy
from ...chains.problem import Problem, typical
from ...errors import NotConverged, TooLarge
from ...model.choices import Choices
from ...stages.chain import StagedChain
from ...stages.stages import Stages
from ...support import progress
from ...support.arrays import Floats
from ..policy_values import PolicyValues
from .relaxation import STEP, Relaxed, relax, sweeps_allowed

FORGOTTEN = 1e-8  # of random rewards: far below the difference between their means in two parts of any model
BIAS_ACCURACY = 1e-7  # of a typical reward; this and the next are a tenth of what is promised
FREQUENCY_ACCURACY = 1e-7  # of each frequency
LEAST_FREQUENCY = 1e-24  # below which one may be given as 0
TAIL_SWEEPS = 20  # times those in which the start is forgotten: enough for the rarest states to settle too


class StagedValues:
    """Like `PolicyValues`."""

    def __init__(self, stages: Stages, choices: Choices, guess: Floats | None = None, least_sweeps: int = 0) -> None:
        """`guess` is of the bias, but for a constant. `least_sweeps` are tried even if expanding would be quicker."""
        self.stages, self._choices = stages, choices
        self.guess = np.zeros(stages.states) if guess is None else guess
        self._most_sweeps = max(sweeps_allowed(stages, choices), least_sweeps)
        self._withheld = ""

    def withhold_bias(self, reason: str) -> None:
        self._withheld = reason

    @cached_property
    def chain(self) -> StagedChain:
        return StagedChain(self.stages, self._choices)

    @cached_property
    def reward_scale(self) -> float:
        return typical(self.chain.reward) or 1.0

    @cached_property
    def reward_spread(self) -> float:
        """Errors are judged by `reward_scale`, but aimed at this, so that a large fixed cost does not blur the bias."""
        return min(Accuracy.of_rewards(self.chain.reward).spread, self.reward_scale)

    def _relaxed(
        self, reward: Floats, values: Floats, wanted: Callable[[float], float], activity: str
    ) -> Relaxed | None:
        def back_up(values: Floats) -> Floats:
            backed_up = self.chain.expected(values)
            backed_up += reward
            return backed_up

        relaxed = relax(back_up, values, wanted, self.stages, self._most_sweeps, activity)
        return relaxed if relaxed.is_settled else None

    @cached_property
    def mixing_sweeps(self) -> int | None:
        """Those after which the mean of random rewards is the same from every state; None if it never is.

        That shows one recurrent class, and no set of states that takes very long to leave.
        """
        probe = np.random.default_rng(0).random(self.stages.states)
        relaxed = self._relaxed(probe, np.zeros(len(probe)), lambda gain: FORGOTTEN, "checking how the policy mixes")
        return relaxed.sweeps if relaxed and relaxed.width <= FORGOTTEN else None

    @cached_property
    def gain(self) -> Floats:
        reward = self.chain.reward
        accuracy = Accuracy.of_rewards(reward)
        relaxed = self._relaxed(
            reward, self.guess, lambda gain: accuracy.aim(np.abs([gain]))[0], "evaluating the policy"
        )
        if relaxed is None or relaxed.width + 2 * relaxed.error > accuracy.required(np.abs([relaxed.gain]))[0]:
            return self._expanded("gain").gain
        self.guess = relaxed.values
        return np.broadcast_to(relaxed.gain, len(reward))

    @property
    def recurrent_classes(self) -> int:
        return 1 if self.mixing_sweeps else self._expanded("recurrent classes").recurrent_classes

    @cached_property
    def relative_values(self) -> Floats | None:
        """The bias, but for a constant. What is left of the rates adds up over the time that mixing takes."""
        if self.mixing_sweeps is None:
            return None
        share = BIAS_ACCURACY / self.mixing_sweeps
        relaxed = self._relaxed(
            self.chain.reward, self.guess, lambda gain: share * self.reward_spread, "finding the bias"
        )
        if relaxed is None or relaxed.width > share * self.reward_scale:
            return None
        self.guess = relaxed.values
        return relaxed.values

    def second_order(self, values: Floats) -> Relaxed | None:
        """The policy's evaluation for a reward of minus these values. Its gain is thus minus their mean."""
        wanted = BIAS_ACCURACY * self.reward_spread
        relaxed = self._relaxed(-values, np.zeros(len(values)), lambda gain: wanted, "centering the bias")
        return relaxed if relaxed and relaxed.width <= BIAS_ACCURACY * self.reward_scale else None

    @cached_property
    def bias(self) -> Floats:
        if self._withheld:
            raise NotConverged(f"the bias cannot be given: {self._withheld}")
        if (values := self.relative_values) is None or (centering := self.second_order(values)) is None:
            return self._expanded("bias").bias
        return values + centering.gain

    @cached_property
    def action_values(self) -> Floats:
        """By pair. Only for a policy whose gain is the same in every state, as that of a solution in stages is."""
        pairs = StagedChain(self.stages, self.stages.origin.all_pairs())
        return pairs.choice_reward - self.gain[0] + pairs.expected_by_choice(self.bias)

    def visit_rates(self, start: Floats) -> Floats:
        if self.mixing_sweeps is not None:
            mass = start
            for sweep in range(TAIL_SWEEPS * self.mixing_sweeps):
                progress.report(f"finding the frequencies, sweep {sweep + 1:,}")
                change = self.chain.pushed(mass) - mass
                mass = mass + STEP * change
                allowed = FREQUENCY_ACCURACY / self.mixing_sweeps * mass
                if ((abs(change) <= allowed) | (mass < LEAST_FREQUENCY / self.mixing_sweeps)).all():
                    return np.where(mass < LEAST_FREQUENCY, 0, mass / mass.sum())
        return self._expanded("frequencies").visit_rates(start)

    def _expanded(self, what: str) -> PolicyValues:
        try:
            return self._expanded_chain
        except TooLarge as error:
            cause = f"the policy has several recurrent classes, or mixes too slowly for stages; {error}"
            raise NotConverged(f"the {what} cannot be given: {cause}") from None

    @cached_property
    def _expanded_chain(self) -> PolicyValues:
        return PolicyValues.of_mixture(
            Problem.of(self.stages.origin.with_only(self._choices)), self._choices.probability
        )
