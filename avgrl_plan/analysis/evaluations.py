"""Several policies of one model, side by side."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..display.exact_reports import evaluations_report
from ..display.report import Report
from ..display.result import Result
from ..support.columns import json_numbers
from ..support.files import FORMAT_VERSION
from .evaluation import Evaluation
from .gaps import Benchmark


@dataclass(frozen=True, eq=False, repr=False)
class Evaluations(Result):
    """A sequence of evaluations."""

    each: list[Evaluation]
    optimum: Benchmark | None

    @classmethod
    def of(cls, each: list[Evaluation], optimum: Benchmark | None) -> Evaluations:
        named = [
            replace(one, policy_name=one.policy_name or f"policy {i}", optimum=optimum) for i, one in enumerate(each, 1)
        ]
        return cls(named, optimum)

    def __getitem__(self, position: int) -> Evaluation:
        return self.each[position]

    def __iter__(self) -> Iterator[Evaluation]:
        return iter(self.each)

    def __len__(self) -> int:
        return len(self.each)

    def columns(self) -> dict[str, list[Any]]:
        table: dict[str, list[Any]] = {"policy": [one.policy_name for one in self]}
        table["gain"] = json_numbers([one.start_gain for one in self])
        table["variance"] = json_numbers([one.variance_to_report() for one in self])
        if self.optimum is not None:
            gaps = [self.optimum.compared_with(one.start_gain) for one in self]
            table |= {name: [gap[name] for gap in gaps] for name in gaps[0]}
        if self[0].mdp.constraints:
            table["feasible"] = [not one.broken_constraints for one in self]
        for name in self[0].measures:
            table[f"{name}_measure" if name in table else name] = json_numbers([one.measures[name] for one in self])
        return table

    def to_dict(self) -> dict[str, Any]:
        policies = [{"policy": one.policy_name} | one.to_dict() for one in self]
        optimal = {} if self.optimum is None else {"optimal_gain": policies[0]["optimal_gain"]}
        return {"format": FORMAT_VERSION, "objective": self[0].mdp.objective, **optimal, "policies": policies}

    def report(self) -> Report:
        return evaluations_report(self)

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of each policy's gain, beside the optimal one."""
        from ..display.figures.gain_curves import plot_evaluations

        return plot_evaluations(self, path)
