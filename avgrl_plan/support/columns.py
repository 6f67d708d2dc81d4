"""Arrays as the columns and rows that JSON and CSV hold."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .garbage import gc_paused
from .words import fraction_text


def json_numbers(values: Any) -> list[Any]:
    """An array as a list, with fractions as text, and None for what is not a finite number."""
    array = np.asarray(values)
    if array.dtype == object:
        return list(map(fraction_text, array))
    if array.dtype.kind == "f":
        array = array + 0  # no negative zero
    if np.isfinite(array).all():
        return array.tolist()
    return [x if math.isfinite(x) else None for x in array.tolist()]


def as_json(value: Any) -> Any:
    """Anything at all, such as a setting of a user's rule, as JSON can hold it. What it cannot becomes text."""
    if isinstance(value, np.ndarray | np.generic):
        return as_json(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return getattr(value, "__name__", None) or str(value)


def records(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    with gc_paused():
        return [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=True)]
