"""One trajectory of a simulator.

The loop is compiled as always. It calls back into Python for each step, unless the simulator is compiled into it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from ...errors import ModelError, quoted
from ...model.real_arrays import real_array
from ...support.arrays import INDEX, Floats, Indices, Mask, frozen
from ...support.callbacks import Callback, call_back
from ...support.jit import as_tuple, inline
from ...support.user_code import as_it_is_now
from ..declared_space import DeclaredSpace
from ..features.observed import ObservedFeatures, Observer, Slots, admit
from ..observed_space import ObservedSpace
from ..rule import Transition
from ..setup import Learner, Setup
from ..simulators.puck_world import PUCK_WORLD
from ..simulators.simulator import Simulator, checked_result
from ..simulators.world import IS_CUT_SHORT, RESET, TERMINATED, TRUNCATED, World
from ..tables import followed_pair, ratio_at
from .source import Batch, Batches, Seen, Stepper, TransitionSource


class _Live(NamedTuple):
    first_pair: Indices
    behaviour: Floats | None
    target: Floats | None
    slots: Slots | None
    listed_state: Indices  # one number: what was shown, if there are no slots
    endings: Indices
    paid: Floats  # the least reward and the greatest; the first stays NaN once a reward has been
    address: int  # of the callback
    hidden: Floats  # the state of a compiled simulator
    first_hidden: tuple[float, ...]  # which tells the compiler its length
    has_wrong_length: Mask  # one entry


class LiveTrajectory(TransitionSource):
    def __init__(self, world: World, model: DeclaredSpace | ObservedSpace, setup: Setup) -> None:
        """`model` numbers the states and pairs as `setup` does."""
        self._world, self._model, self._setup = world, model, setup
        asks_python = bool(setup.policies.functions)
        asks_python |= not isinstance(setup.features, ObservedFeatures) or setup.features.function is not None
        takes_numbers = isinstance(world, Simulator) and world.compiled
        self.calls_python = asks_python or not takes_numbers
        self.stepper = Stepper(_draw_from_python, _resume)
        if isinstance(world, Simulator) and not self.calls_python:
            self.stepper = _compiled_stepper(as_it_is_now(world.step), as_it_is_now(world.observe or _whole))
        first = model.space.first_pair.tolist()
        self._action_of = [
            pair - first[state] if takes_numbers else model.action(state, pair)
            for state in range(len(first) - 1)
            for pair in range(first[state], first[state + 1])
        ]

    def batches(self, rng: np.random.Generator, steps: int, learner: Learner) -> Batches:
        observer = learner.observer
        data = _Live(
            first_pair=frozen(self._setup.space.first_pair, INDEX),
            behaviour=learner.behaviour,
            target=learner.target,
            slots=learner.slots,
            listed_state=np.zeros(1, INDEX),
            endings=np.zeros(3, np.int64),
            paid=np.array([np.inf, -np.inf]),
            address=0,
            hidden=np.zeros(0),
            first_hidden=(),
            has_wrong_length=np.zeros(1, bool),
        )
        show = self._finder(data.listed_state) if observer is None else observer.show
        if not self.calls_python:
            hidden = self._first_hidden_state(rng, show)
            yield _batch(data._replace(hidden=np.array(hidden), first_hidden=hidden), steps, observer, None)
            return
        with closing(Callback(self._world.play(rng, self._action_of, show, data.endings.data))) as callback:
            yield _batch(data._replace(address=callback.address), steps, observer, callback)

    def _finder(self, listed_state: Indices) -> Callable[[Any], None]:
        assert isinstance(self._model, DeclaredSpace)
        place, known, index = listed_state.data, self._model.positions, self._model.index

        def show(observation: Any) -> None:
            try:
                place[0] = known[observation]
            except (KeyError, TypeError):
                place[0] = index(observation)

        return show

    def _first_hidden_state(self, rng: np.random.Generator, show: Callable[[Any], None]) -> tuple[float, ...]:
        """One step is tried here, where a mistake gets a clear message."""
        simulator = self._world
        assert isinstance(simulator, Simulator)
        numbers = real_array(simulator.first_state(rng), "the first state")
        if numbers.ndim != 1 or not len(numbers):
            raise ModelError(f"the state of a compiled simulator is a tuple of floats, not {quoted(numbers)}")
        state = tuple(numbers.tolist())
        after = checked_result(state, 0, simulator.step(state, 0, np.random.default_rng(0)))[1]
        if np.shape(after) != numbers.shape:
            raise ModelError(f"the step gave the state {quoted(after)}, where the first had {len(state)} numbers")
        show(simulator.observation(state))
        return state


def _batch(data: _Live, steps: int, observer: Observer | None, callback: Callback | None) -> Batch:
    def seen() -> Seen:
        if callback is not None:
            callback.check()
        if observer is not None:
            observer.check()
        if data.has_wrong_length[0]:
            raise ModelError("a state or an observation of the simulator was not as long as the first")
        if not (largest := float(abs(data.paid).max())) <= limits.MAGNITUDE:
            raise ModelError(f"a reward was not finite, or was past {limits.MAGNITUDE:g}")
        return Seen(largest, data.paid[0] == data.paid[1], int(data.endings[TERMINATED]), int(data.endings[TRUNCATED]))

    return Batch(data, steps, seen, int(_shown_state(data.slots, data.listed_state)))


@inline
def _draw_from_python(data: _Live, state: Any, pair: Any, rng: Any) -> Transition:
    pair = followed_pair(data.first_pair, data.behaviour, state, pair, rng)
    return _transition(data, state, pair, call_back(data.address, int(pair)))


@inline
def _resume(data: _Live, step: Transition, rng: Any) -> Any:
    if not data.endings[IS_CUT_SHORT]:
        return step.next_state
    data.endings[IS_CUT_SHORT] = 0
    call_back(data.address, RESET)
    return _shown_state(data.slots, data.listed_state)


@functools.cache
def _compiled_stepper(step: Callable[..., Any], observe: Callable[..., Any]) -> Stepper:
    def draw_compiled(data: Any, state: Any, pair: Any, rng: Any) -> Transition:
        pair = followed_pair(data.first_pair, data.behaviour, state, pair, rng)
        action = np.int64(pair) - np.int64(data.first_pair[state])
        reward, after = step(as_tuple(data.hidden, data.first_hidden), action, rng)
        _copy(after, data.hidden, data.has_wrong_length)
        _copy(observe(as_tuple(data.hidden, data.first_hidden)), data.slots.shown, data.has_wrong_length)
        return _transition(data, state, pair, 1.0 * reward)

    return Stepper(draw_compiled, is_built_in=step is PUCK_WORLD.step and observe is PUCK_WORLD.observe)


@inline
def _copy(numbers: Any, into: Floats, has_wrong_length: Mask) -> None:
    if len(numbers) != len(into):
        has_wrong_length[0] = True
        return
    for i in range(len(into)):
        into[i] = numbers[i]


def _whole(state: Any) -> Any:
    return state


@inline
def _transition(data: _Live, state: Any, pair: Any, reward: float) -> Transition:
    if reward < data.paid[0] or np.isnan(reward):
        data.paid[0] = reward
    if reward > data.paid[1]:
        data.paid[1] = reward
    ratio = ratio_at(data.target, data.behaviour, pair)
    return Transition(state, pair, reward, _shown_state(data.slots, data.listed_state), 1.0, ratio)


@inline
def _shown_state(slots: Slots | None, listed_state: Indices) -> Any:
    if slots is None:
        return listed_state[0]
    return admit(slots)
