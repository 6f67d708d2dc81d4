"""What a rule is given, and what it must provide."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ..errors import ModelError, NotApplicable, quoted
from ..model.mdp import MDP
from ..model.space import Space
from ..structure.classes import Classes
from ..support.arrays import INDEX, Floats, Indices
from .exploration import EXPLORATION_SETTINGS, Exploration
from .features.basis import Bases, Basis
from .observed_space import LIFETIME
from .policies import SAME_PROBABILITY
from .schedules import STEP_SIZE_SETTINGS, StepSize
from .settings import ANY_NUMBER, Numbers, Setting, Word

if TYPE_CHECKING:
    from .option_runs import OptionTables

SPELLINGS = {"lambda": "lam", "lambda_": "lam"}  # Python keeps the first for itself
SEARCHES = UNIFORM, SWEEP, ON_POLICY, PRIORITISED = "uniform", "sweep", "on-policy", "prioritised"
WITHOUT_VALUES = UNIFORM, SWEEP, ON_POLICY  # for a rule whose table does not solve the Bellman equation
BATCH_EFFORT = 0.2  # a method that keeps all that it has seen needs fewer steps
INITIAL_SETTINGS = {"initial_values": Numbers(), "initial_gain": ANY_NUMBER}


class Transition(NamedTuple):
    state: Any
    pair: Any
    reward: float
    next_state: Any
    duration: float = 1.0
    ratio: float = 1.0  # target probability of the action over behaviour probability


def one_step(tables: Any) -> float:
    """The `td_lambda` of a rule without traces."""
    return 0.0


@dataclass(frozen=True)
class Task:
    """What a rule may know before it starts."""

    space: Space
    mdp: MDP | None  # None for a simulator or a user's own loop. Only a rule that `needs_model` may learn from it.
    is_trajectory: bool  # whether the steps are one unbroken path, of `mdp` or of a simulator
    is_in_order: bool  # whether a run's steps follow on from one another, in a trajectory or a log
    rng: np.random.Generator
    target: Floats  # for prediction: the policy's probability of each pair
    largest_ratio: float  # ρ
    known_range: tuple[float, float] | None  # of the rewards
    bases: Bases
    options: OptionTables | None  # for a rule that `uses_options`; `mdp` is then their model

    @property
    def pair_basis(self) -> Basis:
        return self.bases.by_pair

    @property
    def state_basis(self) -> Basis:
        if self.bases.by_state is None:
            raise NotApplicable("this method learns the values of states, so its features may not depend on the action")
        return self.bases.by_state

    @property
    def lists_states(self) -> bool:
        return self.bases.observer is None

    @property
    def lifetime(self) -> float:
        """The steps for which a state's number keeps its meaning."""
        return math.inf if self.lists_states else LIFETIME

    @property
    def stepped(self) -> MDP | None:
        """The model whose steps are taken."""
        return self.mdp if self.options is None or self.mdp is None else self.mdp.underlying

    @property
    def off_policy(self) -> bool:
        return self.largest_ratio > 1 + SAME_PROBABILITY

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
            raise ModelError("this method scales rewards, so it needs reward_range=(least, greatest) or --reward-range")
        least, greatest = self.known_range
        return least, (greatest - least) or 1.0


@dataclass(frozen=True, eq=False)
class Rule:
    """An incremental method.

    `start(task, **settings)` returns its tables: a NamedTuple with `gain`, an array of one number, and `q` and
    `first_pair` for control or `v` for prediction. `update(tables, step, alpha)` changes them in place.
    `update`, `act` and `value` are compiled where numba can do that. If the rule `takes_features`, its tables also
    have `features`, which go with `q` or `v`.
    """

    name: str
    kind: Literal["control", "prediction"]
    start: Callable[..., Any]
    update: Callable[[Any, Any, float], None]
    modes: tuple[str, ...] = ("learn", "plan", "replay")
    step_size: StepSize | None = field(default_factory=StepSize)  # None if it has no use for one
    act: Callable[[Any, int, Any], Any] | None = None  # for control that is not ε-greedy on `q`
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
    run_step_size: StepSize | None = None  # the default in a run of known length, if not the engine's
    exploration: Exploration | None = None  # its default ε, if not the engine's; with `act`, None is never to explore
    probabilities: Callable[[Any], Floats] | None = None  # by pair, if the policy that it learns is randomised
    searches: tuple[str, ...] = SEARCHES  # with which it can plan
    starts_from: tuple[str, ...] = tuple(INITIAL_SETTINGS)  # those that it can use
    settle: Callable[[Any], None] | None = None  # brings the other tables into line with initial values
    effort: float = 1.0  # its default number of steps, as a share of the usual one
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # settings that `compare` also shows
    takes_features: bool = False
    td_lambda: Callable[[Any], float] | None = None  # given tables, the λ of the TD fixed point that it seeks
    has_one_clock: bool = False  # whether a step size for each entry would change what it converges to
    uses_options: bool = False  # its steps are then an `OptionStep`
    largest_ratio: Callable[[OptionTables], float] | None = None  # of its own ρ, between options

    @cached_property
    def settings(self) -> list[str]:
        """Its own, which `start` takes."""
        return list(inspect.signature(self.start).parameters)[1:]

    @property
    def explores(self) -> bool:
        """Whether the engine takes a random action for it now and then."""
        can_act = "learn" in self.modes or ON_POLICY in self.searches
        return self.kind == "control" and can_act and (self.act is None or self.exploration is not None)

    @cached_property
    def engine_settings(self) -> dict[str, Setting]:
        """Those that the engine serves for it."""
        served: dict[str, Setting] = {name: INITIAL_SETTINGS[name] for name in self.starts_from}
        if "plan" in self.modes:
            served["search"] = Word(SEARCHES)
        served = {name: setting for name, setting in served.items() if name not in self.settings}
        return (STEP_SIZE_SETTINGS if self.step_size else {}) | (EXPLORATION_SETTINGS if self.explores else {}) | served

    def setting(self, name: str) -> Setting | None:
        """None if it has no such setting."""
        if name in self.engine_settings:
            return self.engine_settings[name]
        return self.ranges.get(name, Setting()) if name in self.settings else None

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
                known = ", ".join(dict.fromkeys([*self.settings, *self.engine_settings]))
                raise ModelError(f"{self.name} has no setting {quoted(name)}; its settings are {known or 'none'}")
            checked[name] = setting.checked(name, value)
        return checked

    @property
    def built_in(self) -> bool:
        parts = filter(None, (self.start, self.update, self.act, self.value))
        return all(getattr(part, "__module__", "").startswith(f"{__package__}.") for part in parts)

    def learned_values(self, tables: Any) -> Floats:
        """The array that it updates: Q if it has one, and otherwise V."""
        return tables.q if hasattr(tables, "q") else tables.v

    def table(self, tables: Any) -> Floats:
        return np.array((self.values or self.learned_values)(tables))
