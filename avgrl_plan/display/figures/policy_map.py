"""A policy, and a value such as its bias, over one or two of a model's variables."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap, SymLogNorm
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ...model.lottery import Lottery
from ...model.mdp import MDP
from ...model.policy import Policy
from ...support.arrays import Array, Floats, Indices, Mask
from ..policy_summary import Axis, choice_codes
from .canvas import COLOURS, GRID_OPACITY, Picture, picture, plain
from .policy_view import slices_of

LARGEST_DRAWN = 1e250  # matplotlib's margins and ticks overflow near the end of the floats
WIDEST_LINEAR = 1e6  # times the value of the lowest tenth of the states, which would all be drawn as 0
RARE = 1e-6  # of the time in a slice: a cell that has less is drawn pale
PALE = 0.3  # its opacity
ROW_LETTERS, MOST_TEXT_ROWS = 75, 26  # what fits in the cells of one panel
DARK = 0.5  # the brightness of a cell below which its text is white


class _Shown(NamedTuple):
    """One slice's numbers, by state."""

    axes: list[Axis]
    choice: Indices  # among `names`
    names: list[str]
    values: Floats
    label: str
    is_rare: Mask


def plot_policy(
    mdp: MDP,
    policy: Policy | Lottery,
    frequency: Floats | None,
    values: Array,
    label: str,
    title: str,
    path: Any,
    *,
    along: Any = None,
    at: Any = None,
    whole: bool = False,
) -> Picture:
    """With a value for each state beside it. A model with no variables is laid out along its list of states."""
    actions, action_names = choice_codes(policy)
    slices = slices_of(mdp, actions, frequency, along, at, whole)
    is_line, shown = len(slices[0].axes) == 1, actions[np.concatenate([part.states for part in slices])]
    # On a line, an action's argument reads as a scale, so the values between those in use keep their places.
    used = np.arange(shown.min(), shown.max() + 1) if is_line and mdp.variables else np.unique(shown)
    names = action_names.take(used)
    width, height = (6.4, 4.6) if is_line else (9.6, 3.7)
    with picture(width, height * len(slices) + 0.4, path) as figure:
        figure.suptitle(f"{plain(mdp.title)}: {plain(title, 90)}")
        for part, (where, states, axes, is_cut) in zip(
            figure.subfigures(len(slices), squeeze=False)[:, 0], slices, strict=True
        ):
            numbers = np.where(abs(values[states]) <= LARGEST_DRAWN, values[states], np.nan).astype(float)
            own_label = label + (",\nblank where too large" if np.isnan(numbers).any() else "")
            is_rare = np.zeros(len(states), bool)
            if frequency is not None and not whole:
                is_rare = frequency[states] < RARE * frequency[states].sum()
            remarks = [
                where,
                "cut to where it spends its time" if is_cut else "",
                "pale where it hardly goes" if is_rare.any() and not is_line else "",
            ]
            if any(remarks):
                part.suptitle(plain("; ".join(filter(None, remarks)), 130), fontsize="medium")
            choice = np.searchsorted(used, actions[states])
            (_along_a_line if is_line else _on_a_grid)(part, _Shown(axes, choice, names, numbers, own_label, is_rare))
    return figure


def _linear_part(values: Floats) -> float | None:
    """Where the scale should turn logarithmic, if some states' values dwarf those of the others."""
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    small = 10.0 ** np.ceil(np.log10(np.quantile(sizes, 0.1))) if len(sizes) else 0.0
    return small if sizes.max(initial=0) > WIDEST_LINEAR * small else None


def name_ticks(ruler: Any, label: Any, count: int, most: int = 10) -> None:
    ruler.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ruler.set_major_formatter(FuncFormatter(lambda x, _: label(round(x)) if 0 <= round(x) < count else ""))


def _lay_out(ruler: Any, axis: Axis) -> None:
    name_ticks(ruler, lambda position: plain(axis.label(position), 14), len(axis.values))
    ruler.set_label_text(plain(axis.name))


