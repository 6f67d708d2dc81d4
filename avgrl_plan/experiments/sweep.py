"""The optimal gain for each value of one parameter."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .. import progress
from ..errors import Error, ModelError
from ..exact.driver import solve
from ..files import FORMAT_VERSION
from ..formats.numerals import parse_number
from ..formats.registry import load
from ..report import Report, Result, Table, fraction_text, number, records


def sweep(
    path: str | Path,
    parameter: str,
    values: Iterable[Any],
    parameters: Mapping[str, Any] | None = None,
    *,
    method: str = "auto",
    tolerance: float | None = None,
    exact: bool = False,
    **load_options: Any,
) -> Sweep:
    """Solve a model once for each of the `values` of a parameter; `parameters` sets others."""
    result = Sweep(parameter, list(values))
    if not result.values:
        raise ModelError(f"there are no values of {parameter} to try")
    for i, value in enumerate(result.values):
        try:
            with progress.within(f"{parameter} = {value}", i, len(result.values)):
                mdp = load(path, {**(parameters or {}), parameter: value}, **load_options)
                solution = solve(mdp, method, tolerance, exact)
        except Error as error:
            error.args = (f"{error} (with {parameter} = {value})",)
            raise
        result.name, result.objective = mdp.name, mdp.objective
        result.gain.append(solution.start_gain)
        result.bounds.append(solution.bounds)
        result.states.append(mdp.moves.states)
    return result


class Sweep(Result):
    """Lists by value: `gain` from the start, its `bounds`, and the number of `states`."""

    def __init__(self, parameter: str, values: list[Any]) -> None:
        self.parameter, self.values, self.name, self.objective = parameter, values, "", "reward"
        self.gain: list[Any] = []
        self.bounds: list[tuple[Any, Any]] = []
        self.states: list[int] = []

    def columns(self) -> dict[str, list[Any]]:
        answers = {
            "gain": self.gain,
            "lower": [low for low, _ in self.bounds],
            "upper": [high for _, high in self.bounds],
        }
        plain = {
            name: [x if isinstance(x, float) else fraction_text(x) for x in column] for name, column in answers.items()
        }
        return {"value": list(map(_as_number, self.values)), **plain, "states": self.states}

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "objective": self.objective,
            "parameter": self.parameter,
            "results": records(self.columns()),
        }

    def report(self) -> Report:
        rows = [
            [str(value), number(gain), f"{size:,}"]
            for value, gain, size in zip(self.values, self.gain, self.states, strict=True)
        ]
        return Report(
            f"{self.name}: optimal gain ({self.objective}) by {self.parameter}",
            tables=[Table([self.parameter, "gain", "states"], rows)],
        )

    def plot(self, path: Any = None) -> Any:
        from ..pictures.canvas import COLOURS, picture, plain

        x = self.columns()["value"]
        with picture(5.5, 3.6, path) as figure:
            panel = figure.subplots()
            labelled = any(isinstance(value, str) for value in x)
            panel.plot(
                [plain(str(value)) for value in x] if labelled else x,
                list(map(float, self.gain)),
                "o-",
                color=COLOURS[0],
                markersize=4,
            )
            panel.set(xlabel=plain(self.parameter), ylabel=f"optimal gain ({self.objective})", title=plain(self.name))
            panel.grid(alpha=0.25)
        return figure


def _as_number(value: Any) -> Any:
    try:
        parsed = parse_number(str(value))
    except ModelError:
        return str(value)
    return int(parsed) if parsed % 1 == 0 and abs(parsed) < 2**53 else parsed
