"""A learned model: how often each pair has led to each state, and what that paid."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats, Indices
from ...support.jit import inline
from ..rule import Task, Transition

# Compiled code cannot make room, so without a model there is this much for each pair, and this much more.
USUAL_OUTCOMES, SPARE_OUTCOMES = 100, 1_000_000


class Tally(NamedTuple):
    """Each pair's outcomes form a linked list, from `head` through `link` to -1."""

    visits: Floats
    head: Indices
    link: Indices
    pair: Indices
    successor: Indices
    times: Floats
    paid: Floats
    size: Indices


def start_tally(task: Task) -> Tally:
    if task.mdp is not None:
        room = task.mdp.transitions.size
    else:
        room = min(task.pairs * task.states, USUAL_OUTCOMES * task.pairs + SPARE_OUTCOMES)
    return Tally(
        visits=np.zeros(task.pairs),
        head=np.full(task.pairs, -1),
        link=np.full(room, -1),
        pair=np.full(room, -1),
        successor=np.zeros(room, np.uint32),
        times=np.zeros(room),
        paid=np.zeros(room),
        size=np.zeros(1, np.int64),
    )


@inline
def _find(tally: Tally, step: Transition) -> int:
    k = tally.head[step.pair]
    while k >= 0:
        if tally.successor[k] == step.next_state:
            break
        k = tally.link[k]
    return k


@inline
def record(tally: Tally, step: Transition) -> None:
    k = _find(tally, step)
    if k < 0:
        k = tally.size[0]
        if k == len(tally.link):
            return  # only without a model can it fill up, and then what it holds still serves
        tally.link[k], tally.pair[k], tally.successor[k] = tally.head[step.pair], step.pair, step.next_state
        tally.head[step.pair], tally.size[0] = k, k + 1
    tally.visits[step.pair] += 1
    tally.times[k] += 1
    tally.paid[k] += step.reward


@inline
def draw_recorded(tally: Tally, pair: int, rng: Any) -> int:
    k, left = tally.head[pair], rng.random() * tally.visits[pair]
    while left >= tally.times[k] and tally.link[k] >= 0:
        k, left = tally.link[k], left - tally.times[k]
    return k
