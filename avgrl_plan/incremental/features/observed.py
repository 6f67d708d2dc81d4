"""Features of observations that cannot be listed.

Each observation takes the next of a ring of *slots*, and the slot's number serves as its state. So a rule sees states
and pairs as usual. A number stays good for `LIFETIME` steps, except that the first observation keeps its slot for ever.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from ...errors import ModelError, quoted
from ...model.real_arrays import real_array
from ...support.arrays import INDEX, Floats, Indices, owners
from ...support.jit import inline
from ...support.words import counted
from ..observed_space import PROBE, SLOTS, ObservedSpace
from ..policies import FunctionPolicy, Policies
from .basis import Bases, Basis, Features, require_few_weights, require_one_argument
from .linear import Linear
from .tiles import Tiles, Tiling, write_tiles

NEXT, IS_UNUSABLE = range(2)  # the entries of `Slots.status`


class Slots(NamedTuple):
    features: Linear  # by slot
    tiling: Tiling | None
    shown: Floats  # the next observation's coordinates for the tiles, or else its features
    status: Indices
    largest_norm: Floats  # one number, ‖x‖² so far; empty unless steps are divided by it


@inline
def admit(slots: Slots) -> Any:
    """Give a slot to what is shown."""
    slot = slots.status[NEXT]
    slots.status[NEXT] = slot + 1 if slot + 1 < PROBE else 1
    for number in slots.shown:
        if not abs(number) <= limits.MAGNITUDE:
            slots.status[IS_UNUSABLE] = 1
    _write(slots, slots.tiling, slot)
    return np.uint32(slot)


@inline
def _write(slots: Slots, tiling: Tiling | None, slot: Any) -> None:
    features = slots.features
    begin = end = np.int64(features.begin[slot])
    if tiling is not None:
        write_tiles(tiling, slots.shown, features.column[begin : features.end[slot]])
        return
    norm = 0.0
    for column, value in enumerate(slots.shown):
        if value:
            features.column[end], features.value[end] = column, value
            norm += value * value
            end += 1
    features.end[slot] = end
    if len(slots.largest_norm) and norm:
        slots.largest_norm[0] = max(slots.largest_norm[0], norm)
        for k in range(begin, end):
            features.direction[k] = features.value[k] / slots.largest_norm[0]


class ObservedFeatures(Features):
    """From `Tiles`, or from a function of the observation."""

    is_like_a_table = False

    def __init__(self, space: ObservedSpace, given: Any, policies: Policies, example: Any) -> None:
        self._space, self._policies = space, policies
        self.function: Callable[[Any], Any] | None = None
        self._tiling: Tiling | None = None
        if isinstance(given, Tiles):
            if given.over is not None:
                raise ModelError("tiles can be 'over' expressions only on a model; here they cover the observation")
            self._shown = real_array(example, "the observation").size
            self._tiling = given.tiling(self._shown, *space.bounds)
            self.width, self.description = self._tiling.width, given.in_words()
            self._room = self.active = self._tiling.tilings
            self._size = self._norm = float(self._room)
        elif callable(given):
            require_one_argument(given)
            numbers = real_array(given(example), "what the features' function returns").ravel()
            self.function, self.description = given, "from a function"
            self._room = self._shown = self.width = len(numbers)
            self.active = max(int(np.count_nonzero(numbers)), 1)
            self._size, self._norm = float(abs(numbers).sum()) or 1.0, float(numbers @ numbers) or 1.0
        else:
            raise ModelError(f"where states cannot be listed, features are Tiles or a function, not {quoted(given)}")
        if not 0 < self._room <= limits.ACTIVE_FEATURES:
            raise ModelError(f"a function may give 1 to {limits.ACTIVE_FEATURES:,} features, not {self._room:,}")
        require_few_weights(self.width * len(space.actions))

    def like_a_table_of(self, by_pair: bool) -> float:
        """As if all the features were used alike, which is as much as is known."""
        return self.width * (len(self._space.actions) if by_pair else 1) * self._norm / self._size**2

    def start(self, is_conditioned: bool) -> Bases:
        slots, space = self._slots(is_conditioned), self._space.space
        by_pair = slots.features._replace(
            row=owners(space.first_pair),
            block=(space.action_codes() * self.width).astype(INDEX),
            estimates=np.zeros(space.pair_count),
        )

        def basis(features: Linear, shape: tuple[int, ...]) -> Basis:
            entries, size = self.like_a_table_of(features is by_pair), int(np.prod(shape))
            eta = (1 if is_conditioned else self._norm) / entries
            return Basis(features, shape, entries, eta, np.full(size, len(features.row) * self._size / size))

        observer = Observer(slots, self.function, self._policies, len(self._space.actions))
        actions = len(self._space.actions)
        return Bases(basis(slots.features, (self.width,)), basis(by_pair, (actions, self.width)), observer)

    def _slots(self, is_conditioned: bool) -> Slots:
        slot, terms = np.arange(SLOTS, dtype=INDEX), SLOTS * self._room
        begin, value = slot * INDEX(self._room), np.ones(terms)
        end = begin.copy() if self._tiling is None else begin + INDEX(self._room)
        direction = value / self._room if is_conditioned else value
        features = Linear(
            slot, np.zeros_like(slot), begin, end, np.zeros(terms, INDEX), value, direction, np.zeros(SLOTS)
        )
        largest_norm = np.zeros(1 if is_conditioned else 0)
        return Slots(features, self._tiling, np.zeros(self._shown), np.zeros(2, np.int64), largest_norm)


class Observer:
    """Python's part in one run: it shows an observation to the slots, and asks the policies about it."""

    def __init__(self, slots: Slots, function: Callable[[Any], Any] | None, policies: Policies, actions: int) -> None:
        self.slots, self._function, self._actions = slots, function, actions
        self.target = None if policies.target is None else policies.target.probabilities.copy()
        self.behaviour = None if policies.followed is None else policies.followed.copy()
        tables = [(policies.target, self.target)]
        if policies.target is not None and policies.is_on_policy:
            self.behaviour = self.target
        else:
            tables.append((policies.behaviour, self.behaviour))
        self._asked = [(policy, table) for policy, table in tables if isinstance(policy, FunctionPolicy)]
        self._shape = slots.shown.shape

    def show(self, observation: Any) -> None:
        numbers = observation if self._function is None else self._function(observation)
        try:
            # An assignment would spread one number over all the places.
            if len(numbers) != self._shape[0]:
                raise ValueError
            self.slots.shown[:] = numbers
        except (TypeError, ValueError):
            self.slots.shown[:] = self._flattened(numbers)
        if self._asked:
            self._ask_policies(observation)

    def _flattened(self, numbers: Any) -> Floats:
        flat = real_array(numbers, self._what).ravel()
        if flat.shape != self._shape:
            raise ModelError(f"{self._what} has {counted(len(flat), 'number')}, where the first had {self._shape[0]:,}")
        return flat

    @property
    def _what(self) -> str:
        return "an observation" if self._function is None else "a vector of features"

    def _ask_policies(self, observation: Any) -> None:
        first = int(self.slots.status[NEXT]) * self._actions
        own = slice(first, first + self._actions)
        for policy, table in self._asked:
            assert table is not None
            table[own] = policy.chances(observation)
        if self.target is None or self.behaviour is None or self.behaviour is self.target:
            return
        if 0 in self.behaviour[own].tolist() and self.target[own][self.behaviour[own] == 0].any():
            raise ModelError(f"the behaviour does not cover the target at the observation {quoted(observation)}")

    @contextmanager
    def probing(self) -> Iterator[None]:
        """What is admitted within the block leaves no trace on what is learned."""
        next_slot, largest_norm = self.slots.status[NEXT], self.slots.largest_norm.copy()
        self.slots.status[NEXT] = PROBE
        try:
            yield
        finally:
            self.slots.status[NEXT], self.slots.largest_norm[:] = next_slot, largest_norm

    def check(self) -> None:
        if self.slots.status[IS_UNUSABLE]:
            self.slots.status[IS_UNUSABLE] = 0
            raise ModelError(f"{self._what} has a number that is not finite, or is past {limits.MAGNITUDE:g}")
