"""Where transitions come from: a model's outcomes, drawn in constant time (Walker's alias method), or a log."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..arrays import INDEX, Floats, Indices, frozen, owners
from ..jit import inline, kernel
from ..model import MDP

LEARN, PLAN, REPLAY = range(3)
_NO_INDICES, _NO_NUMBERS = frozen((), INDEX), frozen((), float)


class World(NamedTuple):
    """`successor`, `reward` and `duration` are by outcome or, in a log, by row; `ratio` by pair or by row."""

    mode: int
    first_pair: Indices
    state_of_pair: Indices
    first_outcome: Indices
    keep: Floats
    alias: Indices
    logged_pair: Indices
    successor: Indices
    reward: Floats
    duration: Floats  # empty if all are 1
    behaviour: Floats = _NO_NUMBERS
    ratio: Floats = _NO_NUMBERS


def model_world(mdp: MDP, mode: int) -> World:
    """Samples carry each outcome's own reward, not its pair's mean."""
    moves = mdp.moves
    keep, alias = map(frozen, _alias_tables(moves.first_outcome, moves.probability))
    duration = _NO_NUMBERS if mdp.duration is None else frozen(mdp.by_outcome("duration"))
    reward = frozen(mdp.sign * mdp.by_outcome("reward"))
    return World(
        mode,
        moves.first_pair,
        frozen(owners(mdp.first_pair)),
        moves.first_outcome,
        keep,
        alias,
        _NO_INDICES,
        moves.successor,
        reward,
        duration,
    )


def log_world(mdp: MDP, pair: Any, successor: Any, reward: Any, duration: Any = (), ratio: Any = ()) -> World:
    rows = (frozen(pair, INDEX), frozen(successor, INDEX), frozen(reward, float), frozen(duration, float))
    return World(
        REPLAY,
        mdp.moves.first_pair,
        frozen(owners(mdp.first_pair)),
        _NO_INDICES,
        _NO_NUMBERS,
        _NO_INDICES,
        *rows,
        ratio=frozen(ratio, float),
    )


@inline
def draw_outcome(world: World, pair: int, rng: Any) -> Any:
    first = world.first_outcome[pair]
    position = rng.random() * (world.first_outcome[pair + 1] - first)
    column = np.uint32(position)
    outcome, other = np.uint32(first + column), world.alias[np.uint32(first + column)]
    return outcome if position - column < world.keep[outcome] else other


@kernel
def _alias_tables(first: Indices, probability: Floats) -> tuple[Floats, Indices]:
    """Vose's construction: each column keeps its own outcome with chance `keep`, and otherwise gives its `alias`."""
    keep, alias = np.empty(len(probability)), np.arange(len(probability)).astype(np.uint32)
    # Within a row, short columns from the left and tall ones from the right.
    queue = np.empty(len(probability), np.int64)
    for pair in range(len(first) - 1):
        start, stop = np.int64(first[pair]), np.int64(first[pair + 1])
        short, tall = start, stop
        for k in range(start, stop):
            keep[k] = probability[k] * (stop - start)
            if keep[k] < 1:
                queue[short] = k
                short += 1
            else:
                tall -= 1
                queue[tall] = k
        for place in range(start, stop):
            if place >= tall or tall == stop:
                break
            k, donor = queue[place], queue[tall]
            alias[k] = donor
            keep[donor] -= 1 - keep[k]
            tall += int(keep[donor] < 1)
    return keep, alias
