"""The results of a chain in long floats, rounded to ordinary ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Mask
from ..bellman.certificate import INPUT_ROUNDING
from ..bellman.problem import Problem
from .long_floats import LongEvaluator, to_floats, to_long
from .policy_iteration import optimise


class LongValues(NamedTuple):
    evaluator: LongEvaluator
    policy: Indices
    indifference: float = 0.0  # an advantage that counts as a tie

    @classmethod
    def of(cls, problem: Problem, policy: Indices) -> LongValues:
        return cls(LongEvaluator(problem), policy)

    def optimised(self, indifference: float) -> LongValues:
        """Those of a policy whose gain is no less and whose bias is the greatest."""
        chain = optimise(self.evaluator, self.policy, best_bias=True, indifference=lambda chain: indifference)
        return LongValues(self.evaluator, chain.policy, indifference)

    def gain(self) -> Floats:
        return to_floats(self.evaluator.evaluate(self.policy, 0).gain)

    def input_noise(self) -> Floats:
        chain = self.evaluator.evaluate(self.policy, 0)
        return INPUT_ROUNDING * to_floats(chain.gain_of(abs(chain.reward)))

    def bias(self) -> Floats:
        chain = self.evaluator.evaluate(self.policy, 1)
        return np.where(abs(chain.bias) <= chain.noise(1), 0.0, to_floats(chain.bias))

    def action_values(self) -> tuple[Floats, Mask]:
        """By pair, and whether each ties with the policy's own."""
        chain = self.evaluator.evaluate(self.policy, 1)
        values, lowers_gain, tied = chain.action_values(self.indifference)
        return np.where(lowers_gain, -np.inf, to_floats(values)), tied & ~lowers_gain

    def visit_rates(self, start: Floats) -> Floats:
        return to_floats(self.evaluator.evaluate(self.policy, 0).visit_rates(to_long(start)))
