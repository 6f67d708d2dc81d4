"""Among the policies with the optimal gain, find one that earns most on the way.

These are the second and third steps of multichain policy iteration (Veinott 1966; Puterman, section 10.3):
among the actions that keep the gain, improve the bias; among those that tie there too, the bias of the bias.
The last is what prefers staying put to paying for a move to an equally good class.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import progress
from ..arrays import Indices, Mask, frozen, owners, segment_max
from ..bellman.advantages import Advantages, advantages, is_uncontested
from ..bellman.backup import back_up, gauss_seidel
from ..bellman.certificate import DIGITS, TIE, Goal
from ..bellman.float_chain import SURE, FloatChain, WarmStart
from ..bellman.problem import UNIT_DURATIONS, Problem
from ..errors import NotConverged
from ..graph.digraph import state_graph, sweep_orders
from ..graph.end_components import end_components
from ..graph.moves import Moves
from .policy_values import PolicyValues

MOST_ROUNDS = 200
PLAIN_ROUNDS = 3  # most models need no more; the others have corridors, along which news must be carried
# Large models have near-ties at every scale, so there the last step would triple the time and change only noise.
LAST_STEP_SIZE = 100_000  # outcomes
FRUITLESS_STEPS = 12  # of the last kind, after which the ties are taken to be between equally good policies


def break_ties(problem: Problem, policy: Indices, start: WarmStart | None) -> tuple[PolicyValues, str]:
    """A policy with the same gain that no action improves, and what it took beyond floats.

    If even long floats are too dear, the policy still attains the gain, but its bias is withheld.
    """
    values, settled = _in_floats(PolicyValues(problem, policy, start))
    if settled:
        return values, ""
    from ..precise.long_values import LongValues

    indifference = min(Goal(problem, policy, None).tie * problem.shortest_duration[0], TIE * values.floats.scale)
    try:
        best = LongValues.of(problem, values.policy).optimised(indifference)
    except NotConverged as error:
        values.withhold_bias(f"ordinary floats cannot rank the actions that attain the gain, and {error}")
        return values, ""
    return PolicyValues(problem, best.policy, long=best), f"ties broken by {best.evaluator.summary()}"


def _in_floats(values: PolicyValues) -> tuple[PolicyValues, bool]:
    """The last policy that surely attains the gain, and whether it is settled."""
    problem, first = values.problem, values.floats
    if first.gain is None or first.gain_noise is None:
        return values, False
    least_gain = first.gain - DIGITS / 10 * abs(first.gain) - 10 * first.gain_noise
    unimprovable: PolicyValues | None = None  # by its own bias
    seen, fruitless = set(), 0
    for rounds in range(MOST_ROUNDS):
        progress.report(f"breaking ties, round {rounds + 1}")
        policy, chain = values.policy, values.floats
        seen.add(policy.tobytes())
        if (relative := chain.relative_values) is None:
            break
        if is_uncontested(problem, chain, relative):
            return values, True
        if (found := advantages(problem, policy, chain, relative)) is None:
            break
        better = _improved(problem.moves, found, policy, look_ahead=rounds >= PLAIN_ROUNDS)
        if np.array_equal(better, policy):
            if found.hide_ties(chain.scale):
                break
            if unimprovable is None or _has_greater_bias(chain, unimprovable.floats):
                unimprovable, fruitless = values, 0
            fruitless += 1
            if problem.moves.size > LAST_STEP_SIZE or fruitless > FRUITLESS_STEPS:
                return unimprovable, True
            if (detour := _improved_by_second_bias(values, found.tied)) is None:
                return values, False
            better = detour
            if better.tobytes() in seen:
                return unimprovable, True
        elif better.tobytes() in seen:
            break
        candidate = PolicyValues(problem, better, chain.warm_start())
        if (
            candidate.floats.gain is None or (candidate.floats.gain < least_gain).any()
        ):  # too slow a loss to see in a step
            break
        values = candidate
    return values, False


def _has_greater_bias(chain: FloatChain, other: FloatChain) -> bool:
    if chain.bias is None or other.bias is None:
        return True
    margin = chain.bias.error + other.bias.error + SURE / 100 * chain.scale
    return bool((chain.bias.values > other.bias.values + margin).any())


def _improved_by_second_bias(values: PolicyValues, tied: Mask) -> Indices | None:
    """A tied action changes the bias only by changing the recurrent classes, so only those that can recur compete."""
    problem, policy, moves = values.problem, values.policy, values.problem.moves
    if np.count_nonzero(tied) == len(policy):
        return policy
    competing = end_components(moves, tied).internal
    competing[policy] = True
    if np.count_nonzero(competing) == len(policy):
        return policy
    if (bias := values.floats.bias) is None:
        return None
    paid = -bias.values[owners(moves.first_pair)] * problem.durations(np.arange(moves.pairs))
    waiting = replace(problem, reward=frozen(paid))
    chain = FloatChain(waiting.chain(policy))
    if chain.relative_values is None or (found := advantages(waiting, policy, chain, chain.relative_values)) is None:
        return None
    amount = frozen(np.where(competing, found.amount, -np.inf))
    return _improved(
        moves, found._replace(amount=amount, margin=found.margin + SURE / 100 * values.floats.scale), policy, False
    )


def _improved(moves: Moves, found: Advantages, policy: Indices, look_ahead: bool) -> Indices:
    surplus = np.where(found.tied, 0, found.amount)
    if not (surplus > 0).any():
        return policy
    better, rise, surplus = policy.copy(), np.zeros(moves.states), frozen(surplus)
    margin = np.zeros(moves.states)
    if look_ahead:
        margin = segment_max(found.margin, moves.first_pair)
        for order in sweep_orders(state_graph(moves, surplus > -np.inf), [0]):
            gauss_seidel(moves, surplus, UNIT_DURATIONS, np.zeros(moves.states), margin, order, rise, better)
    best, own = np.empty((2, moves.states))
    back_up(0, moves.states, moves, surplus, UNIT_DURATIONS, rise, margin, better, best, own)
    return better if not np.array_equal(better, policy) else _improved(moves, found, policy, False)
