"""The result of `evaluate`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..chains.endings import padded, solver_states
from ..display.exact_reports import evaluation_report, gain_as_a_rate
from ..display.report import Report
from ..errors import NotApplicable, NotConverged
from ..exact.policy_values import PolicyValues
from ..model.constraint import Constraint
from ..model.lottery import Lottery, stationary
from ..model.mdp import MDP
from ..model.policy import Policy
from ..support.arrays import Array, Floats, Indices, sum_by
from ..support.columns import json_numbers
from ..support.files import FORMAT_VERSION
from .by_state import ByState, as_reported, from_start
from .gaps import Benchmark
from .truncation import Ends, ranged_variables, time_at_ends

if TYPE_CHECKING:
    from ..exact.staged.staged_values import StagedValues

MOST_STAGED_UNASKED = 500_000  # states. Frequencies take many times the sweeps of a solve, and a variance expands them.
LIMIT_SLACK = 1e-7  # of a measure's size: more than a solver leaves, and than the error of a mean
DRAWN_DECIMALS = 6  # of a share of time, so that rare states do not make the scale logarithmic


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(ByState):
    """Arrays by state: `gain`, and on first use `bias` and `frequency`. A cost model reports costs."""

    mdp: MDP
    policy: Policy
    policy_name: str
    gain: Floats
    _values: PolicyValues | StagedValues
    asked: dict[str, float] = field(default_factory=dict)  # the means of the expressions that were asked for
    optimum: Benchmark | None = field(default=None, kw_only=True)  # if the gap to it was asked for
    is_reached_part: bool = field(default=False, kw_only=True)  # whether `mdp` has only what the policy reaches

    @property
    def gap(self) -> Any:
        """By how much it is worse than the optimum, if that was asked for."""
        return None if self.optimum is None else self.optimum.gap(self.start_gain)

    @property
    def measures(self) -> dict[str, float]:
        """The means of the model's own measures, and of those expressions."""
        return self._reported | self.asked

    @cached_property
    def _reported(self) -> dict[str, float]:
        """NaN where the frequencies cannot be made sure."""
        names = [name for name in self.mdp.reported if name != self.mdp.objective_measure]
        try:
            return {name: self.measure(name) for name in names}
        except NotConverged:
            return dict.fromkeys(names, math.nan)

    @cached_property
    def broken_constraints(self) -> list[str]:
        """Those of the model's own that the policy does not keep."""
        return [str(constraint) for constraint in self.mdp.constraints if self._breaks(constraint)]

    def _breaks(self, constraint: Constraint) -> bool:
        excess = constraint.side * (self.measure(constraint.measure) - constraint.limit)
        return excess > 0 and excess > LIMIT_SLACK * self.measure(f"abs({constraint.measure})")

    def measures_in_json(self) -> dict[str, float | None]:
        return dict(zip(self.measures, json_numbers(list(self.measures.values())), strict=True))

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
        from ..language.expression_amounts import long_run_mean

        if self.mdp.stages is not None and expression == self.mdp.objective:
            return self.start_gain  # which spares expanding the policy's outcomes
        return long_run_mean(self.mdp, expression, self.policy.choices, self._choice_rate)

    @property
    def is_quick(self) -> bool:
        """Whether what reports add unasked takes little time beside the gain."""
        return self.mdp.stages is None or len(self.gain) <= MOST_STAGED_UNASKED

    @cached_property
    def visited(self) -> Floats | None:
        """The frequencies, if they can be had quickly and surely."""
        frequency, obstacle = self.if_sure(lambda: self.frequency) if self.is_quick else (None, "")
        return None if obstacle else frequency

    @cached_property
    def ends(self) -> dict[str, Ends]:
        """By variable, the shares of time at the two ends of its range. Time at a cut-off end bends the answer."""
        return time_at_ends(self.mdp, self.frequency) if ranged_variables(self.mdp) else {}

    def ends_to_report(self) -> dict[str, Ends]:
        return self.ends if ranged_variables(self.mdp) and self.visited is not None else {}

    def ends_in_json(self) -> dict[str, Any]:
        return {name: ends._asdict() for name, ends in self.ends_to_report().items()}

    @cached_property
    def variance(self) -> float:
        """That of the total up to a late time T, divided by T. A duration is fixed, unless rates give it."""
        from .variance import long_run_variance

        if self.mdp.runs_options:
            raise NotApplicable("a model of options keeps only their mean rewards and lengths, and so has no variance")
        gain, bias = self.gain.astype(float, copy=False), self.bias.astype(float, copy=False)
        return long_run_variance(self.mdp, self.policy.choices, self._choice_rate, gain, bias)

    def variance_to_report(self) -> float:
        try:
            return self.variance if self.is_quick else math.nan
        except (NotConverged, NotApplicable):
            return math.nan

    def plot(self, path: Any = None, **view: Any) -> Any:
        """A matplotlib figure of the policy, and of the share of time in each state. `view` is as for a `Solution`."""
        return self.plot_as(self.policy, self.policy_name or "the policy", path, view)

    def plot_as(self, policy: Policy | Lottery, name: str, path: Any, view: dict[str, Any]) -> Any:
        from ..display.figures.policy_map import plot_policy

        frequency, obstacle = self.if_sure(lambda: self.frequency)
        title, visited = f"{name}, {gain_as_a_rate(self.mdp, self.start_gain)}", None if obstacle else frequency
        return plot_policy(
            self.mdp, policy, visited, frequency.round(DRAWN_DECIMALS), "share of time", title, path, **view
        )

    def columns_for(self, states: Indices) -> dict[str, list[Any]]:
        frequency = self.if_sure(lambda: self.frequency).values
        return super().columns_for(states) | {"frequency": json_numbers(frequency[states])}

    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "objective": self.mdp.objective,
            "gain": json_numbers([self.start_gain])[0],
            **({} if self.optimum is None else self.optimum.compared_with(self.start_gain)),
            **({"broken_constraints": self.broken_constraints} if self.mdp.constraints else {}),
            "variance": json_numbers([self.variance_to_report()])[0],
            "ends": self.ends_in_json(),
            "measures": self.measures_in_json(),
            "recurrent_classes": self.recurrent_classes,
        }

    def report(self) -> Report:
        return evaluation_report(self)


