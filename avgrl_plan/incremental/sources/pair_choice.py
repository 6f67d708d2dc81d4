"""Which pairs a planner samples, where that does not depend on its tables."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...model.policy import Policy
from ...support.arrays import INDEX, Floats, Indices, frozen, owners
from ...support.jit import lean_kernel
from ..rule import SWEEP
from ..setup import Setup
from ..tables import draw_pair


class PairChoice:
    def __init__(self, setup: Setup) -> None:
        self._first_pair, self._behaviour = frozen(setup.space.first_pair, INDEX), setup.policies.followed
        self._is_sweep, self._cumulative = setup.search == SWEEP, None
        if setup.sampling is not None:
            chance = Policy.uniform(setup).probabilities if self._behaviour is None else self._behaviour
            self._cumulative = np.cumsum(setup.sampling[owners(self._first_pair)] * chance)

    def fill(self, chosen: Indices, done: int, rng: np.random.Generator) -> None:
        """`done` were chosen before."""
        if self._cumulative is None:
            _choose_alike(self._first_pair, self._behaviour, self._is_sweep, done, chosen, rng)
        else:
            chosen[:] = np.searchsorted(self._cumulative, rng.random(len(chosen)) * self._cumulative[-1], side="right")


@lean_kernel
def _choose_alike(
    first_pair: Indices, behaviour: Floats | None, is_sweep: bool, done: int, chosen: Indices, rng: Any
) -> None:
    """Go over the pairs or, with a behaviour to choose the actions, over the states."""
    count = np.int64(first_pair[-1]) if behaviour is None else np.int64(len(first_pair) - 1)
    turn = done % count
    for i in range(len(chosen)):
        entry: Any = np.uint32(turn if is_sweep else np.int64(rng.random() * count))
        turn = turn + 1 if turn + 1 < count else np.int64(0)
        chosen[i] = entry if behaviour is None else draw_pair(first_pair, behaviour, entry, rng)
