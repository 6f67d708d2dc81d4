"""Evaluate an expression on all the rows of a scope at once.

Both sides of an `if`, `and` or `or` are computed, but a failure counts only in the rows that chose that side.
Constants stay exact fractions, and the rest is in floats whose rounding is hidden.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError, quoted, suggestion
from ..support.arrays import Array, Mask
from . import rounding
from .scope import Scope, is_named
from .syntax import Expression

_PAST_EXACT = "the last digits of whole numbers past 2**53 (about 9e15) are not kept, and here they matter"
LONGEST_FRACTION = 20_000  # bits; repeated powers would otherwise take for ever
_ORDER: dict[type, Any] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def evaluate(
    expression: Expression, scope: Scope, convert: Callable[[Interpreter, Any], Any] | None = None, node: Any = None
) -> Any:
    """The value of an expression or of one `node` of it, passed through `convert`."""
    interpreter = Interpreter(scope)
    try:
        with np.errstate(all="ignore"):
            value = interpreter.value(node or expression.tree, np.True_)
            return convert(interpreter, value) if convert else value
    except OverflowError:
        raise expression.error("the result is too large") from None
    except ModelError as error:
        raise expression.error(str(error)) from None


def numbers(expression: Expression, scope: Scope, node: Any = None) -> Array:
    return evaluate(expression, scope, lambda _, value: scope.column(value), node)


def holds(expression: Expression, scope: Scope) -> Mask:
    return np.broadcast_to(evaluate(expression, scope, Interpreter.truth), scope.size)


class Interpreter:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def value(self, node: Any, active: Any) -> Any:
        return getattr(self, f"_{type(node).__name__.lower()}")(node, active)

    def truth(self, value: Any) -> Any:
        if is_named(value):
            raise ModelError("a named value is neither true nor false; compare it with ==")
        if _is_condition(value):
            return np.asarray(value)[()]
        return np.asarray(self.scope.numeric(value) != 0)[()]

    def _fail_where(self, wrong: Any, active: Any, cause: str) -> None:
        if np.any(wrong) and np.any(wrong := np.broadcast_to(wrong & active, self.scope.size)):
            raise ModelError(cause + self.scope.describe(int(np.argmax(wrong))))

    def _constant(self, node: Any, active: Any) -> Any:
        if isinstance(node.value, str) and node.value not in (codes := self.scope.symbols.codes):
            raise ModelError(f"no variable has the value {quoted(node.value)}{suggestion(node.value, codes)}")
        return self.scope.symbols.codes[node.value] if isinstance(node.value, str) else node.value

    def _name(self, node: Any, active: Any) -> Any:
        return self.scope[node.id]

    def _list(self, node: Any, active: Any) -> Any:
        items = [self.value(item, active) for item in node.elts]
        if _entries(items, 0) > limits.LIST_ENTRIES:
            raise ModelError(
                f"a list may hold at most {limits.LIST_ENTRIES:,} entries, nested at most {limits.LIST_NESTING} deep"
            )
        return items

    _tuple = _list

    def _unaryop(self, node: Any, active: Any) -> Any:
        operand = self.value(node.operand, active)
        if isinstance(node.op, ast.Not):
            return ~self.truth(operand)
        return -self.scope.numeric(operand) if isinstance(node.op, ast.USub) else self.scope.numeric(operand)

    def _binop(self, node: Any, active: Any) -> Any:
        a, b = self._alike(self.value(node.left, active), self.value(node.right, active))
        kind = type(node.op)
        if kind in (ast.Add, ast.Sub):
            result = self._sum(a, b if kind is ast.Add else -b, active)
        elif kind is ast.Mult:
            result = a * b
        elif kind is ast.Pow:
            result = self._power(a, b, active)
        elif kind is ast.Div:
            result = a / self._divisor(b, active)
        elif kind is ast.FloorDiv:
            result = self._quotient(a, b, active)
        else:
            self._fail_where(rounding.is_past_exact(a), active, _PAST_EXACT)
            result = rounding.remainder(a, self._divisor(b, active))
        return self._checked(result, active)

    def _sum(self, a: Any, b: Any, active: Any) -> Any:
        total = rounding.add(a, b)
        self._fail_where(rounding.sum_passes_for_exact(a, b, total), active, _PAST_EXACT)
        return total

    def _divisor(self, value: Any, active: Any) -> Any:
        self._fail_where(value == 0, active, "division by zero")
        return np.where(value == 0, 1, value)[()]

    def _quotient(self, a: Any, b: Any, active: Any) -> Any:
        """Rounded down."""
        self._fail_where(rounding.is_past_exact(a), active, _PAST_EXACT)
        return rounding.quotient(a, self._divisor(b, active))

    def _alike(self, *values: Any) -> list[Any]:
        """Numbers that can be combined: fractions give way to floats."""
        converted = [self.scope.numeric(value) for value in values]
        if self.scope.exact or all(isinstance(value, Fraction) for value in converted):
            return converted
        return [np.float64(value) if isinstance(value, Fraction) else value for value in converted]

    def _checked(self, result: Any, active: Any) -> Any:
        if np.asarray(result).dtype == float:
            if np.size(result) and not -limits.MAGNITUDE <= np.min(result) <= np.max(result) <= limits.MAGNITUDE:
                wrong = ~(abs(result) <= limits.MAGNITUDE)
                self._fail_where(wrong, active, "the result is too large, or not a real number")
                return np.where(wrong, 0.0, result)[()]
            return result
        self._fail_where(abs(result) > limits.MAGNITUDE, active, "the result is too large")
        if max((x.denominator.bit_length() for x in np.ravel(result)), default=0) > LONGEST_FRACTION:
            return self._inexact("so long a fraction", result)
        return np.where(abs(result) <= limits.MAGNITUDE, result, np.array(Fraction(0)))[()]

    def _inexact(self, what: str, value: Any) -> Any:
        if self.scope.exact:
            raise ModelError(f"{what} cannot be solved exactly")
        return np.asarray(value, float)[()]

    def _power(self, base: Any, exponent: Any, active: Any) -> Any:
        self._fail_where((base == 0) & (exponent < 0), active, "division by zero")
        base = base + ((base == 0) & (exponent < 0))
        if np.asarray(base).dtype == object:
            bits = max((abs(x.numerator) + x.denominator).bit_length() for x in np.ravel(base)) if np.size(base) else 0
            if np.all(exponent % 1 == 0) and bits * np.max(abs(exponent), initial=0) <= LONGEST_FRACTION:
                return base**exponent
        return rounding.power(self._inexact("a fractional or very high power", base), np.asarray(exponent, float))

    def _boolop(self, node: Any, active: Any) -> Any:
        """As in Python, the result is the operand that decides it: `x or 5` is x unless that is 0."""
        deciding = isinstance(node.op, ast.Or)
        result = self.value(node.values[0], active)
        for operand in node.values[1:]:
            undecided = self.truth(result) != deciding
            following = self.value(operand, active & undecided)
            truth = self.truth(following)
            if _is_condition(result) and _is_condition(following):
                result = result | truth if deciding else result & truth
            else:
                result = self._choose(undecided, following, result)
        return result

    def _compare(self, node: Any, active: Any) -> Any:
        left, result = self.value(node.left, active), np.True_
        for op, operand in zip(node.ops, node.comparators, strict=True):
            right = self.value(operand, active & result)
            if isinstance(op, ast.In | ast.NotIn):
                found = reduce(
                    operator.or_,
                    (self._order(ast.Eq, left, item, active & result) for item in _as_list(right)),
                    np.False_,
                )
                result = result & (found == isinstance(op, ast.In))
            else:
                result = result & self._order(type(op), left, right, active & result)
            left = right
        return result

    def _order(self, kind: type, a: Any, b: Any, active: Any) -> Any:
        if not (is_named(a) and is_named(b) and kind in (ast.Eq, ast.NotEq)):
            a, b = self._alike(a, b)
            self._fail_where(rounding.too_close_to_order(a, b), active, _PAST_EXACT)
            a, b = rounding.add(a, -b), 0
        return np.asarray(_ORDER[kind](a, b), bool)[()]

    def _ifexp(self, node: Any, active: Any) -> Any:
        test = self.truth(self.value(node.test, active))
        return self._choose(test, self.value(node.body, active & test), self.value(node.orelse, active & ~test))

    def _choose(self, test: Any, yes: Any, no: Any) -> Any:
        if not np.ndim(test):
            return yes if test else no
        if isinstance(yes, list) and isinstance(no, list):
            if len(yes) != len(no):
                raise ModelError("lists of different lengths cannot be chosen between; index them first")
            return [self._choose(test, a, b) for a, b in zip(yes, no, strict=True)]
        if is_named(yes) and is_named(no):
            return np.where(test, yes, no)
        return np.where(test, self.scope.column(yes), self.scope.column(no))

    def _subscript(self, node: Any, active: Any) -> Any:
        indices: list[Any] = []
        while isinstance(node, ast.Subscript):
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            indices[:0] = [rounding.snap(self.scope.numeric(self.value(part, active))) for part in parts]
            node = node.value
        return self._index(self.value(node, active), indices, active)

    def _index(self, items: Any, indices: list[Any], active: Any) -> Any:
        if not indices:
            return items
        items, index = _as_list(items), indices[0]
        wrong = (index < 0) | (index >= len(items)) | (index % 1 != 0)
        self._fail_where(wrong, active, f"an index is not a whole number from 0 to {len(items) - 1}")
        if not items:
            return Fraction(0)
        index = np.where(wrong, 0, index).astype(np.intp)
        if not index.ndim:
            return self._index(items[index], indices[1:], active)
        if len(indices) == 1 and all(isinstance(item, Fraction | float) for item in items):
            return np.array(items, object if self.scope.exact else float)[index]
        first, *others = np.unique(index).tolist() or [0]
        result = self._index(items[first], indices[1:], active & (index == first))
        for i in others:
            result = self._choose(index == i, self._index(items[i], indices[1:], active & (index == i)), result)
        return result

    def _call(self, node: Any, active: Any) -> Any:
        name, first = node.func.id, node.args[0]
        if name in ("floor", "ceil") and isinstance(getattr(first, "op", None), ast.Div):
            a, b = self._alike(self.value(first.left, active), self.value(first.right, active))
            return self._checked(
                self._quotient(a, b, active) if name == "floor" else -self._quotient(-a, b, active), active
            )
        arguments = [self.value(argument, active) for argument in node.args]
        if name == "len":
            return Fraction(len(_as_list(arguments[0])))
        if name in ("min", "max", "sum"):
            if not (values := self._alike(*(_as_list(arguments[0]) if len(arguments) == 1 else arguments))):
                raise ModelError(f"{name} of an empty list")
            return reduce(partial(self._sum, active=active) if name == "sum" else getattr(np, f"{name}imum"), values)
        x = self.scope.numeric(arguments[0])
        if name == "abs":
            return abs(x)
        if name == "floor":
            return rounding.floor(x)
        if name == "ceil":
            return -rounding.floor(-x)
        return self._checked(getattr(np, name)(self._inexact(f"a model that uses {name}", x)), active)


def _is_condition(value: Any) -> bool:
    return isinstance(value, bool) or getattr(value, "dtype", None) == np.dtype(bool)


def _as_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ModelError("a number stands where a list is needed")
    return value


def _entries(value: Any, depth: int) -> float:
    if not isinstance(value, list):
        return 1
    total = math.inf if depth >= limits.LIST_NESTING else 1
    for item in value:
        if total > limits.LIST_ENTRIES:
            break
        total += _entries(item, depth + 1)
    return total
