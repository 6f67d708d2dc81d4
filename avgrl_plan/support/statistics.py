"""Means over runs."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arrays import Floats
from .words import number

MERE_ROUNDING = 1e-9  # of a mean: a standard error this small is not worth showing


def mean_and_error(values: Floats) -> tuple[Any, Any]:
    """The mean over runs (the first axis), and its standard error."""
    with np.errstate(all="ignore"):
        mean = values.mean(axis=0)
        return mean, np.sqrt(((values - mean) ** 2).sum(axis=0) / (len(values) * (len(values) - 1)))


def with_error(values: Floats, digits: int = 5) -> str:
    mean, error = mean_and_error(values)
    if error > MERE_ROUNDING * abs(mean):
        return f"{number(float(mean), digits)} ± {number(float(error), 2)}"
    return number(float(mean), digits)
