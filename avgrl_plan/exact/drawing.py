"""`draw`: a model with its solution marked."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..model import MDP, require_model
from ..pictures.diagram import check_size, diagram
from .driver import solve


def draw(mdp: MDP, path: str | Path | None = None) -> Any:
    """Draw a small model with its end components shaded and its optimal actions marked.

    Returns a matplotlib figure, saved to `path` if that is given; a .dot path gets Graphviz's text instead.
    """
    require_model(mdp)
    check_size(mdp, path)
    solution = solve(mdp)
    return diagram(mdp, mdp.first_pair[:-1] + solution.policy, solution.start_gain, path)
