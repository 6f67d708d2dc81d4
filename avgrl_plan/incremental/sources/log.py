"""Transitions that were recorded, given again in their order."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...model.space import Space
from ...model.timing import duration_of
from ...support.arrays import INDEX, Floats, Indices, frozen, owners
from ...support.jit import inline
from ..rule import Transition
from .source import Batch, Draw


class Rows(NamedTuple):
    rule_chooses: bool
    state_of_pair: Indices
    pair: Indices
    reward: Floats
    successor: Indices
    duration: Floats | None
    ratio: Floats | None  # for prediction


def recorded(space: Space, pair: Any, reward: Any, successor: Any, duration: Any, ratio: Any) -> Batch:
    """Good for one pass. The arguments are by row, and rewards are to be maximised."""
    rows = Rows(
        rule_chooses=False,
        state_of_pair=frozen(owners(space.first_pair)),
        pair=frozen(pair, INDEX),
        reward=frozen(reward, float),
        successor=frozen(successor, INDEX),
        duration=None if duration is None else frozen(duration, float),
        ratio=None if ratio is None else frozen(ratio, float),
    )
    return Batch(rows, len(rows.pair), float(abs(rows.reward).max()))


@inline
def _ratio_of(ratio: Floats | None, row: Any) -> float:
    if ratio is None:
        return 1.0
    return ratio[row]


@inline
def draw_row(rows: Rows, state: Any, pair: Any, time: int, rng: Any) -> Transition:
    row = np.uint32(time % len(rows.pair))
    logged, duration, ratio = rows.pair[row], duration_of(rows.duration, row), _ratio_of(rows.ratio, row)
    return Transition(rows.state_of_pair[logged], logged, rows.reward[row], rows.successor[row], duration, ratio)


class LogSource:
    def __init__(self, one_pass: Batch) -> None:
        self.draw: Draw = draw_row
        self._one_pass = one_pass

    def batches(self, rng: np.random.Generator, steps: int) -> Iterator[Batch]:
        yield self._one_pass._replace(steps=steps)
