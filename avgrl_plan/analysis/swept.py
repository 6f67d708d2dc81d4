"""The result of `sweep`."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..display.exact_reports import unit_of_gain
from ..display.report import Report
from ..display.result import Result
from ..display.sweep_report import sweep_report
from ..errors import ModelError
from ..exact.counts import Counts
from ..model.measure import Objective, sign_of
from ..parsing.numerals import parse_number
from ..support.arrays import EXACT_BELOW
from ..support.columns import json_numbers, records
from ..support.files import FORMAT_VERSION
from .evaluation import Evaluation
from .gaps import Benchmark
from .truncation import ranged_variables


class Point(NamedTuple):
    """What is kept of one solution or evaluation."""

    name: str
    objective: Objective
    unit: str
    gain: Any
    bounds: tuple[Any, Any]
    states: int
    counts: Counts
    measures: dict[str, float]
    at_top: float  # the greatest share of time that a variable spends at a top that is swept
    is_feasible: bool = True  # whether the constraints are kept

    @classmethod
    def of(
        cls, evaluation: Evaluation, gain: Any, bounds: tuple[Any, Any], counts: Counts, swept: Collection[str]
    ) -> Point:
        mdp, at_top = evaluation.mdp, math.nan
        tops = {name: mdp.namespace.parameter_at_top(name) for name in ranged_variables(mdp)}
        if widened := [name for name, top in tops.items() if top is not None and top[0] in swept]:
            ends = evaluation.ends_to_report()
            at_top = max((ends[name].at_high for name in widened if name in ends), default=math.nan)
        about = mdp.name, mdp.objective, unit_of_gain(mdp)
        return cls(*about, gain, bounds, len(mdp.states), counts, evaluation.measures, at_top)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """The lists are by row: a point of the grid, with one of the policies if there are any.

    Where no policy keeps the constraints, the gain and its bounds are NaN.
    """

    name: str
    objective: Objective
    unit: str
    parameters: list[str]
    tuned: list[str]  # those that only the policies use
    points: list[dict[str, Any]]
    policies: list[str]  # by row; empty if the model was solved
    gain: list[Any]  # from the start
    bounds: list[tuple[Any, Any]]
    states: list[int]
    counts: list[Counts]
    measures: dict[str, list[float]]
    at_top: list[float]
    feasible: list[bool]
    optima: list[Benchmark | None]

    @classmethod
    def of(
        cls,
        parameters: list[str],
        policies: list[str],
        points: list[dict[str, Any]],
        found: list[Any],
        optima: list[Any],
        deciding: Sequence[str] | None = None,
    ) -> Sweep:
        """`found` has a `Point` for each row that is feasible. The optimum depends on the `deciding` parameters."""
        first = next(point for point in found if isinstance(point, Point))
        infeasible = first._replace(
            gain=math.nan, bounds=(math.nan, math.nan), states=0, counts=Counts(), measures={}, at_top=math.nan
        )
        rows = [point if isinstance(point, Point) else infeasible for point in found]
        return cls(
            first.name,
            first.objective,
            first.unit,
            parameters,
            [] if deciding is None else [name for name in parameters if name not in deciding],
            points,
            policies * (len(rows) // max(len(policies), 1)),
            [row.gain for row in rows],
            [row.bounds for row in rows],
            [row.states for row in rows],
            [row.counts for row in rows],
            {name: [row.measures.get(name, math.nan) for row in rows] for name in first.measures},
            [row.at_top for row in rows],
            [row.is_feasible and isinstance(point, Point) for row, point in zip(rows, found, strict=True)],
            [optimum if isinstance(optimum, Benchmark) else None for optimum in optima],
        )

    @property
    def parameter(self) -> str:
        """The first."""
        return self.parameters[0]

    @property
    def values(self) -> list[Any]:
        """By row, those of the first parameter."""
        return [point[self.parameter] for point in self.points]

    @property
    def is_best(self) -> list[bool]:
        """By row. Policies compete on one model; if nothing is tuned, it is the models that compete."""
        is_tuning = bool(self.tuned) or len(set(self.policies)) > 1
        shared = [name for name in self.parameters if name not in self.tuned] if is_tuning else []
        best: dict[str, int] = {}
        for row, (point, gain) in enumerate(zip(self.points, self.gain, strict=True)):
            group = repr([point[name] for name in shared])
            if self.feasible[row] and (
                group not in best or sign_of(self.objective) * (gain - self.gain[best[group]]) > 0
            ):
                best[group] = row
        winners = set(best.values())
        return [row in winners for row in range(len(self.gain))]

    @property
    def best(self) -> dict[str, Any] | None:
        """The row with the best gain of all that keep the constraints."""
        if not (rows := [row for row, is_best in enumerate(self.is_best) if is_best]):
            return None
        return records(self.columns())[max(rows, key=lambda row: sign_of(self.objective) * self.gain[row])]

    def columns(self) -> dict[str, list[Any]]:
        table: dict[str, list[Any]] = {"value": self.values_of(self.parameter)} if len(self.parameters) == 1 else {}
        table["gain"] = json_numbers(self.gain)
        if self.policies:
            table = {"policy": self.policies} | table
        else:
            table["lower"], table["upper"] = map(json_numbers, zip(*self.bounds, strict=True))
        table["states"] = self.states
        if any(self.optima):
            gaps = [
                {} if best is None else best.compared_with(gain)
                for best, gain in zip(self.optima, self.gain, strict=True)
            ]
            table |= {name: [gap.get(name) for gap in gaps] for name in next(filter(None, gaps))}
        table |= {"best": self.is_best, "at_top": json_numbers(self.at_top)}
        if not all(self.feasible):
            table["feasible"] = self.feasible
        for name, means in self.measures.items():
            table[f"{name}_measure" if name in table else name] = json_numbers(means)
        grid = {f"{name}_parameter" if name in table else name: self.values_of(name) for name in self.parameters}
        return table | grid if len(grid) == 1 else grid | table

    def values_of(self, parameter: str) -> list[Any]:
        """By row, as numbers where they are."""
        return [_as_number(point[parameter]) for point in self.points]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "objective": self.objective,
            "parameter": self.parameter,
            "parameters": self.parameters,
            "best": self.best,
            "results": records(self.columns()),
        }

    def report(self) -> Report:
        return sweep_report(self)

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of the gain against one parameter, with a line for each choice of the rest."""
        from ..display.figures.gain_curves import plot_sweep

        return plot_sweep(self, path)


def describe(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items())


def _as_number(value: Any) -> Any:
    try:
        parsed = parse_number(str(value))
    except ModelError:
        return str(value)
    return int(parsed) if parsed % 1 == 0 and abs(parsed) < EXACT_BELOW else parsed
