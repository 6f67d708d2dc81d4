"""Guesses that save policy iteration many rounds. A bad guess costs time, never accuracy."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..arrays import INDEX, Floats, Indices, lengths, segment_argmax, segment_max, segment_min, spread
from ..bellman.backup import gauss_seidel
from ..bellman.problem import Problem
from ..bellman.refinement import residual_of
from ..bellman.values import by_state
from ..graph.digraph import sweep_orders
from ..graph.routing import Router
from .evaluator import Evaluator

SAMPLED_STATES = 101
SLIGHT = 0.01  # of the range of the rewards
STEADY_ROUNDS = 3
MOST_LEAPS = 300


def myopic_policy(problem: Problem) -> Indices:
    rates = problem.reward / problem.duration if len(problem.duration) else problem.reward
    return segment_argmax(rates, problem.moves.first_pair).astype(INDEX)


def head_for_rewards(problem: Problem, policy: Indices, router: Router) -> None:
    """If rewards hardly depend on the state or the action, as in a maze, point the myopic `policy` at the best ones."""
    first_pair, reward = problem.moves.first_pair, problem.reward
    best, sample = reward[policy], np.arange(0, len(policy), len(policy) // SAMPLED_STATES + 1)
    slight = SLIGHT * (best.max() - best[sample].min())
    choosing = first_pair[sample[first_pair[sample + 1] - first_pair[sample] > 1]]
    if not len(choosing):
        return
    between_states, between_actions = best[sample] - np.median(best[sample]), reward[choosing + 1] - reward[choosing]
    if np.median(abs(between_states)) <= slight and np.median(abs(between_actions)) <= slight:
        peak = best == spread(segment_max(best, problem.blocks), problem.blocks)
        router.route(policy, np.flatnonzero(peak), (best - segment_min(reward, first_pair) <= slight) & ~peak)


class LookAhead:
    """A backup moves news one state; a Gauss-Seidel pass each way moves it along a whole corridor."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator

    def sweep(self, margin: Floats) -> None:
        problem, values, policy = self.evaluator.problem, self.evaluator.values, self.evaluator.policy
        gain = by_state(residual_of(values, policy, self.evaluator.solver)[1], problem.blocks)
        margin = by_state(margin, problem.blocks)
        for order in self._orders:
            gauss_seidel(problem.moves, values.reward, problem.duration, gain, margin, order, values.correction, policy)

    @cached_property
    def _orders(self) -> tuple[Indices, Indices]:
        return sweep_orders(self.evaluator.router.graph, self.evaluator.solver.reference)


class Momentum:
    """When a threshold creeps a few states a round, carry it twice as far each round; once it overshoots, bisect."""

    def __init__(self, router: Router) -> None:
        self.router = router
        self.leaps_left = MOST_LEAPS
        self._change, self._steady = (-1, -1), 0
        self._reach, self._growth = 2.0, 2.0
        self._before_leap: Indices | None = None

    @property
    def leaping(self) -> bool:
        return self._steady >= STEADY_ROUNDS

    def leap(self, before: Indices, policy: Indices) -> bool:
        """Repeat the round's usual switch of action in the states near those that made it. Returns whether it did."""
        first_pair = self.router.moves.first_pair
        switched = np.flatnonzero(before != policy)
        retreat, self._before_leap = self._before_leap, None
        if retreat is not None and 2 * np.count_nonzero(
            before[switched] - first_pair[switched] == self._change[1]
        ) > len(switched):
            policy[:] = retreat
            self._reach, self._growth = self._reach / self._growth / 2, 0.5
            return True
        if not 0 < len(switched) <= len(policy) / 100:
            self._steady = 0
            return False
        changes = np.column_stack([before[switched], policy[switched]]) - first_pair[switched, None]
        kinds, counts = np.unique(changes, axis=0, return_counts=True)
        old, new = change = tuple(kinds[np.argmax(counts)])
        creeping = change == self._change and self._reach >= 1
        self._change, self._steady = change, self._steady + 1 if creeping else 0
        if not self.leaping or not self.leaps_left:
            self._reach, self._growth = 2.0, 2.0
            return False
        near = self.router.distance_to(switched[(changes == change).all(axis=1)]) <= self._reach
        near &= (policy == first_pair[:-1] + old) & (lengths(first_pair) > new)
        self._before_leap, self._reach, self.leaps_left = policy.copy(), self._reach * self._growth, self.leaps_left - 1
        policy[near] = first_pair[:-1][near] + new
        return True
