"""The loops of a stage.

The array after a stage is laid out as [outer lanes, column, passed choices, inner lanes], so that each entry of the
matrix scales one contiguous run. The array before it may have any layout, which `Places` describes.
A *job* is one group of rows, which differ only in their choices, in one of the outer lanes.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Array, Floats, Indices, Mask
from ..support.jit import heavy_kernel, inline
from .stage import UNAVAILABLE, Matrix, is_available


class Places(NamedTuple):
    """An entry before the stage is at the sum of three offsets."""

    outer: Indices
    group: Indices
    inner: Indices
    first_row: Indices  # by group
    chosen: Indices  # by row of a group, what it adds to the action's code
    passed: Indices  # likewise, by passed choice
    columns: int


class Margins(NamedTuple):
    """A value's real part decides. Within `value` of each other two are tied, and the imaginary part decides."""

    value: float
    tie_breaker: float = 0.0


class Menus(NamedTuple):
    """For a `when` that reads too much to be part of a stage. Cells that offer the same codes share a menu."""

    of_cell: Indices
    offers: Mask  # by menu and code


@inline
def is_better(value: Any, best: Any, margins: Margins) -> Any:
    lead = value.real - best.real
    return (lead > margins.value) | ((lead >= -margins.value) & (value.imag > best.imag + margins.tie_breaker))


@inline
def is_tied(value: Any, best: Any, margins: Margins) -> Any:
    return (abs(value.real - best.real) <= margins.value) & is_available(value.real)


@inline
def _add_up(total: Array, matrix: Matrix, row: int, after: Array) -> None:
    """The row's reward and expectation, in each lane. Four entries go at once, which saves storing the sums between."""
    lanes, column, chance, reward = len(total), matrix.column, matrix.probability, matrix.reward[row]
    for i in range(lanes):
        total[i] = reward
    k, stop = np.int64(matrix.first[row]), np.int64(matrix.first[row + 1])
    while k + 4 <= stop:
        p, q, r, s = chance[k], chance[k + 1], chance[k + 2], chance[k + 3]
        a, b = np.int64(column[k]) * lanes, np.int64(column[k + 1]) * lanes
        c, d = np.int64(column[k + 2]) * lanes, np.int64(column[k + 3]) * lanes
        for i in range(lanes):
            total[i] += (p * after[np.uint64(a + i)] + q * after[np.uint64(b + i)]) + (
                r * after[np.uint64(c + i)] + s * after[np.uint64(d + i)]
            )
        k += 4
    for last in range(k, stop):
        p, a = chance[last], np.int64(column[last]) * lanes
        for i in range(lanes):
            total[i] += p * after[np.uint64(a + i)]


@inline
def _raise_to(best: Floats, values: Floats) -> None:
    for i in range(len(values)):
        best[i] = values[i] if values[i] > best[i] else best[i]


@heavy_kernel
def best_values(start: int, stop: int, matrix: Matrix, places: Places, after: Floats, before: Floats) -> None:
    width, groups = len(places.inner), len(places.group)
    lanes = len(places.passed) * width
    best, total = np.empty(lanes), np.empty(lanes)
    for job in range(start, stop):
        outer, group = divmod(job, groups)
        block = after[outer * places.columns * lanes :]
        _add_up(best, matrix, places.first_row[group], block)
        for choice in range(1, len(places.chosen)):
            _add_up(total, matrix, places.first_row[group] + choice, block)
            _raise_to(best, total)
        left = len(places.passed)
        while left > 1:  # by halves, as long loops are the quick ones
            kept = (left + 1) // 2
            _raise_to(best, best[kept * width : left * width])
            left = kept
        base = places.outer[outer] + places.group[group]
        for i in range(width):
            before[np.uint64(base + places.inner[i])] = best[i]


