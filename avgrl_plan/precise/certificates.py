"""Bounds on optimal gains, from policy iteration in long floats."""

from __future__ import annotations

import numpy as np

from ..arrays import EPS, Floats, Indices, spread
from ..bellman.certificate import Answer, Goal, improve
from ..bellman.problem import Problem
from ..bellman.values import Values
from .chain import Order
from .long_floats import LongChain, LongEvaluator, power_of_two, to_floats, to_long
from .policy_iteration import optimise, switch_to_best

BONUS_BITS = 8  # above the rounding error, so that the bonus outweighs it


def solve_blocks(problem: Problem, tolerance: float | None, policy: Indices) -> Answer:
    """A solver like the others, whose bias is so exact that the usual certificate closes."""
    evaluator = LongEvaluator(problem)
    never_switch = np.full(len(problem.blocks) - 1, np.inf)

    def indifference(chain: LongChain) -> float:
        """Well within the width that the bounds may have."""
        goal = Goal(problem, chain.policy, tolerance)
        rate = np.minimum(goal.required(to_floats(chain.gain[problem.blocks[:-1]])), goal.tie)
        return float((rate * problem.shortest_duration).min()) / 8

    while True:
        chain = optimise(evaluator, policy, best_bias=False, indifference=indifference)
        policy, values = chain.policy, _as_values(problem, chain)
        bounds = improve(values, policy, Goal(problem, policy, tolerance), never_switch)
        if bounds.certified.all():
            return Answer(policy, bounds, values, evaluator.summary())
        evaluator.sharpen()


def _as_values(problem: Problem, chain: LongChain) -> Values:
    gain, state = to_floats(chain.gain[problem.blocks[:-1]]), chain.problem.state
    with chain.arithmetic():
        unrounded = chain.gain - spread(to_long(gain), problem.blocks)
        advantage = chain.advantages(Order.BIAS, np.arange(len(state))) + unrounded[state] * chain.problem.duration
    values = Values(problem)
    values.adopt(to_floats(advantage), gain, to_floats([chain.noise(Order.BIAS)]) / problem.shortest_duration)
    return values


def least_payoff(stopping: Problem, policy: Indices) -> Floats:
    """By state, a lower bound on what `policy` is paid at stopping."""
    chain = LongEvaluator(stopping).evaluate(policy, Order.GAIN)
    payoff = to_floats(chain.total(chain.reward))
    return payoff - EPS * abs(payoff) - to_floats([chain.noise(Order.GAIN)])


def most_payoff(stopping: Problem, policy: Indices) -> tuple[Floats, Indices, str]:
    """By state, an upper bound on what any policy is paid at stopping; one that comes close; and what it took.

    Every policy reaches the last state, and is paid only on entering it. Values that earn a bonus at each step are an
    upper bound once no action beats them by as much as that bonus. It shrinks as the policies take longer to stop.
    """
    evaluator = LongEvaluator(stopping)
    problem = evaluator.problem
    pairs, largest = np.arange(problem.moves.pairs - 1), abs(problem.reward).max()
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
    return most + EPS * abs(most), policy, evaluator.summary()
