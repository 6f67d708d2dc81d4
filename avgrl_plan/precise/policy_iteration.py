"""Multichain policy iteration (Howard 1960; Veinott 1966; Puterman, sections 9.2 and 10.3).

A state switches to an action that raises its gain; failing that, its bias. When none can, a tied action may still
lead to a recurrent class with a greater bias, and the second bias shows which.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np

from ..arrays import Array, Indices
from ..graph.end_components import end_components
from .chain import PreciseChain

Chain = TypeVar("Chain", bound=PreciseChain, covariant=True)


class Evaluator(Protocol[Chain]):
    def evaluate(self, policy: Indices, order: int) -> Chain: ...

    def sharpen(self) -> None: ...


def optimise(
    evaluator: Evaluator[Chain], policy: Indices, best_bias: bool, indifference: Callable[[Chain], float]
) -> Chain:
    """The chain of a policy that no action improves. With `best_bias`, no policy with its gain has a greater bias.

    An advantage in the bias of up to `indifference(chain)` is left alone: the rounding of the model may have made it.
    """
    seen: set[bytes] = set()
    while True:
        if policy.tobytes() in seen:  # a loss has passed for a tie
            evaluator.sharpen()
            seen.clear()
        seen.add(policy.tobytes())
        chain = evaluator.evaluate(policy, 1)
        thresholds = [0, indifference(chain)]
        better, tied = _improved(chain, thresholds, rivals_of(chain))
        if best_bias and np.array_equal(better, policy) and len(tied := _able_to_recur(chain, tied)):
            chain = evaluator.evaluate(policy, 2)
            better, _ = _improved(chain, [*thresholds, thresholds[1]], tied)
        if np.array_equal(better, policy):
            return chain
        policy = better


def rivals_of(chain: PreciseChain) -> Indices:
    """The pairs that the policy does not take."""
    return np.delete(np.arange(chain.problem.moves.pairs), chain.policy)


def switch_to_best(policy: Indices, states: Indices, pairs: Indices, advantage: Array) -> Indices:
    """The policy in which each of `states` takes the best of its `pairs`."""
    policy = policy.copy()
    best: dict[int, Any] = {}
    for state, pair, amount in zip(states.tolist(), pairs.tolist(), advantage, strict=True):
        if state not in best or amount > best[state]:
            policy[state], best[state] = pair, amount
    return policy


def _improved(chain: PreciseChain, thresholds: list[Any], rivals: Indices) -> tuple[Indices, Indices]:
    """Rivals meet the policy at one order after another. Returns the winners' policy, and those still tied."""
    policy, state = chain.policy, chain.problem.state
    for order, threshold in enumerate(thresholds):
        if not len(rivals):
            break
        advantage, noise = chain.advantages(order, rivals), chain.noise(order)
        wins = advantage > max(noise, threshold)
        policy = switch_to_best(policy, state[rivals[wins]], rivals[wins], advantage[wins])
        undecided = (policy == chain.policy)[state[rivals]]
        rivals = rivals[undecided & (advantage >= -noise)]
    return policy, rivals


def _able_to_recur(chain: PreciseChain, tied: Indices) -> Indices:
    """A tied action changes the bias only by changing the recurrent classes."""
    if not len(tied):
        return tied
    allowed = np.zeros(chain.problem.moves.pairs, bool)
    allowed[tied] = allowed[chain.policy] = True
    return tied[end_components(chain.problem.moves, allowed).internal[tied]]
