"""Sums carried to twice the working precision, as a high part and a low part (Knuth; Dekker 1971)."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Floats
from ..graph.moves import Moves
from ..jit import inline, kernel


@inline
def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """The rounded a + b and its exact error."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@inline
def _halves(a: float) -> tuple[float, float]:
    scaled = 134_217_729.0 * a  # 2**27 + 1
    high = scaled - (scaled - a)
    return high, a - high


@inline
def _two_product(a: float, b: float) -> tuple[float, float]:
    """The rounded a·b and its exact error."""
    product = a * b
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


@kernel
def shape_rewards(
    start: int,
    stop: int,
    moves: Moves,
    reward: Floats,
    duration: Floats,
    gain: Floats,
    high: Floats,
    low: Floats,
    shaped: Floats,
) -> None:
    """r − gain·τ + drift for the values high + low, rounded only at the end."""
    for state in range(np.uint32(start), np.uint32(stop)):
        for pair in range(moves.first_pair[state], moves.first_pair[state + 1]):
            charge, error = _two_product(-gain[state], duration[pair] if len(duration) else 1.0)
            total, lost = two_sum(reward[pair], charge)
            error += lost
            for k in range(moves.first_outcome[pair], moves.first_outcome[pair + 1]):
                successor, p = moves.successor[k], moves.probability[k]
                step, step_error = two_sum(high[successor], -high[state])
                term, term_error = _two_product(p, step)
                total, lost = two_sum(total, term)
                error += lost + term_error + p * (step_error + (low[successor] - low[state]))
            shaped[pair] = total + error


@kernel
def net_inflow(chain: Moves, mass: Floats) -> Floats:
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
