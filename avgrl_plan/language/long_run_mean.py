"""The long-run mean of an expression."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace
from functools import reduce

import numpy as np

from ..errors import quoted, suggestion
from ..model.mdp import MDP
from ..model.names import Names
from ..support.arrays import Array, Floats, Indices, Mask, owners
from .interpreter import numbers
from .namespace import Namespace
from .scope import CODE, Symbols
from .syntax import Expression, parse

_OTHER = " "  # stands for every name that the expression does not mention
# An instant payment is the limit of a huge rate for a short time. These dwarf any threshold, yet may be squared.
HUGE_RATES = (2.0**120, 2.0**150)


def long_run_mean(mdp: MDP, text: str, pair_rate: Floats) -> float:
    """`pair_rate` is how often each pair is chosen, per unit of time.

    Besides the model's own names, the expression may use `state`, `action`, and each measure's rate.
    """
    expression, namespace = parse(text), mdp.namespace or Namespace()
    namespace = replace(namespace, symbols=deepcopy(namespace.symbols))
    extra = expression.names - namespace.names() - set(namespace.arguments)
    pairs, rate, paid = _events(mdp, pair_rate, [name for name in _measure_names(mdp) if name in extra])
    duration = np.ones(len(pairs)) if mdp.duration is None else mdp.duration[pairs]

    def value(rows: Mask, time: Floats) -> Floats:
        rates = {name: amounts[rows] / time for name, amounts in paid.items()}
        return _evaluated(mdp, expression, namespace, extra, pairs[rows], rates)

    timed = duration > 0
    mean = (rate[timed] * duration[timed] * value(timed, duration[timed])).sum()
    size = reduce(np.maximum, map(abs, paid.values()), np.zeros(len(pairs)))
    instant = ~timed & (size > 0)
    if instant.any():
        slopes = (value(instant, size[instant] / huge) / huge for huge in HUGE_RATES)
        mean += (rate[instant] * size[instant] * _limit(expression, " and ".join(paid), *slopes)).sum()
    return float(mean)


def _measure_names(mdp: MDP) -> list[str]:
    """The objective also goes by `reward` or `cost`, unless another measure has that name."""
    return list(dict.fromkeys([*mdp.measures, mdp.objective]))


def _events(mdp: MDP, pair_rate: Floats, measures: list[str]) -> tuple[Indices, Floats, dict[str, Floats]]:
    """The pair of each thing that keeps happening, how often it does, and what it adds to each of the measures."""
    transitions = mdp.transitions
    payments = {name: mdp.payments(name if name in mdp.measures else None) for name in measures}
    if all(amounts.by_outcome is None for amounts in payments.values()):
        pairs = np.flatnonzero(pair_rate)
        return pairs, pair_rate[pairs], {name: amounts.mean(transitions)[pairs] for name, amounts in payments.items()}
    pair_of = owners(transitions.first_outcome)  # the mean of f(reward) is not f of the mean
    outcomes = np.flatnonzero(pair_rate[pair_of])
    pairs = pair_of[outcomes].astype(np.intp)
    paid = {name: amounts.each_outcome(transitions)[outcomes] for name, amounts in payments.items()}
    return pairs, pair_rate[pairs] * transitions.probability[outcomes], paid


def _limit(expression: Expression, paid: str, first: Floats, second: Floats) -> Floats:
    """What an instant payment adds for each unit paid, from the expression's ratio to two huge rates."""
    if (abs(second) > 2 * abs(first)).any():
        raise expression.error(
            f"it has no finite mean: an instant decision is paid in no time, and this grows faster than its {paid}"
        )
    return np.where(abs(second) < abs(first) / 2, 0, second)


def _evaluated(
    mdp: MDP,
    expression: Expression,
    namespace: Namespace,
    extra: frozenset[str],
    pairs: Indices,
    rates: dict[str, Floats],
) -> Floats:
    """By pair. `extra` has the expression's names that the model's rules do not define."""
    states, codes = mdp.space.state_of(pairs), mdp.space.action_codes(pairs)
    scope = namespace.scope(states)
    for name, values in namespace.arguments.items():
        scope.define(name, values[codes])
    for name, rate in rates.items():
        scope.define(name, rate)
    for word, names, rows in (("state", mdp.states, states), ("action", mdp.space.action_names, codes)):
        if word in extra:
            _require_no_measure(expression, word, rates)
            scope.define(word, _identities(expression, word, names, namespace.symbols)[rows])
    known = {*namespace.names(), *scope.own, "state", "action", *_measure_names(mdp)} - {_OTHER}
    return numbers(expression.require(known), scope)


def _require_no_measure(expression: Expression, word: str, measures: Collection[str]) -> None:
    for node in _compared_with(expression, word):
        if isinstance(node, ast.Name) and node.id in measures:
            raise expression.error(f"{node.id} is a measure; to mean the {word} of that name, write '{node.id}'")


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
