"""A small model as a graph: states, their actions, and where those lead."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeGuard

import networkx
import numpy as np

from ... import limits
from ...errors import NotApplicable
from ...model.mdp import MDP
from ...support.arrays import Indices, owners
from ...support.files import replacing
from ...support.words import number, printable

SHADES = ["#DCEBF7", "#FCE6D2", "#DAF1E6", "#F5E0EC", "#FBF3CF", "#E6E1F4"]
BEST, OTHER = "#C8401B", "#80868C"
MOST_OUTCOMES = 400


def diagram(mdp: MDP, optimal: Indices, gain: float, path: str | Path | None) -> Any:
    """Write DOT if the path ends in .dot or .gv; otherwise return a figure, and save it if there is a path."""
    graph = _bipartite(mdp, set(optimal.tolist()))
    title = f"{mdp.title}: optimal gain {gain:.6g}"
    if _is_dot(path):
        with replacing(path) as file:
            file.write(_dot(graph, title))
        return None
    return _figure(graph, title, path)


def _is_dot(path: str | Path | None) -> TypeGuard[str | Path]:
    return path is not None and Path(path).suffix.lower() in (".dot", ".gv")


def check_size(mdp: MDP, path: str | Path | None) -> None:
    room = 50 if _is_dot(path) else 1
    if mdp.transitions.states > room * limits.DRAWN_STATES or mdp.transitions.size > room * MOST_OUTCOMES:
        raise NotApplicable(
            f"a drawing holds {limits.DRAWN_STATES} states and {MOST_OUTCOMES} transitions (DOT, 50 times that), "
            f"and this model has {mdp.size_in_words()}; make it smaller with --set, or try solve --plot"
        )


def _bipartite(mdp: MDP, optimal: set[int]) -> Any:
    """States are the nodes ("s", i) and pairs the nodes ("a", i)."""
    graph, transitions, components = networkx.DiGraph(), mdp.transitions.merged(), mdp.graph.end_components
    for state, name in enumerate(mdp.states):
        graph.add_node(
            ("s", state), lines=name.split(",") if mdp.variables else [name], component=int(components.label[state])
        )
    names = mdp.space.actions_of()
    for pair, state in enumerate(owners(mdp.first_pair).tolist()):
        facts = []
        if mdp.reward[pair]:
            facts.append(f"{mdp.objective} {number(float(mdp.reward[pair]), 5)}")
        if mdp.duration is not None:
            facts.append(f"time {number(float(mdp.duration[pair]), 3)}")
        if mdp.paid_once is not None and mdp.paid_once[pair]:
            facts.append(f"once {number(float(mdp.paid_once[pair]), 3)}")
        component = int(components.label[state]) if components.internal[pair] else -1
        graph.add_node(("a", pair), lines=[names[pair], *facts], component=component, best=pair in optimal)
        graph.add_edge(("s", state), ("a", pair), label="", best=pair in optimal)
        for k in range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1]):
            p = float(transitions.probability[k])
            graph.add_edge(
                ("a", pair),
                ("s", int(transitions.successor[k])),
                label=number(p, 3) if p < 1 else "",
                best=pair in optimal,
            )
    return graph


def _dot(graph: Any, title: str) -> str:
    def text(*lines: str) -> str:
        escaped = (printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
        return '"' + "\\n".join(escaped) + '"'

    def ink(data: dict[str, Any]) -> str:
        return f'color="{BEST}", penwidth=2' if data["best"] else f'color="{OTHER}"'

    lines = ["digraph mdp {", f"  label={text(title)}; labelloc=t; rankdir=LR;"]
    for (kind, index), data in graph.nodes(data=True):
        look = (
            "shape=ellipse, style=filled, fillcolor=white"
            if kind == "s"
            else f"shape=box, style=rounded, fontsize=10, {ink(data)}"
        )
        node, group = f"{kind}{index} [label={text(*data['lines'])}, {look}];", data["component"]
        cluster = (
            f'subgraph cluster_{group} {{ label=""; style=filled; color="{SHADES[group % len(SHADES)]}"; {node} }}'
        )
        lines.append(f"  {node if group < 0 else cluster}")
    for (kind, index), (to_kind, to), data in graph.edges(data=True):
        head = ", arrowhead=none" if kind == "s" else ""
        lines.append(f"  {kind}{index} -> {to_kind}{to} [label={text(data['label'])}, fontsize=9, {ink(data)}{head}];")
    return "\n".join([*lines, "}", ""])


def _layout(graph: Any) -> dict[Any, Any]:
    """Positions in inches, with neighbours about an inch apart and the longer side across."""
    links = networkx.Graph(graph)
    for a, b, data in links.edges(data=True):
        data["length"] = 1.0 if graph.nodes[a]["component"] == graph.nodes[b]["component"] >= 0 else 1.35
    parts = [min(part) for part in networkx.connected_components(links)]
    links.add_edges_from(zip(parts, parts[1:], strict=False), length=2.5)
    nodes, distance = list(links), networkx.floyd_warshall_numpy(links, weight="length")
    # Start from classical scaling, which unfolds chains and rings that a circular start leaves twisted.
    squares = distance**2 - (distance**2).mean(axis=0)
    size, axes = np.linalg.eigh(-(squares - squares.mean(axis=1, keepdims=True)) / 2)
    start = axes[:, :-3:-1] * np.sqrt(size[:-3:-1].clip(0)) + np.random.default_rng(0).normal(0, 0.1, (len(nodes), 2))
    placed = networkx.kamada_kawai_layout(links, pos=dict(zip(nodes, start, strict=True)), weight="length")
    points = np.array([placed[node] for node in nodes])
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    typical = np.median([np.linalg.norm(placed[a] - placed[b]) for a, b in links.edges])
    points *= (1.1 + len(nodes) / 50) / typical * np.where(points[0] * (1, -1) > 0, -1, 1)
    return dict(zip(nodes, _apart(points, _radii(graph)), strict=True))


def _radii(graph: Any) -> Any:
    """Roughly the room that each node's label needs, in inches."""
    sizes = [
        (min(max(map(len, lines)), 24) * (0.1 if kind == "s" else 0.065), 0.17 * len(lines))
        for (kind, _), lines in graph.nodes(data="lines")
    ]
    return np.hypot(*np.transpose(sizes)) / 2 + 0.2


