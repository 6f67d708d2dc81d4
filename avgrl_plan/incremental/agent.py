"""A rule driven one step at a time, from the user's own loop."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..arrays import Floats, Indices
from ..errors import Diverged, ModelError, NotApplicable, quoted, suggestion
from ..model import MDP
from ..policies import pair_weights
from .catalogue import find_rule
from .rule import Rule, Transition, draw_pair
from .schedules import next_step_size
from .setup import Setup
from .spaces import Spaces


class Agent:
    """`act(state)` chooses an action, and `update(state, action, reward, next_state)` learns from the result.

    Give a model for its states and actions (named, or by index), or else `states` and `actions` themselves.
    A prediction method evaluates `policy` while it follows `behaviour`.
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
        force: bool = False,
        **settings: Any,
    ) -> None:
        self.rule = find_rule(algorithm)
        self._spaces = None if mdp is not None else Spaces(states, actions)
        self.mdp = self._spaces.skeleton if self._spaces else mdp
        assert self.mdp is not None
        if "learn" not in self.rule.modes:
            raise NotApplicable(f"{self.rule.name} is a planner, and does not act")
        if (policy is None) != (self.rule.kind == "control"):
            raise ModelError("prediction methods need policy=, and control methods find their own")
        named = (self._spaces.by_name(given) if self._spaces else given for given in (policy, behaviour))
        target, followed = (None if given is None else pair_weights(self.mdp, given) for given in named)
        self._setup = Setup(self.mdp, self.rule, "learn", settings, target, followed, mdp is not None, reward_range)
        if not force and (objection := self._setup.objection()):
            raise NotApplicable(objection)
        self.rng = np.random.default_rng(seed)
        self.tables, self._clock = self._setup.start(self.rng, None)
        self.steps = 0

    def act(self, state: Any) -> Any:
        """An action for `state`: its name if the state was given by name."""
        mdp, index = self._setup.mdp, self._state(state)
        if self.rule.kind == "control":
            pair = self.rule.act(self.tables, index, self.rng)
        else:
            pair = draw_pair(mdp.moves.first_pair, self._setup.behaviour, index, self.rng)
        action = int(pair) - int(mdp.first_pair[index])
        if self._spaces:
            return self._spaces.actions[index][action]
        return mdp.actions(index)[action] if isinstance(state, str) else action

    def update(self, state: Any, action: Any, reward: float, next_state: Any, duration: float = 1.0) -> None:
        """For a cost model, `reward` is the cost."""
        if not (math.isfinite(reward) and 0 <= duration < math.inf):
            raise ModelError(
                f"the reward must be finite and the duration not negative, but they are {reward} and {duration}"
            )
        if duration != 1 and not self.rule.uses_durations:
            raise NotApplicable(f"{self.rule.name} ignores durations; use smdp-differential-q or gosavi")
        index, control = self._state(state), self.rule.kind == "control"
        pair = self._pair(index, action)
        ratio = 1.0 if control else self._setup.ratio[pair]
        step = Transition(index, pair, self._setup.mdp.sign * reward, self._state(next_state), duration, ratio)
        with np.errstate(all="ignore"):
            self.rule.update(self.tables, step, next_step_size(self._clock, pair if control else index, self.steps))
        self.steps += 1
        if not abs(self.tables.gain[0]) < 1e150:
            raise Diverged(f"{self.rule.name} diverged after {self.steps:,} steps; try a smaller alpha or eta")

    @property
    def gain(self) -> float:
        """The current estimate."""
        return float(self._setup.mdp.sign * self._refreshed().gain[0])

    @property
    def values(self) -> Floats:
        """Q by pair for control, V by state for prediction."""
        return self._setup.mdp.sign * self.rule.table(self._refreshed())

    @property
    def policy(self) -> Indices:
        """The greedy policy: for each state, the index among its actions."""
        if self.rule.kind != "control":
            raise NotApplicable(f"{self.rule.name} evaluates a policy, and does not find one")
        return self._setup.greedy_policy(self._refreshed())

    def _refreshed(self) -> Any:
        if self.rule.refresh:
            self.rule.refresh(self.tables)
        return self.tables

    def _state(self, state: Any) -> int:
        return self._spaces.index(state) if self._spaces else self._setup.mdp.states.meant(state)

    def _pair(self, state: int, action: Any) -> int:
        if self._spaces:
            return self._spaces.pair(state, action)
        mdp = self._setup.mdp
        if isinstance(action, int | np.integer) and 0 <= action < len(mdp.pairs(state)):
            return mdp.pairs(state)[action]
        if action not in (names := mdp.actions(state)):
            raise ModelError(
                f"state {quoted(mdp.states[state])} has no action {quoted(action)}{suggestion(action, names)}"
            )
        return mdp.pairs(state)[names.index(action)]

    def __repr__(self) -> str:
        return f"<Agent {self.rule.name}: gain {self.gain:.6g} after {self.steps:,} steps>"
