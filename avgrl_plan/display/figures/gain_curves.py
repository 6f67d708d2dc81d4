"""The gain against a parameter, a measure or the discount."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator

from ..exact_reports import percent, unit_of_gain
from .canvas import COLOURS, GRID_OPACITY, Picture, picture, plain

if TYPE_CHECKING:
    from ...analysis.discounted_solution import Discounts
    from ...analysis.evaluations import Evaluations
    from ...analysis.frontier import Frontier
    from ...analysis.swept import Sweep


def plot_sweep(sweep: Sweep, path: Any) -> Picture:
    """Along the parameter that has the most values; with policies, the one among those that are tuned."""
    along = max(sweep.tuned or sweep.parameters, key=lambda name: len(set(sweep.values_of(name))))
    x = sweep.values_of(along)
    if any(isinstance(value, str) for value in x):
        x = [plain(str(value)) for value in x]
    lines: dict[str, list[int]] = {}
    has_several = len(set(sweep.policies)) > 1
    for row, point in enumerate(sweep.points):
        parts = [f"{name} = {value}" for name, value in point.items() if name != along]
        lines.setdefault(", ".join([sweep.policies[row], *parts] if has_several else parts), []).append(row)
    with picture(6.2, 3.8, path) as figure:
        panel, legend = figure.subplots(), {}
        for i, (label, rows) in enumerate(lines.items()):
            colour = COLOURS[i] if len(lines) <= len(COLOURS) else colormaps["viridis"](i / len(lines))
            own_x, optima = [x[row] for row in rows], [sweep.optima[row] for row in rows]
            drawn = panel.plot(own_x, [float(sweep.gain[row]) for row in rows], "o-", color=colour, markersize=3)[0]
            if label and (len(lines) <= len(COLOURS) or i in (0, len(lines) - 1)):
                legend[plain(label)] = drawn
            if any(optima):
                gains = [math.nan if best is None else float(best.gain) for best in optima]
                legend["optimal"] = panel.plot(own_x, gains, ":", color="black", linewidth=1)[0]
        if sweep.policies:
            best = [row for row, is_best in enumerate(sweep.is_best) if is_best]
            marked = [x[row] for row in best], [float(sweep.gain[row]) for row in best]
            legend["best"] = panel.plot(*marked, "o", color="black", fillstyle="none", markersize=9)[0]
        if legend:
            panel.legend(list(legend.values()), list(legend))
        if all(isinstance(value, int) for value in x):
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        y_label = sweep.unit if sweep.policies else f"optimal {sweep.unit}"
        panel.set(xlabel=plain(along), ylabel=y_label, title=plain(sweep.name))
        panel.grid(alpha=GRID_OPACITY)
    return figure


def plot_evaluations(evaluations: Evaluations, path: Any) -> Picture:
    mdp, optimum, places = evaluations[0].mdp, evaluations.optimum, range(len(evaluations))
    with picture(6.2, 1.4 + 0.35 * len(evaluations), path) as figure:
        panel = figure.subplots()
        bars = panel.barh(places, [float(one.start_gain) for one in evaluations], color=COLOURS[0])
        panel.set_yticks(places, [plain(one.policy_name, 40) for one in evaluations])
        panel.invert_yaxis()
        if optimum is not None:
            line = panel.axvline(float(optimum.gain), color="black", linestyle=":", linewidth=1)
            figure.legend([line], ["optimal, and each gap to it"], loc="outside lower center")
            panel.bar_label(bars, [percent(optimum.relative_gap(one.start_gain)) for one in evaluations], padding=3)
            panel.margins(x=0.12)
        panel.set(xlabel=unit_of_gain(mdp), title=plain(mdp.title))
    return figure


def plot_frontier(frontier: Frontier, path: Any) -> Picture:
    mdp, columns = frontier.mdp, frontier.columns()
    return _curve(columns["value"], columns["gain"], frontier.measure, f"best {unit_of_gain(mdp)}", mdp.name, path)


def plot_discounts(discounts: Discounts, path: Any) -> Picture:
    mdp, labels = discounts[0].mdp, [str(one.discount) for one in discounts]
    return _curve(
        labels, [one.loss for one in discounts], "discount", f"loss of gain ({mdp.objective})", mdp.name, path
    )


def _curve(x: Sequence[Any], y: Sequence[Any], x_label: str, y_label: str, title: str, path: Any) -> Picture:
    with picture(5.5, 3.6, path) as figure:
        panel = figure.subplots()
        panel.plot(x, list(map(float, y)), "o-", color=COLOURS[0], markersize=4)
        panel.set(xlabel=plain(x_label), ylabel=y_label, title=plain(title))
        panel.grid(alpha=GRID_OPACITY)
    return figure
