"""What the solvers work on: rewards to maximise, in blocks of states that each have one gain."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import (
    INDEX,
    Floats,
    Indices,
    Mask,
    frozen,
    offsets,
    ranges,
    ranks,
    segment_max,
    segment_min,
    segment_sum,
    spread,
)
from ..graph.moves import Moves
from ..model import MDP
from .endings import padded, with_endings

UNIT_DURATIONS = frozen((), float)
SAMPLE = 997  # entries; a prime, so that the sample does not fall in step with a grid
SMALLEST_SCALE = 1e-18  # of the largest reward: rewards that fade to nothing set no standard


@dataclass(frozen=True, eq=False)
class Problem:
    """Block b is states `blocks[b]:blocks[b + 1]`, and no move leaves it."""

    moves: Moves
    reward: Floats
    duration: Floats  # empty when every pair takes one unit of time
    blocks: Indices

    @classmethod
    def whole(cls, moves: Moves, reward: Floats, duration: Floats = UNIT_DURATIONS) -> Problem:
        return cls(moves, frozen(reward), frozen(duration), np.array([0, moves.states], INDEX))

    @classmethod
    def of(cls, mdp: MDP) -> Problem:
        reward = mdp.reward if mdp.objective == "reward" else -mdp.reward
        moves = mdp.moves
        if mdp.endless_reward is not None:
            moves, reward = with_endings(moves, reward, mdp.sign * mdp.endless_reward)
        return cls.whole(moves, reward, UNIT_DURATIONS if mdp.duration is None else padded(mdp.duration, moves.pairs))

    def restrict(self, states: Indices, blocks: Indices, pairs: Indices, first_pair: Indices | None = None) -> Problem:
        """The problem on `states`, in that order, whose `pairs` must lead nowhere else."""
        moves = self.moves.select(pairs, first_pair, ranks(states, self.moves.states))
        return Problem(moves, frozen(self.reward[pairs]), frozen(self.time_of(pairs)), blocks)

    def chain(self, policy: Indices) -> Problem:
        """The one block of states, with only the policy's pairs."""
        moves = self.moves if len(policy) == self.moves.pairs else self.moves.select(policy)
        return Problem.whole(moves, self.reward[policy], self.time_of(policy))

    def durations(self, pairs: Indices) -> Floats:
        return self.duration[pairs] if len(self.duration) else np.ones(len(pairs))

    def time_of(self, pairs: Indices) -> Floats:
        """Their durations as a `Problem` holds them: empty if all are 1."""
        return self.duration[pairs] if len(self.duration) else self.duration

    def pairs_of(self, states: Indices, allowed: Mask) -> tuple[Indices, Indices]:
        """The allowed pairs of `states`, in that order, and where each state's begin."""
        first_pair = self.moves.first_pair
        before = offsets(allowed)[first_pair].astype(np.intp)
        positions, first = ranges(before[states], np.diff(before)[states])
        return np.flatnonzero(allowed)[positions], first

    def reward_scale(self, pairs: Indices | None = None) -> float:
        """A typical reward of the given pairs, or of all, by which errors in a bias are judged."""
        reward = self.reward if pairs is None else self.reward[pairs]
        return max(typical(reward), SMALLEST_SCALE * float(abs(reward).max())) or 1.0

    @cached_property
    def positive_duration(self) -> Floats:
        """By pair, with an instant decision counted as the shortest one that takes time."""
        if not len(self.duration):
            return np.ones(1)
        return np.maximum(self.duration, spread(self.shortest_duration, self.moves.first_pair[self.blocks]))

    @cached_property
    def longest_row(self) -> int:
        return int(np.diff(self.moves.first_outcome).max())

    @cached_property
    def shortest_duration(self) -> Floats:
        """By block, instant decisions aside."""
        if not len(self.duration):
            return np.ones(len(self.blocks) - 1)
        return segment_min(np.where(self.duration > 0, self.duration, np.inf), self.moves.first_pair[self.blocks])


def typical(values: Floats) -> float:
    """The median magnitude of a sample of the entries that are not 0, or 0."""
    sizes = values[values != 0]
    sizes = np.sort(abs(sizes[:: len(sizes) // SAMPLE + 1]))
    return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 0.0


def span(values: Floats, blocks: Indices) -> Floats:
    return segment_max(values, blocks) - segment_min(values, blocks)


def largest(values: Floats, blocks: Indices) -> Floats:
    """The greatest magnitude in each block."""
    return np.maximum(segment_max(values, blocks), -segment_min(values, blocks))


def remove_gain(residual: Floats, duration: Floats, blocks: Indices) -> Floats:
    """Subtract, in place, the gain·τ that brings each block's sum to 0, and return that gain."""
    if not len(duration):
        gain = segment_sum(residual, blocks) / np.diff(blocks)
        residual -= spread(gain, blocks)
    else:
        gain = segment_sum(residual, blocks) / segment_sum(duration, blocks)
        residual -= spread(gain, blocks) * duration
    return gain
