"""The rows on which operations are carried out, and the values that they have there."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ...errors import ModelError
from ...support.arrays import Array, Indices, Mask
from ...support.words import FLOAT_DIGITS, number
from .operations import GIVEN, Operation
from .symbols import Symbols, is_named

SLICE_ROWS = 200_000  # worked on at a time: few enough for the cache, and enough to hide the cost of Python


def select(value: Any, rows: Any) -> Any:
    return value[rows] if np.ndim(value) else value


class Scope:
    """A value is an array by row, or one for all rows. With `exact`, numbers are Fractions in object arrays."""

    def __init__(self, symbols: Symbols, exact: bool, size: int = 1, tolerant: bool = False) -> None:
        """A `tolerant` scope notes which rows fail, and goes on with arbitrary numbers in them."""
        self.symbols, self.exact, self.size, self.tolerant = symbols, exact, size, tolerant
        self.failed: Any = np.False_
        self.shown: list[Operation] = []  # what tells one row from another
        self._values: dict[Operation, Any] = {}
        self._promised: dict[Operation, Callable[[], Any]] = {}
        self._parent: tuple[Scope, Indices] | None = None

    def rows(self, rows: Indices) -> Scope:
        """A scope of these rows, which may repeat. Values are carried over when first used."""
        child = Scope(self.symbols, self.exact, len(rows), self.tolerant)
        child.shown, child.failed, child._parent = list(self.shown), select(self.failed, rows), (self, rows)
        return child

    def define(self, operation: Operation, value: Any) -> None:
        self._values[operation] = value
        if operation.label:
            self.shown.append(operation)

    def promise(self, operation: Operation, value: Callable[[], Any]) -> None:
        """Like `define`, for a value that may never be needed."""
        self._promised[operation] = value
        if operation.label:
            self.shown.append(operation)

    def borrow(self, operations: Iterable[Operation], other: Scope, rows: Indices) -> None:
        """Let each row have these values, and the failure, of its row in another scope."""
        for operation in operations:
            self.promise(operation, partial(_selected, other, operation, rows))
        self.failed = self.failed | select(other.failed, rows)

    def given(self, value: Any) -> Any:
        """An operation that has this value here."""
        self.define(operation := Operation(GIVEN), value)
        return operation

    def forget(self, operation: Operation) -> None:
        del self._values[operation]

    def __contains__(self, operation: object) -> bool:
        if operation in self._values or operation in self._promised:
            return True
        return self._parent is not None and operation in self._parent[0]

    def __getitem__(self, value: Any) -> Any:
        """A constant is its own value."""
        if not isinstance(value, Operation):
            return value
        if value in self._promised:
            self._values[value] = self._promised.pop(value)()
        elif value not in self._values:
            assert self._parent is not None
            self._values[value] = _selected(self._parent[0], value, self._parent[1])
        return self._values[value]

    def fail_where(self, wrong: Any, cause: str | Callable[[int], str]) -> None:
        """`cause` may be a function of the first wrong row."""
        if not np.any(wrong) or not self.size:
            return
        rows: Mask = np.broadcast_to(wrong, self.size)
        if self.tolerant:
            self.failed = self.failed | rows
            return
        row = int(np.argmax(rows))
        raise ModelError((cause if isinstance(cause, str) else cause(row)) + self.describe(row))

    def numeric(self, value: Any) -> Any:
        """A Fraction, a float or an array of this scope's kind of number."""
        if isinstance(value, list):
            raise ModelError("a list stands where a number is needed")
        if is_named(value):
            value = self.symbols.positions(value)
        if not np.ndim(value):
            return value if isinstance(value, Fraction | float) else Fraction(int(value))
        if value.dtype.kind in "fO":
            return value
        if self.exact:
            return np.frompyfunc(Fraction, 1, 1)(value.astype(np.int64).astype(object))
        return value.astype(float)

    def column(self, value: Any) -> Array:
        """A number for each row."""
        value = self.numeric(value)
        return value if np.ndim(value) else np.full(self.size, value, object if self.exact else float)

    def describe(self, row: int) -> str:
        parts = [f"{shown.label}={self.label(select(self[shown], row))}" for shown in self.shown]
        return f", for example where {', '.join(parts)}" if parts else ""

    def label(self, value: Any) -> str:
        return str(self.symbols.names(value)) if is_named(value) else number(float(value), FLOAT_DIGITS)


def _selected(scope: Scope, operation: Operation, rows: Indices) -> Any:
    return select(scope[operation], rows)
