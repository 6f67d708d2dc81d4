"""Exact answers as fractions.

Policy iteration starts from the floating-point policy, so usually one evaluation and one check settle it. The check is
the optimality equations, with no tolerance.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ...chains.endings import padded, with_endings
from ...chains.precise.fractions import RationalChain, RationalEvaluator, RationalProblem, to_flint, to_fractions
from ...graph.transitions import Transitions
from ...model.mdp import MDP
from ...support.arrays import INDEX, Array, Indices, lengths, ranges, segment_sum
from ..counts import Counts
from .policy_iteration import optimal_chain


class RationalValues:
    """What a policy earns, in `Fraction`s and in terms of rewards, as `PolicyValues` gives it in floats."""

    def __init__(self, chain: RationalChain) -> None:
        self._chain = chain
        self.policy = chain.policy
        self.gain = to_fractions(chain.gain)

    @cached_property
    def bias(self) -> Array:
        return to_fractions(self._chain.bias)

    @cached_property
    def action_values(self) -> Array:
        values, lowers_gain, _ = self._chain.action_values(self._chain.zero)
        return np.where(lowers_gain, -np.inf, to_fractions(values))


def solve_in_fractions(mdp: MDP, policy: Indices) -> tuple[RationalValues, Counts]:
    """Improve `policy` until it is optimal. The model's numbers are fractions."""
    evaluator = RationalEvaluator(_problem_of(mdp))
    chain = optimal_chain(evaluator, policy, best_bias=True, indifference=lambda chain: 0)
    return RationalValues(chain), Counts(exact_evaluations=evaluator.evaluated)


def exact_gain(mdp: MDP, policy: Indices) -> Array:
    """By state, in terms of rewards."""
    return to_fractions(RationalChain(_problem_of(mdp), policy.astype(INDEX), _any_work).gain)


def evaluate_in_fractions(mdp: MDP, chances: Array) -> RationalValues:
    """Of the policy that takes each pair with its chance, which is a fraction like the model's numbers."""
    transitions, probability, reward, duration = _numbers_of(mdp)
    chances = padded(chances, transitions.pairs)
    pairs = np.flatnonzero(chances)
    counts = lengths(transitions.first_outcome)[pairs]
    probability = probability[ranges(transitions.first_outcome[pairs], counts)[0]] * np.repeat(chances[pairs], counts)
    reward, duration = (segment_sum(chances * by_pair, transitions.first_pair) for by_pair in (reward, duration))
    chain = RationalProblem(transitions.mix(chances.astype(float)), *map(to_flint, (probability, reward, duration)))
    return RationalValues(RationalChain(chain, np.arange(transitions.states, dtype=INDEX), _any_work))


def _any_work(operations: Any, to_come: Any) -> None:
    """The limit on states is all that holds fractions back."""


def _problem_of(mdp: MDP) -> RationalProblem:
    transitions, *numbers = _numbers_of(mdp)
    return RationalProblem(transitions, *map(to_flint, numbers))


def _numbers_of(mdp: MDP) -> tuple[Transitions, Array, Array, Array]:
    """With the probabilities, rewards and durations."""
    transitions, reward = mdp.transitions.in_floats(), mdp.reward
    duration = np.full(transitions.pairs, 1, object) if mdp.duration is None else mdp.duration
    if mdp.paid_once is not None:
        transitions, reward = with_endings(transitions, reward, mdp.paid_once)
    probability, duration = padded(mdp.transitions.probability, transitions.size), padded(duration, transitions.pairs)
    return transitions, probability, mdp.sign * reward, duration
