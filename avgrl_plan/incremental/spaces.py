"""States and actions without a model, for sample functions and for a user's own environment."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import offsets, owners
from ..errors import ModelError, quoted
from ..model import MDP


class Spaces:
    """`states` is a count, a Gymnasium `Discrete` or a list of any hashable values. `actions` is the same,
    or a mapping or function from a state to its own."""

    def __init__(self, states: Any, actions: Any) -> None:
        from scipy.sparse import csr_array

        if states is None or actions is None:
            raise ModelError("without a model, give states= and actions=, each as a count or a list")
        self.states = _members(states)
        by_state = (
            actions.__getitem__ if isinstance(actions, Mapping) else actions if callable(actions) else lambda _: actions
        )
        self.actions = [_members(by_state(state)) for state in self.states]
        self._index = {state: i for i, state in enumerate(self.states)}
        first = offsets([len(own) for own in self.actions])
        staying = csr_array(
            (np.ones(first[-1]), owners(first), np.arange(first[-1] + 1)), (first[-1], len(self.states))
        )
        self.skeleton = MDP.from_pairs(first, staying, 0, states=self.states, actions=self.actions)

    def index(self, state: Any) -> int:
        try:
            return self._index[state]
        except (KeyError, TypeError):
            raise ModelError(f"{quoted(state)} is not one of the states") from None

    def pair(self, state: int, action: Any) -> int:
        if action not in self.actions[state]:
            raise ModelError(f"state {quoted(self.states[state])} has no action {quoted(action)}")
        return int(self.skeleton.first_pair[state]) + self.actions[state].index(action)

    def by_name(self, policy: Any) -> Any:
        """A policy whose states and actions are the user's own values, in terms of their names."""
        if not isinstance(policy, Mapping):
            return policy
        return {
            str(s): {str(a): p for a, p in c.items()} if isinstance(c, Mapping) else str(c) for s, c in policy.items()
        }


def _members(space: Any) -> list[Any]:
    if hasattr(space, "n"):
        return [int(getattr(space, "start", 0)) + i for i in range(space.n)]
    try:
        return list(range(space) if isinstance(space, int | np.integer) else space)
    except TypeError:
        raise ModelError(f"states and actions are given as a count or a list, not as {quoted(space)}") from None
