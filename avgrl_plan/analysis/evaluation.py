"""The result of `evaluate`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..chains.endings import padded, solver_states
from ..display.exact_reports import evaluation_report
from ..display.report import Report
from ..exact.policy_values import PolicyValues
from ..model.mdp import MDP
from ..model.policy import Policy
from ..support.arrays import Floats, Indices, sum_by
from ..support.columns import json_numbers
from ..support.files import FORMAT_VERSION
from .by_state import ByState, as_reported

if TYPE_CHECKING:
    from ..exact.staged.staged_values import StagedValues


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(ByState):
    """Arrays by state: `gain`, and on first use `bias` and `frequency`. A cost model reports costs."""

    mdp: MDP
    policy: Policy
    policy_name: str
    gain: Floats
    _values: PolicyValues | StagedValues
    measures: dict[str, float] = field(default_factory=dict)  # the expressions that were asked for

    @property
    def recurrent_classes(self) -> int:
        classes = self._values.recurrent_classes
        if self.mdp.paid_once is None:
            return classes
        unused_endings = np.count_nonzero((self.mdp.paid_once != 0) & (self.policy.probabilities == 0))
        return classes - int(unused_endings)

    @cached_property
    def bias(self) -> Floats:
        """Infinite where it is past the range of floats."""
        return as_reported(self.mdp, self._values.bias, len(self.gain))

    @cached_property
    def _choice_rate(self) -> Floats:
        """How often each of the policy's choices is made, per unit of time."""
        mdp, choices = self.mdp, self.policy.choices
        visits = self._values.visit_rates(padded(mdp.start, solver_states(mdp), 0))
        rate = visits[choices.state] * choices.probability
        if mdp.paid_once is not None:  # the time after such an action is spent in its ending
            endings, pairs = np.flatnonzero(mdp.paid_once), self.policy.chosen_pairs
            ends = np.isin(pairs, endings)
            rate[ends] = visits[len(mdp.states) + np.searchsorted(endings, pairs[ends])]
        return rate

    @cached_property
    def _choice_frequency(self) -> Floats:
        duration = self.mdp.duration
        return self._choice_rate if duration is None else self._choice_rate * duration[self.policy.chosen_pairs]

    @cached_property
    def pair_frequency(self) -> Floats:
        """The long-run share of time spent on each pair, from the model's start."""
        self.mdp.space.require_few_pairs("a frequency for each pair")
        return sum_by(self.policy.chosen_pairs, self._choice_frequency, self.mdp.space.pair_count)

    @cached_property
    def frequency(self) -> Floats:
        """The long-run share of time spent in each state, from the model's start."""
        return sum_by(self.policy.choices.state, self._choice_frequency, len(self.gain))

    def measure(self, expression: str) -> float:
        """The long-run mean over time of an expression, such as `queue == size`, or of a measure's rate."""
        from ..language.long_run_mean import long_run_mean

        if self.mdp.stages is not None and expression == self.mdp.objective:
            return self.start_gain  # which spares expanding the policy's outcomes
        return long_run_mean(self.mdp, expression, self.policy.choices, self._choice_rate)

    def columns_for(self, states: Indices) -> dict[str, list[Any]]:
        frequency = self.if_sure(lambda: self.frequency).values
        return super().columns_for(states) | {"frequency": json_numbers(frequency[states])}

    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "objective": self.mdp.objective,
            "gain": self.start_gain,
            "measures": self.measures,
            "recurrent_classes": self.recurrent_classes,
        }

    def report(self) -> Report:
        return evaluation_report(self)
