"""What a `next` or a `start` gives each element of the state."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from ...errors import ModelError
from ..expressions.builder import Builder, Context
from ..expressions.compiler import compiled
from ..expressions.operations import Operation
from .grid import Grid
from .program import Assignment


class Assignments:
    def __init__(self, grid: Grid, builder: Builder) -> None:
        self._grid, self._builder = grid, builder
        self._values: dict[str, Any] = {}  # by element, as are the next two
        self._is_assigned: dict[str, Any] = {}  # a condition, where an index differs by row
        self._contexts: dict[str, Context] = {}
        self.line: int | None = None

    def add(self, assignment: Assignment, names: Mapping[str, Any], fills_arrays: bool = False) -> Any:
        """Returns the value assigned. With `fills_arrays`, one number may stand for all the elements of an array."""
        variable, index, expression = assignment
        context, elements = Context(self._builder, expression), self._grid.members[variable]
        value = compiled(expression, names, self._builder)
        self.line = self.line or expression.line
        if index is not None:
            position = compiled(index, names, self._builder, "number")
        try:
            if index is not None:
                self._assign_one_of(elements, Context(self._builder, index), position, value, context)
            elif not isinstance(elements, list):
                self._assign(elements, value, context)
            else:
                if fills_arrays and not isinstance(value, list) and not expression.draws:
                    value = [value] * len(elements)
                self._assign_all(variable, value, context)
        except ModelError as error:
            raise expression.error(str(error)) from None
        return value

    def positions(self) -> dict[str, Any]:
        """By element that may change."""
        return {
            element: self._contexts[element].make("position", value, self._grid.domains[element], element)
            for element in self._grid.domains
            if (value := self._values.get(element, self._grid.operations[element]))
            is not self._grid.operations[element]
        }

    def _assign_all(self, variable: str, value: Any, context: Context) -> None:
        elements = self._grid.members[variable]
        if not isinstance(value, list) or len(value) != len(elements):
            found = f"a list of {len(value)}" if isinstance(value, list) else "a single value"
            raise ModelError(f"{variable} needs a list of {len(elements)}, but this is {found}")
        for element, item in zip(elements, value, strict=True):
            self._assign(element, item, context)

    def _assign_one_of(self, elements: list[str], of_index: Context, index: Any, value: Any, context: Context) -> None:
        position = of_index.make("index", index, len(elements))
        if not elements:
            raise ModelError("the array has no elements")
        if not isinstance(position, Operation):
            self._assign(elements[position], value, context)
            return
        for i, element in enumerate(elements):
            self._assign(element, value, context, of_index.make("equal", position, Fraction(i)))

    def _assign(self, element: str, value: Any, context: Context, where: Any = np.True_) -> None:
        if isinstance(value, list):
            raise ModelError(f"{element} needs a single value, but this is a list")
        before = self._values.get(element, self._grid.operations[element])
        after, is_assigned = context.choose(where, value, before), where
        if element in self._values:
            twice = context.make("both", self._is_assigned[element], where)
            clash = context.make("both", twice, context.make("unequal", value, before))
            after = context.make("unless", after, clash, f"{element} is given two different values")
            is_assigned = context.make("either", self._is_assigned[element], where)
        self._values[element], self._is_assigned[element], self._contexts[element] = after, is_assigned, context
