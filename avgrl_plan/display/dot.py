"""A model's diagram as text for Graphviz."""

from __future__ import annotations

from typing import Any

from ..support.words import printable
from .diagram import BEST, OTHER, SHADES


def dot_text(graph: Any, title: str) -> str:
    def text(*lines: str) -> str:
        escaped = (printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
        return '"' + "\\n".join(escaped) + '"'

    def ink(data: dict[str, Any]) -> str:
        return f'color="{BEST}", penwidth=2' if data["best"] else f'color="{OTHER}"'

    lines = ["digraph mdp {", f"  label={text(title)}; labelloc=t; rankdir=LR;"]
    for (kind, index), data in graph.nodes(data=True):
        if kind == "s":
            look = "shape=ellipse, style=filled, fillcolor=white"
        else:
            look = f"shape=box, style=rounded, fontsize=10, {ink(data)}"
        node, group = f"{kind}{index} [label={text(*data['lines'])}, {look}];", data["component"]
        cluster = (
            f'subgraph cluster_{group} {{ label=""; style=filled; color="{SHADES[group % len(SHADES)]}"; {node} }}'
        )
        lines.append(f"  {node if group < 0 else cluster}")
    for (kind, index), (to_kind, to), data in graph.edges(data=True):
        head = ", arrowhead=none" if kind == "s" else ""
        lines.append(f"  {kind}{index} -> {to_kind}{to} [label={text(data['label'])}, fontsize=9, {ink(data)}{head}];")
    return "\n".join([*lines, "}", ""])
