"""Multichain policy iteration (Howard 1960; Veinott 1966; Puterman, sections 9.2 and 10.3).

A state switches to an action that raises its gain; failing that, its bias. When none can, a tied action may still
lead to a recurrent class with a greater bias, and the second bias shows which.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

import numpy as np

from ...chains.gain_ties import SAME_GAIN
from ...chains.precise.chain import Order, PreciseChain
from ...graph.end_components import able_to_recur
from ...graph.routing import spread_switches
from ...support.arrays import Array, Indices

AnyChain = TypeVar("AnyChain", bound=PreciseChain, covariant=True)


class Evaluator(Protocol[AnyChain]):
    def evaluate(self, policy: Indices, order: Order) -> AnyChain: ...

    def sharpen(self) -> None: ...


def optimal_chain(
    evaluator: Evaluator[AnyChain], policy: Indices, best_bias: bool, indifference: Callable[[AnyChain], float]
) -> AnyChain:
    """The chain of a policy that no action improves. With `best_bias`, no policy with its gain has a greater bias.

    An advantage in the bias of up to `indifference(chain)` is *faint*. It is left alone, unless the best bias is
    sought and the rounding of the model's own numbers cannot have made it: over a long wait it may add up.
    """
    seen: set[bytes] = set()
    for chain in improvements(evaluator, policy, best_bias, indifference):
        if chain.policy.tobytes() in seen:  # a loss has passed for a tie
            evaluator.sharpen()
            seen.clear()
        seen.add(chain.policy.tobytes())
    return evaluator.evaluate(chain.policy, Order.BIAS)


def improvements(
    evaluator: Evaluator[AnyChain], policy: Indices, best_bias: bool, indifference: Callable[[AnyChain], float]
) -> Iterator[AnyChain]:
    """Each policy on the way to that of `optimal_chain`. If the precision is too low, they may go round for ever."""
    while True:
        yield evaluator.evaluate(policy, Order.BIAS)
        chain = evaluator.evaluate(policy, Order.BIAS)  # the caller may have raised the precision
        better, tied = _improved(chain, Order.BIAS, indifference(chain), _rivals_of(chain))
        if best_bias and np.array_equal(better, policy):
            better = _follow_faint_advantages(chain, tied)
        if best_bias and np.array_equal(better, policy) and len(tied := _lasting_exact_ties(chain, tied)):
            chain = evaluator.evaluate(policy, Order.SECOND_BIAS)
            better, _ = _improved(chain, Order.SECOND_BIAS, indifference(chain), tied)
        if np.array_equal(better, policy):
            return
        policy = better


def _rivals_of(chain: PreciseChain) -> Indices:
    """The pairs that the policy does not take."""
    return np.delete(np.arange(chain.problem.transitions.pairs), chain.policy)


def switch_to_best(policy: Indices, states: Indices, pairs: Indices, advantage: Array) -> Indices:
    """The policy in which each of `states` takes the best of its `pairs`."""
    policy = policy.copy()
    best: dict[int, Any] = {}
    for state, pair, amount in zip(states.tolist(), pairs.tolist(), advantage, strict=True):
        if state not in best or amount > best[state]:
            policy[state], best[state] = pair, amount
    return policy


def _improved(chain: PreciseChain, last: Order, indifference: float, rivals: Indices) -> tuple[Indices, Indices]:
    """Rivals meet the policy at one order after another. Returns the winners' policy, and those still tied."""
    policy, state = chain.policy, chain.problem.state
    for order in Order:
        if order > last or not len(rivals):
            break
        advantage, noise = chain.advantages(order, rivals), chain.noise(order)
        wins = advantage > (noise if order == Order.GAIN else max(noise, indifference))
        policy = switch_to_best(policy, state[rivals[wins]], rivals[wins], advantage[wins])
        undecided = (policy == chain.policy)[state[rivals]]
        rivals = rivals[undecided & (advantage >= -noise)]
    return policy, rivals


def _follow_faint_advantages(chain: PreciseChain, tied: Indices) -> Indices:
    """Take those that are larger than the rounding of their own terms."""
    if not len(tied):
        return chain.policy
    advantage, state = chain.advantages(Order.BIAS, tied), chain.problem.state
    wins = advantage > chain.noise(Order.BIAS)
    if wins.any():
        wins[wins] = advantage[wins] > chain.terms(tied[wins]) * SAME_GAIN
    policy = switch_to_best(chain.policy, state[tied[wins]], tied[wins], advantage[wins])
    return spread_switches(chain.problem.transitions, tied, chain.policy, policy)


def _lasting_exact_ties(chain: PreciseChain, tied: Indices) -> Indices:
    """The exact ties that can change the recurrent classes, which is the only way for a tie to change the bias.

    Among near ties the second bias would favour whichever region the rounding of the rewards happens to pay for.
    """
    if len(tied):
        tied = tied[chain.advantages(Order.BIAS, tied) <= chain.noise(Order.BIAS)]
    if not len(tied):
        return tied
    return tied[able_to_recur(chain.problem.transitions, np.append(tied, chain.policy))[tied]]
