"""The rows on which expressions are evaluated, and the values that names have in them.

A value is a Fraction or bool (the same in every row), an array by row, or a list of values. Named values
such as `worn` are int16 codes; wherever a number is needed, they count as their position in their list.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ..errors import ModelError, quoted
from ..support.arrays import Array, Indices
from ..support.words import FLOAT_DIGITS, number

CODE = np.int16


class Symbols:
    def __init__(self) -> None:
        self.codes: dict[str, Any] = {}
        self._positions: list[int] = []  # -1 if lists disagree

    def add(self, names: Sequence[str], ordered: bool = True) -> Array:
        for position, name in enumerate(names):
            if name not in self.codes:
                if len(self.codes) >= np.iinfo(CODE).max:
                    raise ModelError(f"a model may have at most {np.iinfo(CODE).max:,} named values")
                self.codes[name] = CODE(len(self.codes))
                self._positions.append(position if ordered else -1)
            elif ordered and self._positions[self.codes[name]] != position:
                self._positions[self.codes[name]] = -1
        return np.array([self.codes[name] for name in names], CODE)

    def names(self, codes: Any) -> Array:
        return np.array(list(self.codes))[codes]

    def positions(self, codes: Any) -> Array:
        if np.any((found := np.array(self._positions)[codes]) < 0):
            name = self.names(np.ravel(codes)[np.argmin(found)])
            raise ModelError(f"{quoted(name)} does not stand for a number; compare it with == to another name")
        return found


def is_named(value: Any) -> bool:
    return getattr(value, "dtype", None) == np.dtype(CODE)


def select(value: Any, rows: Indices) -> Any:
    if isinstance(value, list):
        return [select(item, rows) for item in value]
    return value[rows] if np.ndim(value) else value


class Scope:
    def __init__(self, constants: dict[str, Any], symbols: Symbols, exact: bool, size: int = 1) -> None:
        self.constants, self.symbols, self.exact, self.size = constants, symbols, exact, size
        self.own: dict[str, Any] = {}
        self.shown: list[str] = []  # the names that tell one row from another
        self._parent: tuple[Scope, Indices] | None = None

    def rows(self, rows: Indices) -> Scope:
        """A scope of these rows, which may repeat. Values are carried over when first used."""
        child = Scope(self.constants, self.symbols, self.exact, len(rows))
        child.shown, child._parent = list(self.shown), (self, rows)
        return child

    def define(self, name: str, value: Any, shown: bool = False) -> None:
        self.own[name] = value
        if shown:
            self.shown.append(name)

    def __getitem__(self, name: str) -> Any:
        if name in self.constants:
            return self.constants[name]
        if name not in self.own:
            if self._parent is None:
                return self.symbols.codes[name]
            self.own[name] = select(self._parent[0][name], self._parent[1])
        return self.own[name]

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
        return (
            np.frompyfunc(Fraction, 1, 1)(value.astype(np.int64).astype(object)) if self.exact else value.astype(float)
        )

    def column(self, value: Any) -> Array:
        """A number for each row."""
        value = self.numeric(value)
        return value if np.ndim(value) else np.full(self.size, value, object if self.exact else float)

    def describe(self, row: int) -> str:
        parts = [f"{name}={self.label(select(self[name], np.array([row])))}" for name in self.shown]
        return f", for example where {', '.join(parts)}" if parts else ""

    def label(self, value: Any) -> str:
        value = np.ravel(value)[:1]
        return str(self.symbols.names(value)[0]) if is_named(value) else number(float(value[0]), FLOAT_DIGITS)
