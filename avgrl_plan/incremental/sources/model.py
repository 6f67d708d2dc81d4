"""Transitions sampled from a model: along one trajectory for learning, or from uniform draws for planning."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...model.mdp import MDP
from ...model.timing import duration_of
from ...support.arrays import Floats, Indices, frozen, owners
from ...support.jit import inline, kernel
from ..rule import Transition
from ..setup import Policies
from ..tables import draw_pair
from .source import Batch, Draw


class Outcomes(NamedTuple):
    """A model's outcomes, set out to be drawn in constant time (Walker's alias method)."""

    first_pair: Indices
    state_of_pair: Indices
    first_outcome: Indices
    keep: Floats
    alias: Indices
    successor: Indices
    reward: Floats  # each outcome's own, not its pair's mean
    duration: Floats | None

    @classmethod
    def of(cls, mdp: MDP) -> Outcomes:
        transitions = mdp.transitions
        keep, alias = _alias_tables(transitions.first_outcome, transitions.probability)
        return cls(
            transitions.first_pair,
            frozen(owners(mdp.first_pair)),
            transitions.first_outcome,
            frozen(keep),
            frozen(alias),
            transitions.successor,
            frozen(mdp.sign * mdp.outcome_rewards()),
            mdp.outcome_durations(),
        )


class _ForControl(NamedTuple):
    rule_chooses: bool  # as it does along a trajectory
    outcomes: Outcomes


class _ForPrediction(NamedTuple):
    rule_chooses: bool
    outcomes: Outcomes
    is_trajectory: bool
    behaviour: Floats
    ratio: Floats


class ModelSource:
    def __init__(self, outcomes: Outcomes, is_trajectory: bool, policies: Policies | None) -> None:
        self._data: _ForControl | _ForPrediction
        self.draw: Draw
        if policies is None:
            self._data, self.draw = _ForControl(is_trajectory, outcomes), _draw_for_control
        else:
            self._data = _ForPrediction(
                False, outcomes, is_trajectory, policies.behaviour.probabilities, policies.ratio
            )
            self.draw = _draw_for_prediction

    def batches(self, rng: np.random.Generator, steps: int) -> Iterator[Batch]:
        yield Batch(self._data, steps)


@inline
def _draw_for_control(data: _ForControl, state: Any, pair: Any, time: int, rng: Any) -> Transition:
    if not data.rule_chooses:
        pair = np.uint32(rng.random() * len(data.outcomes.state_of_pair))
        state = data.outcomes.state_of_pair[pair]
    return _sample(data.outcomes, state, pair, 1.0, rng)


@inline
def _draw_for_prediction(data: _ForPrediction, state: Any, pair: Any, time: int, rng: Any) -> Transition:
    first_pair = data.outcomes.first_pair
    if not data.is_trajectory:
        state = np.uint32(rng.random() * (len(first_pair) - 1))
    pair = draw_pair(first_pair, data.behaviour, state, rng)
    return _sample(data.outcomes, state, pair, data.ratio[pair], rng)


@inline
def _sample(outcomes: Outcomes, state: Any, pair: Any, ratio: float, rng: Any) -> Transition:
    k = draw_outcome(outcomes, pair, rng)
    return Transition(state, pair, outcomes.reward[k], outcomes.successor[k], duration_of(outcomes.duration, k), ratio)


@inline
def draw_outcome(outcomes: Outcomes, pair: int, rng: Any) -> Any:
    first = outcomes.first_outcome[pair]
    position = rng.random() * (outcomes.first_outcome[pair + 1] - first)
    column = np.uint32(position)
    outcome = np.uint32(first + column)
    other = outcomes.alias[outcome]  # read either way, so that the choice below needs no branch
    return outcome if position - column < outcomes.keep[outcome] else other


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
