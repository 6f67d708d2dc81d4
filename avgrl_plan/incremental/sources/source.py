"""What the engine needs of a source of transitions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np

from ..setup import Learner


def from_next_state(data: Any, step: Any, rng: Any) -> Any:
    return step.next_state


def always(data: Any) -> bool:
    return True


class Stepper(NamedTuple):
    """A source's part in the loop. It is compiled, so `data` is a NamedTuple of arrays and numbers."""

    # (data, state, pair, rng): the step from `state`. `pair` is the rule's choice there, if it makes one.
    draw: Callable[[Any, Any, Any, Any], Any]
    resume: Callable[[Any, Any, Any], Any] = from_next_state  # where the step after it starts
    needs_choice: Callable[[Any], bool] = always
    is_built_in: bool = True  # whether it holds no code of a user's


class Seen(NamedTuple):
    """What a run has met that no model told of."""

    largest_reward: float = 0.0  # in size
    has_one_reward: bool = False
    terminated: int = 0  # episodes
    truncated: int = 0


class Batch(NamedTuple):
    data: Any
    steps: int  # that it is good for
    seen: Callable[[], Seen] = Seen  # so far in the run. It raises whatever went wrong within the loop.
    first_state: int | None = None  # if the source decides that


Batches = Generator[Batch, None, None]


class TransitionSource(ABC):
    stepper: Stepper
    calls_python = False  # a user's code, which may be slow, and not safe in threads

    @abstractmethod
    def batches(self, rng: np.random.Generator, steps: int, learner: Learner) -> Batches:
        """For one run of so many steps."""
