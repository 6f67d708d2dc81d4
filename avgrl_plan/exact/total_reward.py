"""Best total reward until absorption, as an average-reward problem whose gain is 0."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Indices
from ..bellman.problem import Problem
from ..graph.moves import Moves
from .adaptive import adaptive
from .policy_iteration import howard


def total_reward(
    moves: Moves, reward: Floats, residual: float, policy: Indices | None = None
) -> tuple[Floats | None, Indices]:
    """Values whose Bellman residual is below `residual` in every state, if floats allow, and the best policy found.

    The last state absorbs and pays nothing, and every policy reaches it. A first `policy` must be nearly optimal.
    """
    problem = Problem.whole(moves, reward)
    answer = adaptive(problem, residual) if policy is None else howard(problem, residual, policy.copy())
    values = answer.values.relative_to(np.array([moves.states - 1])) if answer.bounds.closed else None
    return values, answer.policy
