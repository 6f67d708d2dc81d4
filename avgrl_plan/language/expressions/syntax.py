"""Expressions: a small subset of Python's, parsed to a checked tree. Nothing here or elsewhere calls `eval`."""

from __future__ import annotations

import ast
import keyword
import re
import unicodedata
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ... import limits
from ...errors import ModelError, quoted, suggestion
from ...parsing.numerals import MINUS_SIGNS, parse_number
from ...parsing.yaml_tree import QUOTE_HINT, LineError

FUNCTIONS = {
    "min": (1, 99),
    "max": (1, 99),
    "abs": (1, 1),
    "floor": (1, 1),
    "ceil": (1, 1),
    "exp": (1, 1),
    "log": (1, 1),
    "sqrt": (1, 1),
    "len": (1, 1),
    "sum": (1, 99),
    "any": (1, 1),
    "all": (1, 1),
    "range": (1, 3),
    "sorted": (1, 1),
    "argmin": (1, 1),
    "argmax": (1, 1),
    "zip": (2, 99),
    "enumerate": (1, 1),
}
DRAWS = {
    "bernoulli": (1, 1),
    "binomial": (2, 2),
    "poisson": (1, 1),
    "geometric": (1, 1),
    "uniform": (2, 2),
    "choice": (1, 2),
}
TRUTHS = {"true": True, "false": False}
GRAMMAR_WORDS = {"and", "or", "not", "in", "if", "else"}

