"""An action's list of outcomes as one outcome, in which a draw says which of them happens. Stages need that form."""

from __future__ import annotations

from fractions import Fraction
from functools import partial, reduce
from typing import Any

import numpy as np

from ... import limits
from ..branching.course import Term
from ..expressions.builder import Context
from ..expressions.operations import Operation, in_order
from ..expressions.syntax import parse
from ..reading.grid import Grid
from ..reading.rules import Outcome, Recipe


def one_outcome(recipe: Recipe, grid: Grid) -> Outcome:
    """It has no gates, and a position for every element. With unit durations, a reward rate is one more term."""
    context = Context(recipe.builder, parse("true", recipe.action.line))
    unchanged = {
        element: context.make("position", grid.operations[element], domain, element)
        for element, domain in grid.domains.items()
    }
    if len(recipe.outcomes) == 1 and not recipe.outcomes[0].gates:
        return Outcome([], unchanged | recipe.outcomes[0].positions, _terms(recipe.outcomes[0]))
    copies = [_GuardedCopy(recipe, context) for _ in recipe.outcomes]
    weights = [copy.weight(outcome) for copy, outcome in zip(copies, recipe.outcomes, strict=True)]
    which = context.make("choice", *map(Fraction, range(len(weights))), *_summing_to_one(weights, context))
    positions = dict(unchanged)
    factors: dict[Any, Any] = {}
    for i, (copy, outcome) in enumerate(zip(copies, recipe.outcomes, strict=True)):
        happens = context.make("equal", which, Fraction(i))
        for element, position in outcome.positions.items():
            positions[element] = context.choose(happens, _as_number(copy.of(position, happens)), positions[element])
        for value, factor in _terms(outcome):
            paid = context.choose(happens, copy.of(value, happens), Fraction(0))
            factors[paid] = factors.get(paid, 0) + factor
    return Outcome([], positions, [Term(*term) for term in factors.items()])


def _terms(outcome: Outcome) -> list[Term]:
    return outcome.terms if outcome.reward_rate is None else [*outcome.terms, Term(outcome.reward_rate)]


def _as_number(position: Any) -> Any:
    return position if isinstance(position, Operation) else Fraction(int(position))


def _summing_to_one(weights: list[Any], context: Context) -> list[Any]:
    error = context.make("abs", context.make("subtract", reduce(partial(context.make, "add"), weights), Fraction(1)))
    is_wrong = context.make("less", np.float64(limits.PROBABILITY_SLACK), error)
    return [context.make("unless", weights[0], is_wrong, "the probabilities do not sum to 1"), *weights[1:]]


class _GuardedCopy:
    """Copies of one outcome's own operations, whose failures count only where that outcome gets so far."""

    def __init__(self, recipe: Recipe, context: Context) -> None:
        self._context = context
        self._copies: dict[Operation, Any] = {operation: operation for operation in in_order(recipe.shared)}

    def weight(self, outcome: Outcome) -> Any:
        weight: Any = Fraction(1)
        for gate in outcome.gates:
            weight = self._context.make("multiply", weight, self.of(gate, self._context.make("truth", weight)))
        return weight

    def of(self, value: Any, condition: Any) -> Any:
        context = self._context.provided(condition)
        for operation in in_order([value], self._copies):
            guard = context.provided(self._copy(operation.guard)).guard
            inputs = tuple(map(self._copy, operation.inputs))
            self._copies[operation] = context.builder.make(operation.kind, inputs, context.source, guard)
        return self._copy(value)

    def _copy(self, value: Any) -> Any:
        return self._copies.get(value, value) if isinstance(value, Operation) else value
