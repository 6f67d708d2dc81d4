"""Turn some operations on some axes into a stage.

A *merge* takes every combination of those axes through its operations, forgets what nothing later needs, and makes the
distinct results new axes. A combination may be one that no state leads to, so a failure is only noted.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...stages.stage import UNAVAILABLE, Axis, Matrix, volume
from ...support import progress
from ...support.arrays import INDEX, Array, Floats, Indices, Mask, offsets, sum_by
from ...support.distinct import distinct_rows
from ...support.growing import Growing
from ..branching.branches import Branches, added, follow
from ..branching.course import Course, Term
from ..branching.draws import TooManyRows
from ..expressions.operations import Operation
from ..expressions.scope import SLICE_ROWS, Scope, select
from ..expressions.symbols import Symbols
from .axes import Table, as_axes

SAMPLED_ROWS, SAMPLED_ENTRIES = 4096, 10_000  # at most, for a size: a few milliseconds' work
SAMPLE_ERROR = 2  # times the limit: a stage that seemed to be within it is given up here
FIRST_ROWS, GROWTH = 32, 16  # a row may have a million branches, so the first blocks are small and grow by steps


class Size(NamedTuple):
    rows: float
    entries: float
    columns: float


class Built(NamedTuple):
    matrix: Matrix
    failed: Mask
    paid: Floats | None
    tables: dict[Axis, Table]  # of the new axes, in order


class _Block(NamedTuple):
    """Some rows of the matrix. Its columns are the rows of its own `table`."""

    counts: Indices
    column: Indices
    probability: Floats
    reward: Floats
    failed: Mask
    paid: Floats | None
    table: list[Array]


@dataclass(frozen=True, eq=False)
class Merge:
    tables: Mapping[Axis, Table]  # of the axes that it takes, in the order of its rows
    gates: list[Operation]
    kept: list[Operation]
    terms: list[Term]
    symbols: Symbols
    by_payment: bool  # whether outcomes that pay differently stay apart

    @cached_property
    def course(self) -> Course:
        return Course(self.gates, self.kept, self.terms, {value for table in self.tables.values() for value in table})

    @cached_property
    def size(self) -> Size:
        """From a sample of the rows."""
        rows = volume(self.tables)
        rng = np.random.default_rng(0)
        sample = rng.choice(rows, min(rows, SAMPLED_ROWS), replace=False)
        blocks: list[_Block] = []
        try:
            for block in self._blocks(sample, entries=SAMPLED_ENTRIES):
                blocks.append(block)
                if sum(len(block.column) for block in blocks) > SAMPLED_ENTRIES:
                    break
        except TooManyRows:
            return Size(rows, math.inf, math.inf)
        share = sum(len(block.counts) for block in blocks) / rows
        table, column_of = _one_table([block.table for block in blocks])
        seen = np.bincount(np.concatenate([own[block.column] for own, block in zip(column_of, blocks, strict=True)]))
        entries = seen.sum() / share
        if share == 1:
            return Size(rows, entries, max(len(seen), 1))
        # Chao's estimate of the columns that a sample missed, from those that it met once and twice.
        once, twice = np.count_nonzero(seen == 1), np.count_nonzero(seen == 2)
        likely = len(seen) + once * (once - 1) / (2 * twice + 2)
        return Size(rows, entries, max(min(likely, entries, math.prod(len(np.unique(values)) for values in table)), 1))

    def built(self, most_entries: float) -> Built:
        counts, column, probability = Growing(INDEX), Growing(INDEX), Growing(float)
        reward, failed, paid = Growing(float), Growing(bool), Growing(float)
        tables, ends = [], [0]
        for block in self._blocks(np.arange(rows := volume(self.tables)), SLICE_ROWS):
            for whole, part in zip((counts, column, probability, reward, failed), block, strict=False):
                whole.extend(part)
            paid.extend(() if block.paid is None else block.paid)
            tables.append(block.table)
            ends.append(len(column.array))
            if ends[-1] > SAMPLE_ERROR * most_entries:
                raise TooManyRows(ends[-1])
            progress.report("finding the model's stages", len(counts.array) / rows)
        table, column_of = _one_table(tables)
        new_tables, renumbered = as_axes(dict(zip(self.kept, table, strict=True)))
        for own, (start, stop) in zip(column_of, itertools.pairwise(ends), strict=True):
            column.array[start:stop] = renumbered[own][column.array[start:stop]]
        matrix = Matrix(offsets(counts.array), column.array, probability.array, reward.array)
        return Built(matrix, failed.array, paid.array if self.by_payment else None, new_tables)

    def _blocks(self, rows: Indices, entries: int) -> Iterator[_Block]:
        """Each of about so many entries."""
        done, count = 0, FIRST_ROWS if self.course.moves else entries
        while done < len(rows):
            try:
                block = self._block(rows[done : done + count])
            except TooManyRows:
                if count == 1:
                    raise
                count = max(count // GROWTH, 1)
                continue
            yield block
            done += count
            count = max(min(GROWTH * count, count * entries // max(len(block.column), count)), 1)

    def _block(self, numbers: Indices) -> _Block:
        by_payment = self.by_payment
        course, scope = self.course, Scope(self.symbols, False, len(numbers), tolerant=True)
        for axis in reversed(list(self.tables)):
            numbers, position = np.divmod(numbers, axis.size)
            for value, column in self.tables[axis].items():
                scope.define(value, column[position])
        rows, fan = follow(course, Branches.whole(scope), by_payment)
        late = [value for value in self.kept if course.is_late(value)]
        branches = fan.branches.merged((fan.branches.scope[value] for value in late), by_payment)
        fan = fan._replace(branches=branches)
        chance = branches.chance / sum_by(branches.source, branches.chance, fan.cases)[branches.source]

        sure = distinct_rows((rows.scope[value] for value in self.kept if value not in late), rows.scope.size)
        drawn = distinct_rows((branches.scope[value] for value in late), branches.scope.size)
        row, branch = fan.unfolded()
        first, column = distinct_rows([sure.group[row], drawn.group[branch]], len(row))
        table = [
            _values(branches.scope, value, branch[first]) if value in late else _values(rows.scope, value, row[first])
            for value in self.kept
        ]

        def mean(values: Floats) -> Floats:
            return sum_by(branches.source, chance * values, fan.cases)[fan.case]

        counts, reward, failed = (
            np.zeros(scope.size, INDEX),
            np.full(scope.size, UNAVAILABLE),
            np.zeros(scope.size, bool),
        )
        counts[rows.source] = fan.counts
        reward[rows.source] = (0 if rows.paid is None else rows.paid) + (
            0 if branches.paid is None else mean(branches.paid)
        )
        failed[rows.source] = rows.scope.failed | (mean(branches.scope.failed) > 0)
        paid = None
        if by_payment:
            paid = added(select(rows.paid, row), select(branches.paid, branch))
            paid = np.zeros(len(row)) if paid is None else paid
        return _Block(counts, column, chance[branch], reward, failed, paid, table)


def _values(scope: Scope, value: Operation, rows: Indices) -> Array:
    values = scope[value]
    if isinstance(values, Fraction):
        values = float(values)
    return np.broadcast_to(values, scope.size)[rows]


def _one_table(tables: list[list[Array]]) -> tuple[list[Array], list[Indices]]:
    """The distinct rows of them all, and for each table which of those its rows are."""
    sizes = [len(table[0]) if table else 1 for table in tables]
    columns = list(map(np.concatenate, zip(*tables, strict=True)))
    first, group = distinct_rows(columns, sum(sizes))
    return [column[first] for column in columns], np.split(group, np.cumsum(sizes)[:-1])
