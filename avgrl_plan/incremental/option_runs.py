"""Running options one step at a time.

A *pair* is one of the options' model, and an *action* a pair of the model beneath it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..model.mdp import MDP
from ..support.arrays import INDEX, Floats, Indices, frozen, owners
from ..support.jit import inline
from .rule import Transition
from .tables import draw_pair

IS_RUNNING, PAIR, STATE = range(3)  # the entries of `OptionRun.status`
REWARD, LENGTH = range(2)  # and of `OptionRun.totals`


class OptionTables(NamedTuple):
    """An action that may be chosen by itself counts as one more option, which always stops."""

    first_action: Indices  # by state
    state_of_action: Indices
    state_of_pair: Indices
    option_of_pair: Indices
    action_of_pair: Indices  # for that last option
    policy: Floats  # by option and action, without the last; 0 where the option cannot be running
    stop: Floats  # by option and state

    @classmethod
    def of(cls, model: MDP) -> OptionTables:
        assert model.underlying is not None
        space, options = model.underlying.space, list(model.underlying.options.values())
        state, code = owners(model.first_pair), model.space.action_codes().astype(np.int64)
        is_action = code < len(space.action_names)
        action = np.zeros(len(state), INDEX)
        action[is_action] = space.pairs_taking(state[is_action], code[is_action])
        policy = np.array([option.mixing(space).sum(axis=0) for option in options]).reshape(-1, space.pair_count)
        return cls(
            frozen(space.first_pair, INDEX),
            frozen(owners(space.first_pair)),
            frozen(state),
            frozen(np.where(is_action, len(options), code - len(space.action_names)), INDEX),
            frozen(action),
            frozen(policy),
            frozen([*(option.stop for option in options), np.ones(len(space.states))]),
        )


class OptionStep(NamedTuple):
    """A `Transition` of the model beneath, within an option."""

    state: Any
    pair: Any  # with which the option began
    reward: float
    next_state: Any
    duration: float
    action: Any
    chance: float  # of that action, under the option
    has_ended: bool
    total_reward: float  # since it began
    length: float


class OptionRun(NamedTuple):
    options: OptionTables
    status: Indices
    totals: Floats

    @classmethod
    def of(cls, options: OptionTables) -> OptionRun:
        return cls(options, np.zeros(3, INDEX), np.zeros(2))


@inline
def is_one_action(options: OptionTables, option: Any) -> Any:
    return option == len(options.policy)


@inline
def is_running_in(run: OptionRun, state: Any) -> bool:
    return run.status[IS_RUNNING] == 1 and run.status[STATE] == state


@inline
def begin(run: OptionRun, pair: Any) -> None:
    run.status[IS_RUNNING], run.status[PAIR], run.status[STATE] = 1, pair, run.options.state_of_pair[pair]
    run.totals[REWARD], run.totals[LENGTH] = 0.0, 0.0


@inline
def next_action(run: OptionRun, state: Any, rng: Any) -> Any:
    options, pair = run.options, run.status[PAIR]
    if is_one_action(options, options.option_of_pair[pair]):
        return options.action_of_pair[pair]
    return draw_pair(options.first_action, options.policy[options.option_of_pair[pair]], state, rng)


@inline
def take(run: OptionRun, step: Transition, rng: Any) -> OptionStep:
    """Add a step of the model beneath, and decide whether the option stops."""
    options, pair = run.options, run.status[PAIR]
    option = options.option_of_pair[pair]
    chance = 1.0 if is_one_action(options, option) else options.policy[option, step.pair]
    stop = options.stop[option, step.next_state]
    has_ended = stop == 1 or (stop > 0 and rng.random() < stop)
    run.status[IS_RUNNING], run.status[STATE] = not has_ended, step.next_state
    run.totals[REWARD] += step.reward
    run.totals[LENGTH] += step.duration
    earned, length = run.totals[REWARD], run.totals[LENGTH]
    return OptionStep(
        step.state, pair, step.reward, step.next_state, step.duration, step.pair, chance, has_ended, earned, length
    )
