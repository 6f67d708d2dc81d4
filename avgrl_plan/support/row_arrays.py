"""Tables held as a NamedTuple of arrays by row, in which a column that does not apply is None."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from .arrays import Array

Columns = TypeVar("Columns", bound=tuple[Any, ...])


def rows_of(table: Columns, rows: Array | slice) -> Columns:
    kind: Any = type(table)
    return kind._make(None if column is None else column[rows] for column in table)


def joined_rows(parts: list[Columns]) -> Columns:
    """Empties `parts`, and lets go of each column as it is joined, so that a large table is not held twice."""
    kind: Any = type(parts[0])
    columns = list(zip(*parts, strict=True))
    parts.clear()
    joined = []
    while columns:
        pieces = columns.pop(0)
        joined.append(None if pieces[0] is None else np.concatenate(pieces))
    return kind._make(joined)
