"""What each kind of operation does, on all the rows of a scope at once.

Constants stay exact fractions, and the rest is in floats whose rounding is hidden. A row that fails still gets a
finite number, since the failure may not count there.
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from ... import limits
from ...errors import ModelError
from ...support.arrays import Array
from . import rounding
from .operations import Operation, in_order, operations_in
from .scope import Scope, select
from .symbols import is_named

_PAST_EXACT = "the last digits of whole numbers past 2**53 (about 9e15) are not kept, and here they matter"
LONGEST_FRACTION = 20_000  # bits; repeated powers would otherwise take for ever

NEVER_FAIL = {"number", "negative", "abs", "floor", "ceil", "min", "max", "pick", "look_up"}
NEVER_FAIL |= {"truth", "negation", "both", "either", "choose"}
FAIL_IF_HUGE = {"add", "subtract", "multiply", "equal", "unequal", "less", "at_most"}


def compute(wanted: Iterable[Any], scope: Scope) -> None:
    """Give the scope these values, which need no further draw. What was only a way to them is dropped."""
    kept = dict.fromkeys(operations_in(wanted))
    operations = in_order(kept, scope)
    readers = Counter(read for operation in operations for read in operation.reads)
    passing = set(operations).difference(kept)
    for operation in operations:
        active = np.True_ if operation.guard is None else scope[operation.guard]
        try:
            scope.define(operation, apply(operation.kind, [scope[given] for given in operation.inputs], scope, active))
        except ModelError as error:
            raise operation.error(error) from None
        for read in operation.reads:
            readers[read] -= 1
            if not readers[read] and read in passing:
                scope.forget(read)


def value_in(scope: Scope, value: Any) -> Any:
    if isinstance(value, list):
        return [value_in(scope, item) for item in value]
    if isinstance(value, Operation):
        compute([value], scope)
    return scope[value]


def apply(kind: str, inputs: Iterable[Any], scope: Scope, active: Any = np.True_) -> Any:
    try:
        with np.errstate(all="ignore"):
            return getattr(Arithmetic(scope, active), kind)(*inputs)
    except OverflowError:
        raise ModelError("the result is too large") from None


def is_condition(value: Any) -> bool:
    return isinstance(value, bool) or getattr(value, "dtype", None) == np.dtype(bool)


class Arithmetic:
    """Each public method is a kind of operation. A failure counts in the rows that are `active`."""

    def __init__(self, scope: Scope, active: Any) -> None:
        self._scope, self._active = scope, active

    def number(self, x: Any) -> Any:
        return self._scope.numeric(x)

    def negative(self, x: Any) -> Any:
        return -self.number(x)

    def add(self, a: Any, b: Any) -> Any:
        a, b = self._alike(a, b)
        total = rounding.add(a, b)
        self._fail_where(rounding.sum_passes_for_exact(a, b, total), _PAST_EXACT)
        return self._checked(total)

    def subtract(self, a: Any, b: Any) -> Any:
        return self.add(a, self.negative(b))

    def multiply(self, a: Any, b: Any) -> Any:
        a, b = self._alike(a, b)
        return self._checked(a * b)

    def divide(self, a: Any, b: Any) -> Any:
        a, b = self._alike(a, b)
        return self._checked(a / self._divisor(b))

    def floor_divide(self, a: Any, b: Any) -> Any:
        a, b = self._alike(a, b)
        self._fail_where(rounding.is_past_exact(a), _PAST_EXACT)
        return self._checked(rounding.quotient(a, self._divisor(b)))

    def remainder(self, a: Any, b: Any) -> Any:
        a, b = self._alike(a, b)
        self._fail_where(rounding.is_past_exact(a), _PAST_EXACT)
        return self._checked(rounding.remainder(a, self._divisor(b)))

    def power(self, base: Any, exponent: Any) -> Any:
        base, exponent = self._alike(base, exponent)
        divides_by_zero = (base == 0) & (exponent < 0)
        self._fail_where(divides_by_zero, "division by zero")
        base = base + divides_by_zero
        if np.asarray(base).dtype == object:
            bits = max(((abs(x.numerator) + x.denominator).bit_length() for x in np.ravel(base)), default=0)
            if np.all(exponent % 1 == 0) and bits * np.max(abs(exponent), initial=0) <= LONGEST_FRACTION:
                return self._checked(base**exponent)
        base = self._inexact("a fractional or very high power", base)
        return self._checked(rounding.power(base, np.asarray(exponent, float)))

    def abs(self, x: Any) -> Any:
        return abs(self.number(x))

    def floor(self, x: Any) -> Any:
        return rounding.floor(self.number(x))

    def ceil(self, x: Any) -> Any:
        return -rounding.floor(self.negative(x))

    def real_function(self, x: Any, name: str) -> Any:
        """`exp`, `log` or `sqrt`."""
        return self._checked(getattr(np, name)(self._inexact(f"a model that uses {name}", self.number(x))))

    def min(self, a: Any, b: Any) -> Any:
        return np.minimum(*self._alike(a, b))

    def max(self, a: Any, b: Any) -> Any:
        return np.maximum(*self._alike(a, b))

    def equal(self, a: Any, b: Any) -> Any:
        return a == b if is_named(a) and is_named(b) else self._compare(operator.eq, a, b)

    def unequal(self, a: Any, b: Any) -> Any:
        return ~self.equal(a, b)

    def less(self, a: Any, b: Any) -> Any:
        return self._compare(operator.lt, a, b)

    def at_most(self, a: Any, b: Any) -> Any:
        return self._compare(operator.le, a, b)

    def truth(self, x: Any) -> Any:
        if is_named(x):
            raise ModelError("a named value is neither true nor false; compare it with ==")
        return np.asarray(x if is_condition(x) else self.number(x) != 0)[()]

    def negation(self, x: Any) -> Any:
        return ~self.truth(x)

    def both(self, a: Any, b: Any) -> Any:
        """As in Python, the result is the operand that decides it."""
        test, other = self.truth(a), self.truth(b)
        return test & other if is_condition(a) and is_condition(b) else self.choose(test, b, a)

    def either(self, a: Any, b: Any) -> Any:
        test, other = self.truth(a), self.truth(b)
        return test | other if is_condition(a) and is_condition(b) else self.choose(test, a, b)

    def choose(self, test: Any, yes: Any, no: Any) -> Any:
        return np.where(test, *self._of_one_type([yes, no]))

    def index(self, x: Any, length: int) -> Any:
        """A position in a list."""
        x = rounding.snap(self.number(x))
        wrong = (x < 0) | (x >= length) | (x % 1 != 0)
        fault = f"is not a whole number from 0 to {length - 1}" if length else "is into an empty list"
        self._fail_where(wrong, lambda row: f"the index {self._scope.label(select(x, row))} {fault}")
        return np.where(wrong, 0, x).astype(np.intp)[()]

    def nested_index(self, outer: Any, inner: Any, length: int) -> Any:
        """A position in the rows of a table, laid end to end."""
        return outer * length + inner

    def look_up(self, index: Any, table: Array) -> Any:
        return table[index]

    def pick(self, index: Any, *items: Any) -> Any:
        columns = self._of_one_type(items)
        picked = columns[0].copy()
        for position, column in enumerate(columns[1:], 1):
            np.copyto(picked, column, where=index == position)
        return picked

    def position(self, x: Any, domain: Any, name: str) -> Any:
        """Among the values of the variable that is to become x."""
        scope = self._scope
        position = domain.positions(x, scope)
        self._fail_where(
            position < 0, lambda row: f"{name} would be {scope.label(select(x, row))}, which is outside {domain}"
        )
        return np.maximum(position, 0) if np.ndim(x) else np.max(position, initial=0)

    def weight(self, x: Any) -> Any:
        self._fail_where(self.number(x) < 0, "a probability or rate is negative")
        return self.number(x)

    def unless(self, x: Any, is_wrong: Any, cause: str) -> Any:
        self._fail_where(is_wrong, cause)
        return x

    def _fail_where(self, wrong: Any, cause: str | Callable[[int], str]) -> None:
        if np.any(wrong):
            self._scope.fail_where(wrong & self._active, cause)

    def _compare(self, order: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
        a, b = self._alike(a, b)
        self._fail_where(rounding.too_close_to_order(a, b), _PAST_EXACT)
        return np.asarray(order(rounding.add(a, -b), 0), bool)[()]

    def _divisor(self, value: Any) -> Any:
        self._fail_where(value == 0, "division by zero")
        return np.where(value == 0, 1, value)[()]

    def _alike(self, *values: Any) -> list[Any]:
        """Numbers that can be combined: fractions give way to floats."""
        converted = list(map(self.number, values))
        if self._scope.exact or all(isinstance(value, Fraction) for value in converted):
            return converted
        return [np.float64(value) if isinstance(value, Fraction) else value for value in converted]

    def _of_one_type(self, values: Any) -> list[Array]:
        """By row: all named values, or else all numbers."""
        if all(map(is_named, values)):
            return [np.broadcast_to(value, self._scope.size) for value in values]
        return list(map(self._scope.column, values))

    def _checked(self, result: Any) -> Any:
        if np.asarray(result).dtype == float:
            if np.size(result) and not -limits.MAGNITUDE <= np.min(result) <= np.max(result) <= limits.MAGNITUDE:
                wrong = ~(abs(result) <= limits.MAGNITUDE)
                self._fail_where(wrong, "the result is too large, or not a real number")
                return np.where(wrong, 0.0, result)[()]
            return result
        self._fail_where(abs(result) > limits.MAGNITUDE, "the result is too large")
        if max((x.denominator.bit_length() for x in np.ravel(result)), default=0) > LONGEST_FRACTION:
            return self._inexact("so long a fraction", result)
        return np.where(abs(result) <= limits.MAGNITUDE, result, np.array(Fraction(0)))[()]

    def _inexact(self, what: str, value: Any) -> Any:
        if self._scope.exact:
            raise ModelError(f"{what} cannot be solved exactly")
        return np.asarray(value, float)[()]
