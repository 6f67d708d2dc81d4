"""The long-run mean of an expression."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from copy import deepcopy
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..errors import quoted, suggestion
from ..model.choices import Choices
from ..model.mdp import MDP
from ..model.names import Names
from ..support.arrays import Array, Floats, Indices, Mask, lengths, owners, ranges
from ..support.row_arrays import rows_of
from .expressions.compiler import evaluated
from .expressions.operations import GIVEN, Operation
from .expressions.scope import Scope
from .expressions.symbols import CODE, Symbols
from .expressions.syntax import Expression, parse

_OTHER = " "  # stands for every name that the expression does not mention
# An instant payment is the limit of a huge rate for a short time. These dwarf any threshold, yet may be squared.
HUGE_RATES = (2.0**120, 2.0**150)


def long_run_mean(mdp: MDP, text: str, choices: Choices, rate: Floats) -> float:
    """`rate` is how often each of a policy's choices is made, per unit of time.

    Besides the model's own names, the expression may use `state`, `action`, and each measure's rate.
    """
    expression, namespace = parse(text), mdp.namespace
    extra = expression.names - {*namespace.known, *namespace.arguments} if namespace else expression.names
    measures = [name for name in _measure_names(mdp) if name in extra]
    if measures and mdp.stages is not None:
        mdp = mdp.stages.origin.with_only(choices)
    events, paid = _events(mdp, _Events(choices.state, choices.code, rate), measures)
    duration = np.ones(len(events.rate))
    if mdp.duration is not None:
        duration = mdp.duration[mdp.space.pairs_taking(events.state, events.code)]

    def value(rows: Mask, time: Floats) -> Floats:
        rates = {name: amounts[rows] / time for name, amounts in paid.items()}
        return _evaluated(mdp, expression, extra, rows_of(events, rows), rates)

    timed = duration > 0
    mean = (events.rate[timed] * duration[timed] * value(timed, duration[timed])).sum()
    size = reduce(np.maximum, map(abs, paid.values()), np.zeros(len(duration)))
    instant = ~timed & (size > 0)
    if instant.any():
        slopes = (value(instant, size[instant] / huge) / huge for huge in HUGE_RATES)
        mean += (events.rate[instant] * size[instant] * _limit(expression, " and ".join(paid), *slopes)).sum()
    return float(mean)


class _Events(NamedTuple):
    state: Indices
    code: Indices
    rate: Floats


def _measure_names(mdp: MDP) -> list[str]:
    """The objective also goes by `reward` or `cost`, unless another measure has that name."""
    return list(dict.fromkeys([*mdp.measures, mdp.objective]))


def _events(mdp: MDP, choices: _Events, measures: list[str]) -> tuple[_Events, dict[str, Floats]]:
    """The things that keep happening, and what each adds to each of the measures."""
    choices = rows_of(choices, choices.rate > 0)
    if not measures:
        return choices, {}
    transitions, pairs = mdp.transitions, mdp.space.pairs_taking(choices.state, choices.code)
    payments = {name: mdp.payments(name if name in mdp.measures else None) for name in measures}
    if all(amounts.by_outcome is None for amounts in payments.values()):
        return choices, {name: amounts.mean(transitions)[pairs] for name, amounts in payments.items()}
    # The mean of f(reward) is not f of the mean.
    outcomes, first = ranges(transitions.first_outcome[pairs], lengths(transitions.first_outcome)[pairs])
    events = rows_of(choices, owners(first))
    paid = {name: amounts.each_outcome(transitions)[outcomes] for name, amounts in payments.items()}
    return events._replace(rate=events.rate * transitions.probability[outcomes]), paid


def _limit(expression: Expression, paid: str, first: Floats, second: Floats) -> Floats:
    """What an instant payment adds for each unit paid, from the expression's ratio to two huge rates."""
    if (abs(second) > 2 * abs(first)).any():
        raise expression.error(
            f"it has no finite mean: an instant decision is paid in no time, and this grows faster than its {paid}"
        )
    return np.where(abs(second) < abs(first) / 2, 0, second)


def _evaluated(
    mdp: MDP, expression: Expression, extra: frozenset[str], events: _Events, rates: dict[str, Floats]
) -> Floats:
    """By event. `extra` has the expression's names that the model's rules do not define."""
    scope, names = Scope(Symbols(), False, len(events.state)), {}
    if (namespace := mdp.namespace) is not None:
        scope, names = namespace.scope(events.state), dict(namespace.rules.names)
        scope.symbols = deepcopy(scope.symbols)  # as it will be added to
        for name, by_code in namespace.arguments.items():
            names[name] = _given(scope, by_code, events.code)
    names |= {name: scope.given(rate) for name, rate in rates.items()}
    for word, labels, rows in (("state", mdp.states, events.state), ("action", mdp.space.action_names, events.code)):
        if word in extra:
            _require_no_measure(expression, word, rates)
            names[word] = scope.given(_identities(expression, word, labels, scope.symbols)[rows])
    known = {*names, *scope.symbols.codes, "state", "action", *_measure_names(mdp)} - {_OTHER}
    return scope.column(evaluated(expression.require(known), names, scope, "number"))


def _given(scope: Scope, by_code: Any, codes: Indices) -> Any:
    if isinstance(by_code, list):
        return [_given(scope, element, codes) for element in by_code]
    scope.promise(operation := Operation(GIVEN), lambda: by_code[codes])
    return operation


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
