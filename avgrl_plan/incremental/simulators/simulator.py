"""A step function, with all else that a run on it needs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np

from ...errors import ModelError, quoted
from ...support.user_code import digest_of
from .world import Play, World

Step = Callable[[Any, Any, np.random.Generator], tuple[float, Any]]
_NUMBERS = (float, Real, np.bool_)  # the test for Real is slow, and seldom needed after the first


@dataclass(frozen=True, eq=False)
class Simulator(World):
    """`step(state, action, rng)` returns the reward and the next state.

    `states` lists them, or counts them; without it a learner needs features. `start` is the first state, or a function
    from `rng` to one. `observe(state)` is what a learner sees, if not the state, and `bounds` are its least and
    greatest, for tiles. If it is `compiled`, states and observations are tuples of floats, `step` is given the action's
    number, and numba compiles the functions into the learner's loop.
    """

    step: Step
    _: KW_ONLY
    actions: Any
    states: Any = None
    start: Any = None
    observe: Callable[[Any], Any] | None = None
    bounds: tuple[Any, Any] = (None, None)
    reward_range: tuple[float, float] | None = None
    compiled: bool = False
    name: str = "Simulator"

    def __post_init__(self) -> None:
        if not callable(self.step):
            raise ModelError("a simulator's step must be a function (state, action, rng) -> (reward, next_state)")
        if self.actions is None or (self.states is None and self.start is None):
            raise ModelError("with a function, give actions= and states=, as counts or lists; or actions= and start=")
        if self.states is not None and (self.observe is not None or self.compiled):
            raise ModelError("observe= and compiled= are for states that are not listed, so leave out states=")

    def identity(self) -> str:
        return f"{self.name} {digest_of(self.step, self.start, self.observe)}"

    def first_state(self, rng: np.random.Generator) -> Any:
        if self.start is None:
            return 0 if isinstance(self.states, int | np.integer) else next(iter(self.states))
        return self.start(rng) if callable(self.start) else deepcopy(self.start)  # which a step may change

    def observation(self, state: Any) -> Any:
        return state if self.observe is None else self.observe(state)

    def example(self) -> Any:
        return self.observation(self.first_state(np.random.default_rng(0)))

    def play(
        self, rng: np.random.Generator, action_of: Sequence[Any], show: Callable[[Any], None], endings: Any
    ) -> Play:
        step, observe, state, reward = self.step, self.observe, self.first_state(rng), 0.0
        while True:
            show(state if observe is None else observe(state))
            action = action_of[(yield reward)]
            result = step(state, action, rng)
            if type(result) is tuple and len(result) == 2 and type(result[0]) is float:  # the usual case, quickly
                reward, state = result
            else:
                reward, state = checked_result(state, action, result)


def checked_result(state: Any, action: Any, result: Any) -> tuple[float, Any]:
    is_two = isinstance(result, (tuple, list)) and len(result) == 2
    if not (is_two and isinstance(result[0], _NUMBERS) and math.isfinite(result[0])):
        raise ModelError(
            f"for {(state, action)!r} the function returned {quoted(result)}, not (a finite reward, the next state)"
        )
    return float(result[0]), result[1]
