"""Lists, which exist only while an expression is compiled: their lengths are known, and their items are values."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from ... import limits
from ...errors import ModelError
from .builder import Context
from .operations import Operation
from .symbols import CODE, is_named


def as_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ModelError("a number stands where a list is needed")
    return value


def require_room(entries: float) -> None:
    if entries > limits.LIST_ENTRIES:
        raise ModelError(
            f"a list may hold at most {limits.LIST_ENTRIES:,} entries, nested at most {limits.LIST_NESTING} deep"
        )


def within_limits(items: list[Any]) -> list[Any]:
    require_room(_entries(items, 0))
    return items


def _entries(value: Any, depth: int) -> float:
    if not isinstance(value, list):
        return 1
    total = math.inf if depth >= limits.LIST_NESTING else 1
    for item in value:
        if total > limits.LIST_ENTRIES:
            break
        total += _entries(item, depth + 1)
    return total


def indexed(context: Context, items: Any, indices: list[Any]) -> Any:
    """`items[i][j]...`, where an index may differ by row."""
    if not indices:
        return items
    position = context.make("index", indices[0], len(as_list(items)))
    if not isinstance(position, Operation):
        return indexed(context, items[position], indices[1:])
    if not items:
        return position  # which fails wherever it counts
    return _at(context, items, position, indices[1:])


def _at(context: Context, items: list[Any], position: Operation, indices: list[Any]) -> Any:
    lengths = {len(item) if isinstance(item, list) else None for item in items}
    if lengths == {None} and not indices:
        return _picked(context, items, position)
    if len(lengths) > 1 or not items[0]:
        return _in_uneven_rows(context, items, position, indices)
    width = len(as_list(items[0]))
    if not indices:
        return [_at(context, [row[column] for row in items], position, []) for column in range(width)]
    inner = context.make("index", indices[0], width)
    if not isinstance(inner, Operation):
        return _at(context, [row[inner] for row in items], position, indices[1:])
    end_to_end = [item for row in items for item in row]
    return _at(context, end_to_end, context.make("nested_index", position, inner, width), indices[1:])


def _in_uneven_rows(context: Context, rows: list[Any], position: Operation, indices: list[Any]) -> Any:
    result = None
    for i, row in enumerate(rows):
        is_chosen = context.make("equal", position, Fraction(i))
        item = indexed(context.provided(is_chosen), row, indices)
        result = item if result is None else context.choose(is_chosen, item, result)
    return result


def _picked(context: Context, items: list[Any], position: Operation) -> Any:
    scope = context.builder.scope
    if any(isinstance(item, Operation) for item in items):
        return context.make("pick", position, *items)
    if all(map(is_named, items)):
        return context.make("look_up", position, np.array(items, CODE))
    return context.make(
        "look_up", position, np.array(list(map(scope.numeric, items)), object if scope.exact else float)
    )


def in_rising_order(context: Context, items: list[Any]) -> list[Any]:
    """An insertion sort, whose steps do not depend on the values."""
    context.builder.spend(len(items) * (len(items) - 1) // 2)
    ordered: list[Any] = []
    for item in items:
        for i, other in enumerate(ordered):
            ordered[i], item = context.make("min", other, item), context.make("max", other, item)
        ordered.append(context.make("number", item))
    return ordered


def first_position_of(context: Context, value: Any, items: list[Any]) -> Any:
    """The value must be among them."""
    position: Any = Fraction(len(items) - 1)
    for i in reversed(range(len(items) - 1)):
        position = context.choose(context.make("equal", items[i], value), Fraction(i), position)
    return position
