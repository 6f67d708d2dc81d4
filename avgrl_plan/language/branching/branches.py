"""The ways that rows can turn out, as draws split each into many.

Two things keep the branches few. Rows that agree in all that the draws read are one *case*, which is worked out
once. And branches are merged as soon as nothing that is still needed tells them apart.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from ...support.arrays import Array, Indices, ranges, sum_by
from ...support.distinct import distinct_rows
from ..expressions import rounding
from ..expressions.arithmetic import compute, is_condition
from ..expressions.operations import Operation
from ..expressions.scope import Scope, select
from .course import Course, Move, Term
from .draws import TooManyRows, draw


class Branches(NamedTuple):
    """Rows of a scope, in the order of their sources. A row that stands for several has the values of the first."""

    scope: Scope
    source: Indices
    chance: Array
    paid: Array | None = None

    @classmethod
    def whole(cls, scope: Scope) -> Branches:
        """One for each row."""
        return cls(scope, np.arange(scope.size), scope.column(Fraction(1)))

    def rows(self, rows: Indices) -> Branches:
        return Branches(self.scope.rows(rows), self.source[rows], self.chance[rows], select(self.paid, rows))

    def through(self, gate: Any) -> Branches:
        compute([gate], self.scope)
        weight, branches = self.scope[gate], self
        if not is_condition(weight):
            branches = self._replace(chance=self.chance * self.scope.column(weight))
        passes = np.broadcast_to((weight != 0) | self.scope.failed, self.scope.size)  # so that no failure is lost
        return branches if passes.all() else branches.rows(np.flatnonzero(passes))

    def paying(self, terms: Sequence[Term]) -> Branches:
        scope, paid = self.scope, self.paid
        for value, factor in terms:
            amount = scope.column(scope[value])
            paid = added(paid, amount if factor == 1 else scope.column(factor) * amount)
        return self._replace(paid=paid)

    def merged(self, columns: Iterable[Any], by_payment: bool) -> Branches:
        """One for each source and each row of the columns, in that order. Unless `by_payment`, they pay their mean."""
        paid = self.paid if by_payment else None
        first, group = distinct_rows([self.source, *columns, paid, self.scope.failed], self.scope.size)
        merged = self.rows(first)
        if len(first) == len(group):
            return merged
        merged = merged._replace(chance=sum_by(group, self.chance, len(first)))
        if by_payment or self.paid is None:
            return merged
        return merged._replace(paid=sum_by(group, self.chance * self.paid, len(first)) / merged.chance)


class Fan(NamedTuple):
    """The branches of some rows, held by case."""

    case: Indices  # by row
    cases: int
    branches: Branches  # whose sources are cases

    @property
    def counts(self) -> Indices:
        """By row, its branches."""
        return np.bincount(self.branches.source, minlength=self.cases)[self.case]

    def unfolded(self) -> tuple[Indices, Indices]:
        """For each branch of each row in turn: that row, and the branch of its case."""
        counts = self.counts
        if (total := counts.sum()) > limits.BRANCHES:
            raise TooManyRows(total)
        first_branch = np.searchsorted(self.branches.source, np.arange(self.cases))
        branch, _ = ranges(first_branch[self.case], counts)
        return np.repeat(np.arange(len(counts)), counts), branch


def follow(course: Course, rows: Branches, by_payment: bool) -> tuple[Branches, Fan]:
    """The rows that pass the sure gates, with the sure values and payments; and their branches, with the rest."""
    for gate in course.sure_gates:
        rows = rows.through(gate)
    compute(course.sure_values, rows.scope)
    case, branches = _cases(rows.scope, course.reads)
    cases = len(branches.source)
    for move in course.moves:
        branches = _after(move, branches, by_payment)
    return rows.paying(course.sure_terms), Fan(case, cases, branches)


def joined(rows: Branches, fan: Fan, made: Iterable[Operation]) -> Branches:
    """Each row with each of its branches. Of the branches' values, it has those that were `made` there."""
    row, branch = fan.unfolded()
    before, after = rows.rows(row), fan.branches
    before.scope.borrow(made, after.scope, branch)
    chance, paid = before.chance * after.chance[branch], added(before.paid, select(after.paid, branch))
    branches = before._replace(chance=chance, paid=paid)
    return branches if chance.all() else branches.rows(np.flatnonzero(chance))  # a product can underflow


def added(a: Array | None, b: Array | None) -> Array | None:
    if a is None or b is None:
        return b if a is None else a
    return rounding.add(a, b)


def _cases(scope: Scope, reads: list[Operation]) -> tuple[Indices, Branches]:
    first, case = distinct_rows((scope[read] for read in reads), scope.size)
    cases = scope.rows(first)
    cases.failed = np.False_  # that is the rows' own affair
    return case, Branches.whole(cases)


def _after(move: Move, branches: Branches, by_payment: bool) -> Branches:
    case, cases = _cases(branches.scope, move.reads)
    outcomes = _outcomes(move, cases)
    outcomes = outcomes.merged((outcomes.scope[result] for result in move.results), by_payment)
    made = dict.fromkeys([*move.results, *(operation for operation in move.made if operation.is_draw)])
    branches = joined(branches, Fan(case, len(cases.source), outcomes), made)
    if not move.may_merge:
        return branches
    return branches.merged((branches.scope[value] for value in move.live), by_payment)


def _outcomes(move: Move, branches: Branches) -> Branches:
    if move.draw is not None:
        rows, value, chance = draw(move.draw, branches.scope)
        branches = branches.rows(rows)._replace(chance=chance)
        branches.scope.define(move.draw, value)
    for gate in move.gates:
        branches = branches.through(gate)
    compute([*move.results, *(term.value for term in move.terms)], branches.scope)
    return branches.paying(move.terms)
