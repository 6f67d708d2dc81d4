"""The long-run mean of an expression."""

from __future__ import annotations

import ast
import re
from copy import deepcopy
from dataclasses import replace

import numpy as np

from ...arrays import Array, Floats, owners
from ...errors import quoted, suggestion
from ...model import MDP
from ...names import Names
from .evaluation import numbers
from .language import Language
from .scope import CODE, Symbols
from .syntax import Expression, parse

_OTHER = " "  # stands for every name that the expression does not mention


def long_run_mean(mdp: MDP, text: str, pair_frequency: Floats) -> float:
    """Besides the model's own names, the expression may use `state`, `action` and `reward` or `cost`."""
    expression, language = parse(text), mdp.language or Language()
    language = replace(language, symbols=deepcopy(language.symbols))
    extra = expression.names - language.names() - set(language.arguments)
    pairs = np.flatnonzero(pair_frequency)
    weight, paid = pair_frequency[pairs], mdp.reward[pairs]
    if mdp.objective in extra and mdp.outcome_reward is not None:  # the mean of f(reward) is not f of the mean
        pair_of = owners(mdp.moves.first_outcome)
        outcomes = np.flatnonzero(pair_frequency[pair_of])
        pairs, paid = pair_of[outcomes].astype(np.intp), mdp.outcome_reward[outcomes]
        weight = pair_frequency[pairs] * mdp.moves.probability[outcomes]
    states, codes = mdp.state_of(pairs), mdp.action_codes(pairs)
    scope = language.scope(states)
    for name, values in language.arguments.items():
        scope.define(name, values[codes])
    if mdp.objective in extra:
        scope.define(mdp.objective, paid / (1 if mdp.duration is None else mdp.duration[pairs]))
    for word, names, rows in (("state", mdp.states, states), ("action", mdp.action_names, codes)):
        if word in extra:
            scope.define(word, _identities(expression, word, names, language.symbols)[rows])
    known = (language.names() | set(scope.own) | {"state", "action", mdp.objective}) - {_OTHER}
    return float((weight * numbers(expression.require(known), scope)).sum())


def _identities(expression: Expression, word: str, names: Names, symbols: Symbols) -> Array:
    """Numbers, if that is what the names are; otherwise codes for the names that `word` is compared with."""
    rivals = _compared_with(expression, word)
    if not any(isinstance(getattr(node, "value", None), str) for node in rivals) and all(map(_is_integer, names)):
        return np.array(list(names), float)
    mentioned = {str(node.id if isinstance(node, ast.Name) else node.value) for node in rivals}
    stems = [name if name in mentioned or word == "state" else name.partition("(")[0] for name in names]
    for name in sorted(mentioned - set(stems)):
        raise expression.error(f"there is no {word} {quoted(name)}{suggestion(name, stems)}")
    symbols.add([*sorted(mentioned), _OTHER], ordered=False)
    return np.array([symbols.codes[stem if stem in mentioned else _OTHER] for stem in stems], CODE)


def _is_integer(name: str) -> bool:
    return bool(re.fullmatch(r"-?\d{1,15}", name))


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
