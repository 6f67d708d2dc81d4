"""Best total reward until absorption, as an average-reward problem whose gain is 0."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Indices
from ..bellman.problem import Problem
from ..graph.moves import Moves
from .adaptive import adaptive


def total_reward(moves: Moves, reward: Floats, residual: float) -> tuple[Floats, Indices] | None:
    """Values and a policy whose Bellman residual is below `residual` in every state, if they can be found.

    The last state absorbs and pays nothing, and every policy reaches it.
    """
    answer = adaptive(Problem.whole(moves, reward), residual)
    if not answer.bounds.closed:
        return None
    return answer.values.relative_to(np.array([moves.states - 1])), answer.policy
