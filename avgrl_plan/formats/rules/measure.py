"""The long-run mean of an expression."""

from __future__ import annotations

import ast
import re
from copy import deepcopy
from dataclasses import replace

import numpy as np

from ...arrays import Array, Floats, Indices, Mask, owners
from ...errors import quoted, suggestion
from ...model import MDP
from ...names import Names
from .evaluation import numbers
from .language import Language
from .scope import CODE, Symbols
from .syntax import Expression, parse

_OTHER = " "  # stands for every name that the expression does not mention
# An instant payment is the limit of a huge rate for a short time. These dwarf any threshold, yet may be squared.
HUGE_RATES = (2.0**120, 2.0**150)


def long_run_mean(mdp: MDP, text: str, pair_rate: Floats) -> float:
    """`pair_rate` is how often each pair is chosen, per unit of time.

    Besides the model's own names, the expression may use `state`, `action` and `reward` or `cost`.
    """
    expression, language = parse(text), mdp.language or Language()
    language = replace(language, symbols=deepcopy(language.symbols))
    extra = expression.names - language.names() - set(language.arguments)
    pairs = np.flatnonzero(pair_rate)
    rate, paid = pair_rate[pairs], mdp.reward[pairs]
    if mdp.objective in extra and mdp.outcome_reward is not None:  # the mean of f(reward) is not f of the mean
        pair_of = owners(mdp.moves.first_outcome)
        outcomes = np.flatnonzero(pair_rate[pair_of])
        pairs, paid = pair_of[outcomes].astype(np.intp), mdp.outcome_reward[outcomes]
        rate = pair_rate[pairs] * mdp.moves.probability[outcomes]
    duration = np.ones(len(pairs)) if mdp.duration is None else mdp.duration[pairs]

    def value(rows: Mask, reward_rate: Floats) -> Floats:
        return _evaluated(mdp, expression, language, extra, pairs[rows], reward_rate)

    timed = duration > 0
    mean = (rate[timed] * duration[timed] * value(timed, paid[timed] / duration[timed])).sum()
    lump = ~timed & (paid != 0)
    if mdp.objective in extra and lump.any():
        slopes = (value(lump, np.sign(paid[lump]) * huge) / huge for huge in HUGE_RATES)
        mean += (rate[lump] * abs(paid[lump]) * _limit(expression, mdp.objective, *slopes)).sum()
    return float(mean)


def _limit(expression: Expression, objective: str, first: Floats, second: Floats) -> Floats:
    """What an instant payment adds for each unit paid, from the expression's ratio to two huge rates."""
    if (abs(second) > 2 * abs(first)).any():
        raise expression.error(
            f"it has no finite mean: an instant decision is paid in no time, and this grows faster than its {objective}"
        )
    return np.where(abs(second) < abs(first) / 2, 0, second)


def _evaluated(
    mdp: MDP, expression: Expression, language: Language, extra: frozenset[str], pairs: Indices, reward_rate: Floats
) -> Floats:
    """By pair. `extra` has the expression's names that the model does not define."""
    states, codes = mdp.state_of(pairs), mdp.action_codes(pairs)
    scope = language.scope(states)
    for name, values in language.arguments.items():
        scope.define(name, values[codes])
    if mdp.objective in extra:
        scope.define(mdp.objective, reward_rate)
    for word, names, rows in (("state", mdp.states, states), ("action", mdp.action_names, codes)):
        if word in extra:
            scope.define(word, _identities(expression, word, names, language.symbols)[rows])
    known = (language.names() | set(scope.own) | {"state", "action", mdp.objective}) - {_OTHER}
    return numbers(expression.require(known), scope)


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
