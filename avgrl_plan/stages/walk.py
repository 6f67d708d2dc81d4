"""A model's stages set out in flat arrays, so that a compiled loop can draw one step by walking through them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import INDEX, Floats, Indices, frozen, offsets
from ..support.jit import inline
from .stage import Axis, Stage
from .stages import Stages


class Walk(NamedTuple):
    """The axes of all actions are numbered together, and so are their stages and those stages' rows.

    A *list* is some axes whose positions are the digits of one number. Each action has the lists of its variables,
    of its arguments and of its last axes, and then those of the rows and of the columns of each stage.
    """

    position: Indices  # by axis, in the step that is being drawn
    first_code: Indices  # by action, as are the next three
    first_list: Indices
    first_stage: Indices
    next_cell: Indices
    first_row: Indices  # by stage
    first_axis: Indices  # by list
    axis: Indices  # by entry of a list, as is the next
    size: Indices
    first_shift: Indices  # by axis
    shift: Indices
    own_reward: Floats  # by action and cell; one column if it is 0
    cell_of_state: Indices  # these two are empty if every cell is a state
    state_of_cell: Indices


VARIABLES, ARGUMENTS, LAST_AXES, STAGE_LISTS = range(4)  # positions among an action's lists


def stages_in_order(stages: Stages) -> list[Stage]:
    return [stage for pipeline in stages.pipelines for stage in pipeline.stages]


def walk_through(stages: Stages) -> Walk:
    pipelines = stages.pipelines
    lists: list[Sequence[Axis]] = []
    for pipeline in pipelines:
        lists += [pipeline.state_axes, pipeline.argument_axes, list(pipeline.shifts)]
        for stage in pipeline.stages:
            lists += [(*stage.inputs, *stage.chosen), stage.outputs]
    entries = list(itertools.chain(*lists))
    number = {axis: i for i, axis in enumerate(dict.fromkeys(entries))}
    shift_of = {axis: shifts for pipeline in pipelines for axis, shifts in pipeline.shifts.items()}
    shifts = [shift_of.get(axis, np.zeros(0, np.int64)) for axis in number]
    pays_by_cell = any(pipeline.own_reward is not None for pipeline in pipelines)
    nothing = np.zeros(stages.grid_size if pays_by_cell else 1)
    none = np.zeros(0, INDEX)
    return Walk(
        position=np.zeros(len(number), INDEX),
        first_code=frozen([pipeline.first_code for pipeline in pipelines], INDEX),
        first_list=offsets([STAGE_LISTS + 2 * len(pipeline.stages) for pipeline in pipelines]),
        first_stage=offsets([len(pipeline.stages) for pipeline in pipelines]),
        next_cell=frozen([pipeline.next_cell for pipeline in pipelines], INDEX),
        first_row=offsets([len(stage.matrix.reward) for stage in stages_in_order(stages)]),
        first_axis=offsets(list(map(len, lists))),
        axis=frozen([number[axis] for axis in entries], INDEX),
        size=frozen([axis.size for axis in entries], INDEX),
        first_shift=offsets(list(map(len, shifts))),
        shift=frozen(np.concatenate(shifts), INDEX),
        own_reward=np.array(
            [nothing if pipeline.own_reward is None else pipeline.own_reward for pipeline in pipelines]
        ),
        cell_of_state=none if stages.cells is None else stages.cells.astype(INDEX),
        state_of_cell=none if stages.cells is None else stages.by_cell(np.arange(stages.states, dtype=INDEX)),
    )


@inline
def action_of(walk: Walk, code: int) -> int:
    action = len(walk.first_code) - 1
    while walk.first_code[action] > code:
        action -= 1
    return action


@inline
def spread_over(walk: Walk, axes: int, number: Any) -> None:
    """Set the positions of a list's axes."""
    rest, entry = np.uint32(number), np.int64(walk.first_axis[axes + 1])
    while entry > walk.first_axis[axes]:
        entry -= 1
        walk.position[walk.axis[entry]] = rest % walk.size[entry]
        rest = np.uint32(rest // walk.size[entry])


@inline
def gathered_from(walk: Walk, axes: int) -> int:
    """The inverse of `spread_over`."""
    number = 0
    for entry in range(walk.first_axis[axes], walk.first_axis[axes + 1]):
        number = number * int(walk.size[entry]) + int(walk.position[walk.axis[entry]])
    return number


@inline
def next_state(walk: Walk, action: int) -> Any:
    cell, axes = walk.next_cell[action], walk.first_list[action] + LAST_AXES
    for entry in range(walk.first_axis[axes], walk.first_axis[axes + 1]):
        axis = walk.axis[entry]
        cell = np.uint32(cell + walk.shift[walk.first_shift[axis] + walk.position[axis]])
    return walk.state_of_cell[cell] if len(walk.state_of_cell) else cell
