"""The Markov chain of one policy, in stages.

The stages that choose are certain, but for the last. So each of the policy's choices leads to one row of that stage,
in one lane. From there on the stages are the model's own.
"""

from __future__ import annotations

import math

import numpy as np

from ..model.choices import Choices
from ..support.arrays import CACHED_ENTRIES, INDEX, Floats, Indices, grouped, sum_by
from ..support.parallel import in_slices
from .kernels import Entries, expect_rows, push_rows
from .layout import Window, part_of, shape_of, slices_of, strides_of
from .pipeline import Pipeline
from .stage import Axis, volume
from .stages import Stages


class StagedChain:
    def __init__(self, stages: Stages, choices: Choices) -> None:
        self.stages, self.choices = stages, choices
        self._is_deterministic = len(choices.state) == stages.states
        self.choice_reward = np.zeros(len(choices.state))
        self._routes = [_Route(pipeline, stages, choices, self.choice_reward) for pipeline in stages.pipelines]
        self.reward = self._mixed(self.choice_reward)

    def expected(self, values: Floats) -> Floats:
        """By state, the mean of the next state's value."""
        return self._mixed(self.expected_by_choice(values))

    def expected_by_choice(self, values: Floats) -> Floats:
        by_cell, means = self.stages.by_cell(values), np.empty(len(self.choices.state))
        for route in self._routes:
            route.expect(by_cell, means)
        return means

    def pushed(self, mass: Floats) -> Floats:
        """The distribution one step after this one."""
        if not self._is_deterministic:
            mass = mass[self.choices.state] * self.choices.probability
        by_cell = np.zeros(self.stages.grid_size)
        for route in self._routes:
            route.push(mass, by_cell)
        return self.stages.by_state(by_cell)

    def _mixed(self, by_choice: Floats) -> Floats:
        if self._is_deterministic:
            return by_choice
        return sum_by(self.choices.state, self.choices.probability * by_choice, self.stages.states)


class _Route:
    """The part of a chain that takes one action."""

    def __init__(self, pipeline: Pipeline, stages: Stages, choices: Choices, reward: Floats) -> None:
        """Fills in the `reward` of its own choices."""
        self._with_rewards, self._pipeline = pipeline, pipeline.unpaid
        self._last_choosing = max((i for i, stage in enumerate(pipeline.stages) if stage.chooses), default=0)
        self._first_whole = max(
            pipeline.layout.windowed_stages, self._last_choosing + 1
        )  # the first array that is whole
        code = choices.code.astype(np.int64) - pipeline.first_code
        own = np.flatnonzero((code >= 0) & (code < volume(pipeline.argument_axes))).astype(INDEX)
        cell = choices.state[own] if stages.cells is None else stages.cells[choices.state[own]]
        self._entries: list[tuple[Window, Entries]] = []
        for window in pipeline.layout.windows if self._first_whole > self._last_choosing + 1 else [{}]:
            inside = np.ones(len(own), bool)
            for axis, part in window.items():
                position = _position(axis, cell)
                inside &= (position >= part.start) & (position < part.stop)
            if inside.any():
                self._entries.append((window, self._walked(window, own[inside], cell[inside], code, reward)))
        later = np.empty(len(reward))
        self._expect(pipeline, np.zeros(stages.grid_size), later)
        reward[own] += later[own]

    def _walked(self, window: Window, which: Indices, cells: Indices, codes: Indices, reward: Floats) -> Entries:
        pipeline = self._with_rewards
        strides = strides_of(pipeline.layout.axes[self._last_choosing + 1], window)
        rows, bases = np.empty((2, len(which)), INDEX)
        for start in range(0, len(which), CACHED_ENTRIES):
            some = slice(start, start + CACHED_ENTRIES)
            index = {axis: _position(axis, cells[some]) for axis in pipeline.state_axes}
            index |= {axis: _position(axis, codes[which[some]]) for axis in pipeline.argument_axes}
            paid = np.zeros(len(cells[some])) if pipeline.own_reward is None else pipeline.own_reward[cells[some]]
            for i, stage in enumerate(pipeline.stages[: self._last_choosing + 1]):
                row = np.zeros(len(paid), np.int64)
                for axis in (*stage.inputs, *stage.chosen):
                    row = row * axis.size + index.pop(axis)
                paid += stage.matrix.reward[row]
                if i < self._last_choosing and stage.outputs:
                    column = stage.matrix.column[stage.matrix.first[row]]
                    index.update(zip(stage.outputs, np.unravel_index(column, shape_of(stage.outputs, {})), strict=True))
            rows[some], reward[which[some]] = row, paid
            bases[some] = sum(
                (position - part_of(axis, window).start) * strides[axis] for axis, position in index.items()
            )
        stage = pipeline.stages[self._last_choosing]
        lanes = math.prod(shape_of([*stage.passed, *pipeline.layout.lanes[self._last_choosing].inner], window))
        outer = bases // INDEX(lanes * volume(stage.outputs))
        order, _ = grouped(outer, int(outer.max()) + 1)  # so that each outer lane is read while it is in the cache
        return Entries(which[order], rows[order], bases[order], lanes)

    def expect(self, values: Floats, means: Floats) -> None:
        """From values by cell, fill in the means of its own choices."""
        self._expect(self._pipeline, values, means)

    def _expect(self, pipeline: Pipeline, values: Floats, means: Floats) -> None:
        if not self._entries:
            return
        matrix = pipeline.stages[self._last_choosing].matrix
        shared = pipeline.backward(pipeline.last_array(values), len(pipeline.stages), self._first_whole, {})
        for window, entries in self._entries:
            part = pipeline.in_window(shared, self._first_whole, window)
            after = pipeline.backward(part, self._first_whole, self._last_choosing + 1, window).values.reshape(-1)
            work = len(entries.row) * len(matrix.column) // len(matrix.reward)
            in_slices(expect_rows, len(entries.row), work, matrix, entries, after, means)

    def push(self, mass: Floats, arrived: Floats) -> None:
        """From mass by choice, add what its own choices bring to each cell."""
        if not self._entries:
            return
        pipeline, axes = self._pipeline, self._pipeline.layout.axes
        shared = np.zeros(shape_of(axes[self._first_whole], {}))
        for window, entries in self._entries:
            after = np.zeros(shape_of(axes[self._last_choosing + 1], window))
            push_rows(pipeline.stages[self._last_choosing].matrix, entries, after.reshape(-1), mass)
            shared[slices_of(axes[self._first_whole], window)] += pipeline.forward(
                after, self._last_choosing + 1, self._first_whole, window
            )
        last = pipeline.forward(shared, self._first_whole, len(pipeline.stages), {})
        np.add.at(arrived, pipeline.next_cells, last.reshape(-1))


def _position(axis: Axis, numbers: Indices) -> Indices:
    """Along a variable's axis in these cells, or along an argument's in these codes."""
    return numbers.astype(np.int64) // axis.stride % axis.size
