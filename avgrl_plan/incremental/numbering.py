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
from .option_runs import IS_RUNNING, PAIR, OptionRun, begin
from .stepwise import Stepwise


class Numbering(Protocol):
    def index(self, state: Any) -> int: ...

    def pair(self, state: int, action: Any) -> int: ...

    def action_for(self, given: Any, state: int, pair: int) -> Any:
        """In the manner in which its state was `given`."""


class ModelNumbering:
    def __init__(self, mdp: MDP) -> None:
        self._space = mdp.space

    def index(self, state: Any) -> int:
        return self._space.states.position_of_given(state)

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
        taken, options, begun = super().pair(state, action), self._run.options, self._run.status[PAIR]
        option = options.option_of_pair[begun]
        if self._run.status[IS_RUNNING] and option < len(options.policy) and options.policy[option, taken]:
            return taken
        alone = self._choices.pairs_taking(np.array([state]), self._space.action_codes(np.array([taken])))[0]
        if alone < 0:
            raise ModelError(f"{quoted(action)} is no step of the running option, and cannot be chosen by itself")
        begin(self._run, alone)
        return taken


class ObservedNumbering:
    """An observation keeps its slot while it is one of the last two, so that a rule can tell which steps follow on."""

    def __init__(self, model: ObservedSpace, stepwise: Stepwise) -> None:
        self._model, self._stepwise = model, stepwise
        self._recent: list[tuple[Any, int]] = []

    def index(self, state: Any) -> int:
        key = _snapshot(state)
        for recent, slot in self._recent:
            if key == recent:
                return slot
        observer = self._stepwise.learner.observer
        assert observer is not None
        observer.show(state)
        slot = self._stepwise.admit()
        observer.check()
        self._recent = [(key, slot), *self._recent[:1]]
        return slot

    def pair(self, state: int, action: Any) -> int:
        return self._model.pair(state, action)

    def action_for(self, given: Any, state: int, pair: int) -> Any:
        return self._model.action(state, pair)


def _snapshot(observation: Any) -> Any:
    """To compare with later ones, as an environment may fill the same array again."""
    return observation.tobytes() if type(observation) is np.ndarray else deepcopy(hashable(observation))