@heavy_kernel
def best_choices(
    start: int,
    stop: int,
    matrix: Matrix,
    places: Places,
    after: Array,
    before: Array,
    later_codes: Indices,
    codes: Indices,
    menus: Menus,
    margins: Margins,
) -> bool:
    """Like `best_values`, but it also finds the codes, and says if any is tied. Of tied choices the first wins.

    `later_codes` are those that the following stages chose, if any did. `menus` may be empty too.
    """
    width, groups = len(places.inner), len(places.group)
    lanes = len(places.passed) * width
    total, best = np.empty(lanes, after.dtype), np.empty(width, after.dtype)
    best_code, tied, menu = np.empty(width, np.int64), np.empty(width, np.bool_), np.zeros(width, np.int64)
    has_ties = False
    for job in range(start, stop):
        outer, group = divmod(job, groups)
        base, block = places.outer[outer] + places.group[group], outer * places.columns * lanes
        for i in range(width):
            best[i], best_code[i], tied[i] = UNAVAILABLE, 0, False
            if len(menus.of_cell):
                menu[i] = menus.of_cell[base + places.inner[i]]
        for choice in range(len(places.chosen)):
            row = places.first_row[group] + choice
            _add_up(total, matrix, row, after[block:])
            for passed in range(len(places.passed)):
                code = places.chosen[choice] + places.passed[passed]
                for i in range(width):
                    value = total[np.uint64(passed * width + i)]
                    if value.real < best[i].real - margins.value:
                        continue
                    if len(menus.of_cell) and not menus.offers[menu[i], code]:
                        continue
                    tied[i] = is_tied(value, best[i], margins)
                    if is_available(value.real) and is_better(value, best[i], margins):
                        best[i], best_code[i] = value, code
                        if len(later_codes):
                            best_code[i] += later_codes[block + np.int64(matrix.column[matrix.first[row]]) * lanes + i]
        for i in range(width):
            before[base + places.inner[i]], codes[base + places.inner[i]] = best[i], best_code[i]
            has_ties |= tied[i]
    return has_ties


@inline
def _fill_lanes(mass: Floats, places: Places, before: Floats, base: int, choice: int, menus: Menus) -> bool:
    """False if they are all empty."""
    largest, width = 0.0, len(places.inner)
    for passed in range(len(places.passed)):
        for i in range(width):
            own = before[base + places.inner[i]]
            code = places.chosen[choice] + places.passed[passed]
            if len(menus.of_cell) and not menus.offers[menus.of_cell[base + places.inner[i]], code]:
                own = 0.0
            mass[passed * width + i], largest = own, max(largest, own)
    return largest > 0


@heavy_kernel
def push_lanes(
    start: int, stop: int, matrix: Matrix, places: Places, after: Floats, before: Floats, menus: Menus
) -> None:
    """Carry the mass `before` a stage through it, and add it to `after`. Each choice carries all of it.

    Here a job is an outer lane.
    """
    width = len(places.inner)
    lanes = len(places.passed) * width
    mass = np.empty(lanes)
    for outer in range(start, stop):
        for group in range(len(places.group)):
            base = places.outer[outer] + places.group[group]
            for choice in range(len(places.chosen)):
                if not _fill_lanes(mass, places, before, base, choice, menus):
                    continue
                row = places.first_row[group] + choice
                for k in range(matrix.first[row], matrix.first[row + 1]):
                    run = after[(outer * places.columns + np.int64(matrix.column[k])) * lanes :]
                    for i in range(lanes):
                        run[i] += matrix.probability[k] * mass[i]


class Entries(NamedTuple):
    """Single rows of a stage, each in a lane of its own."""

    which: Indices  # among a policy's choices
    row: Indices
    base: Indices  # where its first column is, in the array after the stage
    lanes: int


@heavy_kernel
def expect_rows(start: int, stop: int, matrix: Matrix, entries: Entries, after: Floats, means: Floats) -> None:
    for entry in range(np.uint64(start), np.uint64(stop)):
        row, base, total = entries.row[entry], entries.base[entry], 0.0
        for k in range(matrix.first[row], matrix.first[row + np.uint32(1)]):
            total += matrix.probability[k] * after[np.uint64(base + np.int64(matrix.column[k]) * entries.lanes)]
        means[entries.which[entry]] = total


@heavy_kernel
def push_rows(matrix: Matrix, entries: Entries, after: Floats, mass: Floats) -> None:
    """The transpose of `expect_rows`."""
    for entry in range(len(entries.row)):
        row, base, own = entries.row[entry], entries.base[entry], mass[entries.which[entry]]
        if own:
            for k in range(matrix.first[row], matrix.first[row + np.uint32(1)]):
                after[np.uint64(base + np.int64(matrix.column[k]) * entries.lanes)] += matrix.probability[k] * own
