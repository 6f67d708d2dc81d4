"""Go on with some of a problem's blocks, when the others are done."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..chains.problem import Problem
from ..chains.values import by_state
from ..support.arrays import INDEX, Indices, Mask, offsets
from .solver import Iterate


def finish_blocks(iterate: Iterate, chosen: Mask, solve: Callable[[Problem, Indices], Iterate]) -> Iterate:
    """`solve` is given the `chosen` blocks as a problem of their own, and the policy so far."""
    problem = iterate.values.problem
    if chosen.all():
        return solve(problem, iterate.policy).after(iterate.counts)
    states = np.flatnonzero(by_state(chosen, problem.blocks))
    pairs, first_pair = problem.pairs_of(states, np.ones(problem.transitions.pairs, bool))
    rest = problem.restrict(states, offsets(np.diff(problem.blocks)[chosen]), pairs, first_pair)
    actions = iterate.policy[states] - problem.transitions.first_pair[states]
    finished = solve(rest, (first_pair[:-1] + actions).astype(INDEX))
    policy = iterate.policy.copy()
    policy[states] = pairs[finished.policy]
    bounds = iterate.bounds.replacing(chosen, finished.bounds)
    return Iterate(policy, iterate.values, bounds, iterate.counts + finished.counts)
