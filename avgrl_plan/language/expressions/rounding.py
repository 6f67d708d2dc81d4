"""Arithmetic in which rounding does not show, on floats; fractions pass through as they are.

A difference or remainder that is mere rounding becomes 0, so that `floor(0.29 * x)` and `1 - p - q` do what they say.
Whole numbers are exact below 2**53. Past that, the tests here say where their last digits would matter.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from ...support.arrays import EXACT_BELOW, FEW_ROUNDINGS

NOISE = 1e-13  # of a number: what a few hundred roundings can add up to
MOST_NOISE = 1e-6  # in a large number, more than this and than its last two bits is a real fraction
NEVER_NOISE = 0.25  # so that a half always stays a half
SAFE_DIVIDEND = 0.1 / NOISE  # below this, a remainder of 1 is never taken for rounding


def noise_in(value: Any) -> Any:
    """How far a float may be from the number that it stands for."""
    noise = NOISE * abs(value)
    if np.max(noise, initial=0) <= MOST_NOISE:
        return noise
    return np.minimum(noise, np.clip(FEW_ROUNDINGS * abs(value), MOST_NOISE, NEVER_NOISE))


def snap(value: Any) -> Any:
    """Round floats that are whole numbers but for rounding."""
    if not _in_floats(value):
        return value
    nearest = np.rint(value)
    return np.where(abs(value - nearest) <= noise_in(nearest), nearest, value)[()]


def add(a: Any, b: Any) -> Any:
    total = a + b
    if not _in_floats(total):
        return total
    return np.where(abs(total) <= noise_in(_smaller_array(a, b)), 0.0, total)[()]


def floor(x: Any) -> Any:
    return np.floor(snap(x)) if _in_floats(x) else x - x % 1


def quotient(a: Any, b: Any) -> Any:
    rounded = floor(a / b)
    return np.where(_are_whole(a, b), a // b, rounded)[()] if _reaches(a, SAFE_DIVIDEND) else rounded


def remainder(a: Any, b: Any) -> Any:
    rounded = add(a, -b * floor(a / b))
    return np.where(_are_whole(a, b), a % b, rounded)[()] if _reaches(a, SAFE_DIVIDEND) else rounded


def power(base: Any, exponent: Any) -> Any:
    """On some processors pow misses the last digit, so whole numbers are multiplied out."""
    result = base**exponent
    if np.any(base != np.rint(base)) or np.any(exponent != np.rint(exponent)):
        return result
    fits = (exponent >= 0) & (exponent < sys.float_info.mant_dig) & (abs(result) < EXACT_BELOW)
    whole = np.where(fits, base, 0).astype(np.int64) ** np.where(fits, exponent, 0).astype(np.int64)
    return np.where(fits, whole, result)[()]


def is_past_exact(value: Any) -> Any:
    return _reaches(value, EXACT_BELOW) and abs(value) >= EXACT_BELOW


def sum_passes_for_exact(a: Any, b: Any, total: Any) -> Any:
    """Where numbers that have lost their last digits cancel to one that is small enough to have them."""
    if not _reaches(_smaller_array(a, b), EXACT_BELOW / 2):
        return False
    return (np.maximum(abs(a), abs(b)) >= EXACT_BELOW) & (abs(total) < EXACT_BELOW)


def too_close_to_order(a: Any, b: Any) -> Any:
    if not _reaches(_smaller_array(a, b), EXACT_BELOW):
        return False
    return (abs(a) >= EXACT_BELOW) & (abs(a - b) <= FEW_ROUNDINGS * abs(a))


def _in_floats(value: Any) -> bool:
    return np.asarray(value).dtype == float


def _reaches(value: Any, size: float) -> bool:
    return _in_floats(value) and max(np.max(value, initial=0), -np.min(value, initial=0)) >= size


def _smaller_array(a: Any, b: Any) -> Any:
    """Where two numbers cancel they have the same size, so the one that is cheaper to look at will do."""
    return a if np.ndim(a) <= np.ndim(b) else b


def _are_whole(a: Any, b: Any) -> Any:
    return (a % 1 == 0) & (b % 1 == 0)
