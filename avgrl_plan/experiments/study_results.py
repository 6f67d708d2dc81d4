"""A finished study: its tables, figures and summary, all made from what its folder holds."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import ModelError
from ..files import write_csv
from ..report import Report, Result, Table, listed, number, records
from .runs import mean_and_error, with_error
from .study_folder import StudyFolder

_EARNINGS = ("gain", "policy_gain", "mean_reward", "late_reward")  # for these more reward is better; for the rest, less


def _words(settings: dict[str, Any], names: Any) -> str:
    return ", ".join(f"{name} = {number(settings[name], 6)}" for name in names)


class Study(Result):
    """`cells` describes each cell, and `metrics[name]` is an array by cell and run."""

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
        self.diverged = np.array([result["diverged"] for result in self._results])
        self._methods: dict[str, list[int]] = {}
        for i, cell in enumerate(self.cells):
            self._methods.setdefault(cell["method"], []).append(i)
        self._lead = self.manifest["metrics"][0]

    def columns(self) -> dict[str, list[Any]]:
        """A row for each run."""
        cells, runs = self.diverged.shape
        measured = {name: listed(values.ravel()) for name, values in self.metrics.items()}
        return (
            self._describe([runs] * cells)
            | {"run": list(range(runs)) * cells, "diverged": self.diverged.ravel().tolist()}
            | measured
        )

    def summary(self) -> dict[str, list[Any]]:
        """A row for each cell, with each metric's mean and standard error."""
        table = self._describe([1] * len(self.cells))
        table |= {
            "exact_gain": [result["exact_gain"] for result in self._results],
            "diverged": self.diverged.sum(axis=1).tolist(),
        }
        for name, values in self.metrics.items():
            mean, error = mean_and_error(values.T)
            table |= {name: listed(mean), f"{name}_se": listed(error)}
        return table

    def curves(self) -> dict[str, list[Any]]:
        """A row for each cell and checkpoint."""
        curves, name = [result["curve"] for result in self._results], self.manifest["curve"]
        parts = {"step": "step", name: "mean", f"{name}_se": "se"}
        return self._describe([len(curve["step"]) for curve in curves]) | {
            column: [value for curve in curves for value in curve[part]] for column, part in parts.items()
        }

    def to_dict(self) -> dict[str, Any]:
        about = {key: value for key, value in self.manifest.items() if key != "cells"}
        return about | {"folder": str(self.folder), "cells": records(self.summary())}

    def report(self) -> Report:
        rows = []
        for method, members in self._methods.items():
            best = self._best(members)
            failed = int(self.diverged[members].any(axis=1).sum())
            score = (
                "diverged"
                if np.isnan(self.metrics[self._lead][best]).any() and failed
                else with_error(self.metrics[self._lead][best])
            )
            rows.append(
                [
                    method,
                    _words(self.cells[best]["settings"], self.cells[best]["varied"]),
                    score,
                    str(len(members)),
                    str(failed),
                ]
            )
        cells = f"{len(self.cells):,} cell{'s' * (len(self.cells) > 1)}"
        runs = f"{self.manifest['runs']} in each of {cells}, seed {self.manifest['seed']}"
        table = Table(["method", "best settings", self._lead.replace("_", " "), "cells", "diverged"], rows, 2)
        return Report(self.name, [("runs", runs), ("results", str(self.folder))], [table])

    def write_files(self) -> None:
        for name, table in (("runs", self.columns()), ("summary", self.summary()), ("curves", self.curves())):
            write_csv(self.folder / f"{name}.csv", table)
        for suffix in ("png", "pdf"):
            self.plot_curves(self.folder / f"curves.{suffix}")
            if any(cell["varied"] for cell in self.cells):
                self.plot_sensitivity(self.folder / f"sensitivity.{suffix}")

    def plot_curves(self, path: Any = None) -> Any:
        """Each method's learning curve at its best settings, by the first metric."""
        from .figures import plot_learning_curves

        bands: list[Any] = []
        for method, members in self._methods.items():
            cell, curve = self.cells[best := self._best(members)], self._results[best]["curve"]
            label = method + f" ({_words(cell['settings'], cell['varied'])})" * bool(cell["varied"])
            bands.append((label, np.array(curve["step"]), np.array(curve["mean"], float), np.array(curve["se"], float)))
        title = self.name + ", best settings" * (len(self.cells) > len(bands))
        return plot_learning_curves(title, bands, self.manifest["curve"], self.manifest["objective"], path)

    def plot_sensitivity(self, path: Any = None) -> Any:
        """The first metric against each method's first varied setting, with a line for each choice of the others."""
        from .figures import plot_sensitivity

        panels: dict[str, Any] = {}
        for method, members in self._methods.items():
            if varied := self.cells[members[0]]["varied"]:
                lines: dict[str, list[int]] = {}
                for i in members:
                    lines.setdefault(_words(self.cells[i]["settings"], varied[1:]), []).append(i)
                along = [[self.cells[i]["settings"][varied[0]] for i in line] for line in lines.values()]
                scores = [mean_and_error(self.metrics[self._lead][line].T) for line in lines.values()]
                panels[method] = (
                    varied[0],
                    [(label, x, *score) for label, x, score in zip(lines, along, scores, strict=True)],
                )
        if not panels:
            raise ModelError("the study varies no setting")
        return plot_sensitivity(self.name, panels, self._lead, self.manifest["objective"], path)

    def _describe(self, repeats: list[int]) -> dict[str, list[Any]]:
        names = dict.fromkeys(name for cell in self.cells for name in cell["settings"])
        table = {key: [cell[key] for cell in self.cells] for key in ("method", "algorithm", "mode", "steps")}
        table |= {name: [cell["settings"].get(name) for cell in self.cells] for name in names}
        return {
            key: [value for value, times in zip(column, repeats, strict=True) for _ in range(times)]
            for key, column in table.items()
        }

    def _best(self, members: list[int]) -> int:
        maximise = self._lead in _EARNINGS and self.manifest["objective"] == "reward"
        loss: Floats = self.metrics[self._lead][members].mean(axis=1) * (-1 if maximise else 1)
        return members[int(np.argmin(np.nan_to_num(loss, nan=np.inf)))]
