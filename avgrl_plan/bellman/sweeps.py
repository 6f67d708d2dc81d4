"""Solve a chain's equations by repeated backups, for as long as the residual falls quickly."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Indices, Mask
from ..graph.moves import Moves
from ..jit import in_place_kernel, inline
from ..parallel import in_slices
from .backup import drift
from .problem import remove_gain

SLOWEST_PACE = 0.8  # of the residual left after two sweeps
HEAD_START = 1.5
SMALL_BLOCK = 20_000  # outcomes


def sweep(chain: Moves, duration: Floats, blocks: Indices, residual: Floats) -> tuple[Floats, Mask]:
    """Values that cancel `residual` (which is overwritten) to within 1, and by block whether they do."""
    values, spare = np.zeros(chain.states), np.empty(chain.states)
    if len(blocks) > 2 and np.diff(chain.first_outcome[blocks]).max() <= SMALL_BLOCK:
        reached = np.empty(len(blocks) - 1, bool)
        in_slices(
            _sweep_blocks, len(reached), 8 * chain.size, chain, duration, blocks, residual, spare, values, reached
        )
        return values, reached
    allowed = HEAD_START * max(residual.max(), -residual.min())
    while True:
        in_slices(_sweep_once, chain.states, chain.size, chain, residual, spare, values)
        in_slices(_sweep_once, chain.states, chain.size, chain, spare, residual, values)
        remove_gain(residual, duration, blocks)
        size = max(residual.max(), -residual.min())
        allowed *= SLOWEST_PACE
        if not 1 < size <= allowed:
            return values, np.full(len(blocks) - 1, size <= 1)


@inline
def _propagate(start: int, stop: int, chain: Moves, residual: Floats, following: Floats, values: Floats) -> None:
    """Add the residual to the values, which leaves the residual `following`."""
    for state in range(np.uint32(start), np.uint32(stop)):
        values[state] += residual[state]
        following[state] = residual[state] + drift(chain, state, residual, residual[state])


_sweep_once = in_place_kernel(_propagate)


@in_place_kernel
def _sweep_blocks(
    start: int,
    stop: int,
    chain: Moves,
    duration: Floats,
    blocks: Indices,
    residual: Floats,
    spare: Floats,
    values: Floats,
    reached: Mask,
) -> None:
    """Finish one small block after another: each stays in the cache and takes only the sweeps that it needs."""
    for block in range(start, stop):
        first, end = blocks[block], blocks[block + 1]
        allowed = np.inf
        while True:
            total, time, size = 0.0, 0.0, 0.0
            for state in range(first, end):
                total += residual[state]
                time += duration[state] if len(duration) else 1.0
            for state in range(first, end):
                residual[state] -= total / time * (duration[state] if len(duration) else 1.0)
                size = max(size, abs(residual[state]))
            allowed = HEAD_START * size if allowed == np.inf else allowed * SLOWEST_PACE
            if not 1 < size <= allowed:
                break
            for _ in range(2):
                _propagate(first, end, chain, residual, spare, values)
                _propagate(first, end, chain, spare, residual, values)
        reached[block] = size <= 1
