"""From an expression's tree to operations. Lists are taken apart here, and comprehensions written out."""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import numpy as np

from ...errors import ModelError, quoted, suggestion
from ...parsing.yaml_tree import LineError
from .arithmetic import value_in
from .builder import Builder, Context
from .lists import as_list, first_position_of, in_rising_order, indexed, require_room, within_limits
from .operations import Operation
from .scope import Scope
from .syntax import DRAWS, Expression

_ARITHMETIC: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "power",
    ast.USub: "negative",
    ast.UAdd: "number",
    ast.Not: "negation",
}
_COMPARISONS: dict[type, str] = {ast.Eq: "equal", ast.NotEq: "unequal", ast.Lt: "less", ast.LtE: "at_most"}
_MIRRORED: dict[type, str] = {ast.Gt: "less", ast.GtE: "at_most"}
# By function, how two items are joined, and what stands for an item that a comprehension's `if` leaves out.
_TOTALS = {"sum": ("add", Fraction(0)), "any": ("either", np.False_), "all": ("both", np.True_)}


def compiled(expression: Expression, names: Mapping[str, Any], builder: Builder, kind: str | None = None) -> Any:
    """Its value, in terms of those of `names`; or that value passed through an operation of `kind`."""
    context = Context(builder, expression)
    try:
        value = _Compiler(context, names).value(expression.tree)
        return value if kind is None else context.make(kind, value)
    except LineError:
        raise
    except ModelError as error:
        raise expression.error(str(error)) from None


def evaluated(expression: Expression, names: Mapping[str, Any], scope: Scope, kind: str | None = None) -> Any:
    """What it comes to in the rows of a scope."""
    return value_in(scope, compiled(expression, names, Builder(scope.symbols, scope.exact), kind))


