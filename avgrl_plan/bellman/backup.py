"""The Bellman backup, and the other loops over a model's outcomes."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Indices
from ..graph.moves import Moves
from ..jit import in_place_kernel, inline
from ..parallel import in_slices


@inline
def drift(moves: Moves, pair: int, values: Floats, here: float) -> float:
    total = 0.0
    for k in range(moves.first_outcome[pair], moves.first_outcome[pair + 1]):
        total += moves.probability[k] * (values[moves.successor[k]] - here)
    return total


def drifts(moves: Moves, values: Floats) -> Floats:
    """Each pair's Σ p·(v[s'] − v[s]); for a chain, (P − I)v."""
    out = np.empty(moves.pairs)
    in_slices(_drifts, moves.states, moves.size, moves, values, out)
    return out


@in_place_kernel
def _drifts(start: int, stop: int, moves: Moves, values: Floats, out: Floats) -> None:
    if len(out) == len(values):  # a chain
        for state in range(np.uint32(start), np.uint32(stop)):
            out[state] = drift(moves, state, values, values[state])
        return
    for state in range(np.uint32(start), np.uint32(stop)):
        for pair in range(moves.first_pair[state], moves.first_pair[state + 1]):
            out[pair] = drift(moves, pair, values, values[state])


@in_place_kernel
def back_up(
    start: int,
    stop: int,
    moves: Moves,
    reward: Floats,
    duration: Floats,
    values: Floats,
    margin: Floats,
    policy: Indices,
    best: Floats,
    own: Floats,
) -> int:
    """Find each state's `best` rate, and switch `policy` to it where that gains more than `margin`.

    `own` receives the rates of the resulting policy. Returns the number of switches.
    """
    switches = 0
    for state in range(np.uint32(start), np.uint32(stop)):
        top, current, chosen = -np.inf, -np.inf, policy[state]
        for pair in range(moves.first_pair[state], moves.first_pair[state + 1]):
            rate = reward[pair] + drift(moves, pair, values, values[state])
            if len(duration):
                rate /= duration[pair]
            current = rate if pair == policy[state] else current
            chosen = np.uint32(pair) if rate > top else chosen
            top = rate if rate > top else top
        if top - current > margin[state if len(margin) > 1 else np.uint32(0)]:
            policy[state], current = chosen, top
            switches += 1
        best[state], own[state] = top, current
    return switches


@in_place_kernel
def gauss_seidel(
    moves: Moves,
    reward: Floats,
    duration: Floats,
    gain: Floats,
    margin: Floats,
    order: Indices,
    values: Floats,
    policy: Indices,
) -> None:
    """Raise each value in turn to what its best action is worth, so that news travels a whole path at once."""
    for state in order:
        rise, chosen, current = 0.0, policy[state], 0.0
        for pair in range(moves.first_pair[state], moves.first_pair[state + 1]):
            time = duration[pair] if len(duration) else 1.0
            advantage = reward[pair] - gain[state] * time + drift(moves, pair, values, values[state])
            if pair == policy[state]:
                current = advantage
            if advantage > rise:
                rise, chosen = advantage, np.uint32(pair)
        values[state] += rise
        if rise - max(current, 0.0) > margin[state]:
            policy[state] = chosen
