"""Maximal end components.

An end component is a set of states, with some of their actions, in which a policy can stay for ever
and visit every state. States in none are transient under every policy.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Indices, Mask, owners, segment_max, transpose
from ..jit import kernel
from .digraph import Digraph, keep_labels, state_graph, strong_components
from .moves import Moves


class EndComponents(NamedTuple):
    number: int
    label: Indices  # by state; -1 if transient
    internal: Mask  # by pair: whether it keeps to its state's component


def end_components(moves: Moves, allowed: Mask | None = None) -> EndComponents:
    """Drop the pairs that can leave their strong component, until none can."""
    internal = np.ones(moves.pairs, bool) if allowed is None else allowed.copy()
    entering = None
    small = 0
    while True:
        count, label = strong_components(state_graph(moves, internal))
        touched = np.zeros(moves.states, bool)
        if count > 1:
            _drop_leaving(moves, label, internal, touched)
        if not touched.any():
            inhabited = np.zeros(count, bool)
            inhabited[label[segment_max(internal, moves.first_pair)]] = True
            return EndComponents(*keep_labels(label, inhabited), internal)
        if small:  # most models are done in two rounds, and never pay for the reversed graph
            entering = entering or entering_pairs(moves)
            _peel(moves, entering, owners(moves.first_pair), internal, touched, small)
        small = min(4 * small + 4, int(moves.states**0.5) + 1)


def able_to_recur(moves: Moves, pairs: Indices) -> Mask:
    """By pair, whether some policy that takes only `pairs` can take it for ever."""
    allowed = np.zeros(moves.pairs, bool)
    allowed[pairs] = True
    return end_components(moves, allowed).internal


def entering_pairs(moves: Moves) -> Digraph:
    """For each state, the pairs that can lead to it."""
    return Digraph(*transpose(moves.first_outcome, moves.successor, moves.states))


@kernel
def _drop_leaving(moves: Moves, label: Indices, internal: Mask, touched: Mask) -> None:
    for state in range(len(label)):
        for pair in range(moves.first_pair[state], moves.first_pair[state + 1]):
            if internal[pair]:
                for k in range(moves.first_outcome[pair], moves.first_outcome[pair + 1]):
                    if label[moves.successor[k]] != label[state]:
                        internal[pair], touched[state] = False, True
                        break


@kernel
def _peel(moves: Moves, entering: Digraph, owner: Indices, internal: Mask, touched: Mask, small: int) -> None:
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
            for pair in range(moves.first_pair[state], moves.first_pair[state + 1]):
                if internal[pair]:
                    for k in range(moves.first_outcome[pair], moves.first_outcome[pair + 1]):
                        if seen_in[moves.successor[k]] != search:
                            seen_in[moves.successor[k]], found[size] = search, moves.successor[k]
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
