"""A trap is a set of states in which some policy can stay for ever."""

from __future__ import annotations

import numpy as np

from ..graph.digraph import Digraph
from ..graph.end_components import entering_pairs
from ..graph.transitions import Transitions
from ..support.arrays import Indices, Mask, lengths, owners
from ..support.jit import kernel


class Traps:
    def __init__(self, transitions: Transitions) -> None:
        self.transitions = transitions
        self._entering, self._owner = entering_pairs(transitions), owners(transitions.first_pair)

    def largest(self, allowed: Mask) -> tuple[Mask, Mask]:
        """The union of all traps among the `allowed` states, and the pairs that stay in it."""
        inside, staying = allowed.copy(), allowed[self._owner]
        _shrink(self._entering, self._owner, lengths(self.transitions.first_pair), inside, staying)
        return inside, staying


@kernel
def _shrink(entering: Digraph, owner: Indices, choices: Indices, inside: Mask, staying: Mask) -> None:
    expelled = np.empty(len(inside), np.uint32)
    handled, count = 0, 0
    for state in range(len(inside)):
        if not inside[state]:
            expelled[count] = state
            count += 1
    while handled < count < len(inside):
        for k in range(entering.first[expelled[handled]], entering.first[expelled[handled] + 1]):
            pair = entering.target[k]
            if staying[pair]:
                staying[pair] = False
                choices[owner[pair]] -= 1
                if choices[owner[pair]] == 0:
                    inside[owner[pair]], expelled[count] = False, owner[pair]
                    count += 1
        handled += 1
