"""Evaluate a policy only as well as the next improvement needs: roughly while it changes and the bounds narrow."""

from __future__ import annotations

import numpy as np

from ...chains.problem import Problem, span
from ...support.arrays import Floats, Indices, segment_sum, spread
from ..history import History

# The residual that may be left, as a share of the narrowest bounds so far. It follows the share of states that switch.
LEAST_SHARE, MOST_SHARE = 0.01, 0.1
ELIMINATION_SHARE = 1e-4  # elimination does better than this at once, unless its values are huge
IDLE_FACTOR = 0.6  # for each round in which the bounds have not halved, as on a slowly mixing grid
STALL_FACTOR = 0.01  # for a round that repeated a policy; after a second, evaluations are exact
OUTLYING = 50  # times their mean deviation: a span of rewards beyond this is that of a few, as in a maze


def allowed_residual(history: History, eliminated: bool) -> Floats | None:
    """By block, for the next evaluation; None if that should be exact."""
    if history.stalled_rounds > 1:
        return None
    if not history.switching_share:
        return np.zeros_like(history.narrowest)
    if eliminated:
        share = ELIMINATION_SHARE
    else:
        share = min(max(history.switching_share, LEAST_SHARE), MOST_SHARE) * IDLE_FACTOR**history.idle_rounds
    return share * STALL_FACTOR**history.stalled_rounds * history.narrowest


def likely_width(problem: Problem, policy: Indices) -> Floats:
    """By block, a stand-in for the width of the bounds before there are any."""
    rates, blocks = problem.reward[policy] / problem.durations(policy), problem.blocks
    size = np.diff(blocks)
    deviation = abs(rates - spread(segment_sum(rates, blocks) / size, blocks))
    return np.minimum(span(rates, blocks), OUTLYING * segment_sum(deviation, blocks) / size)