@dataclass(frozen=True, eq=False, repr=False)
class LotteryEvaluation(Evaluation):
    """Each number is the mean over the lottery. `policy` is its likeliest."""

    lottery: Lottery = Lottery((), ())
    parts: Sequence[Evaluation] = ()

    @classmethod
    def of(cls, lottery: Lottery, parts: Sequence[Evaluation], name: str) -> LotteryEvaluation:
        gain = np.dot(lottery.probabilities, [part.gain for part in parts])
        return cls(parts[0].mdp, parts[0].policy, name or "a lottery", gain, parts[0]._values, {}, lottery, parts)

    def _mean(self, result: Callable[[Evaluation], Any]) -> Any:
        return np.dot(self.lottery.probabilities, list(map(result, self.parts)))

    def held_policy(self) -> Policy:
        return stationary(self.lottery)

    @property
    def recurrent_classes(self) -> int:
        return sum(part.recurrent_classes for part in self.parts)

    @cached_property
    def bias(self) -> Floats:
        return self._mean(lambda part: part.bias)

    @cached_property
    def pair_frequency(self) -> Floats:
        return self._mean(lambda part: part.pair_frequency)

    @cached_property
    def frequency(self) -> Floats:
        return self._mean(lambda part: part.frequency)

    def measure(self, expression: str) -> float:
        return float(self._mean(lambda part: part.measure(expression)))

    @cached_property
    def variance(self) -> float:
        gains = [part.start_gain for part in self.parts]
        return float(self._mean(lambda part: part.variance)) if np.allclose(gains, gains[0], atol=0) else math.inf


@dataclass(frozen=True, eq=False, repr=False)
class ExactEvaluation(Evaluation):
    """`gain` and `bias` hold `Fraction`s. The rest stays in floats."""

    exact: Any = field(kw_only=True)  # the chain's `RationalValues`
    start: Array = field(kw_only=True)

    @property
    def start_gain(self) -> Any:
        return from_start(self.start, self.gain)

    @cached_property
    def bias(self) -> Array:
        return as_reported(self.mdp, self.exact.bias, len(self.gain))
