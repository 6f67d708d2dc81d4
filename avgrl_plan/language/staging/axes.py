"""Each axis has a *table*: for each of its positions, the values that are still needed."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...stages.stage import Axis
from ...support.arrays import Array, Indices
from ...support.distinct import distinct_rows
from ..expressions.operations import Operation

Table = dict[Operation, Array]

NEAR_PRODUCT = 1.5  # how many times more combinations two axes may have than the one that they replace
SAMPLED_ROWS = 20_000  # in which two values of up to a hundred kinds each show most of their combinations


def as_axes(table: Table) -> tuple[dict[Axis, Table], Indices]:
    """Several small axes serve later stages better than one large one, even at the price of some idle combinations.

    Also returns, for each row of the table, its number among the combinations of the new axes.
    """
    rows = len(next(iter(table.values()), [None]))
    if not rows:  # no choice gets this far
        return {Axis(1): {value: np.zeros(1, column.dtype) for value, column in table.items()}}, np.zeros(0, np.int64)

    ranks = {value: distinct_rows([column], rows).group for value, column in table.items()}

    sample = np.random.default_rng(0).permutation(rows)[:SAMPLED_ROWS]

    def count(values: list[Operation], among: Any = slice(None)) -> int:
        columns = [ranks[value][among] for value in values]
        return len(distinct_rows(columns, len(columns[0])).first)

    parts, rest, split_off = [], list(table), 1
    for group in _dependent_groups(list(table), partial(count, among=sample))[:-1]:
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
