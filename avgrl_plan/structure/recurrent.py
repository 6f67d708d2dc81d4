"""Recurrent: under every policy, every state leads to every other.

Kallenberg's test. Draw an arrow from block I to block J when some state of I can enter J whichever
action it takes. Blocks on a cycle of arrows reach one another under every policy, so merge them.
"""

from __future__ import annotations

import numpy as np

from ..graph.digraph import Digraph, strong_components
from ..graph.transitions import Transitions
from ..support.arrays import INDEX, Indices, Mask
from ..support.jit import kernel
from .traps import Traps


def find_proper_trap(traps: Traps) -> Mask | None:
    """A trap that leaves out some state, or None if the model is recurrent."""
    from scipy.sparse import csr_array

    transitions = traps.transitions
    count, block = transitions.states, np.arange(transitions.states, dtype=np.int32)
    root = 0
    while count > 1:
        # Once the root is known to be unavoidable, every block has an arrow to it, which saves many rounds.
        if (trap := traps.largest(np.arange(transitions.states) != root)[0]).any():
            return trap
        source, target = _forced_arrows(transitions, block, count)
        if not (entered := np.bincount(target, minlength=count) > 0).all():
            return traps.largest(block != np.argmin(entered))[0]
        source, target = np.append(source, np.arange(count)), np.append(target, np.full(count, block[root]))
        arrows = csr_array((np.ones(len(source), bool), (source, target)), shape=(count, count))
        count, merged = strong_components(Digraph(arrows.indptr.astype(INDEX), arrows.indices.astype(INDEX)))
        block = merged[block]
        root = int(np.argmax(block))  # in a block that no arrow enters, and so the likeliest to be avoidable
    return None


@kernel
def _forced_arrows(transitions: Transitions, block: Indices, count: int) -> tuple[Indices, Indices]:
    source, target = np.empty(len(transitions.successor), np.int32), np.empty(len(transitions.successor), np.int32)
    # The last pair in an unbroken run of one state's pairs that enter the block.
    last_pair = np.full(count, -1, np.int64)
    arrows = 0
    for state in range(len(block)):
        first, stop = np.int64(transitions.first_pair[state]), np.int64(transitions.first_pair[state + 1])
        for pair in range(first, stop):
            for k in range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1]):
                entered = block[transitions.successor[k]]
                if last_pair[entered] != pair and (pair == first or last_pair[entered] == pair - 1):
                    last_pair[entered] = pair
                    if pair == stop - 1 and entered != block[state]:
                        source[arrows], target[arrows] = block[state], entered
                        arrows += 1
    return source[:arrows], target[:arrows]
