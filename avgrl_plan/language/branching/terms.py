"""A payment as a sum of terms, each of which can be paid as soon as it is known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ..expressions.builder import Builder
from ..expressions.operations import Operation, in_order
from ..expressions.symbols import is_named
from .course import Term


def terms_of(payment: Any, source: Any, builder: Builder, splits: Callable[[Operation], bool]) -> list[Term]:
    """Sums and constant multiples are taken apart wherever an operation `splits`."""
    factors: dict[Any, Any] = defaultdict(Fraction, {payment: Fraction(1)})
    for operation in reversed(in_order([payment])):
        if operation in factors and splits(operation) and (parts := _parts(operation)):
            factor = factors.pop(operation)
            for value, share in parts:
                factors[value] += factor * share
    return [
        Term(builder.make("number", (value,), getattr(value, "source", None) or source), factor)
        for value, factor in factors.items()
    ]


def _parts(operation: Operation) -> list[tuple[Any, Any]]:
    if any(map(is_named, operation.inputs)):
        return []
    match operation.kind, operation.inputs:
        case "add", (a, b):
            return [(a, 1), (b, 1)]
        case "subtract", (a, b):
            return [(a, 1), (b, -1)]
        case "number", (a,):
            return [(a, 1)]
        case "negative", (a,):
            return [(a, -1)]
        case ("multiply", (Operation() as a, Fraction() | float() as factor)) | (
            "multiply",
            (Fraction() | float() as factor, Operation() as a),
        ):
            return [(a, factor)]
        case "divide", (a, Fraction() | float() as divisor) if divisor:
            return [(a, 1 / divisor)]
    return []
