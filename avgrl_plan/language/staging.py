"""An action's recipe as a pipeline of stages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..model.measure import sign_of
from ..stages.kernels import Menus
from ..stages.pipeline import CHOICE_TIME, Pipeline
from ..stages.stage import UNAVAILABLE, Axis, volume
from ..support.arrays import INDEX, Floats, Mask
from ..support.distinct import distinct_rows
from .allowed_cells import SLICE_ROWS
from .arithmetic import compute
from .branches import Branches, follow
from .course import Course, Term
from .grid import Grid
from .merges import Table
from .one_outcome import one_outcome
from .operations import Operation, in_order, read_by
from .rules import Recipe, Rules
from .scope import Scope
from .stage_search import Work, find_stages
from .terms import terms_of

QUICK_ENTRIES = 2_000_000  # of a stage that holds a `when`; past this, menus are tried first
MOST_MENU_ENTRIES = 200_000_000  # menus times codes, which take some seconds to fill in


def can_be_staged(rules: Rules) -> bool:
    """In stages, every step takes one unit of time."""
    has_rates = any(recipe.action.by_rate for recipe in rules.recipes)
    has_durations = any(outcome.duration is not None for recipe in rules.recipes for outcome in recipe.outcomes)
    return not has_rates and not has_durations


def pipeline_of(rules: Rules, recipe: Recipe, most_entries: float, by_payment: bool) -> Pipeline | None:
    """None if no stages within `most_entries` are found."""
    return _Staging(rules, recipe, by_payment).best(most_entries)


class _Staging:
    """What the state alone settles needs no stage, so it is taken out first."""

    def __init__(self, rules: Rules, recipe: Recipe, by_payment: bool) -> None:
        self._rules, self._recipe, self._by_payment = rules, recipe, by_payment
        self._outcome = one_outcome(recipe, rules.grid)
        self._state_tables, self._argument_tables = _tables(rules.grid), _tables(recipe.action.arguments)
        self._arguments = set(recipe.action.arguments.operations.values())
        gates, terms = _conditions(recipe.when), self._all_terms()
        self._gates = [gate for gate in gates if not self._is_by_cell(gate)]
        self._terms = [term for term in terms if not self._is_by_cell(term.value)]
        self._own = Course(list(filter(self._is_by_cell, gates)), [], [t for t in terms if self._is_by_cell(t.value)])

    def best(self, most_entries: float) -> Pipeline | None:
        if not self._gates:
            return self._pipeline(most_entries, with_menus=False)
        gated = self._pipeline(min(most_entries, QUICK_ENTRIES), with_menus=False)
        if gated is not None and gated.time <= CHOICE_TIME * volume([*self._state_tables, *self._argument_tables]):
            return gated
        found = [
            pipeline for pipeline in (gated, self._pipeline(most_entries, with_menus=True)) if pipeline is not None
        ]
        if not found and most_entries > QUICK_ENTRIES:
            return self._pipeline(most_entries, with_menus=False)
        return min(found, key=lambda pipeline: pipeline.time, default=None)

    def _all_terms(self) -> list[Term]:
        sign = sign_of(self._rules.program.payment_keys.objective)
        return [
            Term(part.value, sign * term.factor * part.factor)
            for term in self._outcome.terms
            for part in terms_of(term.value, getattr(term.value, "source", None), self._recipe.builder, lambda _: True)
        ]

    def _is_by_cell(self, value: Any) -> bool:
        is_random = isinstance(value, Operation) and value.is_random
        return not is_random and self._arguments.isdisjoint(read_by(in_order([value])))

    def _pipeline(self, most_entries: float, with_menus: bool) -> Pipeline | None:
        positions, next_cell = self._positions()
        gates, symbols = [] if with_menus else self._gates, self._rules.program.root.symbols
        work = Work(self._state_tables, self._argument_tables, gates, self._terms, positions, symbols)
        if (found := find_stages(work, most_entries, with_menus, self._by_payment)) is None:
            return None
        menus, (reward, failed) = None, self._by_cell()
        if with_menus:
            if (made := self._menus()) is None:
                return None
            menus, failed_menus = made
            reward, failed = np.zeros(len(failed_menus)) if reward is None else reward, failed_menus | failed
        return Pipeline(
            self._recipe.first_code,
            tuple(self._state_tables),
            tuple(self._argument_tables),
            tuple(found.stages),
            next_cell,
            found.shifts,
            reward,
            failed if np.any(failed) else None,
            menus,
        )

    def _positions(self) -> tuple[dict[Operation, int], int]:
        """Those of the next state that vary, each with its stride; and what the others add to its cell."""
        positions: dict[Operation, int] = Counter()
        strides, next_cell = self._rules.grid.strides, 0
        for element, position in self._outcome.positions.items():
            if isinstance(position, Operation):
                positions[position] += strides[element]
            else:
                next_cell += int(position) * strides[element]
        return positions, next_cell

    def _cell_scopes(self) -> Iterator[tuple[int, Scope]]:
        size = self._rules.grid.size
        for start in range(0, size, SLICE_ROWS):
            yield start, self._rules.scope(np.arange(start, min(start + SLICE_ROWS, size)), tolerant=True)

    def _by_cell(self) -> tuple[Floats | None, Any]:
        """The reward, and where the rules fail."""
        if not self._own.sure_gates and not self._own.sure_terms:
            return None, np.False_
        reward, failed = np.full(self._rules.grid.size, UNAVAILABLE), np.zeros(self._rules.grid.size, bool)
        for start, scope in self._cell_scopes():
            cells, _ = follow(self._own, Branches.whole(scope), by_payment=False)
            reward[start + cells.source] = 0 if cells.paid is None else cells.paid
            failed[start + cells.source] = cells.scope.failed
        return reward, failed

    def _menus(self) -> tuple[Menus, Mask] | None:
        """Cells that agree in all that the gates read of them share a menu. Also returns the cells where they fail."""
        grid, arguments = self._rules.grid, self._recipe.action.arguments
        with_choice = set(self._arguments)
        for operation in (operations := in_order(self._gates)):
            if not with_choice.isdisjoint(operation.reads):
                with_choice.add(operation)
        reads = [read for read in read_by([o for o in operations if o in with_choice]) if read not in self._arguments]
        menu, failed = np.zeros(grid.size, np.int64), np.zeros(grid.size, bool)
        examples, found = [], 0
        for start, scope in self._cell_scopes():
            compute(reads, scope)
            first, case = distinct_rows((scope[read] for read in reads), scope.size)
            menu[start : start + scope.size], failed[start : start + scope.size] = found + case, scope.failed
            examples.append(start + first)
            found += len(first)
        compute(reads, scope := self._rules.scope(cells := np.concatenate(examples), tolerant=True))
        first, case = distinct_rows((scope[read] for read in reads), len(cells))
        if len(first) * arguments.size > MOST_MENU_ENTRIES:
            return None
        scope.failed = np.False_
        offers, wrong = np.zeros((2, len(first) * arguments.size), bool)
        for start in range(0, len(offers), SLICE_ROWS):
            row, code = np.divmod(np.arange(start, min(start + SLICE_ROWS, len(offers))), arguments.size)
            pairs, _ = follow(
                Course(self._gates, [], []), Branches.whole(arguments.bind(scope.rows(first[row]), code)), False
            )
            offers[start + pairs.source], wrong[start + pairs.source] = True, pairs.scope.failed
        menu = case[menu]
        menus = Menus(menu.astype(INDEX), offers.reshape(len(first), -1))
        return menus, failed | np.max(wrong.reshape(len(first), -1), axis=1)[menu]


def _tables(grid: Grid) -> dict[Axis, Table]:
    return {
        Axis(domain.size, grid.strides[element]): {grid.operations[element]: domain.values(np.arange(domain.size))}
        for element, domain in grid.domains.items()
    }


def _conditions(when: Any) -> list[Any]:
    """The parts of a `when` that are joined by `and`."""
    conditions: list[Any] = []
    pending = [when]
    while pending:
        part = pending.pop()
        if isinstance(part, Operation) and part.kind in ("both", "truth"):
            pending += reversed(part.inputs)
        elif isinstance(part, Operation):
            conditions.append(Operation("truth", (part,), source=part.source or when.source))
        elif not part:
            conditions.append(np.False_)
    return conditions
