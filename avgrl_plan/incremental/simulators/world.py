"""What the engine needs of either kind of simulator."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np

RESET = -1  # in place of a pair: start a new episode
IS_CUT_SHORT, TERMINATED, TRUNCATED = range(3)  # the entries of a play's `endings`; the last two are counts

Play = Generator[float, int, None]


class World(ABC):
    name: str
    states: Any  # as `DeclaredSpace` takes them; None if they cannot be listed
    actions: Any
    bounds: tuple[Any, Any]  # the least and greatest observation, or None
    reward_range: tuple[float, float] | None

    @abstractmethod
    def identity(self) -> str:
        """What tells it from another, or from itself after an edit."""

    @abstractmethod
    def example(self) -> Any:
        """An observation."""

    @abstractmethod
    def play(
        self, rng: np.random.Generator, action_of: Sequence[Any], show: Callable[[Any], None], endings: Any
    ) -> Play:
        """One run. It shows the first observation; then for each pair that is sent, it shows the next, and yields the
        reward. After an episode that is cut short it is sent `RESET`."""
