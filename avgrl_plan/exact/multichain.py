"""Models whose optimal gain differs by state.

Each maximal end component is solved on its internal actions. Then each becomes one node, which may stop
and keep that gain or take an action that leaves. No policy can wander among the nodes for ever, so a
state's optimal gain is the best expected gain at stopping.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import EPS, INDEX, Floats, Indices, grouped, lengths, owners, segment_max, segment_sum
from ..bellman.certificate import Answer, Bounds
from ..bellman.problem import Problem
from ..bellman.values import by_state
from ..graph.digraph import state_graph, strong_components
from ..graph.end_components import EndComponents
from ..graph.moves import Moves
from ..graph.routing import Router
from ..jit import kernel
from .stopping import total_reward


class Certified(NamedTuple):
    """An answer by state."""

    policy: Indices
    gain: Floats
    lower: Floats
    upper: Floats
    acceptable: bool
    steps: str


def solve_by_components(
    problem: Problem,
    components: EndComponents,
    method: Callable[[Problem, float | None], Answer],
    tolerance: float | None,
) -> Certified:
    states, blocks = grouped(components.label, components.number)
    pairs, first_pair = problem.pairs_of(states, components.internal)
    inner = problem.restrict(states, blocks, pairs, first_pair)
    answer = method(inner, tolerance)

    node = components.label.copy()
    transient = np.flatnonzero(node < 0)
    node[transient] = components.number + np.arange(len(transient))
    collapsed, original = _collapse(problem, components, node)
    choice, gain, lower, upper, closed = _choose_exits(collapsed, original < 0, answer.bounds, tolerance)

    exits = original[choice[:-1]]
    exits = exits[exits >= 0]
    exit_states = np.searchsorted(problem.moves.first_pair, exits.astype(INDEX), side="right") - 1
    doors = np.isin(states, exit_states, kind="table")
    if doors.any():
        leaving = by_state(segment_max(doors, blocks), blocks)
        Router(inner.moves).route(answer.policy, np.flatnonzero(doors), leaving & ~doors)
    policy = np.empty(problem.moves.states, INDEX)
    policy[states] = pairs[answer.policy]
    policy[exit_states] = exits
    steps = f"{components.number:,} end component{'s' * (components.number > 1)}; {answer.steps}"
    return Certified(policy, gain[node], lower[node], upper[node], answer.bounds.acceptable and closed, steps)


def _collapse(problem: Problem, components: EndComponents, node: Indices) -> tuple[Moves, Indices]:
    """The moves between nodes, ending in one absorbing node, and the model's pair behind each (-1: stop)."""
    moves, end = problem.moves, int(node.max()) + 1
    exits = np.flatnonzero(~components.internal)
    exit_node = node[owners(moves.first_pair)[exits]]
    rows = moves.select(exits, rename=node)
    # Staying in a node only delays, so each action is conditioned on leaving.
    moving = rows.successor != np.repeat(exit_node, lengths(rows.first_outcome))
    first = np.append(0, np.cumsum(moving))[rows.first_outcome]
    weight = rows.probability[moving]
    weight /= np.repeat(segment_sum(weight, first), np.diff(first))
    stops = np.append(np.arange(components.number), end)
    stacked = Moves.of(
        [0],
        np.append(np.arange(len(stops)), len(stops) + first),
        np.append(np.full(len(stops), end), rows.successor[moving]),
        np.append(np.ones(len(stops)), weight),
    )
    order, first_pair = grouped(np.append(stops, exit_node), end + 1)
    return stacked.select(order, first_pair), np.append(np.full(len(stops), -1), exits)[order]


def _choose_exits(
    moves: Moves, stops: Indices, inner: Bounds, tolerance: float | None
) -> tuple[Indices, Floats, Floats, Floats, bool]:
    """The best pair of each node, its gain with bounds, and whether those are narrow enough."""
    payoffs = np.zeros((3, moves.pairs))
    payoffs[:, np.flatnonzero(stops)[:-1]] = inner.gain, inner.lower, inner.upper
    count, label = strong_components(state_graph(moves))
    choice = moves.first_pair[:-1].copy()
    gain, lower, upper = worth = np.zeros((3, moves.states))
    _work_backwards(moves, payoffs, *grouped(label, count), label, choice, worth)

    def closed() -> bool:
        allowed = tolerance or np.maximum(
            5e-9 * abs(gain), 4 * np.median(inner.upper - inner.lower) + 4 * inner.required.min()
        )
        return bool((upper - lower <= allowed).all())

    if count == moves.states or (closed() and (tolerance or np.ptp(inner.gain) == 0)):
        return choice, gain, lower, upper, closed()
    # With a toll on each step, values whose residual is below the toll are a lower bound; a bonus gives an upper.
    paid = np.append(np.ones(moves.pairs - 1), 0)
    scale = abs(inner.gain[inner.gain != 0]).min(initial=abs(inner.gain).max() + (inner.upper - inner.lower).max())
    for relative_toll in (1e-16, 1e-24):
        toll = max(relative_toll * scale, 1e-27 * abs(inner.gain).max(), 1e-280)
        if solved := total_reward(moves, payoffs[1] - toll * paid - 2 * EPS * abs(payoffs[1]), toll):
            lower, choice = solved[0] - 8 * EPS * abs(solved[0]), solved[1]
            gain = lower
        if not closed() and (solved := total_reward(moves, payoffs[2] + toll * paid + 2 * EPS * abs(payoffs[2]), toll)):
            upper = np.minimum(upper, solved[0] + 8 * EPS * abs(solved[0]))
        if closed():
            break
    return choice, (lower + upper) / 2, lower, upper, closed()


@kernel
def _work_backwards(
    moves: Moves, payoffs: Floats, nodes: Indices, first: Indices, label: Indices, choice: Indices, worth: Floats
) -> None:
    """Fill `worth` (estimate, lower, upper) from the last strong component to the first.

    That is exact for a lone node. Nodes on a cycle get the worst and the best that can follow it.
    """
    value = np.zeros(3)
    for component in range(1, len(first) - 1):
        members = nodes[first[component] : first[component + 1]]
        node, worst, best = members[0], np.inf, -np.inf
        worth[:, node] = -np.inf
        for member in members:
            for pair in range(moves.first_pair[member], moves.first_pair[member + 1]):
                outcomes, size = range(moves.first_outcome[pair], moves.first_outcome[pair + 1]), 0.0
                for row in range(3):
                    value[row] = payoffs[row, pair]
                for k in outcomes:
                    after = moves.successor[k]
                    if label[after] != component:
                        worst = min(worst, payoffs[1, pair] + worth[1, after])
                        best = max(best, payoffs[2, pair] + worth[2, after])
                        size += moves.probability[k] * abs(worth[0, after])
                        for row in range(3):
                            value[row] += moves.probability[k] * worth[row, after]
                rounding = (len(outcomes) + 2) * EPS * size
                worth[2, node] = max(worth[2, node], value[2] + rounding)
                if value[0] > worth[0, node]:
                    worth[0, node], worth[1, node], choice[member] = value[0], value[1] - rounding, pair
        if len(members) > 1:
            for member in members:
                worth[0, member], worth[1, member], worth[2, member] = (worst + best) / 2, worst, best
        else:
            worth[1, node], worth[2, node] = max(worth[1, node], worst), min(worth[2, node], best)
