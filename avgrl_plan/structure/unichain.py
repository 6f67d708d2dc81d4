"""Unichain: every policy has one recurrent class, which is to say that no two traps are disjoint.

The question is NP-hard (Tsitsiklis 2007), so this is a search, and on large models a bounded one.
"""

from __future__ import annotations

import numpy as np

from .. import progress
from ..arrays import Mask, segment_argmax
from ..graph.digraph import closed_components, state_graph
from .traps import Traps

ALWAYS_DECIDED = 20  # states
SEARCH_WORK = 6e7  # outcomes looked at


class SearchExhausted(Exception):
    pass


def find_disjoint_traps(traps: Traps, quick: bool = False) -> tuple[Mask, Mask] | None:
    """Two disjoint traps, or None if there are none.

    A node of the search holds the states still allowed to the first trap and to the second. It branches
    on a state that both may use, since at most one of them can.
    """
    moves = traps.moves
    budget = np.inf if moves.states <= ALWAYS_DECIDED else max(3, SEARCH_WORK // (moves.size + 10_000))
    budget = 5 if quick else budget
    everything = np.ones(moves.states, bool)
    waiting = [(everything, everything)]
    searched = 0
    while waiting:
        first_allowed, second_allowed = waiting.pop()
        first, staying = traps.largest(first_allowed)
        if not first.any():
            continue
        second = traps.largest(second_allowed)[0] if searched else everything
        if not second.any():
            continue
        if searched >= budget:
            raise SearchExhausted
        searched += 1
        progress.report("searching for a policy with two recurrent classes")
        chain = moves.select(segment_argmax(staying, moves.first_pair))
        label = closed_components(state_graph(chain))[1]
        sizes = np.bincount(label[first & (label >= 0)])
        recurrent = label == np.argmin(np.where(sizes > 0, sizes, moves.states + 1))
        if (other := traps.largest(second & ~recurrent)[0]).any():
            return recurrent, other
        # The most entered state is the likeliest to be unavoidable, which ends the search at once.
        entries = np.bincount(chain.successor, minlength=moves.states)
        without = np.arange(moves.states) != np.argmax(entries * (recurrent & second))
        if (first != second).any():  # otherwise the two branches mirror each other
            waiting.append((first, second & without))
        waiting.append((first & without, second))
    return None
