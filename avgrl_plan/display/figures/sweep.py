"""The optimal gain against a parameter."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .canvas import COLOURS, GRID_OPACITY, Picture, picture, plain

if TYPE_CHECKING:
    from ...analysis.sweep import Sweep


def plot_sweep(sweep: Sweep, path: Any) -> Picture:
    x = sweep.columns()["value"]
    if any(isinstance(value, str) for value in x):
        x = [plain(str(value)) for value in x]
    with picture(5.5, 3.6, path) as figure:
        panel = figure.subplots()
        panel.plot(x, list(map(float, sweep.gain)), "o-", color=COLOURS[0], markersize=4)
        panel.set(xlabel=plain(sweep.parameter), ylabel=f"optimal gain ({sweep.objective})", title=plain(sweep.name))
        panel.grid(alpha=GRID_OPACITY)
    return figure
