"""The names of a rule-form model, kept with it for the expressions that come later: policies and measures."""

from __future__ import annotations

import ast
import re
from collections.abc import Set
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from ...arrays import Array, Indices
from ...model import MDP
from ...names import Names
from .domains import Grid
from .evaluation import evaluate, numbers
from .program import Lets
from .scope import CODE, Scope, Symbols
from .syntax import parse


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


def values_by_pair(mdp: MDP, text: str, pairs: Indices) -> Array:
    """An expression's value at each pair. It may also use `state`, `action` and `reward` or `cost`."""
    expression, language = parse(text), mdp.language or Language()
    language = replace(language, symbols=deepcopy(language.symbols))
    states, codes = mdp.state_of(pairs), mdp.action_codes(pairs)
    mentioned = expression.names | {
        n.value for n in ast.walk(expression.tree) if isinstance(n, ast.Constant) and isinstance(n.value, str)
    }
    known = language.names() | set(language.arguments)
    scope = language.scope(states)
    for name, values in language.arguments.items():
        scope.define(name, values[codes])
    if mdp.objective not in known:
        scope.define(mdp.objective, mdp.reward[pairs] / (1 if mdp.duration is None else mdp.duration[pairs]))
    for word, names, rows in (("state", mdp.states, states), ("action", mdp.action_names, codes)):
        if word in expression.names - known:
            scope.define(word, _identities(names, word == "action", mentioned, language.symbols)[rows])
    return numbers(expression.require(language.names() | set(scope.own)), scope)


def _identities(names: Names, by_stem: bool, mentioned: Set[str], symbols: Symbols) -> Array:
    """Numbers, if that is what the names are; otherwise codes that tell apart the names that are mentioned."""
    if all(re.fullmatch(r"-?\d{1,15}", name) for name in names) and not mentioned & set(names):
        return np.array(list(names), float)
    words = [name if name in mentioned or not by_stem else name.partition("(")[0] for name in names]
    symbols.add(sorted(mentioned & set(words)), ordered=False)
    other = symbols.add(["(another)"], ordered=False)[0]
    return np.array([symbols.codes[word] if word in mentioned else other for word in words], CODE)
