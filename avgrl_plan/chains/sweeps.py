"""Solve a chain's equations by repeated backups, for as long as the residual falls quickly."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..graph.transitions import Transitions
from ..model.timing import duration_of
from ..support.arrays import Floats, Indices, Mask
from ..support.jit import inline, kernel
from ..support.parallel import in_slices
from .drift import drift
from .problem import remove_gain_in_place

DAMPING = 0.75  # the share of a full step; the rest stays put, without which a periodic chain never settles
# Paces are the share of the residual that is left after two sweeps.
SLOWEST_PACE = 0.86  # thirty sweeps for each digit, which is what Krylov iteration costs once it is set up
UNDAMPED_PACE = 0.6  # while full steps do this well, the chain has no period to damp
HEAD_START = 2  # the largest residual may stand still for a few sweeps, as while an order is on its way
FULL_SWEEPS = 6  # damping would only draw out such a wait
USUAL_SWEEPS = 8  # of a block, by which the work is shared among threads
ROUNDS_A_CHECK = 2  # of two sweeps each; on a small block, finding the residual costs as much as a round
SMALL_BLOCK = 20_000  # outcomes, which fit in a core's own cache


class Swept(NamedTuple):
    values: Floats
    reached: Mask  # by block
    sweeps: int


def sweep(chain: Transitions, duration: Floats | None, blocks: Indices, residual: Floats) -> Swept:
    """Values that cancel `residual` (which is overwritten) to within 1, where they can."""
    values, spare = np.zeros(chain.states), np.empty(chain.states)
    if len(blocks) > 2 and np.diff(chain.first_outcome[blocks]).max() <= SMALL_BLOCK:
        reached = np.empty(len(blocks) - 1, bool)
        arguments = (chain, duration, blocks, residual, spare, values, reached)
        visited = sum(in_slices(_sweep_blocks, len(reached), USUAL_SWEEPS * chain.size, *arguments))
        return Swept(values, reached, visited // chain.states)
    size = max(residual.max(), -residual.min())
    allowed, step, sweeps = HEAD_START * size, 1.0, 0
    while 1 < size <= allowed:
        in_slices(_sweep_once, chain.states, chain.size, chain, step, residual, spare, values)
        in_slices(_sweep_once, chain.states, chain.size, chain, step, spare, residual, values)
        remove_gain_in_place(residual, duration, blocks)
        before, size = size, max(residual.max(), -residual.min())
        allowed = SLOWEST_PACE * min(allowed, HEAD_START * before)
        sweeps += 2
        step = _next_step(step, sweeps, size / before)
    return Swept(values, np.full(len(blocks) - 1, size <= 1), sweeps)


@inline
def _next_step(step: float, sweeps: int, pace: float) -> float:
    return DAMPING if sweeps >= FULL_SWEEPS and pace > UNDAMPED_PACE else step


@inline
def _propagate(
    start: int, stop: int, chain: Transitions, step: float, residual: Floats, following: Floats, values: Floats
) -> None:
    """Add a `step` of the residual to the values, which leaves the residual `following`."""
    for state in range(np.uint32(start), np.uint32(stop)):
        values[state] += step * residual[state]
        following[state] = residual[state] + step * drift(chain, state, residual, residual[state])


_sweep_once = kernel(_propagate)


@kernel
def _sweep_blocks(
    start: int,
    stop: int,
    chain: Transitions,
    duration: Floats | None,
    blocks: Indices,
    residual: Floats,
    spare: Floats,
    values: Floats,
    reached: Mask,
) -> int:
    """Finish one small block after another: each stays in the cache and takes only the sweeps that it needs.

    Returns the number of states swept.
    """
    visited = 0
    for block in range(start, stop):
        first, end = blocks[block], blocks[block + 1]
        allowed, before, step, sweeps = np.inf, np.inf, 1.0, 0
        while True:
            total, time, size = 0.0, 0.0, 0.0
            for state in range(first, end):
                total += residual[state]
                time += duration_of(duration, state)
            for state in range(first, end):
                residual[state] -= total / time * duration_of(duration, state)
                size = max(size, abs(residual[state]))
            allowed = SLOWEST_PACE * min(allowed, HEAD_START * before)
            if not 1 < size <= allowed:
                break
            step = _next_step(step, sweeps, size / before)
            before, sweeps = size, sweeps + 2 * ROUNDS_A_CHECK
            for _ in range(ROUNDS_A_CHECK):
                _propagate(first, end, chain, step, residual, spare, values)
                _propagate(first, end, chain, step, spare, residual, values)
        visited += sweeps * int(end - first)
        reached[block] = size <= 1
    return visited
