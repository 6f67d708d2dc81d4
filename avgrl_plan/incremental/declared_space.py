"""States and actions without a model, for sample functions and for a user's own environment."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..errors import ModelError, quoted
from ..model.labelled import label_text
from ..model.names import Names
from ..model.policy import Policy
from ..model.policy_input import as_policy
from ..model.space import Space
from ..support.arrays import frozen, offsets
from ..support.factorize import factorize
from .gym_spaces import as_member, hashable, is_space, members


class DeclaredSpace:
    """`states` is a count, a finite Gymnasium space or a list of any hashable values. `actions` is the same,
    or a mapping or function from a state to its own."""

    def __init__(self, states: Any, actions: Any) -> None:
        if states is None or actions is None:
            raise ModelError("without a model, give states= and actions=, each as a count or a list")
        self.states = _members(states)
        self._state_space, self._action_space = _if_compound(states), _if_compound(actions)
        if is_space(actions) or not (callable(actions) or isinstance(actions, Mapping)):
            self.actions = [_members(actions)] * len(self.states)
        else:
            self.actions = [_members(_actions_in(state, actions)) for state in self.states]
        self.positions = {state: i for i, state in enumerate(self.states)}
        self.space = self._named_space()
        self._first_pair = self.space.first_pair.tolist()

    def _named_space(self) -> Space:
        states = Names.of(list(map(label_text, self.states)))
        if not self.states or len(states.positions) < len(states):
            raise ModelError("there must be at least one state, and no two may have the same name")
        for name, own in zip(states, self.actions, strict=True):
            if not own or len(set(map(str, own))) < len(own):
                raise ModelError(f"state {quoted(name)} must have at least one action, and no two with the same name")
        names, codes = factorize([label_text(action) for own in self.actions for action in own])
        first_pair = frozen(offsets(list(map(len, self.actions))), np.int32)
        return Space(first_pair, states, Names.of(names), frozen(codes))

    def index(self, state: Any) -> int:
        try:
            return self.positions[state if type(state) is int else hashable(state)]
        except (KeyError, TypeError):
            raise ModelError(f"{quoted(state)} is not one of the states") from None

    asked_about = index

    def observations(self) -> Iterator[Any]:
        """The states as a user's function expects them."""
        return (
            iter(self.states) if self._state_space is None else map(partial(as_member, self._state_space), self.states)
        )

    def action(self, state: int, pair: int) -> Any:
        action = self.actions[state][pair - self._first_pair[state]]
        return action if self._action_space is None else as_member(self._action_space, action)

    def action_for(self, given: Any, state: int, pair: int) -> Any:
        return self.action(state, pair)

    def pair(self, state: int, action: Any) -> int:
        if self._action_space is not None:
            action = hashable(action)
        try:
            return self._first_pair[state] + self.actions[state].index(action)
        except ValueError:
            raise ModelError(f"state {quoted(self.states[state])} has no action {quoted(action)}") from None

    def policy(self, given: Any) -> Policy:
        """A mapping may use the user's own values for states and actions."""
        if isinstance(given, Mapping):
            given = {label_text(state): _named(choice) for state, choice in given.items()}
        elif callable(given):
            given = {
                label_text(state): _named(given(seen))
                for state, seen in zip(self.states, self.observations(), strict=True)
            }
        return as_policy(self, given)


def _if_compound(space: Any) -> Any:
    """The members of any other space are plain numbers."""
    return space if is_space(space) and (hasattr(space, "spaces") or space.shape) else None


def _named(choice: Any) -> Any:
    if isinstance(choice, Mapping):
        return {label_text(action): probability for action, probability in choice.items()}
    return label_text(hashable(choice))


def _actions_in(state: Any, actions: Any) -> Any:
    return actions[state] if isinstance(actions, Mapping) else actions(state)


def _members(space: Any) -> list[Any]:
    if is_space(space):
        return members(space)
    try:
        return list(range(space) if isinstance(space, int | np.integer) else space)
    except TypeError:
        raise ModelError(f"states and actions are given as a count or a list, not as {quoted(space)}") from None
