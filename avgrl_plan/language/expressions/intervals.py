"""The least and the most that an operation can give, if its inputs lie in intervals. It errs on the wide side."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from .symbols import CODE, is_named

SLACK = 1e-9  # of a number: far more than the rounding that comparisons overlook


class Interval(NamedTuple):
    """Of numbers, or of arrays by row. A condition is 0 or 1."""

    low: Any
    high: Any

    @property
    def largest(self) -> Any:
        return np.maximum(abs(self.low), abs(self.high))

    @property
    def may_be_true(self) -> Any:
        return (self.low != 0) | (self.high != 0)

    @property
    def may_be_false(self) -> Any:
        return (self.low <= SLACK) & (self.high >= -SLACK)


UNKNOWN = Interval(-limits.MAGNITUDE, limits.MAGNITUDE)
NAMED = Interval(0.0, float(np.iinfo(CODE).max))  # as a code and as a position
_TRUE, _FALSE = Interval(1.0, 1.0), Interval(0.0, 0.0)


def around(constant: Any) -> Interval:
    if is_named(constant):
        return NAMED
    if isinstance(constant, np.ndarray):
        return Interval(float(constant.min()), float(constant.max()))
    if isinstance(constant, Fraction | float | bool | np.bool_):
        return Interval(float(constant), float(constant))
    return UNKNOWN


def after(kind: str, inputs: list[Interval]) -> Interval:
    if kind not in _RULES:
        return UNKNOWN
    low, high = _RULES[kind](*inputs)
    return Interval(np.maximum(low, UNKNOWN.low), np.minimum(high, UNKNOWN.high))


def hull(*intervals: Interval) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return Interval(reduce(np.minimum, lows), reduce(np.maximum, highs))


def _where(condition: Any, yes: Interval, no: Interval) -> Interval:
    return Interval(np.where(condition, yes.low, no.low)[()], np.where(condition, yes.high, no.high)[()])


def _choose(test: Interval, yes: Interval, no: Interval) -> Interval:
    return _where(test.may_be_true, _where(test.may_be_false, hull(yes, no), yes), no)


def _subtract(a: Interval, b: Interval) -> Interval:
    return Interval(a.low - b.high, a.high - b.low)


def _multiply(a: Interval, b: Interval) -> Interval:
    return hull(*(Interval(x * y, x * y) for x in a for y in b))


def _divide(a: Interval, b: Interval) -> Interval:
    safe = _where(b.may_be_false, _TRUE, b)
    return _where(b.may_be_false, UNKNOWN, _multiply(a, Interval(1 / safe.high, 1 / safe.low)))


def _rounded(a: Interval) -> Interval:
    return Interval(a.low - 1, a.high + 1)


def _abs(a: Interval) -> Interval:
    return Interval(np.maximum(np.maximum(a.low, -a.high), 0), a.largest)


def _power(base: Interval, exponent: Interval) -> Interval:
    """Known for a square, and where it rises with both."""
    if np.all(exponent.low == 2) and np.all(exponent.high == 2):
        return _multiply(_abs(base), _abs(base))
    with np.errstate(all="ignore"):
        rising = Interval(*(np.power(x, y, dtype=float) for x, y in zip(base, exponent, strict=True)))
    return _where((base.low >= 1) & (exponent.low >= 0), rising, UNKNOWN)


def _difference(a: Interval, b: Interval) -> Interval:
    slack = SLACK * (1 + np.minimum(a.largest, b.largest))
    low, high = _subtract(a, b)
    return Interval(low - slack, high + slack)


def _less(a: Interval, b: Interval) -> Interval:
    low, high = _difference(a, b)
    return Interval(np.float64(high < 0), np.float64(low < 0))


def _equal(a: Interval, b: Interval) -> Interval:
    return Interval(0.0, np.float64(_difference(a, b).may_be_false))


_RULES: dict[str, Callable[..., Interval]] = {
    "number": lambda a: a,
    "negative": lambda a: _subtract(_FALSE, a),
    "add": lambda a, b: Interval(a.low + b.low, a.high + b.high),
    "subtract": _subtract,
    "multiply": _multiply,
    "divide": _divide,
    "floor_divide": lambda a, b: _rounded(_divide(a, b)),
    "remainder": lambda a, b: hull(_FALSE, b),
    "power": _power,
    "abs": _abs,
    "floor": _rounded,
    "ceil": _rounded,
    "min": lambda a, b: Interval(*map(np.minimum, a, b)),
    "max": lambda a, b: Interval(*map(np.maximum, a, b)),
    "less": _less,
    "at_most": _less,
    "equal": _equal,
    "unequal": lambda a, b: _choose(_equal(a, b), _FALSE, _TRUE),
    "truth": lambda a: _choose(a, _TRUE, _FALSE),
    "negation": lambda a: _choose(a, _FALSE, _TRUE),
    "both": lambda a, b: _choose(a, b, _FALSE),
    "either": lambda a, b: _choose(a, a, b),
    "choose": _choose,
    "pick": lambda index, *items: hull(*items),
    "look_up": lambda index, table: table,
    "bernoulli": lambda p: hull(_FALSE, _TRUE),
    "binomial": lambda n, p: hull(_FALSE, n),
    "uniform": hull,
    "choice": hull,
    "poisson": lambda mean: Interval(0.0, float(limits.BRANCHES)),
    "geometric": lambda p: Interval(1.0, float(limits.BRANCHES)),
}
