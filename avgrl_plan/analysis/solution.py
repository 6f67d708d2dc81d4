"""The result of `solve`."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..chains.problem import Problem
from ..display.exact_reports import gain_as_a_rate, solution_report
from ..display.report import Report
from ..display.result import SOLUTION_SUFFIXES, result_suffix
from ..display.steps import steps_in_words
from ..exact.counts import Counts
from ..exact.policy_values import PolicyValues
from ..exact.solver import Optimum
from ..model.mdp import MDP
from ..model.policy import Policy
from ..model.variable_columns import argument_columns
from ..support.arrays import FEW_ROUNDINGS, Array, Floats, Indices
from ..support.columns import json_numbers
from ..support.files import FORMAT_VERSION
from .by_state import ByState, as_reported, from_start, negated
from .evaluation import Evaluation
from .truncation import Ends

if TYPE_CHECKING:
    from ..exact.precise.rational import RationalValues
    from ..exact.staged.staged_values import StagedValues

    Values = PolicyValues | RationalValues | StagedValues

MIXING_ERROR = 2 * FEW_ROUNDINGS  # of the start's weighted sum, which numpy adds in pairs


def in_user_terms(mdp: MDP, lower: Array, upper: Array) -> tuple[Array, Array]:
    lower, upper = lower[: len(mdp.states)], upper[: len(mdp.states)]
    return (lower, upper) if mdp.objective == "reward" else (negated(upper), negated(lower))


@dataclass(frozen=True, eq=False, repr=False)
class Solution(ByState):
    """`gain`, its bounds `lower` and `upper`, and `bias` are by state. A cost model reports costs.

    After exact solving they hold `Fraction`s, and the bounds equal the gain.
    """

    mdp: MDP
    method: str
    policy: Policy
    gain: Array
    lower: Array
    upper: Array
    optimum: Optimum  # as the solver left it, for another solve to start from
    _values: Values
    _start: Array

    @classmethod
    def of(cls, mdp: MDP, method: str, policy: Policy, optimum: Optimum, values: Values, start: Array) -> Solution:
        """`start` is the model's, in the same kind of numbers as the rest."""
        gain = as_reported(mdp, optimum.gain, len(mdp.states))
        return cls(mdp, method, policy, gain, *in_user_terms(mdp, optimum.lower, optimum.upper), optimum, values, start)

    @property
    def relative_values(self) -> Floats | None:
        """The solver's own values, in terms of rewards, if it has any for another solve to start from."""
        if self.optimum.warm_start is not None:
            return self.optimum.relative_values
        return getattr(self._values, "guess", None)

    @property
    def counts(self) -> Counts:
        return self.optimum.counts

    @property
    def is_exact(self) -> bool:
        return self.gain.dtype == object

    @cached_property
    def bias(self) -> Array:
        """The policy's own bias, computed on first use. It is infinite where it is past the range of floats."""
        return as_reported(self.mdp, self._values.bias, len(self.gain))

    @cached_property
    def action_values(self) -> Array:
        """By pair: r − gain·τ + Σ p·bias, which is the bias where the action is best.

        An action that lowers the gain is infinitely worse.
        """
        self.mdp.space.require_few_pairs("a value for each pair")
        return as_reported(self.mdp, self._values.action_values, self.mdp.space.pair_count)

    @cached_property
    def evaluation(self) -> Evaluation:
        """Of its policy: the frequencies, the variance and the mean of any expression."""
        values = self._values
        if self.is_exact:
            values = PolicyValues(Problem.of(self.mdp), self.optimum.policy)
        return Evaluation(self.mdp, self.policy, "", self.gain.astype(float, copy=False), cast(Any, values))

    @property
    def measures(self) -> dict[str, float]:
        """The long-run means of the model's other measures under the policy, from the start."""
        return self.evaluation.measures

    @property
    def start_gain(self) -> Any:
        return from_start(self._start, self.gain)

    @property
    def bounds(self) -> tuple[Any, Any]:
        """Bounds on the optimal gain from the model's start."""
        if self.is_exact:
            return self.start_gain, self.start_gain
        return self._bound_from_start(self.lower, -1), self._bound_from_start(self.upper, 1)

    def _bound_from_start(self, bounds: Floats, side: int) -> float:
        mean = from_start(self._start, bounds)
        if np.ptp(bounds[self._start > 0]) == 0:
            return mean
        return mean + side * MIXING_ERROR * from_start(self._start, abs(bounds))

    def action(self, state: Any) -> Any:
        """The policy's action in a state, by name or as it was given."""
        return self.policy.action(state)

    def columns_for(self, states: Indices) -> dict[str, list[Any]]:
        return super().columns_for(states) | {"action": self.mdp.space.action_names.take(self.policy.codes[states])}

    def table_for(self, states: Indices) -> dict[str, list[Any]]:
        return super().table_for(states) | argument_columns(self.mdp, self.policy.codes[states])

    @property
    def ends(self) -> dict[str, Ends]:
        """By variable, the shares of time at the two ends of its range. Time at a cut-off end bends the answer."""
        return self.evaluation.ends

    def summary(self) -> dict[str, Any]:
        gain, *bounds = json_numbers([self.start_gain, *self.bounds])
        return {
            "format": FORMAT_VERSION,
            "objective": self.mdp.objective,
            "gain": gain,
            "bounds": bounds,
            "measures": self.evaluation.measures_in_json(),
            "ends": self.evaluation.ends_in_json(),
            "method": self.method,
            "steps": self.steps,
            "counts": asdict(self.counts),
        }

    @property
    def steps(self) -> str:
        """The `counts` in words."""
        return steps_in_words(self.counts)

    def save(self, path: str | Path) -> None:
        """As JSON or CSV; or as .npz, which suits millions of states."""
        if result_suffix(path, SOLUTION_SUFFIXES) != ".npz":
            return super().save(path)
        from ..formats.policy_arrays import write_solution

        by_state = {"gain": self.gain, "bias": self.if_sure(lambda: self.bias).values}
        return write_solution(path, self.policy, by_state, self.bounds)

    def report(self) -> Report:
        return solution_report(self)

    def plot(self, path: Any = None, **view: Any) -> Any:
        """A matplotlib figure of the policy and the bias, also saved to `path` if given.

        `along` names one or two variables for the axes, and `at` gives others a value, or several for a panel each.
        By default it is cut to the states that the policy visits; `whole=True` shows all.
        """
        from ..display.figures.policy_map import plot_policy

        label = "relative cost (bias)" if self.mdp.objective == "cost" else "bias"
        title = f"optimal policy, {gain_as_a_rate(self.mdp, self.start_gain)}"
        bias = self.if_sure(lambda: self.bias).values
        return plot_policy(self.mdp, self.policy, self.evaluation.visited, bias, label, title, path, **view)
