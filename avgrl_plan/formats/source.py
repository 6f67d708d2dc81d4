"""What every reader is given, and how it turns drafts into a model."""

from __future__ import annotations

import gc
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Indices
from ..draft import Draft
from ..errors import ModelError, ModelWarning, quoted, suggestion
from ..model import MDP

FORMAT_VERSION = 1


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


@contextmanager
def gc_paused() -> Iterator[None]:
    """Readers make millions of objects and no cycles, and the collector would double their time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def factorize(texts: Sequence[str], known: Iterable[str] = ()) -> tuple[list[str], Indices]:
    """The distinct texts in order of appearance, after those already `known`, and each text's position."""
    distinct = list(dict.fromkeys(known) | dict.fromkeys(texts))
    position = dict(zip(distinct, range(len(distinct)), strict=True))
    return distinct, np.fromiter(map(position.__getitem__, texts), np.int64, len(texts))
