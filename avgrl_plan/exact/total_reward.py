"""Best total reward until absorption, as an average-reward problem whose gain is 0."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..chains.problem import Problem
from ..graph.transitions import Transitions
from ..support.arrays import Floats, Indices
from .solver import Options
from .solvers.auto import auto
from .solvers.policy_iteration import policy_iteration


class TotalReward(NamedTuple):
    values: Floats | None  # None if floats do not allow the residual that was asked for
    policy: Indices  # the best that was found
    rounds: int


def total_reward(
    transitions: Transitions, reward: Floats, residual: float, policy: Indices | None = None
) -> TotalReward:
    """Values whose Bellman residual is below `residual` in every state.

    The last state absorbs and pays nothing, and every policy reaches it. A first `policy` must be nearly optimal.
    """
    solve = auto if policy is None else policy_iteration
    iterate = solve(Problem.whole(transitions, reward), Options(residual, initial_policy=policy))
    values = iterate.values.relative_to(np.array([transitions.states - 1])) if iterate.bounds.closed else None
    return TotalReward(values, iterate.policy, iterate.counts.rounds)