def _apart(points: Any, radii: Any) -> Any:
    """Push overlapping nodes away from each other."""
    for _ in range(200):
        offset = points[:, None] - points
        distance = np.linalg.norm(offset, axis=2) + 1e-9
        overlap = (radii[:, None] + radii - distance).clip(0) * (1 - np.eye(len(points)))
        if overlap.max() < 0.01:
            break
        points = points + 0.4 * (offset * (overlap / distance)[..., None]).sum(axis=1)
    return points


def _figure(graph: Any, title: str, path: str | Path | None) -> Any:
    from matplotlib.lines import Line2D
    from matplotlib.patches import FancyArrowPatch, Patch

    from .canvas import picture, plain

    at = _layout(graph)
    points = np.array(list(at.values()))
    middle, extent = (
        (points.max(axis=0) + points.min(axis=0)) / 2,
        np.maximum(np.ptp(points, axis=0) + 2 * _radii(graph).max() + 0.5, (5, 1.8)),
    )
    with picture(extent[0], extent[1] + 0.7, path) as figure:
        panel: Any = figure.subplots()
        panel.set(
            xlim=middle[0] + extent[0] * np.array([-0.5, 0.5]),
            ylim=middle[1] + extent[1] * np.array([-0.5, 0.5]),
            aspect=1,
        )
        panel.set_title(plain(title, 80))
        panel.axis("off")
        boxes = {}
        for node, data in graph.nodes(data=True):
            state, ink = node[0] == "s", BEST if data.get("best") else OTHER
            shape = (
                "circle,pad=0.4"
                if state and len("".join(data["lines"])) < 4
                else "round,pad=0.5"
                if state
                else "square,pad=0.25"
            )
            frame = {
                "boxstyle": shape,
                "facecolor": "white",
                "edgecolor": "black" if state else ink,
                "linewidth": 1.2 if state else 0.7,
            }
            label = "\n".join(plain(line, 24) for line in data["lines"])
            look = (
                {"fontsize": 10, "weight": "bold"}
                if state
                else {"fontsize": 7.5, "color": BEST if data["best"] else "#50555A"}
            )
            boxes[node] = panel.text(
                *at[node], label, ha="center", va="center", bbox=frame, zorder=4, **look
            ).get_bbox_patch()
        for a, b, data in graph.edges(data=True):
            if (group := graph.nodes[a]["component"]) == graph.nodes[b]["component"] >= 0:
                shade = SHADES[group % len(SHADES)]
                panel.plot(
                    *np.transpose([at[a], at[b]]),
                    color=shade,
                    linewidth=66,
                    solid_capstyle="round",
                    zorder=0,
                    clip_on=False,
                )
            bend, ink = 0.3 * graph.has_edge(b, a), BEST if data["best"] else OTHER
            arrow: dict[str, Any] = {
                "arrowstyle": "-|>" if a[0] == "a" else "-",
                "connectionstyle": f"arc3,rad={bend}",
                "mutation_scale": 11,
            }
            ends: dict[str, Any] = {"patchA": boxes[a], "patchB": boxes[b], "shrinkA": 0, "shrinkB": 1}
            panel.add_artist(
                FancyArrowPatch(
                    at[a], at[b], color=ink, linewidth=1.6 if data["best"] else 0.8, zorder=2, **arrow, **ends
                )
            )
            step = at[b] - at[a]
            backing = {"boxstyle": "round,pad=0.1", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
            spot = at[a] + 0.52 * step + bend / 2 * np.array([step[1], -step[0]])
            panel.text(*spot, data["label"], fontsize=7, color=ink, ha="center", va="center", bbox=backing, zorder=3)
        figure.draw_without_rendering()  # gives the boxes their sizes, at which the arrows stop
        keys = [
            Line2D([], [], color=BEST, linewidth=1.6),
            Line2D([], [], color=OTHER, linewidth=0.8),
            Patch(color=SHADES[0]),
        ]
        figure.legend(keys, ["optimal action", "other action", "end component"], loc="outside lower center", ncols=3)
    return figure
