"""Bounds on optimal gains, from policy iteration in long floats."""

from __future__ import annotations

import numpy as np

from ...chains.accuracy import Accuracy
from ...chains.precise.chain import Order
from ...chains.precise.long_floats import LongChain, LongEvaluator, power_of_two, to_floats, to_long
from ...chains.problem import Problem
from ...chains.values import Values
from ...support.arrays import EPS, Floats, Indices, frozen, spread
from ..certificate import improve
from ..counts import Counts
from ..solver import Iterate, Options
from .policy_iteration import optimal_chain, switch_to_best

INDIFFERENCE_SHARE = 1 / 8  # of the width that the bounds may have: an advantage that is well within it
BONUS_BITS = 8  # above the rounding error, so that the bonus outweighs it


def solve_in_long_floats(problem: Problem, options: Options) -> Iterate:
    """A solver like the others, whose bias is so exact that the usual certificate closes."""
    evaluator, tolerance = LongEvaluator(problem), options.tolerance
    policy, _ = options.starting_point(problem)
    never_switch = np.full(problem.block_count, np.inf)

    def indifference(chain: LongChain) -> float:
        accuracy = Accuracy.of(problem, chain.policy, tolerance)
        rate = np.minimum(accuracy.required(to_floats(chain.gain[problem.blocks[:-1]])), accuracy.tie)
        return INDIFFERENCE_SHARE * float((rate * problem.shortest_duration).min())

    while True:
        chain = optimal_chain(evaluator, policy, best_bias=False, indifference=indifference)
        policy, values = chain.policy, _as_values(problem, chain)
        _, bounds = improve(values, policy, Accuracy.of(problem, policy, tolerance), never_switch)
        if bounds.certified.all():
            return Iterate(policy, values, bounds, Counts(long_evaluations=evaluator.evaluated, bits=evaluator.bits))
        evaluator.sharpen()


def _as_values(problem: Problem, chain: LongChain) -> Values:
    """Values that were folded in long floats. They keep no base, so only a backup makes sense on them."""
    gain, state = to_floats(chain.gain[problem.blocks[:-1]]), chain.problem.state
    with chain.arithmetic():
        unrounded = chain.gain - spread(to_long(gain), problem.blocks)
        advantage = chain.advantages(Order.BIAS, np.arange(len(state))) + unrounded[state] * chain.problem.duration
    error = to_floats([chain.noise(Order.BIAS)]) / problem.shortest_duration
    return Values.zero(problem)._replace(reward=frozen(to_floats(advantage)), offset=gain, base_error=error)


def least_payoff(stopping: Problem, policy: Indices) -> Floats:
    """By state, a lower bound on what `policy` is paid at stopping."""
    chain = LongEvaluator(stopping).evaluate(policy, Order.GAIN)
    payoff = to_floats(chain.total(chain.reward))
    return payoff - EPS * abs(payoff) - to_floats([chain.noise(Order.GAIN)])


def most_payoff(stopping: Problem, policy: Indices) -> tuple[Floats, Indices, Counts]:
    """By state, an upper bound on what any policy is paid at stopping; one that comes close; and what it took.

    Every policy reaches the last state, and is paid only on entering it. Values that earn a bonus at each step are an
    upper bound once no action beats them by as much as that bonus. It shrinks as the policies take longer to stop.
    """
    evaluator = LongEvaluator(stopping)
    problem = evaluator.problem
    pairs, largest = np.arange(problem.transitions.pairs - 1), abs(problem.reward).max()
    while True:
        chain = evaluator.evaluate(policy, Order.BIAS)
        with chain.arithmetic():
            bonus = chain.roundoff * largest * power_of_two(BONUS_BITS)
            values = chain.total(chain.reward + bonus)
            advantage = problem.reward[pairs] + bonus + problem.drifts(values, pairs)
            wins = advantage > bonus / 2
        if not wins.any():
            break
        policy = switch_to_best(policy, problem.state[pairs[wins]], pairs[wins], advantage[wins])
        if np.array_equal(policy, chain.policy):
            evaluator.sharpen()
    most = to_floats(values)
    return most + EPS * abs(most), policy, Counts(long_exit_evaluations=evaluator.evaluated, bits=evaluator.bits)
