"""An expression about a model, such as `queue == size`, compiled for the events that keep happening in it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..errors import ModelError, quoted, suggestion
from ..model.mdp import MDP
from ..model.names import Names, is_integer
from ..support.arrays import Array, Floats, Indices
from .expressions.arithmetic import value_in
from .expressions.builder import Builder, Context
from .expressions.compiler import compiled
from .expressions.operations import GIVEN, Operation
from .expressions.scope import Scope
from .expressions.symbols import CODE, Symbols
from .expressions.syntax import Expression, parse
from .state_columns import StateColumns

_OTHER = " "  # stands for every name that the expression does not mention


class Events(NamedTuple):
    """Choices, or their outcomes where those pay differently."""

    choice: Indices  # a position among those that were asked about
    state: Indices
    code: Indices
    chance: Floats  # given the choice
    duration: Floats  # of the choice, in the mean
    paid: Floats  # a column for each measure that is asked about


class Quantity:
    """An expression, compiled for events."""

    def __init__(self, mdp: MDP, text: str, line: int | None = None, may_be_list: bool = False) -> None:
        if not isinstance(text, str):
            raise ModelError(f"a measure is a name or an expression, as text, not {quoted(text)}")
        if text.strip('"') in mdp.measures:  # PRISM puts a label in quotes
            text = text.strip('"')
        is_measure = text in mdp.measures and text not in mdp.definitions  # its name may be anything, even a variable's
        if is_measure:
            self.expression = Expression(text, line, ast.Name(text), frozenset([text]))
        else:
            self.expression = parse(mdp.definitions.get(text, text), line)
        definitions = _definitions_behind(self.expression, mdp.definitions)
        whole = _together(self.expression, definitions.values())
        self._namespace, self._symbols = mdp.namespace, Symbols()
        self._sources: dict[Operation, Callable[[Events], Array]] = {}
        names = {} if is_measure else self._model_names(mdp, whole)
        extra = whole.names if is_measure else whole.names.difference(names, self._symbols.codes, definitions)
        # The objective also goes by `reward` or `cost`, unless another measure has that name.
        all_measures = list(dict.fromkeys([*mdp.measures, mdp.objective]))
        defined = mdp.definitions.keys() - {mdp.objective}
        self.measures = [name for name in all_measures if name in extra and name not in defined]
        for column, name in enumerate(self.measures):
            names[name] = self._given(partial(_rate_of_payment, column))
        for word, field, labels in (("state", "state", mdp.states), ("action", "code", mdp.space.action_names)):
            if word in extra and not is_measure:
                _require_no_measure(whole, word, [*self.measures, *definitions])
                names[word] = self._by(field, _identities(whole, word, labels, self._symbols))
        known = {*names, *mdp.variables, *self._symbols.codes, "state", "action", *all_measures} - {_OTHER}
        builder = Builder(self._symbols, exact=False)
        for name, definition in definitions.items():
            names[name] = compiled(definition, names, builder, "number")
        value = compiled(self.expression.require(known), names, builder, None if may_be_list else "number")
        context = Context(builder, self.expression)
        self._values = [context.make("number", item) for item in _flattened(value)] if may_be_list else [value]
        arguments = () if mdp.namespace is None else mdp.namespace.arguments
        self.reads_action = "action" in extra or not whole.names.isdisjoint(arguments)

    def _model_names(self, mdp: MDP, expression: Expression) -> dict[str, Any]:
        if mdp.namespace is None:
            columns = StateColumns(mdp.variables)
            names = {name: self._by("state", column) for name, column in columns.operands(expression).items()}
            self._symbols = columns.symbols
            return names
        self._symbols = deepcopy(mdp.namespace.rules.program.root.symbols)  # as it will be added to
        arguments = {name: self._by("code", by_code) for name, by_code in mdp.namespace.arguments.items()}
        return mdp.namespace.rules.names | arguments

    def _given(self, source: Callable[[Events], Array]) -> Operation:
        self._sources[operation := Operation(GIVEN)] = source
        return operation

    def _by(self, field: str, table: Any) -> Any:
        """What a table, or a list of them, has for each event's state or code."""
        if isinstance(table, list):
            return [self._by(field, element) for element in table]
        return self._given(lambda events: table[getattr(events, field)])

    @property
    def count(self) -> int:
        """Of its values, which is 1 unless it is a list."""
        return len(self._values)

    def value(self, events: Events) -> Floats:
        return next(self.values(events))

    def values(self, events: Events) -> Iterator[Floats]:
        scope = Scope(self._symbols, False, len(events.state))
        if self._namespace is not None:
            self._namespace.rules.grid.bind(scope, self._namespace.states.cells_of(events.state))
        for operation, source in self._sources.items():
            scope.promise(operation, partial(source, events))
        return (scope.column(value_in(scope, value)) for value in self._values)


def _flattened(value: Any) -> list[Any]:
    return [item for part in value for item in _flattened(part)] if isinstance(value, list) else [value]


def _definitions_behind(expression: Expression, definitions: Mapping[str, str]) -> dict[str, Expression]:
    """Those that it needs, in order. Each uses only earlier ones, unless it just repeats one of the model's names."""
    wanted, found = set(expression.names), {}
    for name, text in reversed(list(definitions.items())):
        if name in wanted and name != text:
            found[name] = parse(text)
            wanted |= found[name].names
    return dict(reversed(found.items()))


def _together(expression: Expression, others: Collection[Expression]) -> Expression:
    """For looking through, not for evaluating."""
    tree = ast.Tuple([part.tree for part in (expression, *others)])
    return replace(expression, tree=tree, names=expression.names.union(*(other.names for other in others)))


def _rate_of_payment(column: int, events: Events) -> Floats:
    return events.paid[:, column] / events.duration


def _require_no_measure(expression: Expression, word: str, measures: Collection[str]) -> None:
    for node in _compared_with(expression, word):
        if isinstance(node, ast.Name) and node.id in measures:
            raise expression.error(f"{node.id} is a measure; to mean the {word} of that name, write '{node.id}'")


def _identities(expression: Expression, word: str, names: Names, symbols: Symbols) -> Array:
    """Numbers, if that is what the names are; otherwise codes for the names that `word` is compared with."""
    rivals = _compared_with(expression, word)
    if not any(isinstance(getattr(node, "value", None), str) for node in rivals) and all(map(is_integer, names)):
        return np.array(list(names), float)
    mentioned = {str(node.id if isinstance(node, ast.Name) else node.value) for node in rivals}
    stems = [name if name in mentioned or word == "state" else name.partition("(")[0] for name in names]
    for name in sorted(mentioned - set(stems)):
        raise expression.error(f"there is no {word} {quoted(name)}{suggestion(name, stems)}")
    symbols.add([*sorted(mentioned), _OTHER], ordered=False)
    return np.array([symbols.codes[stem if stem in mentioned else _OTHER] for stem in stems], CODE)


def _compared_with(expression: Expression, word: str) -> list[ast.Name | ast.Constant]:
    found: list[ast.Name | ast.Constant] = []
    for comparison in (node for node in ast.walk(expression.tree) if isinstance(node, ast.Compare)):
        sides = [comparison.left, *comparison.comparators]
        others = [side for side in sides if getattr(side, "id", None) != word]
        if len(others) < len(sides):
            found += [
                node
                for side in others
                for node in getattr(side, "elts", [side])
                if isinstance(node, ast.Name | ast.Constant)
            ]
    return found
