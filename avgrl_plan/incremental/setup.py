"""A rule with checked settings, ready to start runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import NotApplicable, quoted
from ..model.mdp import MDP
from ..model.measure import Objective, sign_of
from ..model.policy import Policy
from ..support.arrays import Floats, frozen, segment_argmax
from .catalogue import suggest_rules
from .declared_space import DeclaredSpace
from .rule import Rule, Task
from .schedules import PLANNING, STEP_SIZE_SETTINGS, StepSize, StepSizes

HOPELESS_GAIN = 1e150  # an estimate from which a run cannot come back, and whose square would overflow
SAME_PROBABILITY = 1e-9  # of a probability: a difference between two policies that only rounding made


@dataclass(frozen=True, eq=False)
class Policies:
    """What a prediction method evaluates, and what it follows."""

    target: Policy
    behaviour: Policy

    @cached_property
    def ratio(self) -> Floats:
        """By pair, ρ: the target's probability over the behaviour's."""
        target, behaviour = self.target.probabilities, self.behaviour.probabilities
        return frozen(np.divide(target, behaviour, out=np.zeros(len(target)), where=behaviour > 0))

    @property
    def are_same(self) -> bool:
        return np.allclose(self.target.probabilities, self.behaviour.probabilities, rtol=SAME_PROBABILITY, atol=0)


class Setup:
    def __init__(
        self,
        model: MDP | DeclaredSpace,
        rule: Rule,
        mode: str,
        settings: Mapping[str, Any],
        policies: Policies | None = None,
        *,
        reward_range: tuple[float, float] | None = None,
        ratios: Floats | None = None,
    ) -> None:
        """`mode` is one of the rule's, or "agent". `ratios` are the ρ that occur, if not those of `policies`."""
        self.space, self.rule, self.mode, self.policies = model.space, rule, mode, policies
        self.space.require_few_pairs("a learner's table")
        self.mdp = model if isinstance(model, MDP) else None
        self.objective: Objective = "reward" if self.mdp is None else self.mdp.objective
        self.settings = rule.checked(settings)
        self._given_range = reward_range
        if ratios is None and policies is not None:
            ratios = policies.ratio
        self._largest_ratio = 1.0 if ratios is None else float(ratios.max(initial=1))
        if rule.needs_model and self.mdp is None:
            raise NotApplicable(f"{rule.name} takes expectations, so it needs a model's table of probabilities")

    @property
    def sign(self) -> int:
        return sign_of(self.objective)

    @property
    def averages(self) -> bool:
        """Whether to report the gain's mean over the second half: with a default step size that leaves it noisy."""
        chosen = self.settings.keys() & STEP_SIZE_SETTINGS.keys()
        return self.rule.step_size is not None and not chosen and self.step_size.schedule != "annealed"

    @cached_property
    def step_size(self) -> StepSize:
        default = self.rule.step_size or StepSize(schedule="constant")
        if self.mode == "plan" and default == StepSize():
            default = PLANNING
        default = replace(default, alpha=default.alpha / self._largest_ratio)  # TD diverges once α·ρ passes 1
        return default.with_settings({name: x for name, x in self.settings.items() if name in STEP_SIZE_SETTINGS})

    @cached_property
    def reward_range(self) -> tuple[float, float] | None:
        if self._given_range is not None or self.mdp is None:
            return self._given_range
        if self.mdp.stages is not None:
            return self.mdp.stages.by_payment.reward_range
        paid = self.sign * self.mdp.outcome_rewards()
        return float(paid.min()), float(paid.max())

    def start(self, rng: np.random.Generator, steps: int | None) -> tuple[Any, StepSizes]:
        """The tables and the step sizes of one run."""
        entries = self.space.pair_count if self.rule.kind == "control" else len(self.space.states)
        return self._tables(self._task(rng)), self.step_size.start(entries, steps)

    def _task(self, rng: np.random.Generator) -> Task:
        target = frozen((), float) if self.policies is None else self.policies.target.probabilities
        off_policy = self._largest_ratio > 1 + SAME_PROBABILITY
        return Task(self.space, self.mdp, self.mode == "learn", rng, target, off_policy, self.reward_range)

    def _tables(self, task: Task) -> Any:
        return self.rule.start(task, **{name: x for name, x in self.settings.items() if name not in STEP_SIZE_SETTINGS})

    def greedy_policy(self, tables: Any) -> Policy:
        return Policy(self.space, pairs=segment_argmax(self.rule.preferences(tables), self.space.first_pair))

    def objection(self) -> str | None:
        """An assumption of the rule that is broken, as far as that shows without solving the model."""
        rule = self.rule
        if self.mdp is not None and self.mdp.duration is not None and not rule.uses_durations:
            advice = suggest_rules(rule.kind, lambda other: other.uses_durations)
            return f"{rule.name} ignores durations, and this model has them; {advice}"
        if self.policies is not None and (objection := self._objection_to(self.policies)):
            return objection
        if rule.objection is not None:
            task = self._task(np.random.default_rng(0))
            if need := rule.objection(task, self._tables(task)):
                return f"{rule.name} {need}"
        return None

    def _objection_to(self, policies: Policies) -> str | None:
        uncovered = (policies.target.probabilities > 0) & (policies.behaviour.probabilities == 0)
        if uncovered.any():
            state, action = self.space.names_of(int(np.argmax(uncovered)))
            return f"the behaviour does not cover the target: it never takes {quoted(action)} in state {quoted(state)}"
        if not self.rule.on_policy:
            return None
        advice = suggest_rules(self.rule.kind, lambda other: not other.on_policy)
        if not policies.are_same:
            return f"{self.rule.name} is on-policy only, but the behaviour policy is not the target; {advice}"
        if self.mode == "plan":
            return f"{self.rule.name} is on-policy only, but planning draws states uniformly; {advice}"
        return None
