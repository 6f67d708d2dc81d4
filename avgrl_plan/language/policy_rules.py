"""Policies given as rules: in each state, the first rule whose `when` holds says what to `do`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np

from ..errors import ModelError, quoted, suggestion
from ..model.choices import Choices, completed
from ..model.mdp import MDP
from ..model.measure import Label
from ..model.policy import Policy
from ..model.space import Space
from ..parsing.numerals import parse_number
from ..parsing.yaml_tree import QUOTE_HINT, LineError, Mapping, Sequence, keywords, scalar
from ..support.arrays import Indices, Mask
from ..support.row_arrays import joined_rows
from .expanding.namespace import Namespace
from .expressions.scope import Scope
from .expressions.syntax import identifier, parse
from .reading.grid import Grid
from .state_columns import StateColumns


class Ruled(Protocol):
    """A model; or some states of one in the rule form, before anything is expanded."""

    @property
    def space(self) -> Space: ...

    @property
    def namespace(self) -> Any: ...


def rule_policy(mdp: Ruled, rules: Sequence) -> Policy:
    choices, waiting = _matched(mdp, rules, must_be_available=True)
    if len(undecided := waiting[np.diff(mdp.space.offered(waiting)[1]) > 1]):
        raise ModelError(
            f"no rule matches state {quoted(mdp.space.states[undecided[0]])}; end with a rule that has no 'when'"
        )
    return Policy(mdp.space, choices=completed(mdp.space, choices, lambda state: ""))


def partial_choices(mdp: Ruled, rules: list[Any]) -> Choices:
    """Only where a rule matches, and its action is available."""
    return _matched(mdp, rules, must_be_available=False)[0]


def _matched(mdp: Ruled, rules: list[Any], must_be_available: bool) -> tuple[Choices, Indices]:
    """And the states that no rule matches."""
    has_conditions = any("when" in map(str.lower, node) for node in rules if isinstance(node, Mapping))
    namespace = mdp.namespace or _columns(mdp, has_conditions)
    waiting = np.arange(len(mdp.space.states))
    chosen = [Choices(waiting[:0], waiting[:0], np.zeros(0))]
    for node in rules:
        if node is not rules[-1] and isinstance(node, Mapping) and "when" not in map(str.lower, node):
            raise LineError("a rule with no 'when' matches everywhere, so it must come last", node.line)
        rule = keywords(node, {"when", "do"}, "a rule")
        when = parse(rule.get("when", "true"), rule.line_of("when"))
        matches = namespace.evaluated(when, waiting, kind="truth")
        states, waiting = waiting[matches], waiting[~matches]
        try:
            chosen += _choices(mdp, rule, states, must_be_available)
        except ModelError as error:
            raise LineError(str(error), rule.line_of("do")) from None
    return joined_rows(chosen), waiting


def _columns(mdp: Any, has_conditions: bool) -> StateColumns:
    if has_conditions and not mdp.variables:
        raise ModelError("rules need a model with variables; write this policy as 'state: action' entries")
    return StateColumns(mdp.variables, _labels(mdp))


def _labels(mdp: MDP) -> dict[str, Mask]:
    labels = {name: measure for name, measure in mdp.measures.items() if isinstance(measure, Label)}
    return {name: label.holds(mdp.transitions) for name, label in labels.items()}


def _choices(mdp: Ruled, rule: Mapping, states: Indices, must_be_available: bool) -> Iterator[Choices]:
    if "do" not in rule:
        raise ModelError("the rule needs 'do'")
    calls = rule["do"] if isinstance(rule["do"], Mapping) else {scalar(rule["do"], "'do'"): "1"}
    for call, chance in calls.items():
        if mdp.namespace is None:
            code = _plain_codes(mdp, call, states, rule.line_of("do"))
        else:
            code = _action_codes(mdp.namespace, call, states, rule.line_of("do"))
        offered = (code >= 0) & mdp.space.offers(states, np.maximum(code, 0))
        if must_be_available and not offered.all():
            raise ModelError(
                f"{quoted(call)} is not available in state {quoted(mdp.space.states[states[~offered][0]])}"
            )
        yield Choices(states[offered], code[offered], np.full(offered.sum(), parse_number(chance)))


def _plain_codes(mdp: Any, call: str, states: Indices, line: int) -> Indices:
    """In a model without rules: an action's name or, if they are all integers, an expression for one. -1 for none."""
    space = mdp.space
    if call in space.action_names.positions or space.numbers_by_code is None:
        return np.full(len(states), space.action_names.position(call, "action"))
    number = StateColumns(mdp.variables).evaluated(parse(call, line), states, kind="number")
    pairs = np.where(number % 1 == 0, space.pairs_numbered(states, number.astype(np.int64)), -1)
    return np.where(pairs < 0, -1, space.action_codes(pairs.clip(min=0)))


def _action_codes(namespace: Namespace, call: str, states: Indices, line: int) -> Indices:
    """The action that `serve(speed=2 * queue)` means in each state, or -1."""
    recipes = {recipe.action.name: recipe for recipe in namespace.rules.recipes}
    name, _, arguments = (call, "", "") if call in recipes else call.removesuffix(")").partition("(")
    name = name.strip()
    if name not in recipes:
        hint = QUOTE_HINT if call.count("(") != call.count(")") else suggestion(name, recipes)
        raise ModelError(f"unknown action {quoted(name)}{hint}")
    grid = recipes[name].action.arguments
    pieces = re.split(r"(?:^|,)\s*(\w+)\s*=(?!=)", arguments)
    given: dict[str, Any] = dict(zip(map(identifier, pieces[1::2]), pieces[2::2], strict=True))
    needed = [key for key, elements in grid.members.items() if elements]
    if pieces[0].strip() or not set(needed) <= set(given) <= set(grid.members):
        wanted = ", ".join(f"{key}=..." for key in needed)
        raise ModelError(f"write this action as {name}({wanted})" if wanted else f"write this action as {name}")
    code, possible = np.full(len(states), recipes[name].first_code), np.ones(len(states), bool)
    for key, text in given.items():
        shift = namespace.evaluated(parse(text, line), states, partial(_shift, grid, key))
        code += shift
        possible &= shift >= 0
    return np.where(possible, code, -1)


def _shift(grid: Grid, name: str, value: Any, scope: Scope) -> Indices:
    """What an argument's value adds to the action's code; -1 where it is none of that argument's values."""
    elements = grid.members[name]
    if not isinstance(elements, list):
        elements, value = [elements], [value]
    if not isinstance(value, list) or len(value) != len(elements):
        raise ModelError(f"{name} needs a list of {len(elements)}")
    shift, possible = np.zeros(scope.size, np.int64), np.ones(scope.size, bool)
    for element, item in zip(elements, value, strict=True):
        position = grid.domains[element].positions(item, scope)
        shift += position * grid.strides[element]
        possible &= position >= 0
    return np.where(possible, shift, -1)
