"""Checks of the counts that users pass."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError


def whole_number(name: str, value: Any, least: int, most: float) -> int:
    if not (isinstance(value, int | float | np.number) and least <= value <= most and value == int(value)):
        raise ModelError(f"{name} must be a whole number from {least} to {most:,.0f}, not {value!r}")
    return int(value)


def whole_range(text: str) -> list[str] | None:
    """The values in `10..20`; None for any other text."""
    if not (ends := re.fullmatch(r"(-?\d{1,15})\.\.(-?\d{1,15})", text)):
        return None
    if not 0 < len(values := range(int(ends[1]), int(ends[2]) + 1)) <= limits.SWEPT_VALUES:
        raise ModelError(f"the range {text} must hold 1 to {limits.SWEPT_VALUES:,} values")
    return list(map(str, values))