@dataclass(frozen=True)
class _Compiler:
    context: Context
    names: Mapping[str, Any]

    def value(self, node: Any) -> Any:
        return getattr(self, f"_{type(node).__name__.lower()}")(node)

    def _make(self, kind: str, *inputs: Any) -> Any:
        return self.context.make(kind, *inputs)

    def _truth(self, node: Any) -> Any:
        return self._make("truth", self.value(node))

    def _provided(self, condition: Any) -> _Compiler:
        return replace(self, context=self.context.provided(condition))

    def _whole_number(self, node: Any, what: str) -> int:
        return self.context.whole_number(self.value(node), what)

    def _constant(self, node: Any) -> Any:
        if not isinstance(node.value, str):
            return node.value
        if node.value not in (codes := self.context.builder.scope.symbols.codes):
            raise ModelError(f"no variable has the value {quoted(node.value)}{suggestion(node.value, codes)}")
        return codes[node.value]

    def _name(self, node: Any) -> Any:
        return self.names[node.id] if node.id in self.names else self.context.builder.scope.symbols.codes[node.id]

    def _list(self, node: Any) -> Any:
        return within_limits([self.value(item) for item in node.elts])

    _tuple = _list

    def _unaryop(self, node: Any) -> Any:
        return self._make(_ARITHMETIC[type(node.op)], self.value(node.operand))

    def _binop(self, node: Any) -> Any:
        a, b = self.value(node.left), self.value(node.right)
        lists = [operand for operand in (a, b) if isinstance(operand, list)]
        if lists and isinstance(node.op, ast.Add):
            if len(lists) == 1:
                raise ModelError("+ joins two lists; to add one item, put it in [...]")
            return within_limits(a + b)
        if len(lists) == 1 and isinstance(node.op, ast.Mult):
            times = self.context.whole_number(b if a is lists[0] else a, "the number of times that a list is repeated")
            require_room(abs(times) * max(len(lists[0]), 1))
            return within_limits(lists[0] * times)
        return self._make(_ARITHMETIC[type(node.op)], a, b)

    def _boolop(self, node: Any) -> Any:
        """As in Python, the result is the operand that decides it: `x or 5` is x unless that is 0."""
        is_or = isinstance(node.op, ast.Or)
        result = self.value(node.values[0])
        for operand in node.values[1:]:
            undecided = self._make("negation" if is_or else "truth", result)
            if isinstance(undecided, Operation):
                result = self._make("either" if is_or else "both", result, self._provided(undecided).value(operand))
            elif undecided:
                result = self.value(operand)
        return result

    def _compare(self, node: Any) -> Any:
        left, result = self.value(node.left), np.True_
        for comparison, operand in zip(node.ops, node.comparators, strict=True):
            if _is_false(result):
                break
            compiler = self._provided(result)
            right = compiler.value(operand)
            holds = compiler._compared(type(comparison), left, right)
            result = self._make("both", result, holds) if isinstance(result, Operation) else holds
            left = right
        return result

    def _compared(self, comparison: type, a: Any, b: Any) -> Any:
        if comparison in (ast.In, ast.NotIn):
            found = self._total("any", [self._compared(ast.Eq, a, item) for item in as_list(b)])
            return found if comparison is ast.In else self._make("negation", found)
        if comparison in (ast.Eq, ast.NotEq) and isinstance(a, list) and isinstance(b, list):
            same = len(a) == len(b) and self._total("all", list(map(partial(self._compared, ast.Eq), a, b)))
            return same if comparison is ast.Eq else self._make("negation", same)
        if comparison in _MIRRORED:
            return self._make(_MIRRORED[comparison], b, a)
        return self._make(_COMPARISONS[comparison], a, b)

    def _ifexp(self, node: Any) -> Any:
        if not isinstance(test := self._truth(node.test), Operation):
            return self.value(node.body if test else node.orelse)
        yes = self._provided(test).value(node.body)
        no = self._provided(self._make("negation", test)).value(node.orelse)
        return self.context.choose(test, yes, no)

    def _subscript(self, node: Any) -> Any:
        if isinstance(node.slice, ast.Slice):
            ends = (node.slice.lower, node.slice.upper, node.slice.step)
            start, stop, step = (None if end is None else self._whole_number(end, "a slice's end") for end in ends)
            return as_list(self.value(node.value))[start : stop : _checked_step(step)]
        if (back := _places_from_the_end(node.slice)) is not None:
            items = as_list(self.value(node.value))
            return indexed(self.context, items, [len(items) - back])
        indices: list[Any] = []
        while isinstance(node, ast.Subscript) and _is_plain_index(node.slice):
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            indices[:0] = map(self.value, parts)
            node = node.value
        return indexed(self.context, self.value(node), indices)

    def _slice(self, node: Any) -> Any:
        raise ModelError("a slice needs brackets of its own, as in table[i][1:]")

    def _listcomp(self, node: Any) -> Any:
        items = []
        for compiler, condition in self._rounds(node.generators, np.True_):
            if isinstance(condition, Operation):
                raise ModelError(
                    "a list's length must follow from the parameters, so only sum, any and all can take this 'if'; "
                    "elsewhere write 'x if condition else y' before the 'for'"
                )
            items.append(compiler.value(node.elt))
        return within_limits(items)

    _generatorexp = _listcomp

    def _rounds(self, loops: list[Any], condition: Any) -> Iterator[tuple[_Compiler, Any]]:
        """For each item of a comprehension: a compiler that knows its names, and the condition for it to count."""
        if not loops:
            yield self, condition
            return
        items = as_list(self.value(loops[0].iter))
        self.context.builder.spend(len(items))
        for item in items:
            names = ChainMap(_unpacked(loops[0].target, item), self.names)  # type: ignore[arg-type]
            compiler, counts = replace(self, names=names), condition
            for test in loops[0].ifs:
                holds = compiler._truth(test)
                if _is_false(holds):
                    break
                compiler, counts = compiler._provided(holds), self._make("both", counts, holds)
            else:
                yield from compiler._rounds(loops[1:], counts)

    def _call(self, node: Any) -> Any:
        name, first = node.func.id, node.args[0]
        if name in _TOTALS and len(node.args) == 1 and isinstance(first, ast.ListComp | ast.GeneratorExp):
            rounds, nothing = self._rounds(first.generators, np.True_), _TOTALS[name][1]
            items = [self.context.choose(counts, compiler.value(first.elt), nothing) for compiler, counts in rounds]
            return self._total(name, items)
        if name in ("floor", "ceil") and isinstance(getattr(first, "op", None), ast.Div):
            return self._rounded_quotient(name, self.value(first.left), self.value(first.right))
        if name == "range":
            return _range(*(self._whole_number(argument, "a range's end") for argument in node.args))
        return self._applied(name, [self.value(argument) for argument in node.args])

    def _applied(self, name: str, arguments: list[Any]) -> Any:
        if name in ("min", "max", *_TOTALS):
            return self._total(name, as_list(arguments[0]) if len(arguments) == 1 else arguments)
        if name == "len":
            return Fraction(len(as_list(arguments[0])))
        if name == "sorted":
            return in_rising_order(self.context, as_list(arguments[0]))
        if name in ("argmin", "argmax"):
            return first_position_of(
                self.context, self._total(name.removeprefix("arg"), as_list(arguments[0])), arguments[0]
            )
        if name == "enumerate":
            return _zipped([_range(len(as_list(arguments[0]))), arguments[0]])
        if name == "zip":
            return _zipped(arguments)
        if name == "choice":
            return self._make(name, *_values_and_weights(*arguments))
        if name in ("abs", "floor", "ceil", *DRAWS):
            return self._make(name, *arguments)
        return self._make("real_function", arguments[0], name)

    def _total(self, name: str, items: list[Any]) -> Any:
        join, nothing = _TOTALS.get(name, (name, None))
        if not items and nothing is None:
            raise ModelError(f"{name} of an empty list")
        if not items:
            return nothing
        if name in ("any", "all"):
            items = [self._make("truth", item) for item in items]
        elif len(items) == 1:
            return self._make("number", items[0])
        return reduce(partial(self._make, join), items)

    def _rounded_quotient(self, name: str, a: Any, b: Any) -> Any:
        """Dividing first would lose the last digits of a large whole number."""
        if name == "floor":
            return self._make("floor_divide", a, b)
        return self._make("negative", self._make("floor_divide", self._make("negative", a), b))


