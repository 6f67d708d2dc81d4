"""What a rule is given, and what it must provide."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from ..errors import ModelError, quoted
from ..model.mdp import MDP
from ..model.space import Space
from ..structure.classes import Classes
from ..support.arrays import INDEX, Floats, Indices
from .schedules import STEP_SIZE_SETTINGS, StepSize
from .settings import PROBABILITY, Setting
from .tables import epsilon_greedy

SPELLINGS = {"lambda": "lam", "lambda_": "lam"}  # Python keeps the first for itself


class Transition(NamedTuple):
    state: Any
    pair: Any
    reward: float
    next_state: Any
    duration: float = 1.0
    ratio: float = 1.0  # target probability of the action over behaviour probability


@dataclass(frozen=True)
class Task:
    """What a rule may know before it starts."""

    space: Space
    mdp: MDP | None  # None for a simulator or a user's own loop. Only a rule that `needs_model` may learn from it.
    follows_model: bool  # whether the steps are one unbroken trajectory of `mdp`
    rng: np.random.Generator
    target: Floats  # for prediction: the policy's probability of each pair
    off_policy: bool
    known_range: tuple[float, float] | None  # of the rewards

    @property
    def first_pair(self) -> Indices:
        return self.space.first_pair.view(INDEX)

    @property
    def states(self) -> int:
        return len(self.space.states)

    @property
    def pairs(self) -> int:
        return self.space.pair_count

    @property
    def reward_span(self) -> float:
        return self.reward_range[1]

    @property
    def reward_range(self) -> tuple[float, float]:
        """The least reward, and the `reward_span`: how far the greatest is above it."""
        if self.known_range is None:
            raise ModelError("this method scales rewards, so it needs reward_range=(least, greatest)")
        least, greatest = self.known_range
        return least, (greatest - least) or 1.0


@dataclass(frozen=True, eq=False)
class Rule:
    """An incremental method.

    `start(task, **settings)` returns its tables: a NamedTuple with `gain`, an array of one number, and `q` and
    `first_pair` for control or `v` for prediction. `update(tables, step, alpha)` changes them in place.
    `update`, `act` and `value` are compiled, and may not create arrays.
    """

    name: str
    kind: Literal["control", "prediction"]
    start: Callable[..., Any]
    update: Callable[[Any, Transition, float], None]
    modes: tuple[str, ...] = ("learn", "plan", "replay")
    step_size: StepSize | None = field(default_factory=StepSize)  # None if it has no use for one
    act: Callable[[Any, int, Any], Any] = epsilon_greedy  # control only
    value: Callable[[Any, int, int], float] | None = None  # its estimate of a state's bias, given the pair there
    values: Callable[[Any], Floats] | None = None  # the table to report
    preferences: Callable[[Any], Floats] = lambda tables: tables.q  # by pair; the reported policy takes the greatest
    refresh: Callable[[Any], None] | None = None  # plain Python that brings a batch method's estimates up to date
    uses_durations: bool = False
    on_policy: bool = False
    needs_model: bool = False
    practical_states: int | None = None  # past this it is slow, and `compare` leaves it out unless asked
    ranges: Mapping[str, Setting] = field(default_factory=dict)  # what its settings may be
    objection: Callable[[Task, Any], str | None] | None = None  # given new tables, what it needs and does not have
    diverged: Callable[[Any], bool] | None = None  # whether the last tables show a drift, short of blowing up
    guarantee: Callable[[Classes], str] | None = None  # what `check` says of its convergence

    @property
    def settings(self) -> list[str]:
        """Its own, without those of the step size."""
        return list(inspect.signature(self.start).parameters)[1:]

    def setting(self, name: str) -> Setting | None:
        """None if it has no such setting. That of ε comes with ε-greedy acting, and the step size brings its own."""
        if self.step_size is not None and name in STEP_SIZE_SETTINGS:
            return STEP_SIZE_SETTINGS[name]
        if name not in self.settings:
            return None
        return self.ranges.get(name, PROBABILITY if name == "epsilon" and self.act is epsilon_greedy else Setting())

    @property
    def divergence_advice(self) -> str:
        own = f", or change its {' or '.join(self.settings)}" if self.settings else ""
        return f"try a smaller alpha{own}"

    def checked(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """A value of None stands for the default."""
        checked = {}
        for given, value in settings.items():
            name = SPELLINGS.get(given, given)
            if value is None:
                continue
            if (setting := self.setting(name)) is None:
                known = ", ".join([*self.settings, *(STEP_SIZE_SETTINGS if self.step_size else ())])
                raise ModelError(f"{self.name} has no setting {quoted(name)}; its settings are {known or 'none'}")
            checked[name] = setting.checked(name, value)
        return checked

    @property
    def built_in(self) -> bool:
        parts = (self.update, self.act, self.value or self.act)
        return all(part.__module__.startswith(f"{__package__}.") for part in parts)

    def table(self, tables: Any) -> Floats:
        if self.values:
            return np.array(self.values(tables))
        return np.array(tables.q if self.kind == "control" else tables.v)