_NODES = (
    ast.BinOp,
    ast.UnaryOp,
    ast.BoolOp,
    ast.Compare,
    ast.IfExp,
    ast.List,
    ast.Tuple,
    ast.Subscript,
    ast.Name,
    ast.Constant,
    ast.Call,
    ast.Slice,
    ast.ListComp,
    ast.GeneratorExp,
)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.USub, ast.UAdd)
_COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn)
_OPERATORS = (*_ARITHMETIC, *_COMPARISONS, ast.Not, ast.And, ast.Or, ast.Load)
_SIGNS: dict[int, Any] = {ord("≤"): "<=", ord("≥"): ">=", ord("≠"): "!=", ord("×"): "*", ord("\n"): " ", **MINUS_SIGNS}
_WORD = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.])[^\W\d]\w*""")
# In `15% - 4` and `15 % * x` the sign means per cent; in `15 % -4` and `15%x`, a remainder.
_PERCENT = re.compile(r"(?<![\w.])([\d.]+)(?:%(?= *[-+])| ?%(?= *(?:$|[*/<>=!,)\]]|(?:if|else|and|or|in|for)\b)))")
_LOOP = re.compile(r"for\s+[\w\s,()]+?[\s)]in\b", re.IGNORECASE)  # elsewhere `for` is an ordinary name
_ESCAPE = "_reserved_"  # lets `lambda` or `yield` through Python's parser as an ordinary name


@dataclass(frozen=True)
class Expression:
    text: str
    line: int | None
    tree: Any
    names: frozenset[str]  # without those that its own comprehensions bind

    @property
    def draws(self) -> bool:
        return any(isinstance(node, ast.Call) and ast.unparse(node.func) in DRAWS for node in ast.walk(self.tree))

    def error(self, cause: str) -> ModelError:
        return LineError(f"{quoted(self.text)}: {cause}", self.line)

    def require(self, known: Collection[str]) -> Expression:
        for name in sorted(self.names.difference(known)):
            raise self.error(f"unknown name {quoted(name)}{suggestion(name, known)}")
        return self


def identifier(name: str, line: int | None = None) -> str:
    """A name as expressions will see it."""
    if not name.isidentifier() or name.lower() in GRAMMAR_WORDS or name.lower() in TRUTHS:
        hint = (
            QUOTE_HINT if name.count("(") != name.count(")") else ": use letters, digits and _, and start with a letter"
        )
        raise LineError(f"{quoted(name)} cannot be a name{hint}", line)
    return unicodedata.normalize("NFKC", name)


def as_text(node: Any) -> str:
    """A YAML value, or a Python one, as the text of an expression."""
    if isinstance(node, dict):
        raise ModelError("an expression is expected here, not 'key: value' entries")
    if hasattr(node, "tolist"):
        node = node.tolist()
    return f"[{', '.join(map(as_text, node))}]" if isinstance(node, list | tuple | range) else str(node)


def parse(node: Any, line: int | None = None, may_draw: bool = False) -> Expression:
    text = as_text(node).strip()
    blank = Expression(text, line, None, frozenset())
    is_list = not isinstance(node, str) or text.startswith("[")
    kind, longest = ("a list", limits.LIST_LENGTH) if is_list else ("an expression", limits.EXPRESSION_LENGTH)
    if len(text) > longest:
        raise blank.error(f"{kind} may have at most {longest:,} characters")
    if text.isdecimal():  # Python would refuse a leading zero
        return Expression(text, line, ast.Constant(parse_number(text, exact=True)), frozenset())
    source = _WORD.sub(_respell, _PERCENT.sub(r"(\1 / 100)", text.translate(_SIGNS)))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise blank.error(_why_unreadable(text)) from None
    if isinstance(tree, ast.Tuple) and not text.startswith("("):
        raise blank.error("a comma has no meaning here; write a decimal point, or put a list in [...]")
    names: set[str] = set()
    try:
        _check(tree, source.encode(), names, may_draw, 0)
    except ModelError as error:
        raise blank.error(str(error)) from None
    return Expression(text, line, tree, frozenset(names))


def _respell(match: re.Match[str]) -> str:
    word = match[0]
    if word.lower() in GRAMMAR_WORDS or _LOOP.match(match.string, match.start()):
        return word.lower()
    if word.lower() in TRUTHS:
        return word.capitalize()
    return _ESCAPE + word if keyword.iskeyword(word) else word


_SLIPS = {
    r"&&|\|\||!(?!=)": "write 'and', 'or' and 'not' in words",
    r"\.\.": "a range such as 0..3 is only for 'variables' and 'for'; here write 0 <= x <= 3",
    r"(?<![\w.])[\d.]+ ?(?!(?:if|else|and|or|in|not|for|e[-+]?\d+)\b)[^\W\d]": "write * to multiply",
}


def _why_unreadable(text: str) -> str:
    if text.count("(") > text.count(")"):
        return f"a bracket is not closed{QUOTE_HINT}"
    if re.search(r"(?<![=<>!])=(?!=)", text):
        return "compare with ==, not ="
    if _LOOP.search(text) and not text.endswith(("]", ")")):
        return "put a comprehension in [...], and the whole expression in quotes"
    for pattern, cause in _SLIPS.items():
        if re.search(pattern, text):
            return cause
    return "this is not an expression, or is nested too deeply" if text else "an expression is missing"


def _check(node: Any, source: bytes, names: set[str], may_draw: bool, depth: int) -> None:
    """Refuse what is outside the subset, collect the names, and make the numbers exact."""
    if depth > limits.EXPRESSION_NESTING:
        raise ModelError(f"it is nested more than {limits.EXPRESSION_NESTING} deep")
    if not isinstance(node, _NODES + _OPERATORS):
        hints = {ast.BitXor: "write ** for a power", ast.BitAnd: "write 'and'", ast.BitOr: "write 'or'"}
        raise ModelError(hints.get(type(node), f"{type(node).__name__} is not part of the expression language"))
    if isinstance(node, ast.ListComp | ast.GeneratorExp):
        _check_comprehension(node, source, names, may_draw, depth + 1)
        return
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Name):
        node.id = node.id.removeprefix(_ESCAPE)
        names.add(node.id)
    elif isinstance(node, ast.Constant) and not isinstance(node.value, str | bool):
        typed: Fraction = parse_number(
            source[node.col_offset : node.end_col_offset].decode().replace("_", ""), exact=True
        )
        node.value = typed  # type: ignore[assignment]
    elif isinstance(node, ast.Call):
        if isinstance(node.func, ast.Attribute):
            raise ModelError("a list has no methods; use argmin(q), argmax(q) or sum(x == 0 for x in q)")
        if not isinstance(node.func, ast.Name) or node.keywords:
            raise ModelError(
                "a function takes its arguments in order; put an action's name such as 'serve(speed=1)' in quotes"
            )
        name = node.func.id = node.func.id.lower()
        if name in DRAWS and not may_draw:
            raise ModelError(
                f"a draw such as {name}(...) must be a whole 'let' entry, or a whole item of a list that is; "
                "a condition can go inside, as in bernoulli(p if x > 0 else 0)"
            )
        if not (arity := (FUNCTIONS | DRAWS).get(name)):
            raise ModelError(f"unknown function {quoted(name)}{suggestion(name, [*FUNCTIONS, *DRAWS])}")
        if not arity[0] <= len(node.args) <= arity[1]:
            raise ModelError(f"{name} cannot take {len(node.args)} arguments")
        if name == "uniform" and any(
            b"." in source[a.col_offset : a.end_col_offset] for a in node.args if isinstance(a, ast.Constant)
        ):
            raise ModelError("uniform draws whole numbers; for an event of some probability use bernoulli(p)")
        children = list(node.args)
    for child in children:
        _check(child, source, names, may_draw and isinstance(node, ast.List), depth + 1)


def _check_comprehension(node: Any, source: bytes, names: set[str], may_draw: bool, depth: int) -> None:
    bound: set[str] = set()

    def check(part: Any, may_draw: bool = False) -> None:
        found: set[str] = set()
        _check(part, source, found, may_draw, depth)
        names.update(found - bound)

    for loop in node.generators:
        check(loop.iter)
        for part in ast.walk(loop.target):
            if isinstance(part, ast.Name):
                part.id = part.id.removeprefix(_ESCAPE)
                bound.add(part.id)
            elif not isinstance(part, ast.Tuple | ast.Store):
                raise ModelError("'for' must be followed by a name, or by several with commas")
        for condition in loop.ifs:
            check(condition)
    check(node.elt, may_draw)
