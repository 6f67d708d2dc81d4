"""The result of `evaluate`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..chains.endings import padded, solver_states
from ..chains.problem import as_amounts
from ..display.exact_reports import evaluation_report
from ..display.report import Report
from ..exact.policy_values import PolicyValues
from ..model.mdp import MDP
from ..model.policy import Policy
from ..support.arrays import Floats, Indices, owners, segment_sum
from ..support.columns import json_numbers
from ..support.files import FORMAT_VERSION
from .by_state import ByState, as_reported


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(ByState):
    """Arrays by state: `gain`, and on first use `bias` and `frequency`. A cost model reports costs."""

    mdp: MDP
    policy: Policy
    policy_name: str
    gain: Floats
    _values: PolicyValues
    measures: dict[str, float] = field(default_factory=dict)  # the expressions that were asked for

    @property
    def recurrent_classes(self) -> int:
        classes = self._values.floats.classes
        if self.mdp.paid_once is None:
            return classes
        unused_endings = np.count_nonzero((self.mdp.paid_once != 0) & (self.policy.probabilities == 0))
        return classes - int(unused_endings)

    @cached_property
    def bias(self) -> Floats:
        """Infinite where it is past the range of floats."""
        return as_reported(self.mdp, self._values.bias, len(self.gain))

    @cached_property
    def _pair_rate(self) -> Floats:
        """How often each pair is chosen, per unit of time."""
        mdp = self.mdp
        visits = self._values.visit_rates(padded(mdp.start, solver_states(mdp), 0))
        rate = visits[owners(mdp.first_pair)] * self.policy.probabilities
        if mdp.paid_once is not None:
            rate[mdp.paid_once != 0] = visits[len(mdp.states) :]
        return rate

    @cached_property
    def pair_frequency(self) -> Floats:
        """The long-run share of time spent on each pair, from the model's start."""
        return as_amounts(self._pair_rate, self.mdp.duration)

    @cached_property
    def frequency(self) -> Floats:
        """The long-run share of time spent in each state, from the model's start."""
        return segment_sum(self.pair_frequency, self.mdp.first_pair)

    def measure(self, expression: str) -> float:
        """The long-run mean over time of an expression, such as `queue == size`, or of a measure's rate."""
        from ..language.long_run_mean import long_run_mean

        return long_run_mean(self.mdp, expression, self._pair_rate)

    def columns_for(self, states: Indices) -> dict[str, list[Any]]:
        frequency = self.if_sure(lambda: self.frequency).values
        return super().columns_for(states) | {"frequency": json_numbers(frequency[states])}

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "objective": self.mdp.objective,
            "gain": self.start_gain,
            "measures": self.measures,
            "recurrent_classes": self.recurrent_classes,
            "states": self._states_by_name(),
        }

    def report(self) -> Report:
        return evaluation_report(self)
