"""What policy iteration does when its bounds will not close: go on in long floats, or try the other methods."""

from __future__ import annotations

import numpy as np

from ..chains.problem import Problem
from ..errors import NotConverged
from ..support.arrays import Indices
from .blocks import finish_blocks
from .solver import Iterate, Options, Solve, Solver

FINEST_TOLERANCE = 64  # units in the last place of the gain; the roundings of the bounds themselves take as many


def is_reachable(tolerance: float | None, gain: np.ndarray) -> bool:
    """Whether two floats can enclose the gain so closely."""
    return tolerance is None or not tolerance <= FINEST_TOLERANCE * np.spacing(abs(gain).max())


def persevere(iterate: Iterate, solver: Solver, tolerance: float | None) -> Iterate:
    """Returns `iterate` with an `obstacle` if nothing helps."""
    bounds = iterate.bounds
    if bounds.certified.all() or not solver.goes_on_in_long_floats:
        return iterate
    if not is_reachable(tolerance, np.fmax(np.fmax(bounds.lower, -bounds.upper), 0)):
        return iterate
    from .precise.certificates import solve_in_long_floats

    def going_on(solve: Solve, keeps_policy: bool) -> Iterate:
        def solve_rest(rest: Problem, policy: Indices) -> Iterate:
            return solve(rest, Options(tolerance, initial_policy=policy if keeps_policy else None))

        return finish_blocks(iterate, ~bounds.certified, solve_rest)

    try:
        return going_on(solve_in_long_floats, keeps_policy=True)
    except NotConverged as error:
        obstacle = str(error)
    for fallback in solver.fallbacks:
        found = going_on(fallback, keeps_policy=False)
        if found.bounds.certified.all():
            return found
    return iterate._replace(obstacle=obstacle)
