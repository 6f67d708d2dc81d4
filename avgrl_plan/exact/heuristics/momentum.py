"""When a threshold creeps a few states a round, carry it twice as far each round; once it overshoots, bisect."""

from __future__ import annotations

import numpy as np

from ...graph.transition_graph import TransitionGraph
from ...support.arrays import INDEX, Indices, lengths

CREEPING_SHARE = 0.01  # of the states: if more switch in a round, it is no threshold that moves
STEADY_ROUNDS = 3  # with the same switch of action, before that is taken for a trend
MOST_LEAPS = 300  # so that plain policy iteration, which is sure to end, has the last word
FIRST_REACH = 2.0  # states: twice what a round does by itself
DOUBLING, HALVING = 2.0, 0.5  # of the reach, before and after it overshoots


class Momentum:
    def __init__(self, graph: TransitionGraph) -> None:
        self._graph = graph
        self._leaps = 0
        self._switch = (-1, -1)  # from which of a state's actions to which
        self._steady_rounds = 0
        self._reach, self._growth = FIRST_REACH, DOUBLING
        self._before_leap: Indices | None = None

    @property
    def is_leaping(self) -> bool:
        return self._steady_rounds >= STEADY_ROUNDS

    def next_policy(self, evaluated: Indices, improved: Indices) -> Indices:
        """Repeats the round's usual switch of action in the states near those that made it; or returns `improved`."""
        first_pair = self._graph.transitions.first_pair
        switched = np.flatnonzero(evaluated != improved)
        switches = np.column_stack([evaluated[switched], improved[switched]]) - first_pair[switched, None]
        retreat, self._before_leap = self._before_leap, None
        undone = np.count_nonzero(switches[:, 0] == self._switch[1])
        if retreat is not None and undone > len(switched) / 2:
            self._reach, self._growth = HALVING * self._reach / self._growth, HALVING
            return retreat
        if not 0 < len(switched) <= CREEPING_SHARE * len(improved):
            self._steady_rounds = 0
            return improved
        kinds, counts = np.unique(switches, axis=0, return_counts=True)
        switch = tuple(kinds[np.argmax(counts)])
        is_steady = switch == self._switch and self._reach >= 1
        self._switch = switch
        self._steady_rounds = self._steady_rounds + 1 if is_steady else 0
        if not self.is_leaping or self._leaps >= MOST_LEAPS:
            self._reach, self._growth = FIRST_REACH, DOUBLING
            return improved
        return self._leap(improved, switched[(switches == switch).all(axis=1)])

    def _leap(self, policy: Indices, switched: Indices) -> Indices:
        first_pair, (old, new) = self._graph.transitions.first_pair, self._switch
        near = self._graph.distance_to(switched) <= self._reach
        near &= (policy == first_pair[:-1] + old) & (lengths(first_pair) > new)
        self._before_leap = policy
        self._reach *= self._growth
        self._leaps += 1
        return np.where(near, first_pair[:-1] + new, policy).astype(INDEX)
