"""Makes operations: each one once, and none whose result is a constant."""

from __future__ import annotations

from collections import ChainMap
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ... import limits
from ...errors import ModelError
from ...support.arrays import EXACT_BELOW
from . import intervals
from .arithmetic import FAIL_IF_HUGE, NEVER_FAIL, apply, value_in
from .operations import GIVEN, Operation, in_order, read_by
from .scope import Scope
from .symbols import Symbols
from .syntax import DRAWS, Expression

HUGE = EXACT_BELOW / 4  # below this, no sum or comparison has digits to lose


@dataclass
class _Effort:
    steps: int = 0


class Builder:
    def __init__(self, symbols: Symbols, exact: bool) -> None:
        self.scope = Scope(symbols, exact)  # one row, for constants
        self._made: ChainMap[Any, Operation] = ChainMap()
        self._effort = _Effort()

    def branch(self) -> Builder:
        """One that shares the operations made so far, and keeps further ones to itself."""
        branch = copy(self)
        branch._made = self._made.new_child()
        return branch

    def spend(self, steps: int = 1) -> None:
        self._effort.steps += steps
        if self._effort.steps > limits.UNROLLED_STEPS:
            raise ModelError(f"written out in full, the rules would have more than {limits.UNROLLED_STEPS:,} steps")

    def make(self, kind: str, inputs: tuple[Any, ...], source: Expression, guard: Operation | None = None) -> Any:
        if any(isinstance(given, list) for given in inputs):
            raise ModelError("a list stands where a number is needed")
        if kind not in DRAWS and not any(isinstance(given, Operation) for given in inputs):
            with suppress(ModelError):  # then it fails later, if there is a row in which it counts
                return apply(kind, inputs, self.scope)
        spans = list(map(_span, inputs))
        interval = intervals.after(kind, spans)
        if _cannot_fail(kind, [interval, *spans]):
            guard = None
        key = (kind, guard, *map(_identity, inputs))
        if key in self._made:
            return self._made[key]
        self.spend()
        operation = Operation(kind, inputs, guard, source, interval)
        if not operation.is_draw:  # two draws that are written alike are still independent
            self._made[key] = operation
        return operation


def _cannot_fail(kind: str, spans: list[intervals.Interval]) -> bool:
    return kind in NEVER_FAIL or (kind in FAIL_IF_HUGE and all(span.largest < HUGE for span in spans))


def may_fail(operation: Operation) -> bool:
    return not _cannot_fail(operation.kind, list(map(_span, (operation, *operation.inputs))))


def _span(value: Any) -> intervals.Interval:
    return value.interval if isinstance(value, Operation) else intervals.around(value)


def _identity(value: Any) -> Any:
    return id(value) if isinstance(value, np.ndarray) else (type(value), value)


@dataclass(frozen=True)
class Context:
    """Where in an expression operations are being made."""

    builder: Builder
    source: Expression
    guard: Operation | None = None

    def make(self, kind: str, *inputs: Any) -> Any:
        return self.builder.make(kind, inputs, self.source, self.guard)

    def provided(self, condition: Any) -> Context:
        """The context of what counts only where the condition holds. A constant one must be true."""
        if not isinstance(condition, Operation):
            return self
        condition = self.make("truth", condition)
        return replace(self, guard=condition if self.guard is None else self.make("both", self.guard, condition))

    def choose(self, test: Any, yes: Any, no: Any) -> Any:
        if not isinstance(test, Operation):
            return yes if test else no
        if not (isinstance(yes, list) and isinstance(no, list)):
            return self.make("choose", test, yes, no)
        if len(yes) != len(no):
            raise ModelError("lists of different lengths cannot be chosen between; index them first")
        return [self.choose(test, a, b) for a, b in zip(yes, no, strict=True)]

    def whole_number(self, value: Any, what: str) -> int:
        """One that the parameters settle."""
        if isinstance(value, Operation):
            if value.kind == GIVEN or value.is_random or read_by(in_order([value])):
                raise ModelError(f"{what} must follow from the parameters, not from the state, an action or a draw")
            value = value_in(self.builder.scope.rows(np.zeros(1, np.intp)), value)  # to hear why it was no constant
        whole = self.make("floor", value)
        if not self.make("equal", whole, value):
            raise ModelError(f"{what} must be a whole number, not {float(value):g}")
        return int(whole)
