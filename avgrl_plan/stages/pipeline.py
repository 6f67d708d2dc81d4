"""The stages of one action, and its backup, which applies them last first."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..support.arrays import INDEX, Array, Floats, Indices, Mask, frozen
from ..support.parallel import in_slices
from .kernels import Margins, Menus, best_choices, best_values, push_lanes
from .layout import Layout, Window, shape_of, slices_of, sums
from .stage import UNAVAILABLE, Axis, Stage, is_available, stage_time, volume

NO_MENUS = Menus(frozen((), INDEX), frozen(np.zeros((0, 0), bool)))
CHOICE_TIME = 2.0  # nanoseconds, to look one pair up in the menus


class Best(NamedTuple):
    values: Array
    codes: Indices | None = None  # that attain them
    has_ties: bool = False


@dataclass(frozen=True, eq=False)
class Pipeline:
    """It works on the whole grid, with its cells that are no states."""

    first_code: int
    state_axes: tuple[Axis, ...]
    argument_axes: tuple[Axis, ...]
    stages: tuple[Stage, ...]
    next_cell: int  # plus, for each axis that is left at the end, an entry of `shifts`
    shifts: Mapping[Axis, Indices]
    own_reward: Floats | None  # by cell, the part that the state alone settles
    own_failed: Mask | None
    menus: Menus | None  # then the first stage makes all the choices

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.state_axes, self.stages)

    @cached_property
    def time(self) -> float:
        """Of a backup, roughly, in nanoseconds."""
        time = 0.0 if self.menus is None else CHOICE_TIME * volume(self.state_axes) * volume(self.argument_axes)
        for stage, lanes in zip(self.stages, self.layout.lanes, strict=True):
            passed, entries = volume(stage.passed), len(stage.matrix.column)
            lane_count = volume([*lanes.outer, *lanes.inner]) * passed
            time += stage_time(volume(stage.inputs) / passed, entries, volume(stage.outputs), lane_count)
        return time

    @cached_property
    def next_cells(self) -> Indices:
        """By entry of the last array."""
        return (sums(self.shifts[axis] for axis in self.layout.axes[-1]) + self.next_cell).astype(INDEX)

    @property
    def is_total(self) -> bool:
        """Whether every choice can be made in every cell, and makes sense there."""
        if self.menus is not None or self.own_failed is not None:
            return False
        rewards = [stage.matrix.reward for stage in self.stages] + (
            [] if self.own_reward is None else [self.own_reward]
        )
        return all(is_available(reward.min()) for reward in rewards) and not any(s.failed.any() for s in self.stages)

    def paying_for_failures(self) -> Pipeline:
        """The same with a reward of 1 wherever the rules fail, and of 0 elsewhere."""

        def marks(reward: Floats, failed: Mask | None) -> Floats:
            return np.where(is_available(reward), 0.0 if failed is None else failed, UNAVAILABLE)

        return self._paying(marks, None if self.own_reward is None else marks(self.own_reward, self.own_failed))

    @cached_property
    def unpaid(self) -> Pipeline:
        """The same with no rewards, for expectations."""
        return self._paying(lambda reward, failed: np.zeros(len(reward)), None)

    def _paying(self, reward_for: Callable[[Floats, Mask], Floats], own_reward: Floats | None) -> Pipeline:
        stages = (
            replace(stage, matrix=stage.matrix._replace(reward=reward_for(stage.matrix.reward, stage.failed)))
            for stage in self.stages
        )
        return replace(self, stages=tuple(stages), own_reward=own_reward)

    def back_up(self, values: Array, margins: Margins | None = None) -> Best:
        """By cell, the best of the action's choices. With `margins` it also says which that is."""
        layout = self.layout
        shared = self.backward(self.last_array(values), len(self.stages), layout.windowed_stages, {}, margins)
        best = shared
        if layout.windowed_stages:
            shape = shape_of(self.state_axes, {})
            best = Best(np.empty(shape, values.dtype), np.zeros(shape, INDEX) if margins else None, shared.has_ties)
            for window in layout.windows:
                part = self.in_window(shared, layout.windowed_stages, window)
                part = self.backward(part, layout.windowed_stages, 0, window, margins)
                best.values[slices_of(self.state_axes, window)] = part.values
                if best.codes is not None and part.codes is not None:
                    best.codes[slices_of(self.state_axes, window)] = part.codes
                best = best._replace(has_ties=best.has_ties or part.has_ties)
        totals = best.values.ravel()
        if self.own_reward is not None:
            totals += self.own_reward
        if margins is None:
            return Best(totals)
        codes = np.zeros(len(totals), INDEX) if best.codes is None else best.codes.ravel()
        return Best(totals, codes + INDEX(self.first_code), best.has_ties)

    def last_array(self, values: Array) -> Best:
        last = np.empty(len(self.next_cells), values.dtype)
        in_slices(_gather, len(last), len(last), values, self.next_cells, last)
        return Best(last.reshape(shape_of(self.layout.axes[-1], {})))

    def in_window(self, whole: Best, i: int, window: Window) -> Best:
        """The part of array i."""
        part = slices_of(self.layout.axes[i], window)
        return Best(np.ascontiguousarray(whole.values[part]), None if whole.codes is None else whole.codes[part].copy())

    def backward(self, after: Best, last: int, first: int, window: Window, margins: Margins | None = None) -> Best:
        """From array `last` to array `first`."""
        for i in reversed(range(first, last)):
            after = self._before(i, after, window, margins)
        return after

    def _before(self, i: int, after: Best, window: Window, margins: Margins | None) -> Best:
        stage, places = self.stages[i], self.layout.places(i, window)
        values = np.empty(shape_of(self.layout.axes[i], window), after.values.dtype)
        jobs = len(places.outer) * len(places.group)
        work = (
            values.size * len(places.chosen) * len(places.passed) * len(stage.matrix.column) // len(stage.matrix.reward)
        )
        arguments = (stage.matrix, places, after.values.reshape(-1), values.reshape(-1))
        menus = self._menus_of(i, window)
        needs_codes = margins is not None and (stage.chooses or after.codes is not None)
        if not needs_codes and menus is NO_MENUS and values.dtype == float:
            in_slices(best_values, jobs, work, *arguments)
            return Best(values)
        codes = np.empty(values.shape, INDEX)
        later_codes = np.zeros(0, INDEX) if after.codes is None else after.codes.reshape(-1)
        ties = in_slices(
            best_choices, jobs, work, *arguments, later_codes, codes.reshape(-1), menus, margins or Margins(0.0)
        )
        return Best(values, codes if needs_codes else None, after.has_ties or any(ties))

    def _menus_of(self, i: int, window: Window) -> Menus:
        if self.menus is None or i > 0:
            return NO_MENUS
        of_cell = self.menus.of_cell.reshape(shape_of(self.state_axes, {}))[slices_of(self.state_axes, window)]
        return Menus(frozen(of_cell).reshape(-1), frozen(self.menus.offers))

    def forward(self, mass: Floats, first: int, last: int, window: Window) -> Floats:
        """From array `first` to array `last`. Where nothing is chosen, this is the transpose of `backward`."""
        for i in range(first, last):
            places, after = self.layout.places(i, window), np.zeros(shape_of(self.layout.axes[i + 1], window))
            arguments = (self.stages[i].matrix, places, after.reshape(-1), mass.reshape(-1))
            in_slices(push_lanes, len(places.outer), mass.size, *arguments, self._menus_of(i, window))
            mass = after
        return mass

    def successors(self, cells: Mask) -> Indices:
        """The cells to which some choice can lead from these, perhaps with repeats."""
        layout, cut = self.layout, self.layout.windowed_stages
        if self.own_reward is not None:
            cells = cells & is_available(self.own_reward)
        mass = cells.reshape(shape_of(self.state_axes, {}))
        shared = np.zeros(shape_of(layout.axes[cut], {}))
        for window in layout.windows:
            part = mass[slices_of(self.state_axes, window)].astype(float)
            shared[slices_of(layout.axes[cut], window)] += self._support(part, 0, cut, window)
        return self.next_cells[np.flatnonzero(self._support(shared, cut, len(self.stages), {}))]

    def _support(self, mass: Floats, first: int, last: int, window: Window) -> Floats:
        for i in range(first, last):
            mass = np.sign(self.forward(mass, i, i + 1, window))  # so that no product of probabilities underflows
        return mass


def _gather(start: int, stop: int, values: Array, cells: Indices, gathered: Array) -> None:
    values.take(cells[start:stop], out=gathered[start:stop], mode="clip")  # which, unlike the default, needs no buffer
