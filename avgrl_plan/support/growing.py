"""An array that is added to without ever being held twice."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arrays import Array


class Growing:
    def __init__(self, dtype: Any) -> None:
        self.array: Array = np.zeros(0, dtype)  # keep no view of it while it grows

    def extend(self, values: Any) -> None:
        size = len(self.array)
        self.array.resize(size + len(values), refcheck=False)  # a large block is remapped, not copied
        self.array[size:] = values
