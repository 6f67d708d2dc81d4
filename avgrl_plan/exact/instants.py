"""Give instant decisions a little time, borrowed from the timed ones, since a rate needs a duration.

Let w[s] be the most instant decisions that can be expected in a row from s. Subtracting the drift of
κ·w from each duration makes all of them positive, and no policy's gain changes: drifts cancel in the long run.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..chains.drift import drifts
from ..chains.problem import Problem
from ..errors import NotConverged
from ..graph.transitions import Transitions
from ..support.arrays import frozen, owners
from .total_reward import total_reward

RUN_RESIDUAL = 0.25  # of a decision: each instant one then still shortens the run to come by more than a half
LONGEST_RUN = 1e12  # the loan is found from differences between runs, which must keep a few digits


def without_instants(problem: Problem) -> Problem:
    if problem.duration is None or not (instant := problem.duration == 0).any():
        return problem
    transitions = problem.transitions
    ending = np.where(instant[owners(transitions.first_outcome)], transitions.successor, transitions.states)
    until_timed = Transitions.of(
        transitions.first_pair, transitions.first_outcome, ending, transitions.probability
    ).with_state([transitions.states], [1])
    longest = total_reward(until_timed, np.append(instant, 0.0), RUN_RESIDUAL).values
    if longest is None or longest.max() > LONGEST_RUN:
        raise NotConverged(
            f"a policy can take more than {LONGEST_RUN:g} instant decisions in a row, too many for floating point. "
            "Give one of them a duration, or ask for exact fractions."
        )
    run = longest[:-1]
    loan = problem.shortest_duration.min() / (2 * (run.max() - run.min()))
    return replace(problem, duration=frozen(problem.duration - loan * drifts(transitions, run)))
