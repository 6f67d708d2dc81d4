"""The Bellman backup."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..chains.drift import drift
from ..graph.transitions import Transitions
from ..model.timing import duration_of
from ..support.arrays import INDEX, Floats, Indices, frozen
from ..support.jit import kernel
from ..support.parallel import in_slices

BACKUP_OVERHEAD = 100_000  # what a backup and its bounds cost in Python, in outcomes


class Backup(NamedTuple):
    """By state."""

    policy: Indices
    best_rates: Floats
    own_rates: Floats  # of that policy
    switches: int


def back_up(
    transitions: Transitions, reward: Floats, duration: Floats | None, values: Floats, policy: Indices, margin: Floats
) -> Backup:
    """Switch to each state's best rate where that gains more than `margin`, which is by state or one for all."""
    states = transitions.states
    improved, best, own = np.empty(states, INDEX), np.empty(states), np.empty(states)
    arguments = (transitions, reward, duration, values, margin, frozen(policy), improved, best, own)
    return Backup(improved, best, own, sum(in_slices(_back_up, states, transitions.size, *arguments)))


@kernel
def _back_up(
    start: int,
    stop: int,
    transitions: Transitions,
    reward: Floats,
    duration: Floats | None,
    values: Floats,
    margin: Floats,
    policy: Indices,
    improved: Indices,
    best: Floats,
    own: Floats,
) -> int:
    switches = 0
    for state in range(np.uint32(start), np.uint32(stop)):
        kept = policy[state]
        top, current, chosen = -np.inf, -np.inf, kept
        for pair in range(transitions.first_pair[state], transitions.first_pair[state + 1]):
            rate = (reward[pair] + drift(transitions, pair, values, values[state])) / duration_of(duration, pair)
            current = rate if pair == kept else current
            chosen = np.uint32(pair) if rate > top else chosen
            top = rate if rate > top else top
        if top - current > margin[state if len(margin) > 1 else np.uint32(0)]:
            kept, current = chosen, top
            switches += 1
        improved[state], best[state], own[state] = kept, top, current
    return switches
