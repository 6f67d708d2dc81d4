"""Planning that samples wherever the expected TD error is largest in size.

The errors are kept from the model's table: a change in a state's value is passed on to its predecessors.
An *entry* is a pair in control, and a state in prediction.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...errors import NotApplicable, TooLarge
from ...support.arrays import INDEX, Floats, Indices, frozen, segment_max
from ...support.jit import inline
from ..rule import Transition
from ..setup import Learner, Setup
from ..tables import followed_pair, greatest
from ..tournament import play_all, replay, winner
from .outcomes import Outcomes, sample
from .rows import ratio_of
from .source import Batch, Batches, Stepper, TransitionSource

LAST_ENTRY, STEPS_LEFT = range(2)  # the entries of `_Errors.position`


class _Dependence(NamedTuple):
    """What the entries' targets depend on."""

    first_entry: Indices  # by state
    state_of_entry: Indices
    first_predecessor: Indices  # by state
    predecessor: Indices  # an entry
    probability: Floats
    duration: Floats  # by entry


class _Errors(NamedTuple):
    outcomes: Outcomes
    behaviour: Floats | None
    ratio: Floats | None
    dependence: _Dependence
    values: Floats  # the rule's own arrays, which change between draws
    gain: Floats
    state_value: Floats  # as last passed on
    target: Floats  # by entry: the expected reward and next value
    ranked_gain: Floats  # one number. The gain moves every error, so it is taken up only once in a table's steps.
    tournament: Floats  # of the errors' sizes
    position: Indices


class PrioritisedSearch(TransitionSource):
    def __init__(self, outcomes: Outcomes, setup: Setup) -> None:
        from scipy.sparse import csr_array

        mdp, target = setup.mdp, setup.policies.target
        assert mdp is not None
        if target is None and setup.policies.behaviour is not None:
            raise NotApplicable("the prioritised search chooses each pair itself, so it follows no behaviour")
        self.stepper = Stepper(_draw_most_wrong)
        self._outcomes, self._setup = outcomes, setup
        try:
            moves, reward = mdp.P, mdp.sign * mdp.reward
        except TooLarge:
            raise TooLarge("the prioritised search needs the whole table, which is too large; try another") from None
        duration = np.ones(len(reward)) if mdp.duration is None else mdp.duration
        first_entry, state_of_entry = outcomes.first_pair, outcomes.state_of_pair
        if target is not None:
            mixing = csr_array((target.probabilities, np.arange(len(reward)), mdp.first_pair))
            moves, reward, duration = mixing @ moves, mixing @ reward, mixing @ duration
            first_entry, state_of_entry = (frozen(np.arange(len(reward) + extra), INDEX) for extra in (1, 0))
        self._moves, self._reward = moves.tocsc(), reward
        predecessors = frozen(self._moves.indptr, INDEX), frozen(self._moves.indices, INDEX), frozen(self._moves.data)
        self._dependence = _Dependence(first_entry, state_of_entry, *predecessors, frozen(duration))

    def batches(self, rng: np.random.Generator, steps: int, learner: Learner) -> Batches:
        tables = learner.tables
        values, policies = self._setup.rule.learned_values(tables), self._setup.policies
        state_value = segment_max(values, self._dependence.first_entry)
        errors = _Errors(
            self._outcomes.for_one_run(),
            policies.followed,
            policies.ratio,
            self._dependence,
            values,
            tables.gain,
            state_value,
            target=self._reward + self._moves @ state_value,
            ranked_gain=np.zeros(1),
            tournament=np.zeros(2 * len(values)),
            position=np.zeros(2, np.int64),
        )
        yield Batch(errors, steps)


@inline
def _draw_most_wrong(errors: _Errors, state: Any, pair: Any, rng: Any) -> Transition:
    _pass_on(errors, np.uint32(errors.position[LAST_ENTRY]))
    if not errors.position[STEPS_LEFT]:
        _rank_all(errors)
    entry = winner(errors.tournament)
    errors.position[LAST_ENTRY] = entry
    errors.position[STEPS_LEFT] -= 1
    pair = followed_pair(errors.outcomes.first_pair, errors.behaviour, entry, entry, rng)
    return sample(errors.outcomes, errors.dependence.state_of_entry[entry], pair, ratio_of(errors.ratio, pair), rng)


@inline
def _pass_on(errors: _Errors, entry: Any) -> None:
    """Take up the rule's update of an entry."""
    dependence, state = errors.dependence, errors.dependence.state_of_entry[entry]
    value = greatest(dependence.first_entry, errors.values, state)
    change = value - errors.state_value[state]
    if change:
        errors.state_value[state] = value
        for k in range(dependence.first_predecessor[state], dependence.first_predecessor[state + 1]):
            errors.target[dependence.predecessor[k]] += dependence.probability[k] * change
            _size_up(errors, dependence.predecessor[k])
            replay(errors.tournament, dependence.predecessor[k])
    _size_up(errors, entry)
    replay(errors.tournament, entry)


@inline
def _size_up(errors: _Errors, entry: Any) -> None:
    error = errors.target[entry] - errors.ranked_gain[0] * errors.dependence.duration[entry] - errors.values[entry]
    errors.tournament[len(errors.values) + entry] = abs(error)


@inline
def _rank_all(errors: _Errors) -> None:
    errors.ranked_gain[0] = errors.gain[0]
    for entry in range(len(errors.values)):
        _size_up(errors, np.uint32(entry))
    play_all(errors.tournament)
    errors.position[STEPS_LEFT] = len(errors.values)
