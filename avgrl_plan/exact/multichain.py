"""Models whose optimal gain differs by state: solve each maximal end component, then choose which to leave."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import INDEX, Floats, Indices, Mask, grouped, owner_of, segment_max
from ..bellman.certificate import Answer
from ..bellman.float_chain import WarmStart
from ..bellman.problem import Problem
from ..bellman.values import by_state
from ..graph.end_components import EndComponents
from ..graph.routing import Router
from .exits import choose_exits
from .stopping import GAIN, LOWER, UPPER

Method = Callable[[Problem, float | None], Answer]


class Findings(NamedTuple):
    """An answer by state."""

    policy: Indices
    gain: Floats
    lower: Floats
    upper: Floats
    certified: Mask
    steps: str
    obstacle: str = ""  # why the bounds are open, if that is known
    open_within: bool = False  # whether the method itself left some end component's bounds open
    start: WarmStart | None = None


def solve_by_components(
    problem: Problem, components: EndComponents, method: Method, tolerance: float | None
) -> Findings:
    states, blocks = grouped(components.label, components.number)
    pairs, first_pair = problem.pairs_of(states, components.internal)
    inner = problem.restrict(states, blocks, pairs, first_pair)
    answer = method(inner, tolerance)

    node = components.label.copy()
    transient = np.flatnonzero(node < 0)
    node[transient] = components.number + np.arange(len(transient))
    exits = choose_exits(problem, components, node, answer.bounds, tolerance)

    taken = exits.pair[exits.pair >= 0]
    exit_states = owner_of(problem.moves.first_pair, taken)
    if (doors := np.isin(states, exit_states, kind="table")).any():
        leaving = by_state(segment_max(doors, blocks), blocks)
        Router(inner.moves).route(answer.policy, np.flatnonzero(doors), leaving & ~doors)
    policy = np.empty(problem.moves.states, INDEX)
    policy[states] = pairs[answer.policy]
    policy[exit_states] = taken
    steps = f"{components.number:,} end component{'s' * (components.number > 1)}; {answer.steps}"
    if exits.steps:
        steps += f"; exits chosen by {exits.steps}"
    obstacle, open_within = answer.obstacle or exits.obstacle, not answer.bounds.certified.all()
    gain, lower, upper = (exits.worth[row][node] for row in (GAIN, LOWER, UPPER))
    return Findings(policy, gain, lower, upper, exits.certified[node], steps, obstacle, open_within)