def _is_false(condition: Any) -> bool:
    return not isinstance(condition, Operation) and not condition


def _places_from_the_end(index: Any) -> Any:
    """Only for an index that is typed as negative. One that comes out so, like `k - 1`, is more likely a slip."""
    if not (isinstance(index, ast.UnaryOp) and isinstance(index.op, ast.USub)):
        return None
    places = getattr(index.operand, "value", None)
    return places if isinstance(places, Fraction) and places else None


def _is_plain_index(index: Any) -> bool:
    return not isinstance(index, ast.Slice) and _places_from_the_end(index) is None


def _checked_step(step: int | None) -> int:
    if step == 0:
        raise ModelError("a step cannot be 0")
    return step or 1


def _range(*ends: int) -> list[Any]:
    start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[:3]
    require_room((stop - start) / _checked_step(step))
    return list(map(Fraction, range(start, stop, step)))


def _zipped(lists: list[Any]) -> list[Any]:
    if len({len(as_list(items)) for items in lists}) > 1:
        raise ModelError(f"zip needs lists of one length, not of {' and '.join(str(len(items)) for items in lists)}")
    return within_limits(list(map(list, zip(*lists, strict=True))))


def _unpacked(target: Any, item: Any) -> dict[str, Any]:
    if isinstance(target, ast.Name):
        return {target.id: item}
    if not isinstance(item, list) or len(item) != len(target.elts):
        raise ModelError(f"'for {ast.unparse(target)}' needs items that are lists of {len(target.elts)}")
    return {
        name: value for part, own in zip(target.elts, item, strict=True) for name, value in _unpacked(part, own).items()
    }


def _values_and_weights(values: Any, weights: Any = None) -> list[Any]:
    if weights is None and isinstance(values, list):
        weights = [Fraction(1)] * len(values)
    if not (isinstance(values, list) and isinstance(weights, list) and 0 < len(values) == len(weights)):
        raise ModelError("it needs a list of values and, if wanted, a list of as many weights")
    return values + weights
