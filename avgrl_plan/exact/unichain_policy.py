"""Keep policy iteration's policy to one recurrent class a block.

Improvement can close off a second class, even in a communicating model. The better class is kept, and
the states that cannot reach it are steered there, which never lowers the gain.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..chains.equations import EliminatedEquations
from ..chains.problem import Problem, largest
from ..chains.refinement import DEEP
from ..chains.unichains import Unichains
from ..chains.values import Values
from ..graph.digraph import Digraph, closed_components, distances, state_graph
from ..graph.routing import steered
from ..graph.transitions import Transitions
from ..support.arrays import Indices, Mask, grouped, segment_argmax, spread

# A policy with mostly transient states suggests several gains, which are best found early. Looking costs a pass over
# the model, so it is done only if that is at most this many times the policy's chain.
CHEAP_LOOK = 10
CLEAR_LEAD = 1e-6  # of the largest reward, for each step spent there: a nearly closed set that earns this is better


class Unichain(NamedTuple):
    policy: Indices
    chain: Transitions
    recurrent: Mask


class ClassJoiner:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._latest: tuple[Digraph, int, Indices] | None = None  # in queues, actions change rates but not the graph

    def joined(self, policy: Indices, chain: Transitions) -> Unichain | None:
        """`chain` is that of `policy`. None if the problem proves to have several gains."""
        problem = self._problem
        graph = state_graph(chain)
        if self._latest is None or not all(map(np.array_equal, graph, self._latest[0])):
            self._latest = graph, *closed_components(graph)
        _, classes, label = self._latest
        is_unichain = classes == problem.block_count
        mostly_transient = np.count_nonzero(label < 0) > len(label) / 2
        suspect = not is_unichain or (mostly_transient and problem.transitions.size < CHEAP_LOOK * chain.size)
        if suspect and _has_several_gains(problem):
            return None
        if is_unichain:
            return Unichain(policy, chain, label >= 0)
        best = _state_in_best_class(problem, policy, classes, label)
        arriving = distances(graph.reversed(), best) >= 0
        policy = steered(problem.graph, policy, np.flatnonzero(arriving), ~arriving)
        return Unichain(policy, problem.transitions.select(policy), np.isin(label, label[best]))


def _has_several_gains(problem: Problem) -> bool:
    """Several blocks come only from taking a model apart, and then each is an end component."""
    return problem.block_count == 1 and problem.graph.end_components.number > 1


def _state_in_best_class(problem: Problem, policy: Indices, classes: int, label: Indices) -> Indices:
    """By block."""
    states, blocks = grouped(label, classes)
    recurrent = problem.restrict(states, blocks, policy[states])
    gains, _ = Unichains(recurrent).gain(Values.zero(recurrent))
    if gains is None:  # any class will do, at the price of more rounds
        gains = np.zeros(classes)
    return segment_argmax(np.append(gains, -np.inf)[label], problem.blocks)


def without_nearly_closed_sets(problem: Problem, policy: Indices, equations: EliminatedEquations) -> Indices:
    """Treat a set of states that takes astronomically long to leave as one more recurrent class.

    If it earns more than the reference's class does, everything else is steered there; otherwise it is steered out.
    """
    deep = equations.depth() > DEEP
    if not deep.any():
        return policy
    reward, blocks = problem.reward[policy], problem.blocks
    values = np.nan_to_num(equations.solve(reward, np.zeros(problem.block_count)).values)
    peak = segment_argmax(values, blocks)
    is_better = values[peak] > CLEAR_LEAD * DEEP * largest(reward, blocks)
    movable = np.where(spread(is_better, blocks), values < spread(values[peak], blocks) / 2, deep)
    return steered(problem.graph, policy, np.where(is_better, peak, equations.chain.reference), movable)
