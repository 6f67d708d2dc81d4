"""The values that a variable or an action's argument can take, and the product of several such."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError, quoted
from ..support.arrays import EXACT_BELOW, Array, Indices
from ..support.words import FLOAT_DIGITS, first_few, number
from .interpreter import evaluate
from .rounding import noise_in, snap
from .scope import Scope, is_named
from .syntax import TRUTHS, parse

LARGEST_END = EXACT_BELOW / 2  # of a range, so that the distance between two values is exact too
VALUES_SHOWN = 8  # in a message


class Domain:
    """`low..high`, or a list of numbers or of names."""

    def __init__(self, node: Any, line: int, scope: Scope, states: Collection[str] = ()) -> None:
        self.scope, self._labels = scope, None
        self._listed: Array | None = None
        self._low = 0

        def constant(text: Any) -> Any:
            expression = parse(text, line)
            if expression.names & set(states):
                raise expression.error(
                    "the values cannot depend on the state; list them all and rule some out with 'when'"
                )
            return evaluate(expression.require([*scope.constants, *scope.symbols.codes]), scope)

        if isinstance(node, str) and len(ends := node.split("..")) == 2:
            low, high = (snap(scope.numeric(constant(end))) for end in ends)
            if low % 1 or high % 1 or not -LARGEST_END < low <= high < LARGEST_END:
                raise ModelError(
                    f"{quoted(node)} is {float(low):g}..{float(high):g}, but needs whole numbers, the lower first"
                )
            self._low, self.size = int(low), int(high - low) + 1
            return
        if isinstance(node, list) and node and all(self._is_name(item) for item in node):
            # A yes must not count as 0.
            self._listed = scope.symbols.add(node, ordered=not {"yes", "on"} & {n.lower() for n in node})
        else:
            values = constant(node) if not isinstance(node, list) else [constant(item) for item in node]
            if not isinstance(values, list) or not values or any(map(is_named, values)):
                raise ModelError("give a range such as 0..10, or a list of numbers or of names")
            self._listed = np.array([scope.numeric(value) for value in values], object if scope.exact else float)
            if all(isinstance(value, bool) for value in values):
                self._labels = np.array([str(value).lower() for value in values], object)
        self.size = len(self._listed)
        if len(set(self.labels(np.arange(self.size)))) < self.size:
            raise ModelError("a value is listed twice")

    def _is_name(self, item: Any) -> bool:
        worded = isinstance(item, str) and re.fullmatch(r"[^\W\d][\w ]*", item)
        return bool(worded) and item not in self.scope.constants and item.lower() not in TRUTHS

    def values(self, positions: Indices) -> Array:
        return self.scope.numeric(positions + self._low) if self._listed is None else self._listed[positions]

    def labels(self, positions: Indices) -> list[str]:
        if self._listed is None:
            return list(map(str, (positions + self._low).tolist()))
        if self._labels is None:
            if is_named(self._listed):
                texts = self.scope.symbols.names(self._listed).tolist()
            else:
                texts = [number(float(x), FLOAT_DIGITS) for x in self._listed]
            self._labels = np.array(texts, object)
        return self._labels[positions].tolist()

    def positions(self, value: Any, scope: Scope) -> Indices:
        """The position of each row's value, or -1. For a list of names, a number is a position."""
        if is_named(value) and is_named(self._listed):
            return self._position_of_code[np.broadcast_to(value, scope.size)]
        value = scope.column(value)
        if self._listed is None or is_named(self._listed):
            whole = value if scope.exact else np.rint(value)
            exact = value % 1 == 0 if scope.exact else abs(value - whole) <= noise_in(whole)
            return np.where(
                exact & (whole >= self._low) & (whole < self._low + self.size), whole - self._low, -1
            ).astype(np.int64)
        order = np.argsort(self._listed)
        ordered = self._listed[order]
        nearest = order[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, value)]
        return np.where(abs(self._listed[nearest] - value) <= (0 if scope.exact else noise_in(value)), nearest, -1)

    @cached_property
    def _position_of_code(self) -> Indices:
        position = np.full(len(self.scope.symbols.codes), -1)
        position[self._listed] = np.arange(self.size)
        return position

    def __str__(self) -> str:
        if self._listed is None:
            return f"{self._low}..{self._low + self.size - 1}"
        return f"[{first_few(self.labels(np.arange(min(self.size, VALUES_SHOWN + 1))), VALUES_SHOWN)}]"


class Grid:
    """Every combination of some domains, numbered with the last one changing fastest."""

    def __init__(self, domains: dict[str, Domain], most: int = limits.STATES, what: str = "states") -> None:
        self.domains = domains
        sizes = [domain.size for domain in domains.values()]
        self.size = math.prod(sizes)
        if self.size > most:
            raise ModelError(f"this makes about 10^{math.log10(self.size):.1f} {what}; the limit is {most:,}")
        self.strides = {name: math.prod(sizes[i + 1 :]) for i, name in enumerate(domains)}

    def positions(self, name: str, cells: Indices) -> Indices:
        return cells // self.strides[name] % self.domains[name].size

    def values(self, cells: Indices) -> dict[str, Array]:
        return {name: domain.values(self.positions(name, cells)) for name, domain in self.domains.items()}

    def bind(self, scope: Scope, cells: Indices) -> Scope:
        for name, values in self.values(cells).items():
            scope.define(name, values, shown=True)
        return scope

    def labels(self, cells: Indices) -> list[str]:
        template = ",".join(f"{name}={{}}" for name in self.domains)
        return list(
            map(template.format, *(domain.labels(self.positions(name, cells)) for name, domain in self.domains.items()))
        )
