"""An action's recipe as a pipeline of stages."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from ...model.measure import sign_of
from ...stages.pipeline import CHOICE_TIME, Pipeline
from ...stages.stage import UNAVAILABLE, Axis, volume
from ...support.arrays import Floats
from ..branching.branches import Branches, follow
from ..branching.course import Course, Term
from ..branching.terms import terms_of
from ..expressions.operations import Operation, in_order, read_by
from ..reading.grid import Grid
from ..reading.rules import Recipe, Rules
from .menus import cell_scopes, menus_for
from .merges import Table
from .one_outcome import one_outcome
from .stage_search import Tactic, Work, find_stages

QUICK_ENTRIES = 500_000  # of a stage, in a search that may be given up for another
WORTH_A_SEARCH = 10e6  # nanoseconds for a backup, at which a solve takes as long as a search


def can_be_staged(rules: Rules) -> bool:
    """In stages, every step takes one unit of time."""
    has_rates = any(recipe.action.by_rate for recipe in rules.recipes)
    has_durations = any(outcome.duration is not None for recipe in rules.recipes for outcome in recipe.outcomes)
    return not has_rates and not has_durations


def pipelines_of(rules: Rules, most_entries: float, by_payment: bool) -> tuple[Pipeline, ...] | None:
    """One for each action that can be taken. None if some action has no stages within `most_entries`."""
    pipelines = []
    for recipe in rules.recipes:
        if recipe.outcomes:
            if (pipeline := _Staging(rules, recipe, by_payment).best(most_entries)) is None:
                return None
            pipelines.append(pipeline)
    return tuple(pipelines)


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
        """Further tactics are tried while they could save more time than they take."""
        quick = min(most_entries, QUICK_ENTRIES)
        found = self._quickest(None, Tactic(quick if self._gates else most_entries))
        if len(self._argument_tables) > 1 and _takes_longer(found, WORTH_A_SEARCH):
            found = self._quickest(found, Tactic(quick, takes_arguments_in_turn=True))
        if self._gates and _takes_longer(found, CHOICE_TIME * volume([*self._state_tables, *self._argument_tables])):
            found = self._quickest(found, Tactic(most_entries, chooses_at_once=True))
        if self._gates and found is None and quick < most_entries:
            return self._pipeline(Tactic(most_entries))
        return found

    def _quickest(self, found: Pipeline | None, tactic: Tactic) -> Pipeline | None:
        other = self._pipeline(tactic)
        return other if other is not None and _takes_longer(found, other.time) else found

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

    def _pipeline(self, tactic: Tactic) -> Pipeline | None:
        with_menus = tactic.chooses_at_once
        positions, next_cell = self._positions()
        gates, symbols = [] if with_menus else self._gates, self._rules.program.root.symbols
        work = Work(self._state_tables, self._argument_tables, gates, self._terms, positions, symbols)
        if (found := find_stages(work, tactic, self._by_payment)) is None:
            return None
        menus, (reward, failed) = None, self._by_cell()
        if with_menus:
            if (made := menus_for(self._gates, self._rules, self._recipe.action.arguments)) is None:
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

    def _by_cell(self) -> tuple[Floats | None, Any]:
        """The reward, and where the rules fail."""
        if not self._own.sure_gates and not self._own.sure_terms:
            return None, np.False_
        reward, failed = np.full(self._rules.grid.size, UNAVAILABLE), np.zeros(self._rules.grid.size, bool)
        for own, scope in cell_scopes(self._rules):
            cells, _ = follow(self._own, Branches.whole(scope), by_payment=False)
            reward[own.start + cells.source] = 0 if cells.paid is None else cells.paid
            failed[own.start + cells.source] = cells.scope.failed
        return reward, failed


def _takes_longer(pipeline: Pipeline | None, time: float) -> bool:
    return pipeline is None or pipeline.time > time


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
            if part.interval.may_be_false:
                conditions.append(Operation("truth", (part,), source=part.source or when.source))
        elif not part:
            conditions.append(np.False_)
    return conditions
