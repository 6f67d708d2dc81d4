"""Give instant decisions a little time, borrowed from the timed ones, since a rate needs a duration.

Let w[s] be the most instant decisions that can be expected in a row from s. Subtracting the drift of
κ·w from each duration makes all of them positive, and no policy's gain changes: drifts cancel in the long run.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import frozen, owners
from ..bellman.backup import drifts
from ..bellman.problem import Problem
from ..errors import NotConverged
from ..graph.moves import Moves
from .stopping import total_reward


def without_instants(problem: Problem) -> Problem:
    instant = problem.duration == 0
    if not instant.any():
        return problem
    moves = problem.moves
    ending = np.where(instant[owners(moves.first_outcome)], moves.successor, moves.states)
    until_timed = Moves.of(moves.first_pair, moves.first_outcome, ending, moves.probability).with_state(
        [moves.states], [1]
    )
    solved = total_reward(until_timed, np.append(instant, 0.0), residual=0.25)
    if solved is None or solved[0].max() > 1e12:
        raise NotConverged("instant decisions can repeat too many times in a row for floating point")
    run = solved[0][:-1]
    loan = problem.shortest_duration.min() / (2 * (run.max() - run.min()))
    return replace(problem, duration=frozen(problem.duration - loan * drifts(moves, run)))
