"""From the states and actions of a user's loop to the numbers that a rule works with, and back."""

from __future__ import annotations

from copy import deepcopy
from typing import Any, Protocol

import numpy as np

from ..errors import ModelError, quoted
from ..model.mdp import MDP
from ..model.names import ValueNames
from .gym_spaces import hashable
from .observed_space import ObservedSpace
from .option_runs import PAIR, OptionRun, begin, is_one_action, is_running_in
from .stepwise import Stepwise


class Numbering(Protocol):
    def index(self, state: Any) -> int: ...

    def asked_about(self, state: Any) -> int:
        """Like `index`, for a state that is no part of an update."""

    def pair(self, state: int, action: Any) -> int: ...

    def action_for(self, given: Any, state: int, pair: int) -> Any:
        """In the manner in which its state was `given`."""


class ModelNumbering:
    def __init__(self, mdp: MDP) -> None:
        self._space = mdp.space

    def index(self, state: Any) -> int:
        return self._space.states.position_of_given(state)

    asked_about = index

    def pair(self, state: int, action: Any) -> int:
        return self._space.pair(state, action)

    def action_for(self, given: Any, state: int, pair: int) -> Any:
        space = self._space
        codes, place = space.codes_of(state), pair - int(space.first_pair[state])
        if isinstance(given, int | np.integer) and not isinstance(space.action_names, ValueNames):
            return space.numbers_among(codes)[place]
        return space.action_names.value(codes[place])


class OptionNumbering(ModelNumbering):
    """That of the model beneath. An action that the running option would not take ends it, and counts by itself."""

    def __init__(self, model: MDP, run: OptionRun) -> None:
        assert model.underlying is not None
        super().__init__(model.underlying)
        self._choices, self._run = model.space, run

    def pair(self, state: int, action: Any) -> int:
        taken, options = super().pair(state, action), self._run.options
        option = options.option_of_pair[self._run.status[PAIR]]
        if is_running_in(self._run, state) and not is_one_action(options, option) and options.policy[option, taken]:
            return taken
        alone = self._choices.pairs_taking(np.array([state]), self._space.action_codes(np.array([taken])))[0]
        if alone < 0:
            raise ModelError(f"{quoted(action)} is no step of the running option, and cannot be chosen by itself")
        begin(self._run, alone)
        return taken


class ObservedNumbering:
    """An observation keeps its slot while it is one of the last two, so that a rule can tell which steps follow on."""

    def __init__(self, model: ObservedSpace, stepwise: Stepwise) -> None:
        self._model, self._stepwise, self._observer = model, stepwise, stepwise.learner.bases.observer
        self._recent: list[tuple[Any, int]] = []

    def index(self, state: Any) -> int:
        key = _snapshot(state)
        if (slot := self._recent_slot(key)) is None:
            slot = self._admitted(state)
            self._recent = [(key, slot), *self._recent[:1]]
        return slot

    def asked_about(self, state: Any) -> int:
        if (slot := self._recent_slot(_snapshot(state))) is not None:
            return slot
        with self._observer.probing():
            return self._admitted(state)

    def _recent_slot(self, key: Any) -> int | None:
        for recent, slot in self._recent:
            if key == recent:
                return slot
        return None

    def _admitted(self, observation: Any) -> int:
        self._observer.show(observation)
        slot = self._stepwise.admit()
        self._observer.check()
        return slot

    def pair(self, state: int, action: Any) -> int:
        return self._model.pair(state, action)

    def action_for(self, given: Any, state: int, pair: int) -> Any:
        return self._model.action(state, pair)


def _snapshot(observation: Any) -> Any:
    """To compare with later ones, as an environment may fill the same array again."""
    return observation.tobytes() if type(observation) is np.ndarray else deepcopy(hashable(observation))
