"""The order in which a set of operations is carried out: first what no draw touches, then draw by draw."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from ..expressions.operations import Operation, in_order, operations_in, read_by


class Term(NamedTuple):
    """A part of a payment."""

    value: Any
    factor: Any = Fraction(1)


@dataclass
class Move:
    """A draw, and all that becomes known with it."""

    draw: Operation | None
    operations: list[Operation] = field(default_factory=list)
    gates: list[Operation] = field(default_factory=list)  # among those operations
    terms: list[Term] = field(default_factory=list)
    reads: list[Operation] = field(default_factory=list)
    results: list[Operation] = field(default_factory=list)  # those of its operations that are needed afterwards
    live: list[Operation] = field(default_factory=list)  # the results so far that are still needed
    may_merge: bool = False  # whether branches that differed before it can be alike after it

    @property
    def made(self) -> list[Operation]:
        return self.operations if self.draw is None else [self.draw, *self.operations]


class Course:
    """How to find `values`, and the sum of `terms`, in each branch that passes the gates.

    A *gate* is a `when`, a probability or a rate. Nothing that comes after it is computed where it is 0.
    """

    def __init__(
        self, gates: Sequence[Any], values: Sequence[Any], terms: Sequence[Term], known: Container[Operation] = ()
    ) -> None:
        wanted = [*values, *(term.value for term in terms)]
        operations = in_order([*gates, *wanted], known)
        drawn: set[Operation] = set()
        for operation in operations:
            if operation.is_draw or not drawn.isdisjoint(operation.reads):
                drawn.add(operation)
        # A constant gate can go first, wherever it stands.
        gates = sorted(gates, key=lambda gate: isinstance(gate, Operation))
        sure = next((i for i, gate in enumerate(gates) if gate in drawn), len(gates))
        self.sure_gates, late_gates = gates[:sure], gates[sure:]
        # Behind a gate that depends on a draw, even the rest must wait to see which rows are left.
        late = in_order([*late_gates, *wanted], known) if late_gates else [o for o in operations if o in drawn]
        self._late = set(late)
        self.reads = read_by(late)
        self.sure_values = [*self.reads, *(value for value in wanted if not self.is_late(value))]
        self.sure_terms = [term for term in terms if not self.is_late(term.value)]
        self.moves = _moves(late, set(operations_in(late_gates)), terms)
        _note_what_is_needed(self.moves, set(operations_in(values)))

    def is_late(self, value: Any) -> bool:
        """Whether it is found by branch, and not by row."""
        return isinstance(value, Operation) and value in self._late


def _moves(operations: list[Operation], gates: set[Operation], terms: Sequence[Term]) -> list[Move]:
    moves, last_gate = [Move(None)], 0
    move_of: dict[Operation, int] = {}
    for operation in operations:
        if operation.is_draw:
            move_of[operation] = len(moves)
            moves.append(Move(operation))
            continue
        move_of[operation] = max([last_gate, *(move_of.get(read, 0) for read in operation.reads)])
        move = moves[move_of[operation]]
        move.operations.append(operation)
        if operation in gates:
            move.gates.append(operation)
            last_gate = move_of[operation]
    for term in terms:
        if isinstance(term.value, Operation) and term.value in move_of:
            moves[move_of[term.value]].terms.append(term)
    return [move for move in moves if move.made]


def _note_what_is_needed(moves: list[Move], values: set[Operation]) -> None:
    last_use = dict.fromkeys(values, len(moves))
    for i, move in reversed(list(enumerate(moves))):
        move.reads = read_by(move.made)
        last_use = dict.fromkeys(move.reads, i) | last_use
    live: list[Operation] = []
    has_paid = False
    for i, move in enumerate(moves):
        kept = [result for result in live if last_use[result] > i]
        move.results = [operation for operation in move.made if last_use.get(operation, i) > i]
        move.may_merge = len(kept) < len(live) or (has_paid and bool(move.terms))
        move.live = live = kept + move.results
        has_paid = has_paid or bool(move.terms)
