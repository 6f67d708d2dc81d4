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
from .total_reward import total_reward

LONGEST_RUN = 1e12  # the loan is found from differences between runs, which must keep a few digits


def without_instants(problem: Problem) -> Problem:
    instant = problem.duration == 0
    if not instant.any():
        return problem
    moves = problem.moves
    ending = np.where(instant[owners(moves.first_outcome)], moves.successor, moves.states)
    until_timed = Moves.of(moves.first_pair, moves.first_outcome, ending, moves.probability).with_state(
        [moves.states], [1]
    )
    longest, _ = total_reward(until_timed, np.append(instant, 0.0), residual=0.25)
    if longest is None or longest.max() > LONGEST_RUN:
        raise NotConverged(
            f"a policy can take more than {LONGEST_RUN:g} instant decisions in a row, too many for floating point. "
            "Give one of them a duration, or ask for exact fractions."
        )
    run = longest[:-1]
    loan = problem.shortest_duration.min() / (2 * (run.max() - run.min()))
    return replace(problem, duration=frozen(problem.duration - loan * drifts(moves, run)))
