"""A finished study: its tables, figures and summary, all made from what its folder holds."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from ..display.report import Report
from ..display.result import Result
from ..display.run_reports import study_report, variant_name
from ..errors import ModelError, suggestion
from ..incremental.metrics import CURVES, METRICS, MORE_IS_BETTER, SHARES, WHAT_FEATURES_ALLOW
from ..support.columns import json_numbers, records
from ..support.files import write_csv
from ..support.statistics import mean_and_error
from .folder import StudyFolder

OWN_COLUMNS = ("model", "run", "step", "exact_gain", "diverged", "converged")  # which no parameter may replace


class Study(Result):
    """`cells` describes each cell, and `metrics[name]` is an array by cell and run.

    So are `diverged` and `converged`. The second is None if that is known for no cell. `groups[model][method]` lists
    the cells of one method on one model with one choice of parameters; a study of a single model calls that "".
    """

    def __init__(self, folder: StudyFolder) -> None:
        self.folder, self.manifest = folder.path, folder.manifest()
        if missing := folder.missing():
            raise ModelError(
                f"{folder.path}: {len(missing):,} cells are not finished; run the study again to resume it"
            )
        self.name, self.cells = self.manifest["name"], self.manifest["cells"]
        self._results = [folder.cell(i) for i in range(len(self.cells))]
        self.metrics = {
            name: np.array([r["metrics"][name] for r in self._results], float) for name in self.manifest["metrics"]
        }
        self.cell_curves = [result["curve"] for result in self._results]
        self.diverged = np.array([result["diverged"] for result in self._results])
        unknown = [None] * self.diverged.shape[1]
        self._verdicts = [result.get("converged", unknown) for result in self._results]
        self.is_judged = np.array([None not in verdicts for verdicts in self._verdicts])  # by cell
        self.converged = np.array(self._verdicts).astype(bool) if self.is_judged.any() else None
        self.exact_gains = np.array([result["exact_gain"] for result in self._results], float)
        self.groups: dict[str, dict[str, list[int]]] = {}
        for i, cell in enumerate(self.cells):
            self.groups.setdefault(variant_name(cell), {}).setdefault(cell["method"], []).append(i)
        self.lead_metric = self.manifest["metrics"][0]

    def columns(self) -> dict[str, list[Any]]:
        """A row for each run."""
        cells, runs = self.diverged.shape
        measured = {name: json_numbers(values.ravel()) for name, values in self.metrics.items()}
        return (
            self._describe([runs] * cells)
            | {"run": list(range(runs)) * cells, "diverged": self.diverged.ravel().tolist()}
            | ({} if self.converged is None else {"converged": list(itertools.chain(*self._verdicts))})
            | measured
        )

    def summary(self) -> dict[str, list[Any]]:
        """A row for each cell, with each metric's mean and standard error."""
        table = self._describe([1] * len(self.cells))
        table |= {
            "exact_gain": [result["exact_gain"] for result in self._results],
            "diverged": self.diverged.sum(axis=1).tolist(),
        }
        if self.converged is not None:
            table["converged"] = [None if None in verdicts else sum(verdicts) for verdicts in self._verdicts]
        for name in WHAT_FEATURES_ALLOW:
            if any(name in result for result in self._results):
                table[name] = [result.get(name) for result in self._results]
        for name, values in self.metrics.items():
            mean, error = mean_and_error(values.T)
            table |= {name: json_numbers(mean), f"{name}_se": json_numbers(error)}
        return table

    def curves(self) -> dict[str, list[Any]]:
        """A row for each cell and checkpoint."""
        curves, name = self.cell_curves, self.manifest["curve"]
        parts = {"step": "step", name: "mean", f"{name}_se": "se"}
        return self._describe([len(curve["step"]) for curve in curves]) | {
            column: [value for curve in curves for value in curve[part]] for column, part in parts.items()
        }

    def to_dict(self) -> dict[str, Any]:
        about = {key: value for key, value in self.manifest.items() if key != "cells"}
        return about | {"folder": str(self.folder), "cells": records(self.summary())}

    def falls_short(self, cells: list[int]) -> bool:
        """Whether some run of these cells is known not to have converged."""
        return any(False in self._verdicts[cell] for cell in cells)

    def objective(self, cell: int) -> str:
        return self.cells[cell].get("objective", self.manifest["objective"])

    def best_cell(self, method: str, model: str = "") -> int:
        """By the lead metric. A flattering estimate of the gain is no merit, so there convergence comes first."""
        if model not in self.groups:
            raise ModelError(f"say which of the study's models is meant{suggestion(model, self.groups)}")
        cells = self.groups[model][method]
        if self.lead_metric == "gain" and self.converged is not None:
            most = self.converged[cells].sum(axis=1).max()
            cells = [cell for cell in cells if self.converged[cell].sum() == most]
        loss = self.metrics[self.lead_metric][cells].mean(axis=1)
        is_earned = self.lead_metric in MORE_IS_BETTER and self.objective(cells[0]) == "reward"
        if is_earned or self.lead_metric in SHARES:
            loss = -loss
        return cells[int(np.argmin(np.nan_to_num(loss, nan=np.inf)))]

    def report(self) -> Report:
        return study_report(self)

    def write_files(self) -> None:
        for name, table in (("runs", self.columns()), ("summary", self.summary()), ("curves", self.curves())):
            write_csv(self.folder / f"{name}.csv", [table])
        for suffix in ("png", "pdf"):
            self.plot_curves(self.folder / f"curves.{suffix}")
            if any(cell["varied"] for cell in self.cells):
                self.plot_sensitivity(self.folder / f"sensitivity.{suffix}")
            if any(cell.get("parameters") for cell in self.cells):
                self.plot_parameters(self.folder / f"parameters.{suffix}")

    def plot_curves(self, path: Any = None) -> Any:
        """Each method's learning curve at its best settings, by the first metric."""
        from ..display.figures.study import plot_study_curves

        return plot_study_curves(self, path)

    def plot_sensitivity(self, path: Any = None) -> Any:
        """The first metric against each method's first varied setting, with a line for each choice of the others."""
        from ..display.figures.study import plot_sensitivity

        return plot_sensitivity(self, path)

    def plot_parameters(self, path: Any = None) -> Any:
        """The first metric at each method's best settings, against each model's first varied parameter."""
        from ..display.figures.study import plot_parameters

        return plot_parameters(self, path)

    def _describe(self, repeats: list[int]) -> dict[str, list[Any]]:
        names = dict.fromkeys(name for cell in self.cells for name in cell["settings"])
        table = {key: [cell[key] for cell in self.cells] for key in ("method", "algorithm", "mode", "steps")}
        table |= {name: [cell["settings"].get(name) for cell in self.cells] for name in names}
        if len(self.groups) > 1:
            models = {"model": [cell["model"] for cell in self.cells]}
            for name in dict.fromkeys(name for cell in self.cells for name in cell["parameters"]):
                heading = f"parameter_{name}" if name in {*table, *METRICS, *CURVES, *OWN_COLUMNS} else name
                models[heading] = [cell["parameters"].get(name) for cell in self.cells]
            table = models | table
        return {
            key: [value for value, times in zip(column, repeats, strict=True) for _ in range(times)]
            for key, column in table.items()
        }
