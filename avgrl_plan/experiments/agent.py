"""A rule driven one step at a time, from the user's own loop."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..analysis.option_model import ALL, option_model
from ..errors import Diverged, ModelError, NotApplicable
from ..incremental.catalogue import find_rule
from ..incremental.features.tiles import Tiles
from ..incremental.gym_spaces import bounds_of
from ..incremental.learned import Learned
from ..incremental.numbering import ModelNumbering, Numbering, ObservedNumbering, OptionNumbering
from ..incremental.objections import ignoring_durations, objection_to
from ..incremental.observed_space import ObservedSpace
from ..incremental.rule import Rule
from ..incremental.setup import HOPELESS_GAIN, Setup
from ..incremental.stepwise import Stepwise
from ..model.mdp import MDP, require_model
from ..model.policy import HoldsPolicy, Policy
from ..model.policy_input import as_policy
from ..support.arrays import Floats
from .given_features import listed_features
from .preparation import chosen_options, split_policies
from .simulation import lists_states, world_setup


@dataclass
class _OwnLoop:
    """What an agent knows of a world that it does not run."""

    states: Any
    actions: Any
    bounds: tuple[Any, Any]
    observation: Any
    reward_range: tuple[float, float] | None = None
    name: str = "the loop"

    def example(self) -> Any:
        return self.observation


class Agent(HoldsPolicy):
    """`act(state)` chooses an action, and `update(state, action, reward, next_state)` learns from the result.

    Give a model for its states and actions (named, or by index), or else `states` and `actions` themselves. With
    `features`, `states` may be a Box or left out. A prediction method evaluates `policy`. With a `behaviour`, `act`
    follows that. A method with options runs them itself, and still acts one step at a time.
    """

    def __init__(
        self,
        algorithm: str | Rule,
        mdp: MDP | None = None,
        *,
        states: Any = None,
        actions: Any = None,
        seed: int | np.random.Generator | None = 0,
        policy: Any = None,
        behaviour: Any = None,
        reward_range: tuple[float, float] | None = None,
        features: Any = None,
        force: bool = False,
        **settings: Any,
    ) -> None:
        self.rule, self.mdp, self.rng, self._force = find_rule(algorithm), mdp, np.random.default_rng(seed), force
        if "learn" not in self.rule.modes:
            raise NotApplicable(f"{self.rule.name} is a planner, and does not act")
        if (policy is None) != (self.rule.kind == "control"):
            raise ModelError("prediction methods need policy=, and control methods find their own")
        self._settings = settings | {"policy": policy, "behaviour": behaviour}
        self._settings |= {"features": features, "reward_range": reward_range}
        self._stepwise: Stepwise | None = None
        if mdp is not None:
            self._begin_on_model(mdp)
            return
        if actions is None or (states is None and features is None):
            raise ModelError("without a model, give actions= and either states= or features=")
        is_listed = lists_states(states, features)
        self._loop = _OwnLoop(states if is_listed else None, actions, bounds_of(states), None)
        if is_listed or features is None:
            self._begin_in_loop(None)
        elif (low := self._loop.bounds[0]) is not None and isinstance(features, Tiles):
            self._begin_in_loop(np.zeros_like(low))

    def _begin_on_model(self, mdp: MDP) -> None:
        require_model(mdp)
        settings, model = dict(self._settings), mdp
        options = chosen_options(self.rule, settings)
        if self.rule.uses_options and mdp.underlying is None:
            model = option_model(mdp, ALL if options is None else options)
        own, policies = split_policies(self.rule, settings, lambda given: as_policy(model, given))
        features, reward_range = listed_features(model, own.pop("features")), own.pop("reward_range")
        stepwise = self._begin(
            Setup(model, self.rule, "agent", own, policies, reward_range=reward_range, features=features)
        )
        self._numbering: Numbering = (
            ModelNumbering(model) if stepwise.run is None else OptionNumbering(model, stepwise.run)
        )

    def _begin_in_loop(self, observation: Any) -> Stepwise:
        """How many features there are may show only in the first observation."""
        setup, model = world_setup(replace(self._loop, observation=observation), "agent", self.rule, self._settings)
        stepwise = self._begin(setup)
        self._numbering = ObservedNumbering(model, stepwise) if isinstance(model, ObservedSpace) else model
        return stepwise

    def _begin(self, setup: Setup) -> Stepwise:
        if not self._force and (objection := objection_to(setup)):
            raise NotApplicable(objection)
        self._stepwise, self._setup, self._sign = Stepwise(setup, self.rng), setup, setup.sign
        self._gain = self._stepwise.learner.tables.gain
        return self._stepwise

    def act(self, state: Any) -> Any:
        """An action for `state`: its number if the state was given by index, and otherwise its name."""
        stepwise = self._stepwise or self._begin_in_loop(state)
        index = self._numbering.asked_about(state)
        return self._numbering.action_for(state, index, stepwise.act(index))

    def update(self, state: Any, action: Any, reward: float, next_state: Any, duration: float = 1.0) -> None:
        """For a cost model, `reward` is the cost."""
        if not (math.isfinite(reward) and 0 <= duration < math.inf):
            raise ModelError(
                f"the reward must be finite and the duration not negative, but they are {reward} and {duration}"
            )
        if duration != 1 and not self.rule.uses_durations:
            raise NotApplicable(ignoring_durations(self.rule, self.rule.uses_options))
        stepwise = self._stepwise or self._begin_in_loop(state)
        numbering = self._numbering
        index = numbering.index(state)
        next_index = numbering.index(next_state)
        stepwise.update(index, numbering.pair(index, action), self._sign * float(reward), next_index, float(duration))
        if not abs(self._gain[0]) < HOPELESS_GAIN:
            raise Diverged(f"{self.rule.name} diverged after {self.steps:,} steps; {self.rule.divergence_advice}")

    @property
    def steps(self) -> int:
        return 0 if self._stepwise is None else self._stepwise.steps

    @property
    def tables(self) -> Any:
        return self._begun().learner.tables

    @property
    def gain(self) -> float:
        """The current estimate."""
        if self._stepwise is None:
            return float(self._settings.get("initial_gain") or 0)
        return float(self._sign * self._refreshed().gain[0])

    @property
    def values(self) -> Floats:
        """Q by pair for control, V by state for prediction."""
        self._require_listed_states()
        return self._sign * self._learned().values()

    def values_at(self, state: Any) -> Floats | float:
        """Q by action, or V, in one state or at one observation."""
        if self._stepwise is None:
            self._begin_in_loop(state)
        return self._sign * self._learned().values_in(self._numbering.asked_about(state))

    @property
    def weights(self) -> Floats | None:
        """By action, if each has its own, and by feature. None without features."""
        weights = self._learned().weights()
        return None if weights is None else self._sign * weights

    @property
    def policy(self) -> Policy:
        """The greedy policy, or the randomised one of a method that learns such."""
        if self.rule.kind != "control":
            raise NotApplicable(f"{self.rule.name} evaluates a policy, and does not find one")
        self._require_listed_states()
        return self._learned().policy()

    def held_policy(self) -> Policy:
        return self.policy

    def _require_listed_states(self) -> None:
        if self._stepwise is None or not self._setup.lists_states:
            raise NotApplicable("the states cannot be listed; use weights, or values_at(observation)")

    def _begun(self) -> Stepwise:
        if self._stepwise is None:
            raise NotApplicable("the agent has seen no observation yet, so it does not know its features")
        return self._stepwise

    def _learned(self) -> Learned:
        self._refreshed()
        return Learned(self._setup, self._begun().learner)

    def _refreshed(self) -> Any:
        if self.rule.refresh:
            self.rule.refresh(self.tables)
        return self.tables

    def __repr__(self) -> str:
        return f"<Agent {self.rule.name}: gain {self.gain:.6g} after {self.steps:,} steps>"
