"""Named values such as `worn`. They are codes, and wherever a number is needed they count as their position."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...errors import ModelError, quoted
from ...support.arrays import Array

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
