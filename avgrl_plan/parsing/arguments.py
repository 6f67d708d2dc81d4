"""Checks of the counts that users pass."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..errors import ModelError


def whole_number(name: str, value: Any, least: int, most: float) -> int:
    if not (isinstance(value, int | float | np.number) and least <= value <= most and value == int(value)):
        raise ModelError(f"{name} must be a whole number from {least} to {most:,.0f}, not {value!r}")
    return int(value)
