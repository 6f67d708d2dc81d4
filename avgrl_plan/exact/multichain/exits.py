"""Whether to stay in each end component, and which way to leave it.

Each component becomes one node, which may stop and keep its gain or take an action that leaves. No policy
can wander among the nodes for ever, so a state's optimal gain is the best expected gain at stopping.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ... import limits
from ...chains.accuracy import NEGLIGIBLE
from ...chains.problem import Problem
from ...errors import NotConverged
from ...graph.end_components import EndComponents
from ...graph.transitions import Transitions
from ...support.arrays import Floats, Indices, Mask, grouped, lengths, owners, segment_sum
from ..certificate import Bounds
from ..counts import Counts
from .stopping import ROWS, Stopping

SLACK_SHARE = 4  # times the width allowed within a component, since a node's bounds mix those of several


class Exits(NamedTuple):
    """By node."""

    pair: Indices  # the model's pair to leave by, or -1 to stay
    worth: Floats  # rows GAIN, LOWER, UPPER and SLACK
    certified: Mask
    counts: Counts
    obstacle: str


def choose_exits(
    problem: Problem, components: EndComponents, node: Indices, inner: Bounds, tolerance: float | None
) -> Exits:
    transitions, original = _collapse(problem, components, node)
    payoffs = np.zeros((ROWS, transitions.pairs))
    payoffs[:, np.flatnonzero(original < 0)[:-1]] = inner.gain, inner.lower, inner.upper, SLACK_SHARE * inner.required
    stopping = Stopping(transitions, payoffs, _smallest_gain(problem, inner.gain), tolerance)
    counts, obstacle = Counts(), ""
    # With no tolerance, the choices on cycles must be the best even if any would do for the bounds.
    if stopping.has_cycles and not (stopping.certified.all() and (tolerance or np.ptp(inner.gain) == 0)):
        counts = stopping.narrow_in_floats()
        if not stopping.certified.all() and inner.certified.all():
            try:
                counts += stopping.narrow_in_long_floats()
            except NotConverged as error:
                obstacle = str(error)
    return Exits(original[stopping.choice[:-1]], stopping.worth[:, :-1], stopping.certified[:-1], counts, obstacle)


def _smallest_gain(problem: Problem, gain: Floats) -> float:
    """That of a component, leaving out 0 and what is negligible; if all are 0, the smallest reward."""
    sizes = abs(gain if gain.any() else problem.reward)
    return max(sizes[sizes > 0].min(initial=limits.MAGNITUDE), NEGLIGIBLE * abs(gain).max())


def _collapse(problem: Problem, components: EndComponents, node: Indices) -> tuple[Transitions, Indices]:
    """The transitions between nodes, ending in one absorbing node, and the model's pair behind each (-1: stop)."""
    transitions, end = problem.transitions, int(node.max()) + 1
    exits = np.flatnonzero(~components.internal)
    exit_node = node[owners(transitions.first_pair)[exits]]
    rows = transitions.select(exits, rename=node)
    # Staying in a node only delays, so that is left out. Dividing by what remains would round, and along a long
    # path the roundings add up; a power of two brings the sum above 1/2 and rounds nothing.
    moving = rows.successor != np.repeat(exit_node, lengths(rows.first_outcome))
    first = np.append(0, np.cumsum(moving))[rows.first_outcome]
    weight = rows.probability[moving]
    _, exponent = np.frexp(segment_sum(weight, first) * (1 - limits.PROBABILITY_SLACK))
    weight = np.ldexp(weight, np.repeat(-exponent, np.diff(first)))
    stops = np.append(np.arange(components.number), end)
    stacked = Transitions.of(
        [0],
        np.append(np.arange(len(stops)), len(stops) + first),
        np.append(np.full(len(stops), end), rows.successor[moving]),
        np.append(np.ones(len(stops)), weight),
    )
    order, first_pair = grouped(np.append(stops, exit_node), end + 1)
    return stacked.select(order, first_pair), np.append(np.full(len(stops), -1), exits)[order]
