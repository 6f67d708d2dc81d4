"""Transitions sampled from a model: along one trajectory for learning, or from uniform draws for planning."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...model.mdp import MDP
from ...model.space import Space
from ...model.timing import duration_of
from ...stages.stages import Stages
from ...stages.walk import (
    ARGUMENTS,
    STAGE_LISTS,
    VARIABLES,
    Walk,
    action_of,
    gathered_from,
    next_state,
    spread_over,
    stages_in_order,
    walk_through,
)
from ...support.arrays import INDEX, Floats, Indices, frozen, lengths, offsets, owners
from ...support.jit import inline, kernel
from ..rule import Transition
from ..setup import Policies
from ..tables import draw_pair
from .source import Batch, Draw


class Outcomes(NamedTuple):
    """A model's outcomes, set out to be drawn in constant time (Walker's alias method).

    For a model in stages they are those of the stages' rows, with a column in place of a successor.
    """

    first_pair: Indices
    state_of_pair: Indices
    first_outcome: Indices
    keep: Floats
    alias: Indices
    successor: Indices
    reward: Floats  # each outcome's own, not its pair's mean
    duration: Floats | None
    walk: Walk | None = None
    code_of_pair: Indices | None = None  # for the walk

    @classmethod
    def of(cls, mdp: MDP) -> Outcomes:
        if mdp.stages is not None:
            return cls._of_stages(mdp.space, mdp.stages.by_payment)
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

    @classmethod
    def _of_stages(cls, space: Space, stages: Stages) -> Outcomes:
        in_order = stages_in_order(stages)
        first = frozen(offsets(np.concatenate([lengths(stage.matrix.first) for stage in in_order])))
        keep, alias = _alias_tables(first, frozen(np.concatenate([stage.matrix.probability for stage in in_order])))
        return cls(
            frozen(space.first_pair, INDEX),
            frozen(owners(space.first_pair)),
            first,
            frozen(keep),
            frozen(alias),
            frozen(np.concatenate([stage.matrix.column for stage in in_order])),
            frozen(np.concatenate([stage.paid for stage in in_order if stage.paid is not None])),
            None,
            walk_through(stages),
            frozen(space.action_codes(), INDEX),
        )

    def for_one_run(self) -> Outcomes:
        """A walk keeps its place in an array, which runs in other threads must not share."""
        return self if self.walk is None else self._replace(walk=self.walk._replace(position=self.walk.position.copy()))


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
        yield Batch(self._data._replace(outcomes=self._data.outcomes.for_one_run()), steps)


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
    reward, successor, duration = _step(outcomes, outcomes.walk, outcomes.code_of_pair, state, pair, rng)
    return Transition(state, pair, reward, successor, duration, ratio)


@inline
def _step(
    outcomes: Outcomes, walk: Any, code_of_pair: Any, state: Any, pair: Any, rng: Any
) -> tuple[float, Any, float]:
    """numba compiles a model with a walk apart from one without, so neither pays for the test."""
    if walk is None:
        k = draw_outcome(outcomes, pair, rng)
        return outcomes.reward[k], outcomes.successor[k], duration_of(outcomes.duration, k)
    action = action_of(walk, code_of_pair[pair])
    cell = walk.cell_of_state[state] if len(walk.cell_of_state) else np.uint32(state)
    lists: Any = np.int64(walk.first_list[action])
    spread_over(walk, lists + VARIABLES, cell)
    spread_over(walk, lists + ARGUMENTS, code_of_pair[pair] - walk.first_code[action])
    reward = walk.own_reward[action, min(cell, walk.own_reward.shape[1] - 1)]
    lists += STAGE_LISTS
    for stage in range(walk.first_stage[action], walk.first_stage[action + 1]):
        entry = draw_outcome(outcomes, walk.first_row[stage] + gathered_from(walk, lists), rng)
        spread_over(walk, lists + 1, outcomes.successor[entry])
        reward += outcomes.reward[entry]
        lists += 2
    return reward, next_state(walk, action), 1.0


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
