"""Find an action's stages: an order for its operations that keeps the axes small.

This is variable elimination, done greedily. A candidate carries out all that reads one value, so that the value can
be forgotten. Choices come first, for as long as making them narrows things down; then the draws, cheapest first.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...stages.stage import COPY_TIME, Axis, Stage, stage_time, volume
from ...support.arrays import Indices
from ..branching.course import Term
from ..branching.draws import TooManyRows
from ..expressions.operations import Operation, in_order, operations_in, read_by
from ..expressions.symbols import Symbols
from .axes import Table
from .merges import Merge

NARROWING = 0.75  # of the combinations: a certain stage that leaves more is not worth a pass of its own
LARGEST_ARRAY = 150_000_000  # between two stages, once cut into windows; two of them take 2.4 GB
JOINS_TRIED = 4  # for each stage, as each takes a sample
JOINED_ROWS, JOINED_COLUMNS = 4096, 256  # up to which what a stage reads in one run of lanes stays in the cache
BUILDING_TIME = 6.0  # nanoseconds for each entry of a matrix and each of its draws, spread over a usual solve's sweeps
DRAW_TIME = 5.0  # nanoseconds that a draw which is still to come will take, for each combination that it meets


class Work(NamedTuple):
    """What the stages of an action must do."""

    state_tables: Mapping[Axis, Table]
    argument_tables: Mapping[Axis, Table]
    gates: list[Operation]
    terms: list[Term]
    positions: dict[Operation, int]  # the next state's, each with its stride
    symbols: Symbols


class Tactic(NamedTuple):
    """A greedy search can go astray, so a large model gets several."""

    most_entries: float  # of one stage
    chooses_at_once: bool = False  # in the first stage, as menus need
    takes_arguments_in_turn: bool = False  # and not the cheapest first


class Found(NamedTuple):
    stages: list[Stage]
    shifts: dict[Axis, Indices]  # for each axis that is left, what its positions add to the next cell


class _Candidate(NamedTuple):
    merge: Merge
    operations: frozenset[Operation]

    @property
    def draws(self) -> int:
        return sum(operation.is_draw for operation in self.operations)

    @property
    def narrowing(self) -> float:
        return self.merge.size.columns / self.merge.size.rows


def find_stages(work: Work, tactic: Tactic, by_payment: bool) -> Found | None:
    """None if some stage would need too many entries, or too much memory."""
    try:
        return _Search(work, tactic, by_payment).run()
    except TooManyRows:
        return None


class _Search:
    def __init__(self, work: Work, tactic: Tactic, by_payment: bool) -> None:
        self._work, self._tactic, self._by_payment = work, tactic, by_payment
        self._tables = {**work.state_tables, **work.argument_tables}
        self._open_choices = list(work.argument_tables)
        self._gates, self._terms = list(work.gates), list(work.terms)
        self._stages: list[Stage] = []
        self._merges: dict[Any, Merge] = {}  # so that each is sampled once
        self._take_stock()

    def run(self) -> Found | None:
        is_choosing = True
        while candidates := self._candidates(is_choosing):
            if not (feasible := [candidate for candidate in candidates if self._is_feasible(candidate)]):
                return None
            best = self._best(feasible, is_choosing)
            ends_choosing = is_choosing and (self._tactic.chooses_at_once or best.draws > 0)
            if is_choosing and not ends_choosing and best.narrowing > NARROWING and not self._must_go_on_choosing():
                best, ends_choosing = self._candidate([], [], absorbs=False), True
            self._carry_out(best, ends_choosing)
            is_choosing &= not ends_choosing
            if self._array_size() > LARGEST_ARRAY:
                return None
        if is_choosing and (self._open_choices or not self._stages):
            self._carry_out(self._candidate([], [], absorbs=False), ends_choosing=True)
        positions = self._work.positions
        shifts = {
            axis: sum(
                (column.astype(np.int64) * positions[value] for value, column in table.items()),
                np.zeros(axis.size, np.int64),
            )
            for axis, table in self._tables.items()
        }
        return Found(self._stages, shifts)

    def _must_go_on_choosing(self) -> bool:
        """A `when` cannot wait until the choice is made, and a draw may be out of reach until this is done."""
        return bool(self._gates) or any(operation.is_draw for operation in self._pending)

    def _take_stock(self) -> None:
        """Find what is left to do, and forget the values that it does not need."""
        self._axis_of = {value: axis for axis, table in self._tables.items() for value in table}
        self._ends = operations_in([*self._gates, *(term.value for term in self._terms), *self._work.positions])
        self._pending = in_order(self._ends, self._axis_of)
        self._readers: dict[Operation, list[Operation]] = defaultdict(list)
        for operation in self._pending:
            for read in operation.reads:
                self._readers[read].append(operation)
        self._tables = {
            axis: {value: column for value, column in table.items() if value in self._readers or value in self._ends}
            for axis, table in self._tables.items()
        }

    def _candidates(self, is_choosing: bool) -> list[_Candidate]:
        aims: list[tuple[list[Operation], list[Axis]]] = [([end], []) for end in self._ends if end in self._pending]
        for value in [value for value in self._readers if value in self._axis_of or value.is_draw]:
            aims += [(self._readers[value], []), (self._readers_of_its_functions(value), [])]
        aims += [([], [axis]) for axis, table in self._tables.items() if not table and axis.size > 1]
        candidates = {}
        for wanted, axes in aims:
            candidate = self._candidate(wanted, axes)
            if is_choosing and candidate.draws:
                candidate = self._candidate([*wanted, *self._gates], axes)
            candidates[candidate.merge] = candidate
        return list(candidates.values())

    def _readers_of_its_functions(self, value: Operation) -> list[Operation]:
        """Nothing is gained by forgetting a value while `value > 0` must be kept."""
        readers = list(self._readers[value])
        for reader in readers:  # which grows on the way
            if len(reader.reads) == 1 and not reader.is_draw:
                readers += self._readers.get(reader, ())
        return readers

    def _candidate(self, wanted: list[Operation], more_axes: list[Axis], absorbs: bool = True) -> _Candidate:
        operations = set(needed := in_order(wanted, self._axis_of))
        axes = {*more_axes, *(self._axis_of[read] for read in read_by(needed))}
        at_hand = operations.union(*(self._tables[axis] for axis in axes))
        for operation in self._pending if absorbs else ():  # what follows from the values at hand cannot add a row
            if not operation.is_draw and at_hand.issuperset(operation.reads):
                operations.add(operation)
                at_hand.add(operation)
        kept = [
            value
            for value in (*self._axis_of, *self._pending)
            if value in at_hand
            and (value in self._work.positions or not operations.issuperset(self._readers.get(value, ())))
        ]
        # Rows that differ only in what is passed on come together, so that they share their draws.
        tables = {axis: table for axis, table in self._tables.items() if axis in axes}
        order = sorted(tables, key=lambda axis: (axis in self._open_choices, not set(kept).isdisjoint(tables[axis])))
        key = (tuple(order), frozenset(operations), frozenset(kept))
        if key not in self._merges:
            self._merges[key] = Merge(
                {axis: tables[axis] for axis in order},
                [gate for gate in self._gates if gate in operations],
                kept,
                [term for term in self._terms if term.value in operations],
                self._work.symbols,
                self._by_payment,
            )
        return _Candidate(self._merges[key], frozenset(operations))

    def _is_feasible(self, candidate: _Candidate) -> bool:
        most = self._tactic.most_entries
        return volume(candidate.merge.tables) <= most and candidate.merge.size.entries <= most

    def _best(self, candidates: list[_Candidate], is_choosing: bool) -> _Candidate:
        narrowing = [c for c in candidates if not c.draws and c.narrowing <= NARROWING]
        if is_choosing and narrowing:
            if self._tactic.takes_arguments_in_turn:
                narrowing = [
                    candidate for candidate in narrowing if self._forgets_next_argument(candidate)
                ] or narrowing
            return self._joined(sorted(narrowing, key=self._time_for_its_narrowing))
        pressing = [c for c in candidates if c.draws] + narrowing
        if not pressing and (idle := [candidate for candidate in candidates if not candidate.merge.terms]):
            return min(idle, key=self._time)  # which may need no stage
        ranked = sorted(pressing or candidates, key=self._time_with_what_follows)
        return ranked[0] if is_choosing else self._joined(ranked)

    def _forgets_next_argument(self, candidate: _Candidate) -> bool:
        arguments = (value for table in self._work.argument_tables.values() for value in table)
        argument = next((value for value in arguments if value in self._readers), None)
        return argument is not None and candidate.operations.issuperset(self._readers_of_its_functions(argument))

    def _joined(self, ranked: list[_Candidate]) -> _Candidate:
        """The first with some of the next, as far as one pass over the arrays for all is quicker than one for each."""
        best = ranked[0]
        for other in ranked[1 : JOINS_TRIED + 1]:
            if other.operations <= best.operations or volume({*best.merge.tables, *other.merge.tables}) > JOINED_ROWS:
                continue
            wanted = [operation for operation in self._pending if operation in best.operations | other.operations]
            both = self._candidate(wanted, [*best.merge.tables, *other.merge.tables])
            apart = self._time(best) + self._time(other) * best.narrowing
            if both.merge.size.columns <= JOINED_COLUMNS and self._time(both) < apart:
                best = both
        return best

    def _time(self, candidate: _Candidate) -> float:
        """Choices that are open, and stay so, are no part of the arrays."""
        rows, entries, columns = candidate.merge.size
        lanes = volume(axis for axis in self._lanes(candidate) if candidate.draws or axis not in self._open_choices)
        choices = volume(axis for axis in self._open_choices if candidate.draws or axis in candidate.merge.tables)
        entries = max(entries, rows)
        return stage_time(rows / choices, entries, columns, lanes) + BUILDING_TIME * entries * max(candidate.draws, 1)

    def _lanes(self, candidate: _Candidate) -> list[Axis]:
        return [axis for axis in self._tables if axis not in candidate.merge.tables]

    def _time_for_its_narrowing(self, candidate: _Candidate) -> float:
        return self._time(candidate) / -math.log(candidate.narrowing)

    def _time_with_what_follows(self, candidate: _Candidate) -> float:
        draws_left = sum(operation.is_draw for operation in self._pending) - candidate.draws
        combinations = volume(self._lanes(candidate)) * candidate.merge.size.columns
        return self._time(candidate) + combinations * (COPY_TIME + DRAW_TIME * draws_left)

    def _array_size(self) -> int:
        """In the smallest window."""
        return volume(
            axis for axis in self._tables if axis not in self._work.state_tables and axis not in self._open_choices
        )

    def _carry_out(self, candidate: _Candidate, ends_choosing: bool) -> None:
        merge = candidate.merge
        matrix, failed, paid, tables = merge.built(self._tactic.most_entries)
        inputs = tuple(axis for axis in merge.tables if axis not in self._open_choices)
        chosen = tuple(axis for axis in merge.tables if axis in self._open_choices)
        unchosen = [axis for axis in self._open_choices if axis not in chosen]
        stage = Stage(inputs, chosen, tuple(unchosen) if ends_choosing else (), tuple(tables), matrix, failed, paid)
        self._open_choices = [] if ends_choosing else unchosen
        is_idle = not (candidate.draws or stage.chooses or ends_choosing or merge.terms or merge.gates or failed.any())
        if is_idle and len(inputs) == 1 and volume(tables) >= inputs[0].size:  # new values for the same axis will do
            positions = np.unravel_index(matrix.column, [axis.size for axis in tables]) if tables else ()
            parts = zip(tables.values(), positions, strict=True)
            self._tables[inputs[0]] = {value: column[rows] for table, rows in parts for value, column in table.items()}
        else:
            self._stages.append(stage)
            self._tables = {axis: self._tables[axis] for axis in self._lanes(candidate)} | tables
        self._gates = [gate for gate in self._gates if gate not in candidate.operations]
        self._terms = [term for term in self._terms if term.value not in candidate.operations]
        self._take_stock()
