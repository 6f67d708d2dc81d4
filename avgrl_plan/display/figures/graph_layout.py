"""Where a diagram's nodes go. Lengths are in inches, and were chosen by eye."""

from __future__ import annotations

from typing import Any

import networkx
import numpy as np

from ...support.arrays import EPS

INNER_EDGE, OUTER_EDGE, BETWEEN_PARTS = 1.0, 1.35, 2.5  # so that end components and separate parts stand apart
JITTER = 0.1  # parts nodes that scaling puts in the same place
SHORTEST_EDGE, NODES_AN_INCH = 1.1, 50  # a typical edge grows with the graph, whose middle gets crowded
LONGEST_LABEL = 24  # characters; a longer one would push the other nodes far apart
CHARACTER_WIDTH = {"s": 0.1, "a": 0.065}
LINE_HEIGHT, PADDING = 0.17, 0.2  # around a label
MOST_PUSHES, PUSH_SHARE, SLIGHT_OVERLAP = 200, 0.4, 0.01  # a whole push would overshoot where three nodes meet


def node_positions(graph: Any) -> dict[Any, Any]:
    """Positions in inches, with neighbours about an inch apart and the longer side across."""
    links = networkx.Graph(graph)
    for a, b, data in links.edges(data=True):
        is_inner = graph.nodes[a]["component"] == graph.nodes[b]["component"] >= 0
        data["length"] = INNER_EDGE if is_inner else OUTER_EDGE
    parts = [min(part) for part in networkx.connected_components(links)]
    links.add_edges_from(zip(parts, parts[1:], strict=False), length=BETWEEN_PARTS)
    nodes, distance = list(links), networkx.floyd_warshall_numpy(links, weight="length")
    # Start from classical scaling, which unfolds chains and rings that a circular start leaves twisted.
    squares = distance**2 - (distance**2).mean(axis=0)
    size, axes = np.linalg.eigh(-(squares - squares.mean(axis=1, keepdims=True)) / 2)
    start = axes[:, :-3:-1] * np.sqrt(size[:-3:-1].clip(0))
    start += np.random.default_rng(0).normal(0, JITTER, start.shape)
    placed = networkx.kamada_kawai_layout(links, pos=dict(zip(nodes, start, strict=True)), weight="length")
    points = np.array([placed[node] for node in nodes])
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    typical = np.median([np.linalg.norm(placed[a] - placed[b]) for a, b in links.edges])
    points *= (SHORTEST_EDGE + len(nodes) / NODES_AN_INCH) / typical
    points *= np.where(points[0] * (1, -1) > 0, -1, 1)  # the first state goes to the top left
    return dict(zip(nodes, _apart(points, node_radii(graph)), strict=True))


def node_radii(graph: Any) -> Any:
    """Roughly the room that each node's label needs, in inches."""
    sizes = [
        (min(max(map(len, lines)), LONGEST_LABEL) * CHARACTER_WIDTH[kind], LINE_HEIGHT * len(lines))
        for (kind, _), lines in graph.nodes(data="lines")
    ]
    return np.hypot(*np.transpose(sizes)) / 2 + PADDING


def _apart(points: Any, radii: Any) -> Any:
    """Push overlapping nodes away from each other."""
    for _ in range(MOST_PUSHES):
        offset = points[:, None] - points
        distance = np.linalg.norm(offset, axis=2) + EPS
        overlap = (radii[:, None] + radii - distance).clip(0) * (1 - np.eye(len(points)))
        if overlap.max() < SLIGHT_OVERLAP:
            break
        points = points + PUSH_SHARE * (offset * (overlap / distance)[..., None]).sum(axis=1)
    return points
