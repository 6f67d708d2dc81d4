"""The results of a chain in long floats, rounded to ordinary ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...chains.gain_ties import least_kept_gain
from ...chains.precise.chain import Order
from ...chains.precise.long_floats import LongEvaluator, to_floats, to_long
from ...chains.problem import Problem
from ...support.arrays import Floats, Indices, Mask
from .policy_iteration import improvements, optimal_chain


class LongValues(NamedTuple):
    evaluator: LongEvaluator
    policy: Indices
    indifference: float = 0.0  # an advantage that counts as a tie

    @classmethod
    def of(cls, problem: Problem, policy: Indices) -> LongValues:
        return cls(LongEvaluator(problem, forgiving=True), policy)

    @classmethod
    def with_best_bias(cls, problem: Problem, policy: Indices, indifference: float) -> LongValues:
        """Those of a policy whose gain is no less than that of `policy`, and whose bias is the greatest.

        Gains that differ only by rounding tie, unless such ties add up to a loss, as they can on a slippery grid.
        """
        evaluator, seen = LongEvaluator(problem, forgiving=True), set()
        first = evaluator.evaluate(policy, Order.BIAS)
        least_gain = least_kept_gain(to_floats(first.gain), first.input_noise)
        for chain in improvements(evaluator, policy, best_bias=True, indifference=lambda chain: indifference):
            if chain.policy.tobytes() in seen or (to_floats(chain.gain) < least_gain).any():
                evaluator = LongEvaluator(problem)
                chain = optimal_chain(evaluator, policy, best_bias=True, indifference=lambda chain: indifference)
                break
            seen.add(chain.policy.tobytes())
        return cls(evaluator, chain.policy, indifference)

    def gain(self) -> Floats:
        return to_floats(self.evaluator.evaluate(self.policy, Order.GAIN).gain)

    def input_noise(self) -> Floats:
        return self.evaluator.evaluate(self.policy, Order.GAIN).input_noise

    def bias(self) -> Floats:
        chain = self.evaluator.evaluate(self.policy, Order.BIAS)
        return np.where(abs(chain.bias) <= chain.noise(Order.BIAS), 0.0, to_floats(chain.bias))

    def action_values(self) -> tuple[Floats, Mask]:
        """By pair, and whether each ties with the policy's own."""
        chain = self.evaluator.evaluate(self.policy, Order.BIAS)
        values, lowers_gain, tied = chain.action_values(self.indifference)
        return np.where(lowers_gain, -np.inf, to_floats(values)), tied & ~lowers_gain

    def visit_rates(self, start: Floats) -> Floats:
        return to_floats(self.evaluator.evaluate(self.policy, Order.GAIN).visit_rates(to_long(start)))
