"""An action in the form that stages need: one outcome, in which a draw says which of those listed happens."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from ..branching.course import Term
from ..expressions.builder import Builder, Context, may_fail
from ..expressions.operations import Operation, in_order, is_named_value
from ..expressions.syntax import parse
from ..reading.grid import Grid
from ..reading.rules import Outcome, Recipe, Rules


class PlainAction(NamedTuple):
    first_code: int
    arguments: Grid
    when: Any
    positions: dict[str, Any]  # for every element
    terms: list[Term]
    context: Context

    @property
    def builder(self) -> Builder:
        return self.context.builder

    @property
    def values(self) -> list[Any]:
        return [self.when, *self.positions.values(), *(term.value for term in self.terms)]

    @property
    def can_be_taken(self) -> bool:
        return isinstance(self.when, Operation) or bool(self.when)


def plain_action(recipe: Recipe, rules: Rules) -> PlainAction:
    context = Context(recipe.builder, parse("true", recipe.action.line))
    positions, terms = _one_outcome(recipe, rules.grid, context)
    action = PlainAction(recipe.first_code, recipe.action.arguments, recipe.when, positions, terms, context)
    # A `let` must make sense even if nothing reads it, so it is paid, at a factor of 0.
    unread = in_order([*rules.lets, *recipe.sure_lets], known=set(in_order(action.values)))
    return action._replace(terms=terms + [Term(operation, Fraction(0)) for operation in unread if may_fail(operation)])


def one_for_each_choice(action: PlainAction) -> Iterator[PlainAction]:
    """With its arguments as constants."""
    no_arguments = Grid({}, 1, "actions")
    for code in range(action.arguments.size):
        values: dict[Operation, Any] = {
            operation: action.arguments.values(element, np.array([code]))[0]
            for element, operation in action.arguments.operations.items()
        }

        def fixed(value: Any, values: dict[Operation, Any] = values) -> Any:
            return values.get(value, value) if isinstance(value, Operation) else value

        context = replace(action.context, builder=action.builder.branch())
        for operation in in_order(action.values):
            values[operation] = _simplified(
                operation.kind, list(map(fixed, operation.inputs)), fixed(operation.guard), context
            )
        yield PlainAction(
            action.first_code + code,
            no_arguments,
            fixed(action.when),
            {element: fixed(position) for element, position in action.positions.items()},
            [Term(fixed(value), factor) for value, factor in action.terms],
            context,
        )


def _simplified(kind: str, inputs: list[Any], guard: Any, context: Context) -> Any:
    """A choice between operations is made at once if its test has become a constant."""
    test = inputs[0]
    if not isinstance(test, Operation):
        if kind == "pick":
            return _beside(inputs[1 + int(test)], inputs[1:], context)
        if kind == "choose":
            return _beside(inputs[1] if test else inputs[2], inputs[1:], context)
        if kind in ("both", "either"):
            return inputs[1] if bool(test) == (kind == "both") else test
    if guard is not None and not isinstance(guard, Operation):
        guard = None if guard else Operation("truth", (guard,))
    return context.builder.make(kind, tuple(inputs), context.source, guard)


def _beside(chosen: Any, rivals: list[Any], context: Context) -> Any:
    """Unless its rivals are all named values too, a named value counts as its position."""
    return chosen if all(map(is_named_value, rivals)) else context.make("number", chosen)


def _one_outcome(recipe: Recipe, grid: Grid, context: Context) -> tuple[dict[str, Any], list[Term]]:
    """With unit durations, a reward rate is one more term."""
    unchanged = {
        element: context.make("position", grid.operations[element], domain, element)
        for element, domain in grid.domains.items()
    }
    if not recipe.outcomes:
        return unchanged, [Term(*_summing_to_one([Fraction(0)], context))]
    if len(recipe.outcomes) == 1 and not recipe.outcomes[0].gates:
        return unchanged | recipe.outcomes[0].positions, _terms(recipe.outcomes[0])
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
    return positions, [Term(*term) for term in factors.items()]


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
