"""A lump sum on an action that never ends is paid once, which a loop back to its own state cannot express.

So the solvers see one more state for each such action. The action pays its lump sum and moves there, and the new state
earns the action's rate for ever. The new states and their pairs come last, and results leave them out.
"""

from __future__ import annotations

import numpy as np

from ..graph.transitions import Transitions
from ..model.mdp import MDP
from ..support.arrays import Array


def with_endings(transitions: Transitions, reward: Array, lump_sum: Array) -> tuple[Transitions, Array]:
    """The longer transitions and rewards. Each new pair has one outcome, and takes one unit of time."""
    pairs = np.flatnonzero(lump_sum)
    count = np.arange(1, len(pairs) + 1)
    endings = transitions.states + count - 1
    successor = np.append(transitions.successor, endings)
    successor[transitions.first_outcome[pairs]] = endings
    longer = Transitions.of(
        np.append(transitions.first_pair, transitions.pairs + count),
        np.append(transitions.first_outcome, transitions.size + count),
        successor,
        np.append(transitions.probability, np.ones(len(pairs))),
    )
    return longer, np.append(reward + lump_sum, reward[pairs])


def solver_states(mdp: MDP) -> int:
    """The model's own, and its endings."""
    return len(mdp.states) + (0 if mdp.paid_once is None else int(np.count_nonzero(mdp.paid_once)))


def padded(values: Array, size: int, filler: object = 1) -> Array:
    """`values`, and `filler` for what the endings add."""
    return values if len(values) == size else np.append(values, np.full(size - len(values), filler, values.dtype))
