"""Steer a policy towards a set of states."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..arrays import INDEX, Indices, Mask
from ..jit import kernel
from ..parallel import in_slices
from .digraph import Digraph, distances, state_graph
from .moves import Moves


class Router:
    def __init__(self, moves: Moves) -> None:
        self.moves = moves

    @cached_property
    def graph(self) -> Digraph:
        return state_graph(self.moves)

    @cached_property
    def _backward(self) -> Digraph:
        return self.graph.reversed()

    def distance_to(self, targets: Indices) -> Indices:
        """The fewest moves to one of `targets`; the number of states where there is no way."""
        distance = distances(self._backward, targets)
        distance[distance < 0] = self.moves.states
        return distance

    def route(self, policy: Indices, targets: Indices, movable: Mask) -> None:
        """Point the `movable` states of `policy` (a pair for each state) at `targets`, where they can get there."""
        in_slices(_approach, self.moves.states, self.moves.size, self.moves, self.distance_to(targets), movable, policy)


def spread_switches(moves: Moves, tied: Indices, before: Indices, after: Indices) -> Indices:
    """`after`, with the states that cannot reach a switched one steered there by the `tied` pairs.

    They would all follow, but one round after another.
    """
    switched = np.flatnonzero(after != before)
    if not len(switched):
        return after
    arriving = distances(state_graph(moves.select(after)).reversed(), switched) >= 0
    pairs = np.union1d(tied, after)
    among_pairs = np.searchsorted(pairs, after).astype(INDEX)
    Router(moves.select(pairs, np.searchsorted(pairs, moves.first_pair))).route(among_pairs, switched, ~arriving)
    return pairs[among_pairs].astype(INDEX)


@kernel
def _approach(start: int, stop: int, moves: Moves, distance: Indices, movable: Mask, policy: Indices) -> None:
    """Of the actions that can get closer, take the one that does best on average."""
    for state in range(start, stop):
        if not movable[state]:
            continue
        least = np.inf
        for pair in range(moves.first_pair[state], moves.first_pair[state + 1]):
            drift, closer = 0.0, False
            for k in range(moves.first_outcome[pair], moves.first_outcome[pair + 1]):
                step = distance[moves.successor[k]] - distance[state]
                drift += moves.probability[k] * step
                closer |= step < 0
            if closer and drift < least:
                least, policy[state] = drift, pair
