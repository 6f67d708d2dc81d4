"""Turn some operations on some axes into a stage.

Each axis has a *table*: for each of its positions, the values that are still needed. A *merge* takes every
combination of some axes through its operations, forgets what nothing later needs, and makes the distinct results
new axes. A combination may be one that no state leads to, so a failure is only noted.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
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

Table = dict[Operation, Array]

SAMPLED_ROWS, SAMPLED_ENTRIES = 4096, 10_000  # at most, for a size: a few milliseconds' work
FIRST_ROWS, GROWTH = 32, 16  # the first rows that are taken at once, and by how much the next may be more
NEAR_PRODUCT = 1.5  # how many times more combinations two axes may have than the one that they replace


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
            for block in self._blocks(sample, by_payment=False, entries=SAMPLED_ENTRIES):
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

    def built(self, by_payment: bool) -> Built:
        counts, column, probability = Growing(INDEX), Growing(INDEX), Growing(float)
        reward, failed, paid = Growing(float), Growing(bool), Growing(float)
        tables, ends = [], [0]
        for block in self._blocks(np.arange(rows := volume(self.tables)), by_payment, SLICE_ROWS):
            for whole, part in zip((counts, column, probability, reward, failed), block, strict=False):
                whole.extend(part)
            paid.extend(() if block.paid is None else block.paid)
            tables.append(block.table)
            ends.append(len(column.array))
            progress.report("finding the model's stages", len(counts.array) / rows)
        table, column_of = _one_table(tables)
        new_tables, renumbered = _as_axes(dict(zip(self.kept, table, strict=True)))
        for own, (start, stop) in zip(column_of, itertools.pairwise(ends), strict=True):
            column.array[start:stop] = renumbered[own][column.array[start:stop]]
        matrix = Matrix(offsets(counts.array), column.array, probability.array, reward.array)
        return Built(matrix, failed.array, paid.array if by_payment else None, new_tables)

    def _blocks(self, rows: Indices, by_payment: bool, entries: int) -> Iterator[_Block]:
        """Each of about so many entries."""
        done, count = 0, FIRST_ROWS if self.course.moves else entries
        while done < len(rows):
            try:
                block = self._block(rows[done : done + count], by_payment)
            except TooManyRows:
                if count == 1:
                    raise
                count = max(count // GROWTH, 1)
                continue
            yield block
            done += count
            count = max(min(GROWTH * count, count * entries // max(len(block.column), count)), 1)

    def _block(self, numbers: Indices, by_payment: bool) -> _Block:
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


def _as_axes(table: Table) -> tuple[dict[Axis, Table], Indices]:
    """Several small axes serve later stages better than one large one, even at the price of some idle combinations.

    Also returns, for each row of the table, its number among the combinations of the new axes.
    """
    rows = len(next(iter(table.values()), [None]))
    if not rows:  # no choice gets this far
        return {Axis(1): {value: np.zeros(1, column.dtype) for value, column in table.items()}}, np.zeros(0, np.int64)

    ranks = {value: distinct_rows([column], rows).group for value, column in table.items()}

    def count(values: list[Operation]) -> int:
        return len(distinct_rows((ranks[value] for value in values), rows).first)

    parts, rest, split_off = [], list(table), 1
    for group in _dependent_groups(list(table), count)[:-1]:
        others = [value for value in rest if value not in group]
        if split_off * count(group) * count(others) <= NEAR_PRODUCT * rows:
            parts.append(group)
            rest, split_off = others, split_off * count(group)
    tables, number = {}, np.zeros(rows, np.int64)
    for part in [*parts, rest] if table else ():
        first, position = distinct_rows((ranks[value] for value in part), rows)
        tables[Axis(len(first))] = {value: table[value][first] for value in part}
        number = number * len(first) + position
    return tables, number


def _dependent_groups(values: list[Operation], count: Callable[[list[Operation]], int]) -> list[list[Operation]]:
    """Two values go together if most of their combinations do not occur. The largest group comes last."""
    alone = {value: count([value]) for value in values}
    groups: list[list[Operation]] = []
    for value in values:
        linked = [
            group
            for group in groups
            if any(NEAR_PRODUCT * count([value, other]) < alone[value] * alone[other] for other in group)
        ]
        groups = [group for group in groups if group not in linked] + [[*itertools.chain(*linked), value]]
    return sorted(groups, key=count)
