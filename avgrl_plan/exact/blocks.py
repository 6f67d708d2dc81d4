"""Go on with some of a problem's blocks, when the others are done."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays import INDEX, Indices, Mask, offsets
from ..bellman.certificate import Answer
from ..bellman.problem import Problem
from ..bellman.values import by_state


def finish_blocks(answer: Answer, chosen: Mask, solve: Callable[[Problem, Indices], Answer]) -> Answer:
    """`solve` is given the `chosen` blocks as a problem of their own, and the policy so far."""
    problem = answer.values.problem
    if chosen.all():
        return solve(problem, answer.policy.copy())
    states = np.flatnonzero(by_state(chosen, problem.blocks))
    pairs, first_pair = problem.pairs_of(states, np.ones(problem.moves.pairs, bool))
    rest = problem.restrict(states, offsets(np.diff(problem.blocks)[chosen]), pairs, first_pair)
    finished = solve(rest, (answer.policy[states] - problem.moves.first_pair[states] + first_pair[:-1]).astype(INDEX))
    policy = answer.policy.copy()
    policy[states] = pairs[finished.policy]
    return Answer(policy, answer.bounds.replacing(chosen, finished.bounds), answer.values, finished.steps)
