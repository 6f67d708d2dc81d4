"""The policies that a run is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import quoted
from ..model.choices import uniform_choices
from ..model.policy import Policy
from ..model.space import Space
from ..support.arrays import Floats, frozen

SAME_PROBABILITY = 1e-9  # of a probability: a difference between two policies that only rounding made


class FunctionPolicy(Policy):
    """One that is asked about each observation as it comes. Until then it counts as uniform."""

    def __init__(self, space: Space, function: Callable[[Any], Any], as_chances: Callable[[Any], list[float]]) -> None:
        super().__init__(space, choices=uniform_choices(space))
        self.function, self._as_chances = function, as_chances

    def chances(self, observation: Any) -> list[float]:
        """By action."""
        return self._as_chances(self.function(observation))


@dataclass(frozen=True, eq=False)
class Policies:
    target: Policy | None = None  # what a prediction method evaluates
    behaviour: Policy | None = None  # what is followed; None where a control method chooses its own actions

    @cached_property
    def followed(self) -> Floats | None:
        """By pair, the behaviour's probability."""
        return None if self.behaviour is None else self.behaviour.probabilities

    @cached_property
    def ratio(self) -> Floats | None:
        """By pair, ρ: the target's probability over the behaviour's. Control has none."""
        if self.target is None or self.followed is None:
            return None
        ratio = np.zeros(len(self.followed))
        return frozen(np.divide(self.target.probabilities, self.followed, out=ratio, where=self.followed > 0))

    @property
    def functions(self) -> list[Callable[[Any], Any]]:
        return [policy.function for policy in (self.target, self.behaviour) if isinstance(policy, FunctionPolicy)]

    @property
    def largest_ratio(self) -> float:
        if self.ratio is None or self.followed is None:
            return 1.0
        if self.functions and not self.is_on_policy:  # the target may be sure of the behaviour's rarest action
            return float(1 / self.followed[self.followed > 0].min())
        return float(self.ratio.max(initial=1))

    @property
    def is_on_policy(self) -> bool:
        if self.target is None or self.followed is None:
            return self.followed is None
        if functions := self.functions:
            return len(functions) == 2 and functions[0] is functions[1]
        return np.allclose(self.target.probabilities, self.followed, rtol=SAME_PROBABILITY, atol=0)

    def gap(self) -> str | None:
        """A pair that is needed and never taken. Control needs them all."""
        if self.behaviour is None:
            return None
        uncovered = self.behaviour.probabilities == 0
        if self.target is not None:
            uncovered &= self.target.probabilities > 0
        if not uncovered.any():
            return None
        state, action = self.behaviour.space.names_of(int(np.argmax(uncovered)))
        needed = "every action" if self.target is None else "the target"
        return f"the behaviour does not cover {needed}: it never takes {quoted(action)} in state {quoted(state)}"
