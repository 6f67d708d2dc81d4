"""A study's learning curves and sensitivity plots. Bands and bars are one standard error."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import NullLocator

from ...errors import ModelError
from ...incremental.metrics import LIKE_A_GAIN, METRICS, UNCONVERGED
from ...support.arrays import Floats, Indices
from ...support.statistics import mean_and_error
from ...support.words import number
from ..run_reports import settings_in_words
from .canvas import COLOURS, GRID_OPACITY, Picture, picture, plain
from .curves import Band, draw_curves, draw_level, is_error

if TYPE_CHECKING:
    from ...studies.results import Study

MOST_PANELS, PANELS_A_ROW, MOST_ROWS = 12, 3, 6  # more cannot be read on a page
TICK_DIGITS, ROOM_FOR_TICKS = 3, 36  # the second in characters, under one panel
SMALL_FONT = 6  # points, for a legend within a small panel
EXACT = "exact gain"
MOST_LABELLED = 8  # lines in a legend, or values on an axis
LOGARITHMIC_SPREAD = 8  # values whose greatest is this many times their least get a logarithmic axis


def plot_study_curves(study: Study, path: Any) -> Picture:
    """A panel for each model. Several share one legend of methods, and each has its own of the best settings."""
    models, quantity = list(study.groups)[:MOST_PANELS], study.manifest["curve"]
    methods, is_alone = study.groups[models[0]], len(models) == 1
    columns = min(len(models), PANELS_A_ROW)
    rows = math.ceil(len(models) / columns)
    width, height = (6.4, 3.6) if is_alone else (3.3 * columns + 0.3, 2.6 * rows + 0.6)
    with picture(width, height + 0.17 * len(methods), path) as figure:
        legend: dict[str, Any] = {}
        for place, model in enumerate(models, 1):
            panel, best = figure.add_subplot(rows, columns, place), [study.best_cell(name, model) for name in methods]
            bands = [_curve(study, cell, is_alone) for cell in best]
            lines = draw_curves(panel, bands, quantity, study.objective(best[0]))
            legend |= dict(zip((band.label for band in bands), lines, strict=True))
            legend |= _draw_exact_gains(panel, study, best, quantity)
            if not is_alone and any(study.cells[cell]["varied"] for cell in best):
                settings = (settings_in_words(study.cells[cell], study.cells[cell]["varied"]) for cell in best)
                panel.legend(lines, [plain(text, 36) or "as given" for text in settings], fontsize=SMALL_FONT)
            is_short = quantity == "gain" and not is_alone and study.falls_short(best)
            panel.set_title(plain(model, 44) + (f"\n(some {UNCONVERGED})" if is_short else ""))
        has_choice = any(cell["varied"] for cell in study.cells)
        figure.suptitle(plain(study.name, 70) + (", best settings" if has_choice else "") + _left_out(study, models))
        figure.legend(list(legend.values()), [plain(label, 90) for label in legend], loc="outside lower center")
    return figure


def _curve(study: Study, index: int, in_full: bool) -> Band:
    cell, curve = study.cells[index], study.cell_curves[index]
    label = cell["method"]
    if in_full and cell["varied"]:
        label += f" ({settings_in_words(cell, cell['varied'])})"
    if in_full and study.diverged[index].any():
        label += ", diverged"
    elif in_full and study.manifest["curve"] == "gain" and study.falls_short([index]):
        label += f", {UNCONVERGED}"
    mean, error = np.array(curve["mean"], float), np.array(curve["se"], float)
    return Band(label, np.array(curve["step"]), mean, error, bool(study.diverged[index].any()))


def _draw_exact_gains(panel: Any, study: Study, cells: list[int], quantity: str) -> dict[str, Any]:
    """For a legend. Methods that have other options, or evaluate other policies, have other exact gains."""
    gains = np.unique(study.exact_gains[cells])
    if quantity not in LIKE_A_GAIN:
        return {}
    lines = [draw_level(panel, gain) for gain in gains[np.isfinite(gains)]]
    return {EXACT: lines[0]} if lines else {}


def _left_out(study: Study, models: list[str]) -> str:
    return f" (the first {len(models)} of {len(study.groups)} models)" if len(models) < len(study.groups) else ""


def plot_sensitivity(study: Study, path: Any) -> Picture:
    """A row for each model, and a column for each method that varies a setting."""
    models, metric = list(study.groups)[:MOST_ROWS], study.lead_metric
    methods = [name for name, cells in study.groups[models[0]].items() if study.cells[cells[0]]["varied"]]
    if not methods:
        raise ModelError("the study varies no setting")
    with picture(3.1 * len(methods) + 1.6, 3 * len(models) + 0.6, path) as figure:
        figure.suptitle(plain(study.name, 80) + _left_out(study, models))
        grid = figure.subplots(len(models), len(methods), sharey="row", squeeze=False)
        for row, model in zip(grid, models, strict=True):
            groups = [study.groups[model][method] for method in methods]
            for panel, method, cells in zip(row, methods, groups, strict=True):
                _draw_lines(panel, _sensitivity_bands(study, cells), _draw_exact_gains(panel, study, cells, metric))
                title = "\n".join(plain(part, 36) for part in (model, method) if part)
                mark = f"\n(some {UNCONVERGED})" if metric == "gain" and study.falls_short(cells) else ""
                panel.set(title=title + mark, xlabel=plain("".join(study.cells[cells[0]]["varied"][:1])))
            _label_metric(row[0], study, np.concatenate(groups))
    return figure


def plot_parameters(study: Study, path: Any) -> Picture:
    best_by_model: dict[str, list[int]] = {}
    for model, methods in study.groups.items():
        for best in (study.best_cell(method, model) for method in methods):
            if study.cells[best].get("parameters"):
                best_by_model.setdefault(study.cells[best]["model"], []).append(best)
    if not best_by_model:
        raise ModelError("the study varies no parameter")
    shown = list(best_by_model.items())[:MOST_ROWS]
    with picture(6.4, 3.2 * len(shown) + 0.4, path) as figure:
        figure.suptitle(plain(study.name, 80))
        for panel, (model, cells) in zip(figure.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True):
            bands, exact = _parameter_bands(study, cells)
            _draw_lines(panel, bands, {}, exact if study.lead_metric in LIKE_A_GAIN else [])
            panel.set(title=plain(model), xlabel=plain(next(iter(study.cells[cells[0]]["parameters"]))))
            _label_metric(panel, study, np.array(cells))
    return figure


def _parameter_bands(study: Study, cells: list[int]) -> tuple[list[Band], list[Floats]]:
    """Along the first varied parameter, one for each method and choice of the others; and the exact gains of each."""
    along, *others = study.cells[cells[0]]["parameters"]
    lines: dict[str, list[int]] = {}
    for i in cells:
        parts = study.cells[i]["method"], settings_in_words(study.cells[i], others, "parameters")
        lines.setdefault(", ".join(filter(None, parts)), []).append(i)
    scores = study.metrics[study.lead_metric]
    bands = [
        Band(label, [study.cells[i]["parameters"][along] for i in line], *mean_and_error(scores[line].T))
        for label, line in lines.items()
    ]
    return bands, list(np.unique([study.exact_gains[line] for line in lines.values()], axis=0))


def _label_metric(panel: Any, study: Study, cells: Indices) -> None:
    metric = study.lead_metric
    means = study.metrics[metric][cells].mean(axis=1)
    means = means[means > 0]
    if is_error(metric) and len(means) and means.max() > LOGARITHMIC_SPREAD * means.min():
        panel.set_yscale("log")
    panel.set_ylabel(METRICS[metric].format(objective=study.objective(cells[0])))


def _sensitivity_bands(study: Study, cells: list[int]) -> list[Band]:
    """Along the first varied setting, one for each choice of the others."""
    if not study.cells[cells[0]]["varied"]:  # as where a model has one pair to try
        return []
    along, *others = study.cells[cells[0]]["varied"]
    lines: dict[str, list[int]] = {}
    for i in cells:
        lines.setdefault(settings_in_words(study.cells[i], others), []).append(i)
    scores = study.metrics[study.lead_metric]
    return [
        Band(label, [study.cells[i]["settings"][along] for i in line], *mean_and_error(scores[line].T))
        for label, line in lines.items()
    ]


def _draw_lines(
    panel: Any, bands: list[Band], drawn_before: dict[str, Any], exact_gains: Sequence[Floats] = ()
) -> None:
    """The bands have the same places along the axis."""
    panel.grid(alpha=GRID_OPACITY)
    if not bands:
        return
    x, is_crowded, legend = _places(panel, bands[0].x), len(bands) > MOST_LABELLED, {}
    for i, band in enumerate(bands):
        if is_crowded:
            drawn = panel.errorbar(x, band.mean, color=COLOURS[0], alpha=0.3, linewidth=0.7)
        else:
            drawn = panel.errorbar(x, band.mean, band.error, color=COLOURS[i], marker="o", markersize=3)
        legend[f"each of {len(bands)} settings" if is_crowded else band.label] = drawn[0]
    for gains in exact_gains:
        legend[EXACT] = panel.plot(x, gains, ":", color="black", linewidth=1)[0]
    if labelled := {label: line for label, line in (legend | drawn_before).items() if label}:
        panel.legend(labelled.values(), [plain(label, 40) for label in labelled], frameon=True, edgecolor="none")


def _places(panel: Any, values: list[Any]) -> Any:
    """Marks them on the axis. Texts stand side by side, even if they are alike once shortened."""
    if any(isinstance(value, str) for value in values):
        labels = [plain(number(value, TICK_DIGITS), 18) for value in values]
        panel.set_xticks(range(len(values)), labels, rotation=20 if sum(map(len, labels)) > ROOM_FOR_TICKS else 0)
        return range(len(values))
    if min(values) > 0 and max(values) >= LOGARITHMIC_SPREAD * min(values):
        panel.set_xscale("log")
        panel.xaxis.set_minor_locator(NullLocator())
    if len(values) <= MOST_LABELLED:
        panel.set_xticks(values, [number(float(value), TICK_DIGITS) for value in values])
    return values
