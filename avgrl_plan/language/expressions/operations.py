"""What expressions are compiled to: a graph of operations on single numbers, with no lists and no names.

A *value* is an operation, a constant (a Fraction, a float, a bool or a named value's code) or, before it is taken
apart, a list of values. Operations that would do the same are one object.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Any

from .intervals import UNKNOWN, Interval
from .symbols import is_named
from .syntax import DRAWS, Expression

GIVEN = "given"  # the kind of a variable or an action's argument, whose values a scope is told


@dataclass(eq=False, repr=False)
class Operation:
    kind: str  # GIVEN, a draw, or a method of `Arithmetic`
    inputs: tuple[Any, ...] = ()
    guard: Operation | None = None  # a failure counts only where this holds, as on the chosen side of an `if`
    source: Expression | None = None  # to quote in an error
    interval: Interval = UNKNOWN
    is_named: bool = False  # whether its values are the codes of names
    label: str = ""  # of a variable, an argument or a draw, for the example in an error

    def __post_init__(self) -> None:
        self.reads: list[Operation] = list(dict.fromkeys(operations_in([self.inputs, self.guard])))
        self.depth: int = 1 + max((read.depth for read in self.reads), default=0)
        self.is_named = self.is_named or _gives_names(self.kind, self.inputs)
        self.is_random: bool = self.is_draw or any(read.is_random for read in self.reads)

    @property
    def is_draw(self) -> bool:
        return self.kind in DRAWS

    def error(self, cause: object) -> Exception:
        assert self.source is not None
        return self.source.error(str(cause))


def operations_in(values: Iterable[Any]) -> list[Operation]:
    """Those among the values, and in lists among them."""
    found = []
    for value in values:
        if isinstance(value, Operation):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += operations_in(value)
    return found


def in_order(wanted: Iterable[Any], known: Container[Operation] = ()) -> list[Operation]:
    """What must be done to get from `known` to `wanted`, each operation after those that it reads.

    The longer way to an operation is gone first. A draw thus comes late, just before it is needed.
    """
    done: dict[Operation, None] = {}
    pending = [(operation, False) for operation in reversed(operations_in(wanted))]
    while pending:
        operation, is_ready = pending.pop()
        if is_ready:
            done[operation] = None
        elif operation not in done and operation.kind != GIVEN and operation not in known:
            pending.append((operation, True))
            pending += [(read, False) for read in sorted(operation.reads, key=lambda read: read.depth)]
    return list(done)


def read_by(operations: list[Operation]) -> list[Operation]:
    """What these need from others."""
    own = set(operations)
    return list(dict.fromkeys(read for operation in operations for read in operation.reads if read not in own))


def is_named_value(value: Any) -> bool:
    return value.is_named if isinstance(value, Operation) else is_named(value)


def _gives_names(kind: str, inputs: tuple[Any, ...]) -> bool:
    if kind in ("choose", "pick", "look_up"):
        return all(map(is_named_value, inputs[1:]))
    if kind == "choice":
        return all(map(is_named_value, inputs[: len(inputs) // 2]))
    return kind == "unless" and is_named_value(inputs[0])
