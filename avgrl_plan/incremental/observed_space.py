"""Actions with states that cannot be listed, as those of a simulator with continuous observations."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..errors import ModelError, quoted, suggestion
from ..model.names import Names
from ..model.policy import Policy
from ..model.space import Space
from ..model.validation import sums_to_one
from ..support.arrays import frozen
from .declared_space import DeclaredSpace
from .gym_spaces import is_space
from .policies import FunctionPolicy

LIFETIME = 1_000  # steps for which a rule may keep a state's number; the slots' features then stay in the cache
SLOTS = 2 * LIFETIME + 8  # a step may show two observations, and a few are in use besides
PROBE = SLOTS - 1  # outside the ring, for an observation that is only asked about
FIRST = "first"  # the name of the first observation's slot


class ObservedSpace:
    """Its states are the slots of `features.observed`. `bounds` are the least and greatest observation, if known."""

    def __init__(self, actions: Any, bounds: tuple[Any, Any] = (None, None)) -> None:
        if actions is None or (not is_space(actions) and (callable(actions) or isinstance(actions, Mapping))):
            raise ModelError("where states cannot be listed, give actions= as one count or list for them all")
        self._choices = DeclaredSpace([FIRST], actions)
        self.actions, self.bounds = self._choices.actions[0], bounds
        first_pair = frozen(np.arange(SLOTS + 1) * len(self.actions), np.int32)
        names = Names.of([FIRST, *map(str, range(1, SLOTS))])
        self.space = Space(first_pair, names, self._choices.space.action_names)

    def action(self, state: int, pair: int) -> Any:
        return self._choices.action(0, pair % len(self.actions))

    def pair(self, state: int, action: Any) -> int:
        by_name = self.space.action_names.positions.get(action) if isinstance(action, str) else None
        try:
            return state * len(self.actions) + (self._choices.pair(0, action) if by_name is None else by_name)
        except ModelError:
            hint = suggestion(action, self.space.action_names)
            raise ModelError(f"there is no action {quoted(action)}{hint}") from None

    def policy(self, given: Any) -> Policy:
        """`given` is "uniform", a choice to be made everywhere, or a function from an observation to a choice."""
        if isinstance(given, str) and given.lower() == "uniform":
            return Policy.uniform(self)
        if callable(given):
            return FunctionPolicy(self.space, given, self._chances)
        return Policy.randomised(self, np.tile(self._chances(given), SLOTS))

    def _chances(self, choice: Any) -> list[float]:
        """By action, from an action or from a mapping of actions to probabilities."""
        chances = [0.0] * len(self.actions)
        if not isinstance(choice, Mapping):
            chances[self.pair(0, choice)] = 1.0
            return chances
        for action, chance in choice.items():
            chances[self.pair(0, action)] = chance
        are_numbers = all(isinstance(chance, float | Real) and chance >= 0 for chance in chances)
        if not (are_numbers and sums_to_one(np.array(sum(chances)))):
            raise ModelError(f"a policy's probabilities must be at least 0 and sum to 1, unlike {quoted(choice)}")
        return chances