def _along_a_line(figure: Any, shown: _Shown) -> None:
    axes, choice, names, values, label, _ = shown
    top, bottom = figure.subplots(2, sharex=True)
    order = np.argsort(axes[0].position)
    x, marker = axes[0].position[order], "o" if len(order) <= 60 else ""
    top.plot(x, choice[order], drawstyle="steps-mid", marker=marker, markersize=3.5, color=COLOURS[0])
    top.set(ylim=(-0.5, len(names) - 0.5), ylabel="action")
    name_ticks(top.yaxis, lambda code: plain(names[code], 30), len(names))
    bottom.plot(x, values[order], marker=marker, markersize=3.5, color=COLOURS[1])
    bottom.set_ylabel(label)
    if small := _linear_part(values):
        decades = np.log10(np.nanmax(abs(values)) / small)
        bottom.set_yscale("symlog", linthresh=small, linscale=decades / 5)
        powers = small * 10.0 ** np.linspace(0, decades, 4).round()
        bottom.set_yticks(
            [0, *(tick for tick in (*powers, *-powers) if np.nanmin(values) <= tick / 4 <= np.nanmax(values))]
        )
    _lay_out(bottom.xaxis, axes[0])
    for panel in (top, bottom):
        panel.grid(alpha=GRID_OPACITY)


def _on_a_grid(figure: Any, shown: _Shown) -> None:
    axes, choice, names, values, label, is_rare = shown
    count, small = len(names), _linear_part(values)
    palette = ListedColormap(COLOURS[:count]) if count <= 6 else colormaps["cividis"].resampled(count)
    layers: list[Any] = [
        (choice, "action", {"cmap": palette, "vmin": -0.5, "vmax": count - 0.5}, _short(names).__getitem__),
        (values, label, {"cmap": "viridis", "norm": small and SymLogNorm(small)}, _rounded),
    ]
    opacity = np.ones((len(axes[1].values), len(axes[0].values)))
    opacity[axes[1].position, axes[0].position] = np.where(is_rare, PALE, 1)
    for panel, (layer, title, colouring, as_text) in zip(figure.subplots(1, 2), layers, strict=True):
        cells = np.full(opacity.shape, np.nan)
        cells[axes[1].position, axes[0].position] = layer
        image = panel.imshow(cells, origin="lower", aspect="auto", interpolation="nearest", **colouring)
        bar = figure.colorbar(image)
        if layer is choice:
            name_ticks(bar.ax.yaxis, lambda code: plain(names[code], 30), count, 12)
            image.set_alpha(opacity)
        if len(cells) <= MOST_TEXT_ROWS and cells.shape[1] <= ROW_LETTERS:
            is_dark = (image.to_rgba(layer)[:, :3].mean(axis=1) < DARK) & ~(is_rare & (layer is choice))
            _write_in_cells(panel, axes, list(map(as_text, layer.tolist())), is_dark)
        panel.set_title(title)
        _lay_out(panel.xaxis, axes[0])
        _lay_out(panel.yaxis, axes[1])


def _short(names: list[str]) -> list[str]:
    """Where only one action has arguments, just their values."""
    calls = [re.fullmatch(r"(\w+)\(([^()]*)\)", name) for name in names]
    if len({call[1] for call in calls if call}) > 1:
        return names
    return [re.sub(r"\w+=", "", call[2]) if call else name for call, name in zip(calls, names, strict=True)]


def _rounded(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:.0f}" if 10 <= abs(value) < 1e5 else f"{value + 0.0:.2g}"


def _write_in_cells(panel: Any, axes: list[Axis], texts: list[str], is_dark: Mask) -> None:
    """If they all fit."""
    if (max(map(len, texts)) + 1) * len(axes[0].values) > ROW_LETTERS:
        return
    for x, y, text, dark in zip(axes[0].position, axes[1].position, texts, is_dark, strict=True):
        colour = "white" if dark else "black"
        panel.text(x, y, plain(text), ha="center", va="center", fontsize=6, color=colour, in_layout=False)
