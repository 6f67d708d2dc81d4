"""What the benchmarks share."""

from __future__ import annotations

import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from avgrl_plan.graph.transition_graph import TransitionGraph
from avgrl_plan.model.mdp import MDP


def timed(function: Callable[[], Any]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def best_of(repeats: int, function: Callable[[], Any]) -> float:
    return min(timed(function) for _ in range(repeats))


def megabytes(usage: Any = None) -> float:
    """The peak memory of this process, or of a finished child."""
    return (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def header(*names: str) -> None:
    print()
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def afresh(mdp: MDP) -> MDP:
    """Without what earlier calls found out about its transitions, which would flatter the next."""
    return replace(mdp, graph=TransitionGraph(mdp.transitions))
