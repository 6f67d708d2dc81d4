"""Steer a policy towards a set of states."""

from __future__ import annotations

import numpy as np

from ..support.arrays import INDEX, Indices, Mask
from ..support.jit import kernel
from ..support.parallel import in_slices
from .digraph import distances, state_graph
from .transition_graph import TransitionGraph
from .transitions import Transitions


def steered(graph: TransitionGraph, policy: Indices, targets: Indices, movable: Mask) -> Indices:
    """`policy` (a pair for each state), with its `movable` states pointed at `targets` where they can get there."""
    transitions = graph.transitions
    result = policy.astype(INDEX)
    in_slices(_approach, transitions.states, transitions.size, transitions, graph.distance_to(targets), movable, result)
    return result


def spread_switches(transitions: Transitions, tied: Indices, before: Indices, after: Indices) -> Indices:
    """`after`, with the states that cannot reach a switched one steered there by the `tied` pairs.

    They would all follow, but one round after another.
    """
    switched = np.flatnonzero(after != before)
    if not len(switched):
        return after
    arriving = distances(state_graph(transitions.select(after)).reversed(), switched) >= 0
    pairs = np.union1d(tied, after)
    among_pairs = TransitionGraph(transitions.select(pairs, np.searchsorted(pairs, transitions.first_pair)))
    return pairs[steered(among_pairs, np.searchsorted(pairs, after), switched, ~arriving)].astype(INDEX)


@kernel
def _approach(
    start: int, stop: int, transitions: Transitions, distance: Indices, movable: Mask, policy: Indices
) -> None:
    """Of the actions that can get closer, take the one that does best on average."""
    for state in range(start, stop):
        if not movable[state]:
            continue
        least = np.inf
        for pair in range(transitions.first_pair[state], transitions.first_pair[state + 1]):
            drift, closer = 0.0, False
            for k in range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1]):
                step = distance[transitions.successor[k]] - distance[state]
                drift += transitions.probability[k] * step
                closer |= step < 0
            if closer and drift < least:
                least, policy[state] = drift, pair
