"""What a run does where the user does not say. None of it looks at the exact answer."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..model.mdp import MDP
from .exploration import FADING, USUAL_EXPLORATION, Exploration, broad_at_first
from .features.basis import Features
from .rule import PRIORITISED, SWEEP, UNIFORM, Rule
from .schedules import BY_VISITS, StepSize

STEPS_FOR_AN_ENTRY = 200_000  # with a tenth of this, a maze of 900 cells barely ends within 1%
FEWEST_STEPS = 5_000_000  # which average the noise of a small model down to a few tenths of one per cent
MOST_STEPS = 200_000_000  # some seconds
MOST_BLIND_STEPS = 400_000_000  # as long: uniform draws and sweeps are quicker, and each does less
RECORDED_STEPS = 2_000_000  # for a function, which is as slow as Python, and for a log, which holds nothing new
ENVIRONMENT_STEPS = 500_000  # as long again, since its steps are slower still
FEATURES_A_STEP = 2  # which take as long as a whole step of a table
QUICK_WALK = 4  # steps between two ends; on a longer walk, values spread in a time that grows as its square
SHALLOW = 12  # steps between the farthest states, up to which noise matters more than slow settling
LEAST_PRIORITY_WORK = 10  # plain steps that a prioritised one costs
PREDECESSORS_A_STEP = 4  # to which a change is passed on in the time of a plain step

# With larger steps, noisy ties bias the gain upward; with smaller ones, a maze's values freeze before they settle.
TAPERED = StepSize(0.25, "tapered", halving=20, fall=None)
TAPERED_IN_TIME = StepSize(0.25, "annealed", halving=20, fall=None)
BY_PRIORITY = StepSize(0.5, "tapered", halving=1, fall=8)  # noise is undone at once, so steps may stay large
PLANNING = StepSize(schedule="annealed", halving=11)


@dataclass(frozen=True)
class Defaults:
    rule: Rule
    mdp: MDP | None
    is_planning: bool
    has_behaviour: bool  # or anything else that keeps the pairs from being drawn alike
    is_automatic: bool  # whether they may follow the length of the run
    asked_search: str | None
    features: Features | None

    @property
    def has_one_clock(self) -> bool:
        """Whether all entries must take steps of one size. Otherwise rare ones would count as much as others."""
        return self.rule.has_one_clock or (self.features is not None and not self.features.is_like_a_table)

    @property
    def search(self) -> str | None:
        if self.asked_search is not None or not self.is_planning:
            return self.asked_search
        # Rates that differ widely make a model settle too slowly for uniform draws.
        has_durations = self.mdp is not None and self.mdp.duration is not None
        may_prioritise = self.rule.uses_durations and self.rule.built_in and PRIORITISED in self.rule.searches
        may_prioritise &= not self.has_behaviour and self.features is None
        return PRIORITISED if has_durations and may_prioritise and self.is_automatic else UNIFORM

    def step_size(self, asked_schedule: str | None) -> StepSize:
        """What the user's own settings, if any, are applied to."""
        usual = self._step_size_for_a_table(asked_schedule)
        if not self.has_one_clock or usual.schedule not in BY_VISITS:
            return usual
        return TAPERED_IN_TIME if self.is_automatic else replace(usual, schedule="time")

    def _step_size_for_a_table(self, asked_schedule: str | None) -> StepSize:
        own = self.rule.step_size or StepSize(schedule="constant")
        if self.is_automatic and self.rule.run_step_size is not None:
            return self.rule.run_step_size
        if own != StepSize():
            return own
        if not self.is_automatic and asked_schedule != "tapered":
            return PLANNING if self.is_planning else own
        if self.is_automatic and self.search == PRIORITISED:
            return BY_PRIORITY
        if self.is_automatic and self.search in (UNIFORM, SWEEP) and not self.has_behaviour:
            # All pairs are drawn alike, so none need count its visits.
            is_deep = min(self._crossings) > QUICK_WALK or max(self._crossings) > SHALLOW
            return TAPERED_IN_TIME if is_deep else PLANNING
        return TAPERED

    def exploration(self, tables: Any, steps: int | None) -> Exploration:
        if hasattr(tables, "epsilon"):
            return Exploration(tables.epsilon)
        if self.rule.exploration is not None:
            return self.rule.exploration
        if steps is not None and self.is_automatic:
            return broad_at_first(steps, self.rule.on_policy)
        return FADING if self.rule.on_policy else USUAL_EXPLORATION

    def steps(self, entries: float) -> int:
        """For a table of so many entries."""
        slowness = max(min(self._crossings) / QUICK_WALK, 1) ** 2
        most: float = MOST_BLIND_STEPS if self.search in (UNIFORM, SWEEP) else MOST_STEPS
        if self.features is not None:
            most /= max(self.features.active / FEATURES_A_STEP, 1)
        steps = max(self.rule.effort * min(STEPS_FOR_AN_ENTRY * entries * slowness, most), FEWEST_STEPS)
        if self.search == PRIORITISED and self.mdp is not None:
            predecessors = self.mdp.transitions.size / len(self.mdp.states)
            steps /= max(LEAST_PRIORITY_WORK, predecessors / PREDECESSORS_A_STEP)
        return round(steps)

    @cached_property
    def _crossings(self) -> tuple[int, int]:
        """The fewest steps between two far states, one way and the other. A model in stages mixes fast."""
        if self.mdp is None or self.mdp.stages is not None:
            return 0, 0
        graph = self.mdp.graph
        is_lasting = graph.end_components.label >= 0

        def distances_to(state: Any) -> Any:
            distance = graph.distance_to(np.array([state]))
            return np.where(is_lasting & (distance < len(distance)), distance, -1)

        one_end = np.argmax(distances_to(np.argmax(is_lasting)))
        there = distances_to(one_end)
        return int(there.max()), int(distances_to(np.argmax(there))[one_end])
