"""Tile coding: several grids, each shifted a little, with a feature for each cell."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from ...errors import ModelError
from ...model.real_arrays import real_array
from ...parsing.arguments import whole_number
from ...support.arrays import INDEX, Floats, Indices
from ...support.jit import inline, lean_kernel
from ...support.words import counted
from .basis import require_few_terms, require_few_weights

ENDLESS = 1e30  # a bound of this size is how an environment says that it has none


class Tiling(NamedTuple):
    """Arrays by dimension."""

    low: Floats
    tiles_a_unit: Floats
    intervals: Floats
    stride: Indices
    shift: Floats  # by dimension and tiling, in tiles
    tiles: int  # of one tiling

    @property
    def tilings(self) -> int:
        return self.shift.shape[1]

    @property
    def width(self) -> int:
        return self.tilings * self.tiles


@dataclass(frozen=True, eq=False)
class Tiles:
    """`tilings` grids, each of which cuts every dimension from `low` to `high` into `tiles` intervals.

    The three may be one number, or one for each dimension. Without `low` and `high`, the range is that of the states
    or of the observation space. A point outside counts as the nearest inside. On a model the dimensions are its
    variables, or else the expressions `over`.

    >>> Tiles(0, 1, tiles=2, tilings=2)([0.3]).tolist()
    [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    """

    low: Any = None
    high: Any = None
    tiles: Any = 4
    tilings: int = 8
    over: Any = None

    def __post_init__(self) -> None:
        whole_number("tilings", self.tilings, 1, limits.ACTIVE_FEATURES)
        for count in real_array(self.tiles, "tiles").ravel().tolist():
            whole_number("tiles", count, 1, limits.WEIGHTS)

    def __call__(self, point: Any) -> Floats:
        """The features of a point, of which `tilings` are 1."""
        points = real_array(point, "the point").reshape(1, -1)
        return tile_matrix(self.tiling(points.shape[1]), points).toarray()[0]

    def tiling(self, dimensions: int, usual_low: Any = None, usual_high: Any = None) -> Tiling:
        low = _by_dimension("low", usual_low if self.low is None else self.low, dimensions)
        high = _by_dimension("high", usual_high if self.high is None else self.high, dimensions)
        for wrong in np.flatnonzero(~((low > -ENDLESS) & (low < high) & (high < ENDLESS)))[:1]:
            raise ModelError(
                f"tiles need a finite low below a finite high, but dimension {wrong} runs from {low[wrong]:g} "
                f"to {high[wrong]:g}; give low and high"
            )
        intervals, tilings = _by_dimension("tiles", self.tiles, dimensions), int(self.tilings)
        sides = [int(count) + 1 for count in intervals]  # one more, for the shift
        require_few_weights(tilings * math.prod(sides))
        # Odd multiples keep the tilings off the diagonal (Miller and Glanz 1996).
        shift = np.outer(2 * np.arange(dimensions) + 1, np.arange(tilings)) % tilings / tilings
        stride = np.cumprod([1, *sides[:-1]]).astype(INDEX)
        return Tiling(low, intervals / (high - low), intervals, stride, shift, math.prod(sides))

    def in_words(self) -> str:
        counts = " × ".join(f"{count:g}" for count in np.ravel(self.tiles))
        return f"{counted(int(self.tilings), 'tiling')} of side {counts}"


def _by_dimension(name: str, given: Any, dimensions: int) -> Floats:
    if given is None:
        raise ModelError(f"tiles need {name}, as nothing else says what the range is")
    numbers = real_array(given, name).ravel()
    if len(numbers) not in (1, dimensions):
        raise ModelError(f"tiles: {name} has {len(numbers)} numbers, for {counted(dimensions, 'dimension')}")
    return np.broadcast_to(numbers, dimensions).copy()


@inline
def write_tiles(tiling: Tiling, point: Floats, columns: Indices) -> None:
    """The point's tile in each tiling."""
    for k in range(len(columns)):
        columns[k] = k * tiling.tiles
    for i in range(len(point)):
        position, stride = (point[i] - tiling.low[i]) * tiling.tiles_a_unit[i], tiling.stride[i]
        position = position if position > 0 else 0.0
        position = position if position < tiling.intervals[i] else tiling.intervals[i]
        for k in range(len(columns)):
            columns[k] += stride * np.uint32(np.int32(position + tiling.shift[i, k]))


def tile_matrix(tiling: Tiling, points: Floats) -> Any:
    """Sparse, with a row for each point."""
    from scipy.sparse import csr_array

    if not np.isfinite(points).all():
        raise ModelError("tiles need finite coordinates")
    require_few_terms(len(points) * tiling.tilings)
    columns = np.empty((len(points), tiling.tilings), INDEX)
    _tile_each(tiling, np.array(points, order="C"), columns)
    first = np.arange(len(points) + 1) * tiling.tilings
    return csr_array((np.ones(columns.size), columns.ravel(), first), (len(points), tiling.width))


@lean_kernel
def _tile_each(tiling: Tiling, points: Floats, columns: Indices) -> None:
    for row in range(len(points)):
        write_tiles(tiling, points[row], columns[row])
