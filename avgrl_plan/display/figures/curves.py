"""Learning curves. Bands are one standard error."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.ticker import EngFormatter

from ...errors import NotApplicable
from ...incremental.metrics import CURVES, LIKE_A_GAIN, UNCONVERGED
from ...incremental.recorder import EVEN_CHECKPOINTS
from ...support.arrays import Floats
from ...support.statistics import mean_and_error
from ...support.words import counted
from ..run_reports import entry_name
from .canvas import COLOURS, GRID_OPACITY, Picture, picture, plain

if TYPE_CHECKING:
    from ...experiments.comparison import Comparison
    from ...experiments.runs import Runs

FIRST_LOGARITHMIC_STEP = 100  # before which every method is still at its start
LOGARITHMIC_POINTS = 30  # evenly spread, since the crowded late checkpoints would show only noise
# One method that reaches rounding level should not flatten the others. So an axis of errors ends this far
# below the worst final error, and this far below its top.
BELOW_WORST, BELOW_TOP = 1e-5, 1e-7
ROOM_TO_DIVERGE = 1e3  # times the largest error of the others
SAME_GAIN_DRAWN = 1e-5  # of a gain: a difference that no figure shows
LEVEL_STYLES = {"exact": ":", "best possible": ":", "TD fixed point": "--"}


class Band(NamedTuple):
    label: str
    x: Any
    mean: Floats
    error: Floats
    has_diverged: bool = False


def is_error(quantity: str) -> bool:
    return quantity.endswith("error")


def _draw_band(panel: Any, band: Band, colour: str, style: str = "-") -> Any:
    _, x, mean, error, _ = band
    low = np.maximum(mean - error, mean / 10) if panel.get_yscale() == "log" else mean - error
    panel.fill_between(x, low, mean + error, color=colour, alpha=0.18, linewidth=0)
    return panel.plot(x, mean, style, color=colour)[0]


def draw_curves(panel: Any, bands: Sequence[Band], quantity: str, objective: str, log_x: bool = False) -> list[Any]:
    if is_error(quantity) and any((band.mean > 0).any() for band in bands):
        panel.set_yscale("log")
    lines = []
    for i, (label, x, mean, error, _) in enumerate(bands):
        if log_x:
            first = np.clip(x[-1] / EVEN_CHECKPOINTS, 1, FIRST_LOGARITHMIC_STEP)
            even = np.geomspace(first, x[-1], LOGARITHMIC_POINTS)
        else:
            even = np.arange(EVEN_CHECKPOINTS + 1) * x[-1] // EVEN_CHECKPOINTS
        shown = np.unique(np.searchsorted(x, even).clip(max=len(x) - 1))
        style = "-" if i < len(COLOURS) else "--"
        lines.append(
            _draw_band(panel, Band(label, x[shown], mean[shown], error[shown]), COLOURS[i % len(COLOURS)], style)
        )
    if log_x:
        panel.set_xscale("log")
    else:
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    if panel.get_yscale() == "log":
        _limit_errors(panel, bands)
    panel.set(xlabel="steps", ylabel=CURVES[quantity].format(objective=objective))
    panel.grid(alpha=GRID_OPACITY)
    return lines


def _limit_errors(panel: Any, bands: Sequence[Band]) -> None:
    """A curve that diverges leaves by the top, so that it does not flatten the others."""
    sound = [band for band in bands if not band.has_diverged and (band.mean > 0).any()]
    if not sound:
        return
    bottom, top = panel.get_ylim()
    bottom = max(bottom, BELOW_WORST * max(band.mean[-1] for band in sound))
    if len(sound) < len(bands):
        top = min(top, ROOM_TO_DIVERGE * max(np.nanmax(band.mean) for band in sound))
    panel.set_ylim(max(bottom, BELOW_TOP * top), top)


def _band_of(runs: Runs, quantity: str) -> Band:
    mean, error = mean_and_error(runs.curves[quantity])
    return Band(runs.algorithm, runs.checkpoints, mean, error, bool(runs.diverged.any()))


def draw_level(panel: Any, level: float, style: str = ":") -> Any:
    """A number that is known exactly."""
    return panel.axhline(level, color="black", linestyle=style, linewidth=1)


def plot_runs(runs: Runs, path: Any) -> Picture:
    wanted = ("gain", "policy_gain", "gain_error", "value_error", "regret" if runs.oracle else "recent_reward")
    quantities = [name for name in wanted if name in runs.curves and np.isfinite(runs.curves[name][:, 1:]).any()]
    quantities = quantities or ["gain"]
    with picture(3.3 * len(quantities) + 0.5, 3.2, path) as figure:
        title = plain(f"{runs.title}: {runs.algorithm}, {counted(len(runs.gain), 'run')}", 70)
        figure.suptitle(f"{title} ({UNCONVERGED})" if runs.falls_short else title)
        for panel, quantity in zip(figure.subplots(1, len(quantities), squeeze=False)[0], quantities, strict=True):
            draw_curves(panel, [_band_of(runs, quantity)], quantity, runs.objective, log_x=is_error(quantity))
            if levels := _levels(runs, quantity):
                panel.set_autoscaley_on(True)
                panel.legend([draw_level(panel, level, LEVEL_STYLES[name]) for name, level in levels.items()], levels)
    return figure


def _levels(runs: Runs, quantity: str) -> dict[str, float]:
    fixed, levels = runs.td_fixed_point, {}
    if quantity in LIKE_A_GAIN and np.isfinite(runs.exact_gain):
        levels["exact"] = runs.exact_gain
        if fixed is not None and abs(fixed.gain - runs.exact_gain) > SAME_GAIN_DRAWN * runs.yardstick:
            levels["TD fixed point"] = fixed.gain
    if quantity == "value_error":
        errors = {"best possible": runs.best_value_error, "TD fixed point": fixed and fixed.value_error}
        least_drawn = BELOW_WORST * np.nanmin(runs.curves[quantity][:, -1], initial=np.inf)
        levels = {name: error for name, error in errors.items() if error and error > least_drawn}
    return levels


def plot_comparison(comparison: Comparison, path: Any) -> Picture:
    """Methods that take the very same steps, as several do with their defaults, share a line."""
    groups: dict[str, list[list[tuple[str, Runs]]]] = {}
    for entry in comparison.methods:
        if (runs := entry.runs) is None:
            continue
        lines = groups.setdefault(f"{entry.kind.capitalize()}: {entry.task}", [])
        label = plain(entry_name(entry)) + (f" ({UNCONVERGED})" if runs.falls_short else "")
        if same := [line for line in lines if _same_errors(line[0][1], runs)]:
            same[0].append((label, runs))
        else:
            lines.append([(label, runs)])
    if not groups:
        raise NotApplicable("there is nothing to plot: no planner or learner ran")
    with picture(3.2 * len(groups) + 0.8, 8, path) as figure:
        figure.suptitle(plain(comparison.mdp.name))
        panels = figure.subplots(3, len(groups), squeeze=False, height_ratios=[3, 3, 2.4])
        for column, (name, members) in zip(panels.T, groups.items(), strict=True):
            for panel, first, quantity in zip(column, panels[:, 0], ("gain_error", "value_error"), strict=False):
                bands = [_band_of(line[0][1], quantity) for line in members]
                drawn = draw_curves(panel, bands, quantity, "", log_x=True)
                if panel is not first:
                    panel.set_ylabel("")
            column[0].set_title(name)
            column[2].axis("off")
            labels = ["\n= ".join(label for label, _ in line) for line in members]
            column[2].legend(drawn, labels, loc="upper center")
    return figure


def _same_errors(a: Runs, b: Runs) -> bool:
    return np.allclose(a.curves["value_error"], b.curves["value_error"]) and np.allclose(
        a.gain, b.gain, rtol=SAME_GAIN_DRAWN
    )
