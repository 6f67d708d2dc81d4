"""A rule with checked settings, ready to start runs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats, Indices, frozen, segment_argmax
from ..errors import ModelError, NotApplicable, quoted
from ..model import MDP
from . import schedules
from .catalogue import find_rule
from .rule import Rule, Task
from .schedules import Clock, StepSize

# The least and the greatest value of the usual settings, and whether the least is allowed.
RANGES = {
    "epsilon": (0, 1, True),
    "lam": (0, 1, True),
    "decay": (0, 1, False),
    "delta": (0, 1, False),
    "planning_steps": (0, 1e4, True),
}
RANGES |= dict.fromkeys(("alpha", "eta", "beta", "kappa", "halving", "phase", "penalty"), (0, math.inf, False))


class Setup:
    def __init__(
        self,
        mdp: MDP,
        algorithm: str | Rule,
        mode: str,
        settings: Mapping[str, Any],
        target: Floats | None = None,
        behaviour: Floats | None = None,
        has_model: bool = True,
        reward_range: tuple[float, float] | None = None,
    ) -> None:
        """Without `has_model`, `mdp` gives only the states and actions."""
        self.mdp, self.rule, self.mode, self.has_model = mdp, find_rule(algorithm), mode, has_model
        self.largest_sampled = 0.0  # of the rewards, where there is no model to say
        self.settings = _checked(self.rule, settings)
        self._given_range = reward_range
        self.target = frozen(() if target is None else target, float)
        self.behaviour = self.target if behaviour is None else frozen(behaviour)
        self.ratio = frozen(
            np.divide(self.target, self.behaviour, out=np.zeros(len(self.target)), where=self.behaviour > 0)
        )
        self.largest_ratio = float(self.ratio.max(initial=1))
        if self.rule.needs_model and not has_model:
            raise NotApplicable(f"{self.rule.name} takes expectations, so it needs a model's table of probabilities")

    @property
    def averages(self) -> bool:
        """Whether to report the gain's mean over the second half: with a default step size that leaves it noisy."""
        chosen = self.settings.keys() & set(schedules.SETTINGS)
        return self.rule.step_size is not None and not chosen and self.step_size.schedule != "annealed"

    @cached_property
    def step_size(self) -> StepSize:
        default = self.rule.step_size or StepSize(schedule="constant")
        if self.mode == "plan" and default == StepSize():
            default = StepSize(schedule="annealed", halving=11)
        default = replace(default, alpha=default.alpha / self.largest_ratio)  # TD diverges once α·ρ passes 1
        return default.with_settings(
            {name: self.settings[name] for name in schedules.SETTINGS if name in self.settings}
        )

    @cached_property
    def reward_range(self) -> tuple[float, float] | None:
        if self._given_range is not None or not self.has_model:
            return self._given_range
        paid = self.mdp.sign * (self.mdp.reward if self.mdp.outcome_reward is None else self.mdp.outcome_reward)
        return float(paid.min()), float(paid.max())

    def start(self, rng: np.random.Generator, steps: int | None) -> tuple[Any, Clock]:
        moves = self.mdp.moves
        outcomes = moves.size if self.has_model else min(moves.pairs * moves.states, 100 * moves.pairs + 1_000_000)
        own = {name: value for name, value in self.settings.items() if name not in schedules.SETTINGS}
        tables = self.rule.start(
            Task(self.mdp, rng, self.target, self.largest_ratio > 1 + 1e-9, self.reward_range, outcomes), **own
        )
        return tables, self.step_size.clock(moves.pairs if self.rule.kind == "control" else moves.states, steps)

    def greedy_policy(self, tables: Any) -> Indices:
        return segment_argmax(self.rule.preferences(tables), self.mdp.first_pair) - self.mdp.first_pair[:-1]

    def objection(self) -> str | None:
        """An assumption of the rule that is broken, as far as that shows without solving the model."""
        rule, mdp = self.rule, self.mdp
        if mdp.duration is not None and not rule.uses_durations:
            advice = "use evaluate" if rule.kind == "prediction" else "use smdp-differential-q"
            return f"{rule.name} ignores durations, and this model has them; {advice}"
        if len(uncovered := np.flatnonzero((self.target > 0) & (self.behaviour == 0))):
            state, action = mdp.states[mdp.state_of(uncovered)[0]], mdp.actions_of(uncovered[:1])[0]
            return f"the behaviour does not cover the target: it never takes {quoted(action)} in state {quoted(state)}"
        if rule.on_policy and not np.allclose(self.target, self.behaviour, rtol=1e-9, atol=0):
            return f"{rule.name} is on-policy only, but the behaviour policy is not the target; use differential-td"
        if rule.on_policy and self.mode == "plan":
            return f"{rule.name} is on-policy only, but planning draws states uniformly; use differential-td"
        return None


def _checked(rule: Rule, settings: Mapping[str, Any]) -> dict[str, Any]:
    known = [*rule.settings, *(schedules.SETTINGS if rule.step_size else ())]
    checked = {}
    for name, value in settings.items():
        name = "lam" if name in ("lambda", "lambda_") else name
        if value is None:
            continue
        if name not in known:
            raise ModelError(
                f"{rule.name} has no setting {quoted(name)}; its settings are {', '.join(known) or 'none'}"
            )
        if name in RANGES:
            least, most, closed = RANGES[name]
            if not (
                isinstance(value, int | float | np.number)
                and (least < value or (closed and least == value))
                and value <= min(most, 1e100)
            ):
                bounds = f"{'from' if closed else 'above'} {least}" + f" up to {most:g}" * (most < math.inf)
                raise ModelError(f"{name} must be a number {bounds}, not {value!r}")
            value = float(value)
        checked[name] = value
    return checked
