"""How the arrays between an action's stages are laid out, and cut into windows that fit in memory."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Indices
from .kernels import Places
from .stage import Axis, Stage, volume

WINDOW_ENTRIES = 2**24  # 134 MB; a larger array is made a part at a time, unless the values themselves are as large
# Inner lanes: so few that even a very long axis is better taken in; enough; and so many that they crowd the cache.
NARROW_RUN, AMPLE_RUN, LONG_RUN = 32, 128, 1024

Window = Mapping[Axis, range]  # a part of some of the state's axes


def part_of(axis: Axis, window: Window) -> range:
    return window.get(axis, range(axis.size))


def shape_of(axes: Iterable[Axis], window: Window) -> tuple[int, ...]:
    return tuple(len(part_of(axis, window)) for axis in axes)


def slices_of(axes: Iterable[Axis], window: Window) -> tuple[slice, ...]:
    return tuple(slice(part.start, part.stop) for part in (part_of(axis, window) for axis in axes))


def strides_of(axes: Sequence[Axis], window: Window) -> dict[Axis, int]:
    strides, stride = {}, 1
    for axis in reversed(axes):
        strides[axis] = stride
        stride *= len(part_of(axis, window))
    return strides


def sums(parts: Iterable[Indices]) -> Indices:
    """Of one number from each part, in every way, with the last part changing fastest."""
    total = np.zeros(1, np.int64)
    for part in parts:
        total = np.add.outer(total, part).ravel()
    return total


class Lanes(NamedTuple):
    outer: list[Axis]
    inner: list[Axis]


class Layout:
    """Array i comes before stage i. The first is by cell, and each of the others suits the stage that reads it."""

    def __init__(self, state_axes: Sequence[Axis], stages: Sequence[Stage]) -> None:
        self._stages = stages
        self.axes, self.lanes = [list(state_axes)], []
        for stage in stages:
            lanes = _split([axis for axis in self.axes[-1] if axis not in stage.inputs], volume(stage.passed))
            self.lanes.append(lanes)
            self.axes.append([*lanes.outer, *stage.outputs, *stage.passed, *lanes.inner])
        self.windowed_stages, self.windows = self._cut()

    def _cut(self) -> tuple[int, list[Window]]:
        """How many of the first stages go window by window. The axes that last longest are cut first."""
        room = max(WINDOW_ENTRIES, volume(self.axes[0]))
        lengths = {axis: axis.size for axis in self.axes[0]}
        windowed = 0
        for i in reversed(range(1, len(self._stages))):
            own = [axis for axis in self.axes[i] if axis in lengths]
            own.sort(key=lambda axis: -sum(axis in axes for axes in self.axes))
            for axis in own:
                while lengths[axis] > 1 and np.prod([lengths.get(a, a.size) for a in self.axes[i]], dtype=float) > room:
                    lengths[axis] = (lengths[axis] + 1) // 2
                    windowed = max(windowed, i + 1)
        cut = [axis for axis, length in lengths.items() if length < axis.size]
        parts = (
            [range(i, min(i + lengths[axis], axis.size)) for i in range(0, axis.size, lengths[axis])] for axis in cut
        )
        return windowed, [dict(zip(cut, chosen, strict=True)) for chosen in itertools.product(*parts)]

    def places(self, i: int, window: Window) -> Places:
        stage, strides = self._stages[i], strides_of(self.axes[i], window)
        row_strides = strides_of([*stage.inputs, *stage.chosen], {})

        def offsets(axes: Iterable[Axis]) -> Indices:
            return sums(np.arange(len(part_of(axis, window))) * strides[axis] for axis in axes)

        def codes(axes: Iterable[Axis]) -> Indices:
            return sums(np.arange(axis.size) * axis.stride for axis in axes)

        return Places(
            outer=offsets(self.lanes[i].outer),
            group=offsets(stage.inputs),
            inner=offsets(self.lanes[i].inner),
            first_row=sums(np.array(part_of(axis, window)) * row_strides[axis] for axis in stage.inputs),
            chosen=codes(stage.chosen),
            passed=codes(stage.passed),
            columns=volume(stage.outputs),
        )


def _split(lanes: list[Axis], passed: int) -> Lanes:
    """The inner lanes are those that change fastest before the stage, so that its results are written in runs."""
    count, run = len(lanes), passed
    while count and run < AMPLE_RUN:
        if run >= NARROW_RUN and run * lanes[count - 1].size > LONG_RUN:
            break
        count -= 1
        run *= lanes[count].size
    return Lanes(lanes[:count], lanes[count:])
