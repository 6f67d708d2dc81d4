"""An action's recipe as a pipeline of stages."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from ... import limits
from ...model.measure import sign_of
from ...stages.pipeline import CHOICE_TIME, Pipeline
from ...stages.stage import UNAVAILABLE, Axis, volume
from ...support.arrays import Floats
from ..branching.branches import Branches, follow
from ..branching.course import Course, Term
from ..branching.terms import terms_of
from ..expressions.builder import may_fail
from ..expressions.operations import Operation, in_order, read_by
from ..reading.grid import Grid
from ..reading.rules import Rules
from .axes import Table
from .menus import cell_scopes, menus_for
from .plain_action import PlainAction, one_for_each_choice, plain_action
from .stage_search import Tactic, Work, find_stages

QUICK_ENTRIES = 500_000  # of a stage, in a search that may be given up for another
MOST_SEPARATE_CHOICES = 64  # each takes a search, and may hold a reward for each cell
WORTH_A_SEARCH = 10e6  # nanoseconds for a backup, at which a solve takes as long as a search


def why_no_stages(rules: Rules) -> str | None:
    has_rates = any(recipe.action.by_rate for recipe in rules.recipes)
    if has_rates or any(outcome.duration is not None for recipe in rules.recipes for outcome in recipe.outcomes):
        return "they know no rates or durations"
    if rules.grid.size > limits.STATES:
        return f"the variables have more than {limits.STATES:,} combinations"
    return None


def pipelines_of(rules: Rules, most_entries: float, by_payment: bool) -> tuple[Pipeline, ...] | None:
    """In the order of their codes. None if some action has no stages within `most_entries`."""
    pipelines = []
    for recipe in rules.recipes:
        whole = plain_action(recipe, rules)
        for action in one_for_each_choice(whole) if _indexes_by_choice(whole) else [whole]:
            if action.can_be_taken:
                if (pipeline := _Staging(rules, action, by_payment).best(most_entries)) is None:
                    return None
                pipelines.append(pipeline)
    return tuple(pipelines) or None


def _indexes_by_choice(action: PlainAction) -> bool:
    """`wear[machine]` reads every machine's wear, unless each choice of machine is an action of its own."""
    if action.arguments.size > MOST_SEPARATE_CHOICES:
        return False
    arguments = set(action.arguments.operations.values())
    picks = [operation for operation in in_order(action.values) if operation.kind == "pick"]
    return any(not arguments.isdisjoint(read_by(in_order([pick.inputs[0]]))) for pick in picks)


class _Staging:
    """What the state alone settles needs no stage, so it is taken out first."""

    def __init__(self, rules: Rules, action: PlainAction, by_payment: bool) -> None:
        self._rules, self._action, self._by_payment = rules, action, by_payment
        self._state_tables, self._argument_tables = _tables(rules.grid), _tables(action.arguments)
        self._arguments = set(action.arguments.operations.values())
        gates, terms = _conditions(action.when), self._all_terms()
        self._gates = [gate for gate in gates if not self._is_by_cell(gate)]
        self._terms = [term for term in terms if not self._is_by_cell(term.value)]
        own_terms = [term for term in terms if self._is_by_cell(term.value)]
        self._own = Course(list(filter(self._is_by_cell, gates)), [], own_terms)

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
            for term in self._action.terms
            for part in terms_of(term.value, getattr(term.value, "source", None), self._action.builder, lambda _: True)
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
            if (made := menus_for(self._gates, self._rules, self._action.arguments)) is None:
                return None
            menus, failed_menus = made
            failed = failed | failed_menus
            if reward is None:
                reward = np.zeros(len(failed))
        return Pipeline(
            self._action.first_code,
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
        for element, position in self._action.positions.items():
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
            if part.interval.may_be_false or any(map(may_fail, in_order([part]))):
                conditions.append(Operation("truth", (part,), source=part.source or when.source))
        elif not part:
            conditions.append(np.False_)
    return conditions
