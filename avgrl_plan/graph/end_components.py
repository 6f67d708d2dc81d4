"""Maximal end components.

An end component is a set of states, with some of their actions, in which a policy can stay for ever
and visit every state. States in none are transient under every policy.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..support.arrays import Indices, Mask, owners, segment_max, transpose
from ..support.jit import kernel
from .digraph import Digraph, keep_labels, state_graph, strong_components
from .transitions import Transitions

SEARCH_GROWTH = 4  # each round looks for closed sets this much larger, up to the root of the number of states


class EndComponents(NamedTuple):
    number: int
    label: Indices  # by state; -1 if transient
    internal: Mask  # by pair: whether it keeps to its state's component


def end_components(transitions: Transitions, allowed: Mask | None = None) -> EndComponents:
    """Drop the pairs that can leave their strong component, until none can."""
    internal = np.ones(transitions.pairs, bool) if allowed is None else allowed.copy()
    entering = None
    small = 0
    while True:
        count, label = strong_components(state_graph(transitions, internal))
        touched = np.zeros(transitions.states, bool)
        if count > 1:
            _drop_leaving(transitions, label, internal, touched)
        if not touched.any():
            inhabited = np.zeros(count, bool)
            inhabited[label[segment_max(internal, transitions.first_pair)]] = True
            return EndComponents(*keep_labels(label, inhabited), internal)
        if small:  # most models are done in two rounds, and never pay for the reversed graph
            entering = entering or entering_pairs(transitions)
            _peel(transitions, entering, owners(transitions.first_pair), internal, touched, small)
        small = min(SEARCH_GROWTH * (small + 1), int(transitions.states**0.5) + 1)


def able_to_recur(transitions: Transitions, pairs: Indices) -> Mask:
    """By pair, whether some policy that takes only `pairs` can take it for ever."""
    allowed = np.zeros(transitions.pairs, bool)
    allowed[pairs] = True
    return end_components(transitions, allowed).internal


def entering_pairs(transitions: Transitions) -> Digraph:
    """For each state, the pairs that can lead to it."""
    return Digraph(*transpose(transitions.first_outcome, transitions.successor, transitions.states))


@kernel
def _drop_leaving(transitions: Transitions, label: Indices, internal: Mask, touched: Mask) -> None:
    for state in range(len(label)):
        for pair in range(transitions.first_pair[state], transitions.first_pair[state + 1]):
            if internal[pair]:
                for k in range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1]):
                    if label[transitions.successor[k]] != label[state]:
                        internal[pair], touched[state] = False, True
                        break


@kernel
def _peel(
    transitions: Transitions, entering: Digraph, owner: Indices, internal: Mask, touched: Mask, small: int
) -> None:
    """Look for a small closed set around each touched state, and drop the pairs that enter it.

    They could never come back. Without this, a corridor of small components takes a round for each.
    """
    waiting = [state for state in range(len(touched)) if touched[state]]
    found = np.empty(len(touched), np.int64)
    seen_in = np.zeros(len(touched), np.int64)
    search = 0
    while waiting:
        found[0] = waiting.pop()
        touched[found[0]] = False
        search += 1
        seen_in[found[0]] = search
        explored, size = 0, 1
        while explored < size <= small:
            state = found[explored]
            explored += 1
            for pair in range(transitions.first_pair[state], transitions.first_pair[state + 1]):
                if internal[pair]:
                    for k in range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1]):
                        if seen_in[transitions.successor[k]] != search:
                            seen_in[transitions.successor[k]], found[size] = search, transitions.successor[k]
                            size += 1
        if explored < size:
            continue
        for state in found[:size]:
            for k in range(entering.first[state], entering.first[state + 1]):
                source = owner[entering.target[k]]
                if internal[entering.target[k]] and seen_in[source] != search:
                    internal[entering.target[k]] = False
                    if not touched[source]:
                        touched[source] = True
                        waiting.append(np.int64(source))  # type: ignore[arg-type]
