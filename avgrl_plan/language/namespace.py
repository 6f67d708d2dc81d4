"""The names of a rule-form model, kept with it for the expressions that come later: policies and measures."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..support.arrays import Array, Indices, freeze_within
from .domains import Grid
from .interpreter import evaluate
from .program import Lets, Program
from .scope import Scope, Symbols, is_named


@dataclass(frozen=True)
class Namespace:
    constants: dict[str, object] = field(default_factory=dict)
    symbols: Symbols = field(default_factory=Symbols)
    definitions: Lets = field(default_factory=list)
    variables: dict[str, Array] = field(default_factory=dict)  # by state
    arguments: dict[str, Array] = field(default_factory=dict)  # by action code; 0 where the action has no such argument
    actions: dict[str, tuple[int, Grid]] = field(default_factory=dict)  # the first code, and the arguments

    @classmethod
    def of(cls, program: Program, cells: Indices) -> Namespace:
        """`cells` are those of the program's grid that are states."""
        first_code = program.first_code.tolist()
        actions = {action.name: (first_code[i], action.arguments) for i, action in enumerate(program.actions)}
        arguments: dict[str, Array] = {}
        for first, grid in actions.values():
            for name, values in grid.values(np.arange(grid.size)).items():
                absent = -1 if is_named(values) else 0
                column = arguments.setdefault(name, np.full(first_code[-1], absent, values.dtype))
                column[first : first + grid.size] = values
        root, variables = program.root, program.grid.values(cells)
        freeze_within((variables, arguments))
        return cls(root.constants, root.symbols, program.early, variables, arguments, actions)

    def readable_variables(self) -> dict[str, Array]:
        """With names in place of their codes."""
        return {
            name: self.symbols.names(values) if is_named(values) else values for name, values in self.variables.items()
        }

    def names(self) -> set[str]:
        return {*self.constants, *self.symbols.codes, *self.variables, *(name for name, _ in self.definitions)}

    def scope(self, states: Indices) -> Scope:
        scope = Scope(self.constants, self.symbols, False, len(states))
        for name, values in self.variables.items():
            scope.define(name, values[states], shown=True)
        for name, expression in self.definitions:
            scope.define(name, evaluate(expression, scope))
        return scope
