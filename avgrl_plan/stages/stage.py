"""One stage: a sparse matrix from some axes to others, which leaves the remaining axes, its *lanes*, untouched."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..support.arrays import Floats, Indices, Mask
from ..support.jit import inline

# The reward of what cannot be chosen: below any sum of rewards, yet finite, so that 0 times it is 0.
UNAVAILABLE = -1e200

# In nanoseconds of one core. They decide between ways to solve a model, never its answer.
LANE_TIME = 0.12  # to multiply and add, in one of many lanes
ENTRY_TIME = 3.0  # to reach an entry of the matrix, however many its lanes
COPY_TIME = 1.5  # to write a number, or read one, that is not in the cache
WIDEST_RUN = 256  # lanes taken together: enough to hide ENTRY_TIME, and few enough to stay in the cache


@dataclass(frozen=True, eq=False)
class Axis:
    size: int
    stride: int = 0  # for a variable, what one step adds to the cell; for an argument, to the action's code


@inline
def is_available(value: Any) -> Any:
    return value > UNAVAILABLE / 2  # with room for any rewards that were added to it


def volume(axes: Iterable[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def stage_time(rows: float, entries: float, columns: float, lanes: float) -> float:
    """`rows` are those that are left once the best choices are taken."""
    return lanes * (entries * (LANE_TIME + ENTRY_TIME / min(lanes, WIDEST_RUN)) + COPY_TIME * (rows + columns))


class Matrix(NamedTuple):
    """In CSR form. A row with no entries cannot be chosen."""

    first: Indices
    column: Indices
    probability: Floats
    reward: Floats  # by row, in the mean


@dataclass(frozen=True, eq=False)
class Stage:
    """Its rows are the combinations of `inputs` and `chosen`, and its columns those of `outputs`.

    An action's arguments are axes that come into being at the stage that chooses them. That is the one whose
    rows need them, or at the latest the first that draws, since a choice cannot wait for a draw.
    """

    inputs: tuple[Axis, ...]
    chosen: tuple[Axis, ...]
    passed: tuple[Axis, ...]  # chosen here too, but only as lanes
    outputs: tuple[Axis, ...]
    matrix: Matrix
    failed: Mask  # by row: the rules make no sense there, so no state may lead to it
    paid: Floats | None = None  # by entry, if they are told apart by that

    @property
    def chooses(self) -> bool:
        return bool(self.chosen or self.passed)
