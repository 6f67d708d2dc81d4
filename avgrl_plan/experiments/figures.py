"""Learning curves and sensitivity plots. Bands and bars are one standard error."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter, NullLocator

from ..arrays import Floats
from ..errors import NotApplicable
from ..pictures.canvas import COLOURS, Picture, picture, plain
from .runs import CURVES, METRICS, Runs, mean_and_error

MOST_LABELLED = 8
Band = tuple[str, Floats, Floats, Floats]  # label, x, mean, standard error


def _is_error(quantity: str) -> bool:
    return quantity.endswith("error")


def _band(panel: Any, band: Band, colour: str, style: str = "-") -> Any:
    _, x, mean, error = band
    low = np.maximum(mean - error, mean / 10) if panel.get_yscale() == "log" else mean - error
    panel.fill_between(x, low, mean + error, color=colour, alpha=0.18, linewidth=0)
    return panel.plot(x, mean, style, color=colour)[0]


def _curves(panel: Any, bands: Sequence[Band], quantity: str, objective: str, log_x: bool = False) -> list[Any]:
    if _is_error(quantity) and any((band[2] > 0).any() for band in bands):
        panel.set_yscale("log")
    lines = []
    for i, (label, x, mean, error) in enumerate(bands):
        even = np.geomspace(min(100, max(x[-1] / 100, 1)), x[-1], 30) if log_x else np.arange(101) * x[-1] // 100
        shown = np.unique(np.searchsorted(x, even).clip(max=len(x) - 1))
        style = "-" if i < len(COLOURS) else "--"
        lines.append(_band(panel, (label, x[shown], mean[shown], error[shown]), COLOURS[i % len(COLOURS)], style))
    if log_x:
        panel.set_xscale("log")
    else:
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    if panel.get_yscale() == "log":  # one method that reaches rounding level should not flatten the others
        ends = [band[2][-1] for band in bands if band[2][-1] > 0] or [0]
        panel.set_ylim(bottom=max(panel.get_ylim()[0], max(ends) / 1e5, panel.get_ylim()[1] * 1e-7))
    panel.set(xlabel="updates", ylabel=CURVES[quantity].format(objective=objective))
    panel.grid(alpha=0.25)
    return lines


def _band_of(runs: Runs, quantity: str) -> Band:
    return (runs.algorithm, runs.checkpoints, *mean_and_error(runs.curves[quantity]))


def plot_runs(runs: Runs, path: Any) -> Picture:
    quantities = [
        name for name in ("gain", "gain_error", "value_error", "regret") if np.isfinite(runs.curves[name][:, 1:]).any()
    ]
    with picture(3.3 * len(quantities) + 0.5, 3.2, path) as figure:
        figure.suptitle(
            plain(f"{runs.mdp.title}: {runs.algorithm}, {len(runs.gain)} run{'s' * (len(runs.gain) > 1)}", 90)
        )
        for panel, quantity in zip(figure.subplots(1, len(quantities), squeeze=False)[0], quantities, strict=True):
            _curves(panel, [_band_of(runs, quantity)], quantity, runs.mdp.objective, log_x=_is_error(quantity))
            if quantity == "gain" and np.isfinite(runs.exact_gain):
                panel.axhline(runs.exact_gain, color="black", linestyle=":", linewidth=1, label="exact")
                panel.legend()
    return figure


def plot_comparison(title: str, methods: Sequence[tuple[str, str, Runs]], path: Any) -> Picture:
    """Methods that take the very same steps, as several do with their defaults, share a line."""
    groups: dict[str, list[list[Runs]]] = {}
    for kind, task, runs in methods:
        lines = groups.setdefault(f"{kind.capitalize()}: {task}", [])
        if same := [line for line in lines if _same_errors(line[0], runs)]:
            same[0].append(runs)
        else:
            lines.append([runs])
    if not groups:
        raise NotApplicable("there is nothing to plot: no planner or learner ran")
    with picture(3.2 * len(groups) + 0.8, 8, path) as figure:
        figure.suptitle(plain(title))
        panels = figure.subplots(3, len(groups), squeeze=False, height_ratios=[3, 3, 2.4])
        for column, (name, members) in zip(panels.T, groups.items(), strict=True):
            for panel, first, quantity in zip(column, panels[:, 0], ("gain_error", "value_error"), strict=False):
                drawn = _curves(panel, [_band_of(line[0], quantity) for line in members], quantity, "", log_x=True)
                if panel is not first:
                    panel.set_ylabel("")
            column[0].set_title(name)
            column[2].axis("off")
            labels = ["\n= ".join(plain(runs.algorithm) for runs in line) for line in members]
            column[2].legend(drawn, labels, loc="upper center")
    return figure


def _same_errors(a: Runs, b: Runs) -> bool:
    return np.allclose(a.curves["value_error"], b.curves["value_error"]) and np.allclose(a.gain, b.gain, rtol=1e-5)


def plot_learning_curves(title: str, bands: Sequence[Band], quantity: str, objective: str, path: Any) -> Picture:
    with picture(6.4, 3.6 + 0.17 * len(bands), path) as figure:
        panel = figure.subplots()
        lines = _curves(panel, bands, quantity, objective)
        panel.set_title(plain(title, 80))
        figure.legend(lines, [plain(band[0], 90) for band in bands], loc="outside lower center")
    return figure


def plot_sensitivity(
    title: str, panels: dict[str, tuple[str, list[Band]]], metric: str, objective: str, path: Any
) -> Picture:
    """`panels` maps each method to the setting on its x axis, and a line for each choice of the other settings."""
    with picture(3.1 * len(panels) + 1.6, 3.6, path) as figure:
        figure.suptitle(plain(title, 80))
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for panel, (method, (setting, bands)) in zip(row, panels.items(), strict=True):
            crowded = len(bands) > MOST_LABELLED
            lines = []
            for i, (_, x, mean, error) in enumerate(bands):
                look = (
                    {"color": COLOURS[0], "alpha": 0.3, "linewidth": 0.7}
                    if crowded
                    else {"color": COLOURS[i], "marker": "o", "markersize": 3}
                )
                lines.append(
                    panel.errorbar(
                        [plain(v, 14) if isinstance(v, str) else v for v in x], mean, None if crowded else error, **look
                    )[0]
                )
            x = bands[0][1]
            if not isinstance(x[0], str) and min(x) > 0 and max(x) >= 8 * min(x):
                panel.set_xscale("log")
                panel.xaxis.set_minor_locator(NullLocator())
            if not isinstance(x[0], str) and len(x) <= 8:
                panel.set_xticks(list(x), [f"{value:.3g}" for value in x])
            if crowded:
                panel.legend(lines[:1], [f"each of {len(bands)} settings"])
            elif len(bands) > 1:
                panel.legend(lines, [plain(band[0], 30) for band in bands])
            panel.set(title=plain(method, 36), xlabel=plain(setting))
            panel.grid(alpha=0.25)
        means = np.concatenate([band[2] for _, bands in panels.values() for band in bands])
        if _is_error(metric) and len(means := means[means > 0]) and means.max() > 8 * means.min():
            row[0].set_yscale("log")
        row[0].set_ylabel(METRICS[metric].format(objective=objective))
    return figure
