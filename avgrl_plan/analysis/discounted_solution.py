"""The results of `solve` with a discount, and with several."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..display.price_reports import discounted_report, discounts_report
from ..display.report import Report
from ..display.result import Result
from ..display.steps import steps_in_words
from ..exact.counts import Counts
from ..model.mdp import MDP
from ..model.policy import HoldsPolicy, Policy
from ..model.variable_columns import argument_columns, variable_columns
from ..support.arrays import Array
from ..support.columns import json_numbers, records
from ..support.files import FORMAT_VERSION


@dataclass(frozen=True, eq=False, repr=False)
class DiscountedSolution(Result, HoldsPolicy):
    """`value` and its bounds `lower` and `upper` are by state. The other numbers are from the model's start."""

    mdp: MDP
    method: str
    discount: Any
    policy: Policy
    value: Array
    lower: Array
    upper: Array
    start_value: Any
    bounds: tuple[Any, Any]
    policy_gain: Any
    optimal_gain: Any
    loss: Any  # of gain, by following this policy for ever
    counts: Counts

    @property
    def is_exact(self) -> bool:
        return self.value.dtype == object

    @property
    def steps(self) -> str:
        return steps_in_words(self.counts)

    def held_policy(self) -> Policy:
        return self.policy

    def action(self, state: Any) -> Any:
        return self.policy.action(state)

    def columns(self) -> dict[str, list[Any]]:
        variables = variable_columns(self.mdp, np.arange(len(self.value)))
        return self._own_columns() | variables | argument_columns(self.mdp, self.policy.codes)

    def _own_columns(self) -> dict[str, list[Any]]:
        actions = self.mdp.space.action_names.take(self.policy.codes)
        return {"state": list(self.mdp.states), "value": json_numbers(self.value), "action": actions}

    def summary(self) -> dict[str, Any]:
        value, policy_gain, optimal_gain, loss, *bounds = json_numbers(
            [self.start_value, self.policy_gain, self.optimal_gain, self.loss, *self.bounds]
        )
        gains = {"policy_gain": policy_gain, "optimal_gain": optimal_gain, "loss": loss}
        return {"discount": float(self.discount), "value": value, "bounds": bounds} | gains

    def to_dict(self) -> dict[str, Any]:
        columns = self._own_columns()
        states = dict(zip(columns.pop("state"), records(columns), strict=True))
        return {"format": FORMAT_VERSION, "objective": self.mdp.objective} | self.summary() | {"states": states}

    def report(self) -> Report:
        return discounted_report(self)

    def plot(self, path: Any = None, **view: Any) -> Any:
        """A matplotlib figure of the policy and the values. `view` is as for a `Solution`."""
        from ..display.figures.policy_map import plot_policy

        title = f"optimal policy for a discount of {self.discount}"
        return plot_policy(
            self.mdp, self.policy, None, self.value, f"discounted {self.mdp.objective}", title, path, **view
        )


@dataclass(frozen=True, eq=False, repr=False)
class Discounts(Result):
    """A sequence of solutions."""

    each: list[DiscountedSolution]

    def __getitem__(self, position: int) -> DiscountedSolution:
        return self.each[position]

    def __iter__(self) -> Iterator[DiscountedSolution]:
        return iter(self.each)

    def __len__(self) -> int:
        return len(self.each)

    def columns(self) -> dict[str, list[Any]]:
        summaries = [one.summary() for one in self]
        return {name: [summary[name] for summary in summaries] for name in summaries[0] if name != "bounds"}

    def to_dict(self) -> dict[str, Any]:
        results = [one.summary() for one in self]
        return {"format": FORMAT_VERSION, "objective": self[0].mdp.objective, "results": results}

    def report(self) -> Report:
        return discounts_report(self)

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of the loss against the discount."""
        from ..display.figures.gain_curves import plot_discounts

        return plot_discounts(self, path)
