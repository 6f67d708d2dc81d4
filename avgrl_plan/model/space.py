"""The states and their actions, by name and by number."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import ModelError, quoted, suggestion
from ..support.arrays import Indices, lengths, owner_of, owners
from .names import Names


@dataclass(frozen=True, eq=False)
class Space:
    """A *pair* is a state with one of its actions. State s owns the pairs `first_pair[s]:first_pair[s + 1]`."""

    first_pair: Indices
    states: Names
    action_names: Names
    action_of_pair: Indices | None = None  # into `action_names`; None if each state has the first so many of them

    @classmethod
    def with_numbered_actions(cls, first_pair: Indices, states: Names) -> Space:
        return cls(first_pair, states, Names(int(lengths(first_pair.astype(np.intp)).max(initial=0))))

    @property
    def pair_count(self) -> int:
        return int(self.first_pair[-1])

    @property
    def action_counts(self) -> Indices:
        """By state."""
        return lengths(self.first_pair)

    def pairs(self, state: str | int) -> range:
        """The pairs of a state, given by name or index."""
        index = self.states.position(state)
        return range(self.first_pair[index], self.first_pair[index + 1])

    def actions(self, state: str | int) -> list[str]:
        return self.actions_of(np.array(self.pairs(state)))

    def pair(self, state: str | int, action: Any) -> int:
        """The action is given by name, or by its index among the state's."""
        pairs = self.pairs(state)
        if isinstance(action, int | np.integer) and 0 <= action < len(pairs):
            return pairs[int(action)]
        if action not in (names := self.actions(state)):
            name = self.states[self.states.position(state)]
            raise ModelError(f"state {quoted(name)} has no action {quoted(action)}{suggestion(action, names)}")
        return pairs[names.index(action)]

    def state_of(self, pairs: Any) -> Indices:
        return owner_of(self.first_pair, pairs)

    def actions_of(self, pairs: Indices | None = None) -> list[str]:
        """The names of the given pairs' actions, or of every pair's."""
        return self.action_names.take(self.action_codes(pairs))

    def action_codes(self, pairs: Indices | None = None) -> Indices:
        """The position in `action_names` of the given pairs' actions, or of every pair's."""
        if self.action_of_pair is not None:
            return self.action_of_pair if pairs is None else self.action_of_pair[pairs]
        if pairs is None:
            return np.arange(self.pair_count) - self.first_pair[owners(self.first_pair)]
        return pairs.astype(np.intp) - self.first_pair[self.state_of(pairs)]

    def named_after(self, other: Space) -> Space:
        """With the names of a space of the same shape, wherever one of the two has only numbers."""
        if not np.array_equal(self.first_pair, other.first_pair):
            return self
        states = other.states if self.states.numbered != other.states.numbered else self.states
        if self.action_names.numbered != other.action_names.numbered and states == other.states:
            return other
        return replace(self, states=states)

    def names_of(self, pair: int) -> tuple[str, str]:
        """Its state's and its action's."""
        return self.states[int(self.state_of(pair))], self.actions_of(np.array([pair]))[0]
