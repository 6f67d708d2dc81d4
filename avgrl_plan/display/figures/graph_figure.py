"""A model's diagram as a figure."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch

from ...support.arrays import Floats
from ..diagram import BEST, OTHER, SHADES
from .canvas import Picture, picture, plain
from .graph_layout import LONGEST_LABEL, node_positions, node_radii

SMALLEST_PANEL = (5, 1.8)  # inches, which the title and the legend need
MARGIN, LEGEND_HEIGHT = 0.5, 0.7  # inches
BEND = 0.3  # of an edge that has one coming back, so that the two do not meet
LONGEST_IN_A_CIRCLE = 3  # characters; more would make it huge
BEST_WIDTH, OTHER_WIDTH, SHADE_WIDTH = 1.6, 0.8, 66  # points; the shade is wide enough to cover the nodes


def plot_graph(graph: Any, title: str, path: str | Path | None) -> Picture:
    position = node_positions(graph)
    points = np.array(list(position.values()))
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    extent = np.maximum(np.ptp(points, axis=0) + 2 * node_radii(graph).max() + MARGIN, SMALLEST_PANEL)
    x_limits, y_limits = np.column_stack([middle - extent / 2, middle + extent / 2])
    with picture(extent[0], extent[1] + LEGEND_HEIGHT, path) as figure:
        panel: Any = figure.subplots()
        panel.set(xlim=x_limits, ylim=y_limits, aspect=1, title=plain(title, 80))
        panel.axis("off")
        boxes = {node: _draw_node(panel, position[node], node[0], data) for node, data in graph.nodes(data=True)}
        for edge in graph.edges:
            _draw_edge(panel, graph, edge, position, boxes)
        figure.draw_without_rendering()  # gives the boxes their sizes, at which the arrows stop
        keys = [
            Line2D([], [], color=BEST, linewidth=BEST_WIDTH),
            Line2D([], [], color=OTHER, linewidth=OTHER_WIDTH),
            Patch(color=SHADES[0]),
        ]
        figure.legend(keys, ["optimal action", "other action", "end component"], loc="outside lower center", ncols=3)
    return figure


def _draw_node(panel: Any, position: Floats, kind: str, data: dict[str, Any]) -> Any:
    """Returns its box."""
    if kind == "s":
        shape = "circle,pad=0.4" if len("".join(data["lines"])) <= LONGEST_IN_A_CIRCLE else "round,pad=0.5"
        frame = {"boxstyle": shape, "facecolor": "white", "edgecolor": "black", "linewidth": 1.2}
        font = {"fontsize": 10, "weight": "bold"}
    else:
        ink = BEST if data["best"] else OTHER
        frame = {"boxstyle": "square,pad=0.25", "facecolor": "white", "edgecolor": ink, "linewidth": 0.7}
        font = {"fontsize": 7.5, "color": BEST if data["best"] else "#50555A"}
    label = "\n".join(plain(line, LONGEST_LABEL) for line in data["lines"])
    return panel.text(*position, label, ha="center", va="center", bbox=frame, zorder=4, **font).get_bbox_patch()


def _draw_edge(panel: Any, graph: Any, edge: Any, position: dict[Any, Any], boxes: dict[Any, Any]) -> None:
    (source, target), data = edge, graph.edges[edge]
    start, end = position[source], position[target]
    if (component := graph.nodes[source]["component"]) == graph.nodes[target]["component"] >= 0:
        shade, line = SHADES[component % len(SHADES)], np.transpose([start, end])
        panel.plot(*line, color=shade, linewidth=SHADE_WIDTH, solid_capstyle="round", zorder=0, clip_on=False)
    bend = BEND if graph.has_edge(target, source) else 0.0
    ink, width = (BEST, BEST_WIDTH) if data["best"] else (OTHER, OTHER_WIDTH)
    arrow = FancyArrowPatch(
        start,
        end,
        arrowstyle="-|>" if source[0] == "a" else "-",
        connectionstyle=f"arc3,rad={bend}",
        mutation_scale=11,
        patchA=boxes[source],
        patchB=boxes[target],
        shrinkA=0,
        shrinkB=1,
        color=ink,
        linewidth=width,
        zorder=2,
    )
    panel.add_artist(arrow)
    step = end - start
    spot = start + 0.52 * step + bend / 2 * np.array([step[1], -step[0]])
    backing = {"boxstyle": "round,pad=0.1", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
    panel.text(*spot, data["label"], fontsize=7, color=ink, ha="center", va="center", bbox=backing, zorder=3)
