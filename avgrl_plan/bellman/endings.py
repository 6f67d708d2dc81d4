"""A lump sum on an action that never ends is paid once, which a loop back to its own state cannot express.

So the solvers see one more state for each such action. The action pays its lump sum and moves there, and the new state
earns the action's rate for ever. The new states and their pairs come last, and results leave them out.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..graph.moves import Moves


def with_endings(moves: Moves, reward: Array, lump_sum: Array) -> tuple[Moves, Array]:
    """The longer moves and rewards. Each new pair has one outcome, and takes one unit of time."""
    pairs = np.flatnonzero(lump_sum)
    count = np.arange(1, len(pairs) + 1)
    endings = moves.states + count - 1
    successor = np.append(moves.successor, endings)
    successor[moves.first_outcome[pairs]] = endings
    longer = Moves.of(
        np.append(moves.first_pair, moves.pairs + count),
        np.append(moves.first_outcome, moves.size + count),
        successor,
        np.append(moves.probability, np.ones(len(pairs))),
    )
    return longer, np.append(reward + lump_sum, reward[pairs])


def padded(values: Array, size: int, filler: object = 1) -> Array:
    """`values`, and `filler` for what the endings add."""
    return values if len(values) == size else np.append(values, np.full(size - len(values), filler, values.dtype))
