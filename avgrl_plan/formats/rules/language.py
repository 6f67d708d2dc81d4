"""The names of a rule-form model, kept with it for the expressions that come later: policies and measures."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...arrays import Array, Indices
from .domains import Grid
from .evaluation import evaluate
from .program import Lets
from .scope import Scope, Symbols


@dataclass(frozen=True)
class Language:
    constants: dict[str, object] = field(default_factory=dict)
    symbols: Symbols = field(default_factory=Symbols)
    definitions: Lets = field(default_factory=list)
    variables: dict[str, Array] = field(default_factory=dict)  # by state
    arguments: dict[str, Array] = field(default_factory=dict)  # by action code; 0 where the action has no such argument
    actions: dict[str, tuple[int, Grid]] = field(default_factory=dict)  # the first code, and the arguments

    def names(self) -> set[str]:
        return {*self.constants, *self.symbols.codes, *self.variables, *(name for name, _ in self.definitions)}

    def scope(self, states: Indices) -> Scope:
        scope = Scope(self.constants, self.symbols, False, len(states))
        for name, values in self.variables.items():
            scope.define(name, values[states], shown=True)
        for name, expression in self.definitions:
            scope.define(name, evaluate(expression, scope))
        return scope
