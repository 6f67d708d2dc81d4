"""A set of transitions, with what has been found out about them."""

from __future__ import annotations

from functools import cached_property

from ..support.arrays import Indices, frozen
from .digraph import Digraph, distances, state_graph
from .end_components import EndComponents, end_components
from .transitions import Transitions


class TransitionGraph:
    """Each finding is made on first use. Models and problems that differ only in their rewards share one graph."""

    def __init__(self, transitions: Transitions) -> None:
        self._transitions = transitions

    @property
    def transitions(self) -> Transitions:
        return self._transitions

    @cached_property
    def forward(self) -> Digraph:
        """An edge wherever some action can lead from one state to another."""
        return state_graph(self.transitions)

    @cached_property
    def backward(self) -> Digraph:
        return self.forward.reversed()

    @cached_property
    def end_components(self) -> EndComponents:
        number, label, internal = end_components(self.transitions)
        return EndComponents(number, frozen(label), frozen(internal))

    def distance_to(self, targets: Indices) -> Indices:
        """The fewest steps to one of `targets`; the number of states where there is no way."""
        distance = distances(self.backward, targets)
        distance[distance < 0] = self.transitions.states
        return distance
