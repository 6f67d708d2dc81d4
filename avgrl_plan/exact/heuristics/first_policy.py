"""A policy to start from."""

from __future__ import annotations

import numpy as np

from ...chains.drift import drifts
from ...chains.problem import Problem, as_rates
from ...graph.routing import steered
from ...support.arrays import INDEX, Floats, Indices, segment_argmax, segment_max, segment_min, spread

SAMPLED_STATES = 101  # a prime, so that the sample does not fall in step with a grid
SLIGHT = 0.01  # of the range of the rewards: a difference that says nothing of where to go


def greedy_policy(problem: Problem, values: Floats | None = None) -> Indices:
    """With no values, the myopic one."""
    worth = problem.reward if values is None else problem.reward + drifts(problem.transitions, values)
    return segment_argmax(as_rates(worth, problem.duration), problem.transitions.first_pair).astype(INDEX)


def headed_for_rewards(problem: Problem, myopic: Indices) -> Indices:
    """If rewards hardly depend on the state or the action, as in a maze, a policy that points at the best ones."""
    first_pair, reward = problem.transitions.first_pair, problem.reward
    best = reward[myopic]
    sample = np.arange(0, len(myopic), len(myopic) // SAMPLED_STATES + 1)
    slight = SLIGHT * (best.max() - best[sample].min())
    choosing = first_pair[sample[first_pair[sample + 1] - first_pair[sample] > 1]]
    if not len(choosing):
        return myopic
    between_states = best[sample] - np.median(best[sample])
    between_actions = reward[choosing + 1] - reward[choosing]
    if np.median(abs(between_states)) > slight or np.median(abs(between_actions)) > slight:
        return myopic
    peak = best == spread(segment_max(best, problem.blocks), problem.blocks)
    indifferent = best - segment_min(reward, first_pair) <= slight
    return steered(problem.graph, myopic, np.flatnonzero(peak), indifferent & ~peak)
