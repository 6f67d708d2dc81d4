"""Sample paths against time."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from ...model.variable_columns import variables_in
from ...support.arrays import Array
from ..policy_summary import Axis, varying_variables
from .canvas import COLOURS, GRID_OPACITY, Picture, picture, plain
from .policy_map import name_ticks

if TYPE_CHECKING:
    from ...analysis.paths import Paths

MOST_RUNS, MOST_VARIABLES = 6, 6  # more could not be told apart
MOST_POINTS = 20_000  # of a line; a longer path is drawn at steps that are evenly spread


def plot_paths(paths: Paths, path: Any) -> Picture:
    mdp, (runs, steps) = paths.mdp, paths.pair.shape
    shown = np.s_[:MOST_RUNS, :: -(-steps // MOST_POINTS)]
    states, start = paths.state[shown], paths.time[shown]
    series: dict[str, Any] = variables_in(mdp, states.ravel(), list(islice(varying_variables(mdp), MOST_VARIABLES)))
    panels: list[Any] = [(name, values, None) for name, values in series.items()]
    panels = panels or [("state", states.ravel(), mdp.states)]
    panels.append(("action", mdp.space.action_codes(paths.pair[shown].ravel()), mdp.space.action_names))
    with picture(7, 1.3 * len(panels) + 2.2, path) as figure:
        first_runs = f" (the first {MOST_RUNS} runs)" if runs > MOST_RUNS else ""
        figure.suptitle(plain(f"{mdp.title}: {paths.policy_name or 'the policy'}", 70) + first_runs)
        *upper, last = figure.subplots(len(panels) + 1, sharex=True)
        for panel, (name, values, names) in zip(upper, panels, strict=True):
            _draw_steps(panel, start, _heights(panel, name, values, names).reshape(states.shape))
        end = paths.time[:MOST_RUNS] + paths.duration[:MOST_RUNS]
        with np.errstate(all="ignore"):
            _draw_steps(last, end[shown], (paths.reward[:MOST_RUNS].cumsum(axis=1) / end)[shown])
        last.set(xlabel="time" if paths.is_timed else "step", ylabel=f"mean {mdp.objective}\nso far")
    return figure


def _heights(panel: Any, name: str, values: Array, names: Any) -> Array:
    """Also labels the axis. `names` are given where the values are positions among them."""
    panel.set_ylabel(plain(name, 16))
    if names is None and values.dtype.kind not in "Ub":
        panel.yaxis.set_major_locator(MaxNLocator(4, integer=bool((values % 1 == 0).all())))
        return values
    axis = Axis(name, values)
    label = axis.label if names is None else lambda position: names[int(axis.values[position])]
    name_ticks(panel.yaxis, lambda position: plain(label(position), 24), len(axis.values), 4)
    return axis.position


def _draw_steps(panel: Any, times: Array, heights: Array) -> None:
    for colour, time, height in zip(COLOURS, times, heights, strict=False):
        panel.plot(time, height, drawstyle="steps-post", color=colour, linewidth=0.9)
    panel.grid(alpha=GRID_OPACITY)
