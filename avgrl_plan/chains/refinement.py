"""Bring values into line with one policy, by solving for its residual again and again."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Indices
from .drift import drifts
from .equations import ONE_SOLVE, Equations
from .problem import Problem, as_rates, largest, remove_gain_in_place, selected
from .values import Values

# Past this many steps to the reference, two floats cannot hold values whose residual is small.
DEEP = 1e22
MOST_SOLVES = 8  # each should gain ten digits, so more would show only that the method is failing
ROUNDING_SHARE = 1 / 4  # of the residual that is allowed: rounding may take no more, and then hardly shows
SOLVE_SHARE = 0.8  # of it: what a solve aims for, so that centering its residual does not undo the success


class Refinement(NamedTuple):
    values: Values
    succeeded: bool  # whether the equations' method could do it
    gain: Floats  # the latest estimate
    solved_share: float  # of the states, by the last solve
    sweeps: int
    krylov_steps: int


def residual_of(values: Values, policy: Indices, equations: Equations) -> tuple[Floats, Floats]:
    """r − gain·τ + drift on the policy's chain, and the gain (less the offset) that centers it."""
    chain = equations.chain
    residual = drifts(chain.transitions, values.correction)
    residual += values.reward[policy]
    return residual, remove_gain_in_place(residual, chain.duration, chain.blocks)


def residual_size(residual: Floats, problem: Problem, policy: Indices) -> Floats:
    """By block, the largest residual as a rate."""
    return largest(as_rates(residual, selected(problem.positive_duration, policy)), problem.blocks)


def refine(
    values: Values,
    policy: Indices,
    equations: Equations,
    wanted: Callable[[Floats], Floats],
    rates: Floats | None = None,
) -> Refinement:
    """Correct `values` until the policy's rates are within `wanted(gain)` of its gain, by block.

    A caller that backs up between calls passes the policy's `rates`, and is trusted to notice if a solve fell short.
    """
    problem, chain = values.problem, equations.chain
    succeeded, solved_share, sweeps, krylov_steps = False, 0.0, 0, 0
    for solves in range(MOST_SOLVES):
        if rates is None or solves:
            residual, gain = residual_of(values, policy, equations)
        else:
            residual = rates.copy() if chain.duration is None else rates * chain.duration
            gain = remove_gain_in_place(residual, chain.duration, chain.blocks)
        estimate = values.offset + gain
        allowed = wanted(estimate)
        if (values.foldable_error(gain) > ROUNDING_SHARE * allowed).any():
            values = values.folded(gain)
            residual, gain = residual_of(values, policy, equations)
        size = residual_size(residual, problem, policy)
        if not np.isfinite(size).all():
            values = Values.zero(problem)
            break
        if (size <= np.maximum(allowed, ROUNDING_SHARE * values.rounding(0))).all():
            succeeded = True
            break
        correction = equations.solve(residual, SOLVE_SHARE * allowed * problem.shortest_duration)
        values, solved_share = values.corrected(correction.values), correction.solved_share
        sweeps += correction.sweeps
        krylov_steps += correction.krylov_steps
        if solved_share < 1:
            break
        if rates is not None and _one_solve_was_enough(values, gain, size, allowed):
            succeeded = True
            break
    return Refinement(values, succeeded, estimate, solved_share, sweeps, krylov_steps)


def _one_solve_was_enough(values: Values, gain: Floats, size: Floats, allowed: Floats) -> bool:
    return bool((np.maximum(values.foldable_error(gain), ONE_SOLVE * size) <= ROUNDING_SHARE * allowed).all())
