"""The states of a rule-form program: the cells of its grid that `where` allows."""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import ModelError, quoted
from ..parsing.yaml_tree import LineError, mapping
from ..support.arrays import Array, Indices
from .branches import Branches
from .draws import TooManyRows
from .interpreter import evaluate, holds
from .program import Program
from .scope import Scope
from .syntax import Expression, identifier, parse

SLICE_ROWS = 200_000  # worked on at a time: few enough for the cache, and enough to hide the cost of Python


class States:
    """The cells are listed on first use, so that a model can be refused for its size before that."""

    def __init__(self, program: Program) -> None:
        self.program, self.grid = program, program.grid

    @cached_property
    def cells(self) -> Indices:
        size = self.grid.size
        cells = np.concatenate(
            [self.allowed(np.arange(i, min(i + SLICE_ROWS, size))) for i in range(0, size, SLICE_ROWS)]
        )
        if not len(cells):
            raise LineError("'where' leaves no state", self.program.document.line_of("where"))
        return cells

    @cached_property
    def state_of_cell(self) -> Indices:
        """-1 where the cell is no state."""
        state = np.full(self.grid.size, -1, np.int32)
        state[self.cells] = np.arange(len(self.cells))
        return state

    def _bound(self, cells: Indices) -> Scope:
        return self.grid.bind(self.program.root.rows(np.zeros(len(cells), np.intp)), cells)

    def allowed(self, cells: Indices) -> Indices:
        return cells if self.program.where is None else cells[holds(self.program.where, self._bound(cells))]

    def scope(self, cells: Indices) -> Scope:
        scope = self._bound(cells)
        for name, expression in self.program.early:
            scope.define(name, evaluate(expression, scope))
        return scope

    def moved(self, cells: Indices, values: dict[str, tuple[Expression, Any]], scope: Scope) -> Indices:
        """The states that `cells` become once the variables take these values."""
        after = cells
        for name, (expression, value) in values.items():
            domain = self.grid.domains[name]
            try:
                position = domain.positions(value, scope)
            except ModelError as error:
                raise expression.error(str(error)) from None
            if (position < 0).any():
                row = int(np.argmin(position))
                found = scope.label(np.broadcast_to(value, scope.size)[row])
                raise expression.error(f"{name} would be {found}, which is outside {domain}{scope.describe(row)}")
            after = after + (position - self.grid.positions(name, cells)) * self.grid.strides[name]
        if ((state := self.state_of_cell[after]) < 0).any():
            row = int(np.argmin(state))
            line = next((expression.line for expression, _ in values.values()), None)
            raise LineError(
                f"'where' rules out the state {self.grid.labels(after[[row]])[0]}{scope.describe(row)}", line
            )
        return state

    def start(self) -> Array | None:
        document, root = self.program.document, self.program.root
        if "start" not in document:
            return None
        try:
            branches = Branches(root.rows(np.zeros(1, np.intp)), np.zeros(1, np.intp), root.column(Fraction(1)))
            given: dict[str, Expression] = {}
            for name, node, line in mapping(document["start"], "it").entries():
                if (name := identifier(name, line)) not in self.grid.domains:
                    raise LineError(f"unknown variable {quoted(name)}", line)
                given[name] = parse(node, line, may_draw=True).require([*root.constants, *root.symbols.codes, *given])
            branches = branches.let(list(given.items()))
            first = np.full(branches.scope.size, np.argmax(self.state_of_cell >= 0))
            state = self.moved(first, {name: (given[name], branches.scope[name]) for name in given}, branches.scope)
        except (ModelError, TooManyRows) as error:
            cause = error if isinstance(error, ModelError) else error.in_one_state()
            raise LineError(f"start: {cause}", getattr(error, "line", None) or document.line_of("start")) from None
        start = np.zeros(len(self.cells), branches.chance.dtype)
        np.add.at(start, state, branches.chance)
        return start
