"""Sums carried to twice the working precision, as a high part and a low part (Knuth; Dekker 1971)."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..graph.transitions import Transitions
from ..model.timing import duration_of
from ..support.arrays import Floats
from ..support.jit import inline, kernel
from ..support.parallel import in_slices
from .problem import Problem

SPLITTER = 2.0**27 + 1  # cuts a float into two halves whose products are exact
COMPENSATED_WORK = 4  # plain backups that take as long as one of these


@inline
def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """The rounded a + b and its exact error."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@inline
def _halves(a: float) -> tuple[float, float]:
    scaled = SPLITTER * a
    high = scaled - (scaled - a)
    return high, a - high


@inline
def _two_product(a: float, b: float) -> tuple[float, float]:
    """The rounded a·b and its exact error."""
    product = a * b
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def shaped_rewards(problem: Problem, gain: Floats, high: Floats, low: Floats) -> Floats:
    """By pair, r − gain·τ + drift for the values high + low, rounded only at the end."""
    transitions, shaped = problem.transitions, np.empty(problem.transitions.pairs)
    arguments = (transitions, problem.reward, problem.duration, gain, high, low, shaped)
    in_slices(_shape_rewards, transitions.states, COMPENSATED_WORK * transitions.size, *arguments)
    return shaped


@kernel
def _shape_rewards(
    start: int,
    stop: int,
    transitions: Transitions,
    reward: Floats,
    duration: Floats | None,
    gain: Floats,
    high: Floats,
    low: Floats,
    shaped: Floats,
) -> None:
    for state in range(np.uint32(start), np.uint32(stop)):
        for pair in range(transitions.first_pair[state], transitions.first_pair[state + 1]):
            charge, error = _two_product(-gain[state], duration_of(duration, pair))
            total, lost = two_sum(reward[pair], charge)
            error += lost
            for k in range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1]):
                successor, p = transitions.successor[k], transitions.probability[k]
                step, step_error = two_sum(high[successor], -high[state])
                term, term_error = _two_product(p, step)
                total, lost = two_sum(total, term)
                error += lost + term_error + p * (step_error + (low[successor] - low[state]))
            shaped[pair] = total + error


@kernel
def net_inflow(chain: Transitions, mass: Floats) -> Floats:
    """What flows into each state less what flows out. No mass is lost to rounding, so tiny leaks show."""
    total, error = np.zeros(len(mass)), np.zeros(len(mass))
    for state in range(len(mass)):
        for k in range(chain.first_outcome[state], chain.first_outcome[state + 1]):
            successor = chain.successor[k]
            flow, rest = _two_product(mass[state], chain.probability[k])
            total[successor], lost = two_sum(total[successor], flow)
            error[successor] += lost + rest
            total[state], lost = two_sum(total[state], -flow)
            error[state] += lost - rest
    return total + error
