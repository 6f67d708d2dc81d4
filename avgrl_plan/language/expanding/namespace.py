"""The rules and states of a rule-form model, kept with it for the expressions that come later."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...model.names import Names
from ...model.variable_columns import plain_values
from ...support.arrays import Array, Indices, Mask, frozen
from ...support.frozen_mapping import LazyMapping
from ..expressions.arithmetic import value_in
from ..expressions.builder import Builder
from ..expressions.compiler import compiled
from ..expressions.scope import SLICE_ROWS, Scope
from ..expressions.symbols import is_named
from ..expressions.syntax import Expression
from ..reading.rules import Rules
from .pair_outcomes import Slice
from .state_search import Shortcut, find_states, first_allowed_cell, start_of
from .states import States


@dataclass(frozen=True, eq=False)
class Namespace:
    rules: Rules
    states: States

    @classmethod
    def of(cls, rules: Rules, shortcut: Shortcut) -> Namespace:
        program = rules.program
        with program.errors.at(program.document.line_of("where")):
            states = find_states(rules, shortcut)
        program.errors.check()
        return cls(rules, states)

    @property
    def known(self) -> set[str]:
        """The names that an expression about a state may use."""
        return {*self.rules.names, *self.rules.program.root.symbols.codes}

    def scope(self, states: Indices) -> Scope:
        return self.rules.scope(self.states.cells_of(states))

    def evaluated(
        self,
        expression: Expression,
        states: Indices,
        convert: Callable[[Any, Scope], Any] = lambda value, scope: value,
        kind: str | None = None,
    ) -> Array:
        """By state, what `convert` makes of the expression's value."""
        builder = Builder(self.rules.program.root.symbols, exact=False)
        value = compiled(expression.require(self.known), self.rules.names, builder, kind)
        scopes = (self.scope(states[start : start + SLICE_ROWS]) for start in range(0, len(states) or 1, SLICE_ROWS))
        return np.concatenate([np.broadcast_to(convert(value_in(scope, value), scope), scope.size) for scope in scopes])

    @cached_property
    def action_names(self) -> Names:
        """By code."""
        return Names(self.rules.codes, self.rules.action_names)

    @cached_property
    def variables(self) -> LazyMapping[Array]:
        """By element, its value in each state."""
        return LazyMapping({element: partial(self._readable, element) for element in self.rules.grid.domains})

    def _readable(self, element: str) -> Array:
        return frozen(self.values_of(element, np.arange(len(self.states))))

    def values_of(self, element: str, states: Indices) -> Array:
        return self._with_names(self.rules.grid.values(element, self.states.cells_of(states)))

    def _with_names(self, values: Array) -> Array:
        return self.rules.program.root.symbols.names(values) if is_named(values) else values

    def ends_of(self, element: str) -> tuple[float, float] | None:
        """The least and greatest value that the file allows, unless they are names."""
        domain = self.rules.grid.domains[element]
        if domain.is_named:
            return None
        span = domain.interval(0, domain.size - 1)
        return float(span.low), float(span.high)

    def parameter_at_top(self, element: str) -> tuple[str, float] | None:
        """The one parameter that the top of its range is written with, and its value."""
        program = self.rules.program
        declared = program.document["variables"].get(element.partition("[")[0])
        text = (
            next((value for key, value in declared.items() if key.lower() == "values"), "")
            if isinstance(declared, dict)
            else declared
        )
        words = re.findall(r"\w+", text.partition("..")[2].partition(" step ")[0]) if isinstance(text, str) else []
        names = [word for word in words if word in program.constants and not isinstance(program.constants[word], list)]
        return (names[0], float(program.constants[names[0]])) if len(names) == 1 else None

    @cached_property
    def argument_labels(self) -> dict[str, Array]:
        """By element, its value or name for each code; None where an action has no such argument."""
        labels: dict[str, Array] = {}
        for recipe in self.rules.recipes:
            grid = recipe.action.arguments
            for element in grid.domains:
                values = plain_values(self._with_names(grid.values(element, np.arange(grid.size))))
                labels.setdefault(element, np.full(self.rules.codes, None, object))[recipe.codes] = values
        return labels

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """By name, an array by code, or a list of them. It has 0 where an action has no such argument."""
        by_element: dict[str, Array] = {}
        by_name: dict[str, Any] = {}
        for recipe in self.rules.recipes:
            grid = recipe.action.arguments
            for element in grid.domains:
                values = grid.values(element, np.arange(grid.size))
                absent = np.full(self.rules.codes, -1 if is_named(values) else 0, values.dtype)
                by_element.setdefault(element, absent)[recipe.codes] = values
            for name, own in grid.by_name(by_element).items():
                by_name[name] = max(by_name.get(name, own), own, key=len)
        return by_name

    def offers(self, states: Indices, codes: Indices) -> Mask:
        """Whether each state has its action."""
        offered = np.zeros(len(states), bool)
        for start in range(0, len(states), SLICE_ROWS):
            own = slice(start, start + SLICE_ROWS)
            cells = self.states.cells_of(states[own])
            offered[own] = Slice(self.rules, self.states, cells).offers(np.arange(len(cells)), codes[own])
        return offered

    def start(self) -> Array:
        """By state."""
        states, chance = start_of(self.rules, self.states, first_allowed_cell(self.rules))
        start = np.zeros(len(self.states), chance.dtype)
        start[states] = chance
        return start
