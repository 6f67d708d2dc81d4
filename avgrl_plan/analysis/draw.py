"""`draw`: a model with its solution marked."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..display.figures.diagram import check_size, diagram
from ..model.mdp import MDP, require_model
from .solve import solve


def draw(mdp: MDP, path: str | Path | None = None) -> Any:
    """Draw a small model with its end components shaded and its optimal actions marked.

    Returns a matplotlib figure, saved to `path` if that is given; a .dot path gets Graphviz's text instead.
    """
    require_model(mdp)
    check_size(mdp, path)
    solution = solve(mdp)
    return diagram(mdp, solution.policy.pairs, solution.start_gain, path)
