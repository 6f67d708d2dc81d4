"""Unichain: every policy has one recurrent class, which is to say that no two traps are disjoint.

The question is NP-hard (Tsitsiklis 2007), so this is a search, and on large models a bounded one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..graph.digraph import closed_components, state_graph
from ..graph.transitions import Transitions
from ..support import progress
from ..support.arrays import Mask, segment_argmax
from .traps import Traps

ALWAYS_DECIDED = 20  # states; even the longest search among so few takes only seconds
SEARCH_WORK = 6e7  # outcomes looked at: about a second
NODE_OVERHEAD = 10_000  # what a node costs in Python, in outcomes
FEWEST_NODES = 3  # settle the usual case, in which one state cannot be avoided
QUICK_SEARCH = 5  # nodes, for a verdict in passing


class Search(NamedTuple):
    is_unichain: bool | None  # None if the budget ran out
    traps: tuple[Mask, Mask] | None = None  # two disjoint ones, if it is not


def search_budget(transitions: Transitions) -> float:
    """In nodes of the search."""
    if transitions.states <= ALWAYS_DECIDED:
        return np.inf
    return max(FEWEST_NODES, SEARCH_WORK // (transitions.size + NODE_OVERHEAD))


def find_disjoint_traps(traps: Traps, budget: float) -> Search:
    """A node of the search holds the states still allowed to the first trap and to the second. It branches
    on a state that both may use, since at most one of them can.
    """
    transitions = traps.transitions
    everything = np.ones(transitions.states, bool)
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
            return Search(None)
        searched += 1
        progress.report("searching for a policy with two recurrent classes")
        chain = transitions.select(segment_argmax(staying, transitions.first_pair))
        label = closed_components(state_graph(chain))[1]
        sizes = np.bincount(label[first & (label >= 0)])
        recurrent = label == np.argmin(np.where(sizes > 0, sizes, transitions.states + 1))
        if (other := traps.largest(second & ~recurrent)[0]).any():
            return Search(False, (recurrent, other))
        # The most entered state is the likeliest to be unavoidable, which ends the search at once.
        entries = np.bincount(chain.successor, minlength=transitions.states)
        without = np.arange(transitions.states) != np.argmax(entries * (recurrent & second))
        if (first != second).any():  # otherwise the two branches mirror each other
            waiting.append((first, second & without))
        waiting.append((first & without, second))
    return Search(True)
