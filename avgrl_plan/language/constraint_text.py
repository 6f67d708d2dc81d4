"""Constraints as they are typed: `full <= 1%`, `90% <= fill <= 95%`, `lost <= 0.05 * demand`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..errors import ModelError, quoted
from ..model.constraint import Comparison, Constraint
from ..model.mdp import MDP
from ..parsing.yaml_tree import LineError
from .declarations import with_expression
from .expressions.compiler import evaluated
from .expressions.scope import Scope
from .expressions.symbols import Symbols
from .expressions.syntax import Expression, parse

_LAST_COMPARISON = re.compile(r"(.*)(<=|>=)([^<>=]*)", re.DOTALL)
_FIRST_COMPARISON = re.compile(r"([^<>=]*)(<=?|>=?)(.*)", re.DOTALL)
_MIRRORED: dict[Comparison, Comparison] = {"<=": ">=", ">=": "<="}
_FORM = "a constraint is a measure, then <= or >=, then a limit"


def with_constraints(mdp: MDP, texts: str | Iterable[Any], line: int | None = None) -> MDP:
    if not isinstance(texts, Iterable):
        raise ModelError(f"constraints are a list of texts, such as ['full <= 1%'], not {quoted(texts)}")
    namespace = (mdp.underlying or mdp).namespace
    constants = {} if namespace is None else namespace.rules.program.constants
    for text in [texts] if isinstance(texts, str) else texts:
        for left, comparison, right in _comparisons(text, constants, line):
            constraint = _constraint(parse(left, line), comparison, parse(right, line), constants)
            mdp = replace(with_expression(mdp, constraint.measure, line), constraints=(*mdp.constraints, constraint))
    return mdp


def _comparisons(text: Any, constants: Any, line: int | None) -> list[tuple[Any, ...]]:
    """A range has two. Otherwise the last one is the limit, so `queue >= 5 <= 1%` limits a share of time."""
    last = isinstance(text, str) and _LAST_COMPARISON.fullmatch(text.replace("≤", "<=").replace("≥", ">="))
    if not last or not all(map(str.strip, last.groups())):
        raise LineError(f"{quoted(text)}: {_FORM}", line)
    left, comparison, right = last.groups()
    tree, first = parse(left, line).tree, _FIRST_COMPARISON.fullmatch(left.strip())
    if isinstance(tree, ast.BoolOp) and tree.col_offset == 0:
        advice = "give each limit by itself, or put a condition in brackets to limit its share of time"
        raise LineError(f"{quoted(text)}: 'and' and 'or' do not join limits; {advice}", line)
    is_chain = isinstance(tree, ast.Compare) and len(tree.ops) == 1 and tree.col_offset == 0
    if not (is_chain and first and first[2][0] == comparison[0] and parse(first[1], line).names <= constants.keys()):
        return [last.groups()]
    if first[2] != comparison:
        raise LineError(f"{quoted(text)}: a range takes in both its ends; write {comparison} twice", line)
    return [first.groups(), (first[3], comparison, right)]


def _constraint(left: Expression, comparison: Comparison, right: Expression, constants: Any) -> Constraint:
    if right.names <= constants.keys():
        scope = Scope(Symbols(), exact=False)
        return Constraint(left.text, comparison, float(scope.numeric(evaluated(right, constants, scope))))
    if left.names <= constants.keys():
        return _constraint(right, _MIRRORED[comparison], left, constants)
    minuend, subtrahend = (side.text if side.text.isidentifier() else f"({side.text})" for side in (left, right))
    return Constraint(f"{minuend} - {subtrahend}", comparison, 0.0)
