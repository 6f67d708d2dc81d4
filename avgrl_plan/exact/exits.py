"""Whether to stay in each end component, and which way to leave it.

Each component becomes one node, which may stop and keep its gain or take an action that leaves. No policy
can wander among the nodes for ever, so a state's optimal gain is the best expected gain at stopping.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import EPS, Floats, Indices, Mask, grouped, lengths, owners, segment_sum
from ..bellman.certificate import NEGLIGIBLE, Bounds
from ..bellman.problem import Problem
from ..graph.digraph import state_graph, strong_components
from ..graph.end_components import EndComponents
from ..graph.moves import Moves
from ..jit import kernel
from .stopping import total_reward

# What is known of a node's gain. SLACK is the width that its bounds may have however small the gain is.
GAIN, LOWER, UPPER, SLACK = range(4)
TOLLS = (1e-16, 1e-24)  # as shares of the smallest gain


class Exits(NamedTuple):
    """By node."""

    pair: Indices  # the model's pair to leave by, or -1 to stay
    worth: Floats  # rows GAIN, LOWER, UPPER and SLACK
    certified: Mask


def choose_exits(
    problem: Problem, components: EndComponents, node: Indices, inner: Bounds, tolerance: float | None
) -> Exits:
    moves, original = _collapse(problem, components, node)
    payoffs = np.zeros((4, moves.pairs))
    payoffs[:, np.flatnonzero(original < 0)[:-1]] = inner.gain, inner.lower, inner.upper, 4 * inner.required
    count, label = strong_components(state_graph(moves))
    nodes, first = grouped(label, count)
    choice, worth = moves.first_pair[:-1].copy(), np.zeros((4, moves.states))
    on_cycles = np.array([np.full(moves.states, -np.inf), np.full(moves.states, np.inf)])  # bounds known so far
    smallest = (
        abs(problem.reward[problem.reward != 0]).min(initial=np.inf)
        if not inner.gain.any()
        else abs(inner.gain[inner.gain != 0]).min()
    )
    smallest = max(min(smallest, 1e100), NEGLIGIBLE * abs(inner.gain).max())

    def certify() -> Mask:
        _work_backwards(moves, payoffs, nodes, first, label, on_cycles, choice, worth)
        allowed = tolerance or np.maximum(
            5e-9 * abs(worth[GAIN]), np.maximum(worth[SLACK], 100 * NEGLIGIBLE * smallest)
        )
        return worth[UPPER] - worth[LOWER] <= allowed

    # With a toll on each step, values whose residual is below the toll are a lower bound; a bonus gives an upper.
    certified, steps = certify(), np.append(np.ones(moves.pairs - 1), 0)
    if count < moves.states and not (certified.all() and (tolerance or np.ptp(inner.gain) == 0)):
        for share in TOLLS:
            toll = max(share * smallest, 1e-27 * abs(inner.gain).max(), 1e-280)
            if solved := total_reward(moves, payoffs[LOWER] - toll * steps - 2 * EPS * abs(payoffs[LOWER]), toll):
                on_cycles[0], choice = solved[0] - 8 * EPS * abs(solved[0]), solved[1]
            if certify().all() and tolerance:
                break
            if solved := total_reward(moves, payoffs[UPPER] + toll * steps + 2 * EPS * abs(payoffs[UPPER]), toll):
                on_cycles[1] = np.minimum(on_cycles[1], solved[0] + 8 * EPS * abs(solved[0]))
            if certify().all():
                break
        certified = certify()
    return Exits(original[choice[:-1]], worth[:, :-1], certified[:-1])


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


@kernel
def _work_backwards(
    moves: Moves,
    payoffs: Floats,
    nodes: Indices,
    first: Indices,
    label: Indices,
    on_cycles: Floats,
    choice: Indices,
    worth: Floats,
) -> None:
    """Fill `worth` from the last strong component to the first.

    That settles a lone node. One on a cycle gets the worst and the best that can follow, narrowed by `on_cycles`.
    """
    value = np.zeros(4)
    for component in range(1, len(first) - 1):
        members = nodes[first[component] : first[component + 1]]
        worst, best, slack = np.inf, -np.inf, np.inf
        for node in members:
            worth[:, node], upper_slack = -np.inf, 0.0
            for pair in range(moves.first_pair[node], moves.first_pair[node + 1]):
                outcomes, size = range(moves.first_outcome[pair], moves.first_outcome[pair + 1]), 0.0
                for row in range(4):
                    value[row] = payoffs[row, pair]
                for k in outcomes:
                    after = moves.successor[k]
                    if label[after] != component:
                        worst = min(worst, payoffs[LOWER, pair] + worth[LOWER, after])
                        best = max(best, payoffs[UPPER, pair] + worth[UPPER, after])
                        slack = min(slack, payoffs[SLACK, pair] + worth[SLACK, after])
                        size += moves.probability[k] * abs(worth[GAIN, after])
                        for row in range(4):
                            value[row] += moves.probability[k] * worth[row, after]
                rounding = (len(outcomes) + 2) * EPS * size
                if value[UPPER] + rounding > worth[UPPER, node]:
                    worth[UPPER, node], upper_slack = value[UPPER] + rounding, value[SLACK]
                if len(members) == 1 and value[LOWER] - rounding > worth[LOWER, node]:
                    worth[GAIN, node], worth[LOWER, node] = value[GAIN], value[LOWER] - rounding
                    worth[SLACK, node], choice[node] = value[SLACK], pair
            worth[SLACK, node] = max(worth[SLACK, node], upper_slack)
        for node in members:
            if len(members) > 1:
                worth[LOWER, node], worth[UPPER, node], worth[SLACK, node] = (
                    on_cycles[0, node],
                    on_cycles[1, node],
                    slack,
                )
            worth[LOWER, node], worth[UPPER, node] = max(worth[LOWER, node], worst), min(worth[UPPER, node], best)
            if len(members) > 1:
                worth[GAIN, node] = (worth[LOWER, node] + worth[UPPER, node]) / 2
