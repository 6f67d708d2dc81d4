"""Bring values into line with one policy, by solving for its residual again and again."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Indices
from .backup import drifts
from .chain_solver import ChainSolver
from .problem import Problem, largest, remove_gain
from .values import Values

# Past this many moves to the reference, two floats cannot hold values whose residual is small.
DEEP = 1e22


def residual_of(values: Values, policy: Indices, solver: ChainSolver) -> tuple[Floats, Floats]:
    """r − gain·τ + drift on the loaded chain, and the gain (less the offset) that centers it."""
    residual = drifts(solver.chain, values.correction)
    residual += values.reward[policy]
    return residual, remove_gain(residual, solver.duration, solver.blocks)


def residual_size(residual: Floats, problem: Problem, policy: Indices) -> Floats:
    """By block, the largest residual as a rate."""
    return largest(residual / problem.positive_duration[policy] if len(problem.duration) else residual, problem.blocks)


def refine(
    values: Values,
    policy: Indices,
    solver: ChainSolver,
    wanted: Callable[[Floats], Floats],
    rates: Floats | None = None,
) -> tuple[bool, Floats]:
    """Correct `values` until the policy's rates are within `wanted(gain)` of its gain, by block.

    A caller that backs up between calls passes the policy's `rates`, and is trusted to notice if a solve fell short.
    Returns whether the solver's current rung could do it, and the latest estimate of the gain.
    """
    shortest = values.problem.shortest_duration
    for step in range(8):
        if rates is None or step:
            residual, gain = residual_of(values, policy, solver)
        else:
            residual = rates * solver.duration if len(solver.duration) else rates.copy()
            gain = remove_gain(residual, solver.duration, solver.blocks)
        allowed = wanted(estimate := values.offset + gain)
        if (values.foldable_error(gain) > allowed / 4).any():
            values.fold(gain)
            residual, gain = residual_of(values, policy, solver)
        size = residual_size(residual, values.problem, policy)
        if not np.isfinite(size).all():
            values.reset()
            return False, estimate
        if (size <= np.maximum(allowed, values.rounding(0 * gain) / 4)).all():
            return True, estimate
        correction, reached = solver.solve(residual, 0.8 * allowed * shortest)
        values.correction += correction
        if not reached:
            return False, estimate
        if rates is not None and (np.maximum(values.foldable_error(gain), 1e-10 * size) <= allowed / 4).all():
            return True, estimate
    return False, estimate
