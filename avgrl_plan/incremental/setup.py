"""A rule with checked settings and the defaults for the rest, ready to start runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import ModelError, NotApplicable
from ..model.mdp import MDP
from ..model.measure import Objective, sign_of
from ..model.policy import HasSpace
from ..model.real_arrays import real_array
from ..support.arrays import Floats, frozen
from .catalogue import suggest_rules
from .defaults import Defaults
from .exploration import EXPLORATION_SETTINGS, NO_EXPLORATION, Exploration
from .features.basis import Bases, Basis, Features
from .features.observed import ObservedFeatures, Observer, Slots
from .option_runs import OptionTables
from .policies import Policies
from .rates import Rates
from .rule import INITIAL_SETTINGS, ON_POLICY, PRIORITISED, UNIFORM, Rule, Task
from .schedules import BY_VISITS, STEP_SIZE_SETTINGS, StepSize

HOPELESS_GAIN = 1e150  # an estimate from which a run cannot come back, and whose square would overflow


class Learner(NamedTuple):
    """All that changes as one run learns."""

    tables: Any
    step_sizes: Rates
    epsilons: Rates
    bases: Bases
    target: Floats | None  # by pair; for observations, as the policies are asked about them
    behaviour: Floats | None

    @property
    def slots(self) -> Slots | None:
        return None if self.observer is None else self.observer.slots

    @property
    def observer(self) -> Observer | None:
        return self.bases.observer


class Setup:
    def __init__(
        self,
        model: HasSpace,
        rule: Rule,
        mode: str,
        settings: Mapping[str, Any],
        policies: Policies,
        *,
        reward_range: tuple[float, float] | None = None,
        ratios: Floats | None = None,
        features: Features | None = None,
        sampling: Floats | None = None,
    ) -> None:
        """`mode` is one of the rule's, or "agent". `ratios` are the ρ that occur, if not those of `policies`.

        `sampling` has the probability of each state, for a planner that does not draw them alike.
        """
        self.space, self.rule, self.mode, self.policies = model.space, rule, mode, policies
        self.space.require_few_pairs("a learner's table")
        self.mdp = model if isinstance(model, MDP) else None
        self.objective: Objective = "reward" if self.mdp is None else self.mdp.objective
        self.settings = rule.checked(settings)
        self._given_range, self.features, self.sampling = _checked_range(reward_range), features, sampling
        self._largest_ratio = policies.largest_ratio if ratios is None else float(ratios.max(initial=1))
        self.options = OptionTables.of(self.mdp) if rule.uses_options and self.mdp is not None else None
        if rule.uses_options and self.mdp is None:
            raise NotApplicable(f"{rule.name} needs a model, in which options are declared")
        if rule.largest_ratio is not None and self.options is not None:
            self._largest_ratio = rule.largest_ratio(self.options)
        if features is not None and not rule.takes_features:
            advice = suggest_rules(rule.kind, lambda other: other.takes_features)
            raise NotApplicable(f"{rule.name} learns a table, and takes no features; {advice}")
        if rule.needs_model and self.mdp is None:
            raise NotApplicable(f"{rule.name} takes expectations, so it needs a model's table of probabilities")
        has_behaviour, search = policies.behaviour is not None or sampling is not None, self._asked_search()
        self._defaults = Defaults(rule, self.mdp, mode == "plan", has_behaviour, self.is_automatic, search, features)
        self.search = self._defaults.search
        if sampling is not None and self.search != UNIFORM:
            raise ModelError("'sampling' weighs a planner's draws, so it goes only with plan and the uniform search")

    def _given(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of these settings that the engine serves and the user gave."""
        served = (name for name in names if name in self.rule.engine_settings)
        return {name: self.settings[name] for name in served if name in self.settings}

    @property
    def sign(self) -> int:
        return sign_of(self.objective)

    @property
    def entries(self) -> int:
        """Of the table, each of which may have a step size of its own."""
        return self.space.pair_count if self.rule.kind == "control" else len(self.space.states)

    @property
    def _like_a_table_of(self) -> float:
        return self.entries if self.features is None else self.features.like_a_table_of(self.rule.kind == "control")

    @property
    def lists_states(self) -> bool:
        return not isinstance(self.features, ObservedFeatures)

    @property
    def is_automatic(self) -> bool:
        """Whether the defaults follow the length of the run. They rely on one another, so a step size ends that."""
        return self.mode != "agent" and not self._given(STEP_SIZE_SETTINGS)

    @property
    def averages(self) -> bool:
        """Whether to report the gain's mean over the second half, as a default step size leaves it noisy.

        Priorities undo the noise as it comes, so there the last estimate is the best.
        """
        return self.rule.step_size is not None and self.is_automatic and self.search != PRIORITISED

    @property
    def is_trajectory(self) -> bool:
        return self.mode == "learn" or self.search == ON_POLICY

    @property
    def rule_chooses(self) -> bool:
        return self.policies.behaviour is None and (self.is_trajectory or self.mode == "agent")

    def _asked_search(self) -> str | None:
        given = self._given(["search"]).get("search")
        if given is not None and self.mode != "plan":
            raise ModelError("'search' says where a planner takes its next update, so it goes only with plan")
        if given is not None and given not in self.rule.searches:
            raise NotApplicable(f"{self.rule.name} has no {given} search; it has {', '.join(self.rule.searches)}")
        if given == PRIORITISED and self.features is not None:
            raise NotApplicable("the prioritised search ranks the entries of a table, so it takes no features")
        return given

    @cached_property
    def step_size(self) -> StepSize:
        given = self._given(STEP_SIZE_SETTINGS)
        default = self._defaults.step_size(str(given["schedule"]).lower() if "schedule" in given else None)
        default = replace(default, alpha=default.alpha / self._largest_ratio)  # TD diverges once α·ρ passes 1
        chosen = default.with_settings(given)
        if chosen.schedule in BY_VISITS and self._defaults.has_one_clock and self.rule.step_size is not None:
            cause = self.rule.name if self.rule.has_one_clock else "these features"
            raise ModelError(
                f"the {chosen.schedule} schedule gives each entry its own step size, which would change what "
                f"{cause} can learn; use time or annealed"
            )
        return chosen

    def default_steps(self) -> int:
        entries = self._like_a_table_of
        if self.options is not None and self.mdp is not None and self.mdp.duration is not None and self.mode == "plan":
            entries *= max(self.mdp.duration.mean(), 1)  # as each sample takes all the steps of an option
        return self._defaults.steps(entries)

    def _exploration(self, tables: Any, steps: int | None) -> Exploration:
        if not self.rule.explores:
            return NO_EXPLORATION
        return self._defaults.exploration(tables, steps).with_settings(self._given(EXPLORATION_SETTINGS))

    @property
    def largest_initial(self) -> float:
        """In size, of the values and the gain that the user starts from."""
        return max((float(np.max(np.abs(given))) for given in self._given(INITIAL_SETTINGS).values()), default=0.0)

    def notes(self) -> list[str]:
        notes = []
        if self.policies.target is None and self.policies.behaviour is not None:
            notes.append("The actions were those of the behaviour.")
        if self._given(EXPLORATION_SETTINGS) and not self.rule_chooses:
            notes.append("The method chose no actions here, so epsilon had no effect.")
        return notes

    @cached_property
    def reward_range(self) -> tuple[float, float] | None:
        if self._given_range is not None or self.mdp is None:
            return self._given_range
        if self.mdp.stages is not None:
            return self.mdp.stages.by_payment.reward_range
        paid = self.sign * self.mdp.outcome_rewards()
        return float(paid.min()), float(paid.max())

    def start(self, rng: np.random.Generator, steps: int | None) -> Learner:
        task = self.task(rng)
        tables, observer = self.tables(task), task.bases.observer
        epsilons = self._exploration(tables, steps).start(len(self.space.states) if self.lists_states else 0)
        step_sizes = self.step_size.start(self._like_a_table_of, self.entries, steps)
        target = None if self.policies.target is None else task.target
        behaviour = self.policies.followed if observer is None else observer.behaviour
        return Learner(tables, step_sizes, epsilons, task.bases, target, behaviour)

    def _bases(self) -> Bases:
        if self.features is None:
            return Bases(Basis.table(len(self.space.states)), Basis.table(self.space.pair_count))
        return self.features.start(is_conditioned=not self._given(["alpha"]))

    def task(self, rng: np.random.Generator) -> Task:
        target = frozen((), float) if self.policies.target is None else self.policies.target.probabilities
        bases = self._bases()
        if bases.observer is not None and bases.observer.target is not None:
            target = bases.observer.target
        is_in_order = self.is_trajectory or self.mode != "plan"
        return Task(
            space=self.space,
            mdp=self.mdp,
            is_trajectory=self.is_trajectory,
            is_in_order=is_in_order,
            rng=rng,
            target=target,
            largest_ratio=self._largest_ratio,
            known_range=self.reward_range,
            bases=bases,
            options=self.options,
        )

    def tables(self, task: Task) -> Any:
        step_size = self._given(STEP_SIZE_SETTINGS)
        own = [name for name in self.rule.settings if name in self.settings and name not in step_size]
        tables = self.rule.start(task, **{name: self.settings[name] for name in own})
        for name in ("gain", "q", "v"):
            if np.asarray(getattr(tables, name, 0.0)).dtype.kind in "iub":
                raise ModelError(f"the table {name} of {self.rule.name} holds whole numbers, and needs floats")
        if initial := self._given(INITIAL_SETTINGS):
            self._set_initial(tables, **initial)
        return tables

    def _set_initial(self, tables: Any, initial_values: Any = None, initial_gain: float | None = None) -> None:
        if initial_values is not None:
            values = self.rule.learned_values(tables)
            if self.options is not None and np.ndim(initial_values):
                values = values[: self.space.pair_count]
            if np.ndim(initial_values) and len(initial_values) != len(values):
                raise ModelError(f"initial_values must be one number or {len(values):,}, not {len(initial_values):,}")
            values[:] = self.sign * np.asarray(initial_values)
        if initial_gain is not None:
            tables.gain[0] = self.sign * initial_gain
        if self.rule.settle is not None:
            self.rule.settle(tables)


def _checked_range(given: Any) -> tuple[float, float] | None:
    if given is None:
        return None
    ends = real_array(given, "reward_range")
    if ends.shape != (2,) or not np.isfinite(ends).all() or ends[0] > ends[1]:
        raise ModelError(f"reward_range must be the least reward and the greatest, not {given!r}")
    return float(ends[0]), float(ends[1])
