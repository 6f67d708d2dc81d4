"""A stationary policy, deterministic or randomised."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..errors import ModelError, NotApplicable, quoted, suggestion
from ..support.arrays import INDEX, Array, Floats, Indices, frozen, owners, ranges, segment_min, segment_sum
from ..support.words import counted, first_few, printable
from .matrices import real_array
from .names import by_name_or_index
from .space import Space
from .validation import sums_to_one

STATES_SHOWN = 6  # by `repr`, which should fit on a line
ACTIONS_SUGGESTED = 8  # in a message; a state may have a million

Place = Callable[[Any], str]  # starts the message about an error in a state


class HasSpace(Protocol):
    """An `MDP`, or whatever else has states and actions."""

    @property
    def space(self) -> Space: ...


class HoldsPolicy(ABC):
    """A result that may stand wherever its policy may."""

    @abstractmethod
    def held_policy(self) -> Policy: ...


def _in_a_policy(state: Any) -> str:
    return "policy: "


def _space_of(model: HasSpace) -> Space:
    if not hasattr(model, "space"):
        raise ModelError(f"an MDP is needed here, not a {type(model).__name__}")
    return model.space


def names_actions(space: Space, given: Any) -> bool:
    """Whether it is a sequence with a name for each state."""
    return isinstance(given, list | tuple) and len(given) == len(space.states) and isinstance(given[0], str)


class Policy(NDArrayOperatorsMixin):
    """What to do in each state of a model. It cannot be changed.

    A deterministic policy also serves as an array: for each state, the index of the action among the state's own.
    """

    def __init__(self, space: Space, *, pairs: Indices | None = None, probabilities: Floats | None = None) -> None:
        """Takes one of the two, unchecked. Users call the class methods."""
        if (pairs is None) == (probabilities is None):
            raise ModelError("make a policy with Policy.deterministic, randomised, from_choices or uniform")
        if probabilities is not None and np.count_nonzero(probabilities) == len(space.states):
            pairs, probabilities = np.flatnonzero(probabilities), None
        self._space = space
        self._pairs = None if pairs is None else frozen(np.array(pairs, INDEX))
        self._probabilities = None if probabilities is None else frozen(probabilities)

    @classmethod
    def deterministic(cls, model: HasSpace, actions: Any) -> Policy:
        """From an action for each state: its name, or its index among the state's actions."""
        space = _space_of(model)
        count = len(space.states)
        if isinstance(actions, Mapping):
            raise ModelError("the actions must be a sequence; for a mapping use Policy.from_choices")
        if names_actions(space, actions):
            return cls.from_choices(model, dict(zip(space.states, actions, strict=True)))
        index = real_array(actions, "the policy")
        if index.shape != (count,):
            raise ModelError(f"a policy needs an action for each of the {count:,} states, but has shape {index.shape}")
        if len(bad := np.flatnonzero(~((index >= 0) & (index < space.action_counts) & (index == np.floor(index))))):
            raise ModelError(f"policy: state {quoted(space.states[bad[0]])} has no action number {index[bad[0]]:g}")
        return cls(space, pairs=space.first_pair[:-1] + index.astype(np.intp))

    @classmethod
    def randomised(cls, model: HasSpace, probabilities: Any) -> Policy:
        """From probabilities by pair, or by `[state, action]`."""
        space = _space_of(model)
        table = real_array(probabilities, "the policy")
        if table.ndim == 2 and len(table) == len(space.states) and table.shape[1] >= space.action_counts.max():
            state = owners(space.first_pair)
            table = table[state, np.arange(len(state)) - space.first_pair[state]]
        if table.shape != (space.pair_count,):
            raise ModelError(
                f"a policy needs an action for each of the {len(space.states):,} states or a probability for each of "
                f"the {space.pair_count:,} pairs, but has shape {table.shape}"
            )
        return cls(space, probabilities=_normalised(space, table, _in_a_policy))

    @classmethod
    def uniform(cls, model: HasSpace) -> Policy:
        counts = _space_of(model).action_counts
        return cls(model.space, probabilities=np.repeat(1 / counts, counts))

    @classmethod
    def from_choices(cls, model: HasSpace, choices: Mapping[Any, Any], place: Place = _in_a_policy) -> Policy:
        """From `{state: action}` or `{state: {action: probability}}`. A state with one action may be left out."""
        space = _space_of(model)
        if not isinstance(choices, Mapping):
            raise ModelError("the choices must be a mapping from states; for a sequence use Policy.deterministic")
        return cls(space, probabilities=_normalised(space, _probabilities_of(space, choices, place), place))

    @property
    def space(self) -> Space:
        return self._space

    @property
    def is_deterministic(self) -> bool:
        return self._pairs is not None

    @property
    def pairs(self) -> Indices:
        """By state, the pair that a deterministic policy takes."""
        if self._pairs is None:
            raise NotApplicable("the policy is randomised, so it has no one action a state; use its probabilities")
        return self._pairs

    @property
    def probabilities(self) -> Floats:
        """By pair."""
        if self._probabilities is not None:
            return self._probabilities
        probabilities = np.zeros(self.space.pair_count)
        probabilities[self.pairs] = 1
        return frozen(probabilities)

    def action(self, state: str | int) -> Any:
        """The name of the action in a state; or, where the policy draws, a mapping from names to probabilities."""
        return self._choices(np.array([self.space.states.position_of_given(state)]))[0]

    def to_dict(self) -> dict[str, Any]:
        """Each state's `action`, by name."""
        return dict(zip(self.space.states, self._choices(np.arange(len(self))), strict=True))

    def on(self, model: HasSpace) -> Policy:
        """The same choices in another model: matched by name, or by position where only one of the two has names."""
        space = _space_of(model)
        if space is self.space:
            return self
        renamed = Policy(self.space.named_after(space), pairs=self._pairs, probabilities=self._probabilities)
        return Policy.from_choices(model, renamed.to_dict())

    def _choices(self, states: Indices) -> list[Any]:
        if self._probabilities is None:
            return self.space.actions_of(self.pairs[states])
        pairs, first = ranges(self.space.first_pair[states], self.space.action_counts[states])
        offered = list(zip(self.space.actions_of(pairs), self._probabilities[pairs].tolist(), strict=True))
        choices: list[Any] = []
        for start, stop in itertools.pairwise(first.tolist()):
            drawn = {action: probability for action, probability in offered[start:stop] if probability}
            choices.append(drawn if len(drawn) > 1 else next(iter(drawn)))
        return choices

    def __repr__(self) -> str:
        states = np.arange(min(len(self), STATES_SHOWN + 1))
        shown = list(map("{}: {}".format, self.space.states.take(states), self._choices(states)))
        return printable(f"<Policy on {counted(len(self), 'state')}: {first_few(shown, STATES_SHOWN)}>")

    def __eq__(self, other: Any) -> Any:
        """By state, as for an array."""
        if isinstance(other, Mapping):
            other = Policy.from_choices(self, other)
        if not isinstance(other, Policy):
            return self.is_deterministic and self._indices == other
        other = other.on(self)
        if self.is_deterministic and other.is_deterministic:
            return self.pairs == other.pairs
        return segment_min(self.probabilities == other.probabilities, self.space.first_pair)

    def __ne__(self, other: Any) -> Any:
        return np.logical_not(self == other)

    # The rest makes a deterministic policy serve as an array.

    @cached_property
    def _indices(self) -> Indices:
        return frozen(self.pairs.astype(np.intp) - self.space.first_pair[:-1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._indices, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(output, Policy) for output in options.get("out", ())):
            raise TypeError(_READ_ONLY)
        arrays = [np.asarray(given) if isinstance(given, Policy) else given for given in inputs]
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name) or not self.is_deterministic:
            raise AttributeError(f"the policy has no attribute {name!r}")
        return getattr(self._indices, name)

    def __len__(self) -> int:
        return len(self.space.states)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._indices)

    def __getitem__(self, index: Any) -> Any:
        return self.action(index) if isinstance(index, str) else self._indices[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        raise TypeError(_READ_ONLY)


_READ_ONLY = "a policy cannot be changed; change policy.copy() or policy.to_dict(), which serve as policies too"


def _probabilities_of(space: Space, choices: Mapping[Any, Any], place: Place) -> Floats:
    counts = space.action_counts
    probabilities = np.repeat(counts == 1, counts).astype(float)
    first, codes, known = space.first_pair.tolist(), space.action_codes().tolist(), space.action_names.positions
    for state, choice in choices.items():
        try:
            index = space.states.position_of_given(state)
            own = codes[first[index] : first[index + 1]]
            for action, probability in choice.items() if isinstance(choice, Mapping) else [(choice, 1)]:
                if known.get(str(action)) in own:
                    action = by_name_or_index(action, own.index(known[str(action)]), len(own), "action")
                if not (isinstance(action, int | np.integer) and 0 <= action < len(own)):
                    hint = suggestion(action, space.actions(index))
                    raise ModelError(f"state {quoted(state)} has no action {quoted(action)}{hint}")
                probabilities[first[index] + action] = probability
        except (ValueError, TypeError) as error:
            raise ModelError(f"{place(state)}{error}") from None
    return probabilities


def _normalised(space: Space, probabilities: Floats, place: Place) -> Floats:
    total = segment_sum(np.where(probabilities >= 0, probabilities, np.nan), space.first_pair)
    if not len(bad := np.flatnonzero(~sums_to_one(total))):
        return probabilities / np.repeat(total, space.action_counts)
    state, amount = space.states[bad[0]], total[bad[0]]
    if np.isnan(amount):
        cause = "a probability is negative"
    elif amount:
        cause = f"probabilities sum to {amount:.10g}"
    else:
        cause = f"no action is given; it has {', '.join(space.actions(state)[:ACTIONS_SUGGESTED])}"
    if len(bad) > 1:
        cause += f" (and {len(bad) - 1:,} more)"
    raise ModelError(f"{place(state)}state {quoted(state)}: {cause}")
