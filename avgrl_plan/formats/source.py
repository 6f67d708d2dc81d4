"""What every reader is given, and how it turns drafts into a model."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Indices
from ..draft import Draft
from ..errors import ModelError, ModelWarning, quoted, suggestion
from ..garbage import gc_paused
from ..model import MDP


@dataclass(frozen=True)
class Source:
    path: Path
    parameters: Mapping[str, Any] = field(default_factory=dict)
    reward: str | None = None
    minimize: bool = False
    axes: str | None = None

    def error(self, cause: str, line: int | None = None) -> ModelError:
        return ModelError(f"{self.place(line)}{cause}")

    def place(self, line: int | None = None) -> str:
        return f"{self.path}: " if line is None else f"{self.path}:{line}: "

    def warn(self, message: str) -> None:
        warnings.warn(f"{self.path}: {message}", ModelWarning, stacklevel=2)

    def choose_reward(self, names: Sequence[str]) -> int | None:
        """The position of the wanted reward among those that a file has."""
        if self.reward is not None:
            if self.reward not in names:
                raise self.error(f"no reward is named {quoted(self.reward)}{suggestion(self.reward, names)}")
            return names.index(self.reward)
        if len(names) > 1:
            raise self.error(
                f"there are several rewards; choose one with --reward (reward= in Python): {', '.join(names)}"
            )
        if not names:
            self.warn("the model has no rewards, so every gain is 0")
        return 0 if names else None

    def build(self, draft: Callable[[bool], Draft]) -> MDP:
        """`draft(exact)` reads the numbers as floats or, when asked again later, as fractions."""
        with gc_paused():
            found = draft(False)
        try:
            return replace(MDP.from_draft(found), exact_draft=partial(draft, True))
        except ModelError as error:
            raise error if str(error).startswith(str(self.path)) else self.error(str(error)) from None


class Positions(defaultdict[str, int]):
    """Numbers texts in order of appearance."""

    def __init__(self) -> None:
        super().__init__(count().__next__)

    def of(self, texts: Sequence[str]) -> Indices:
        return np.fromiter(map(self.__getitem__, texts), np.int64, len(texts))


def factorize(texts: Sequence[str], known: Sequence[str] = ()) -> tuple[list[str], Indices]:
    """The distinct texts in order of appearance, after those already `known`, and each text's position."""
    positions = Positions()
    positions.of(known)
    codes = positions.of(texts)
    return list(positions), codes
