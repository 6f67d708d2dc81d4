"""The values that a variable or an action's argument can take."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import ModelError, quoted
from ...support.arrays import EXACT_BELOW, Array, Indices
from ...support.words import FLOAT_DIGITS, first_few, number
from ..expressions.intervals import NAMED, Interval
from ..expressions.lists import require_room
from ..expressions.rounding import floor, noise_in, snap
from ..expressions.scope import Scope
from ..expressions.symbols import is_named
from ..expressions.syntax import GRAMMAR_WORDS, TRUTHS

LARGEST_END = EXACT_BELOW / 2  # of a range, so that the distance between two values is exact too
VALUES_SHOWN = 8  # in a message
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
# `step` may also be a parameter, so here it must follow an operand.
_AFTER_OPERAND = r"(?<=[\w)\]])" + "".join(rf"(?<!\b{word})" for word in sorted(GRAMMAR_WORDS))
_RANGE = re.compile(rf"(.+?)\.\.(.+?)(?:{_AFTER_OPERAND}\s+(?:step|by)\s(.+))?", re.IGNORECASE | re.DOTALL)


class Domain:
    """`low..high`, perhaps with a step, or a list of numbers or of names."""

    def __init__(self, node: Any, constant: Callable[[Any], Any], scope: Scope, parameters: Collection[str]) -> None:
        """`constant` gives the value of an expression's text."""
        self.scope = scope
        self._labels: Array | None = None
        self._listed: Array | None = None
        self._low = 0
        if isinstance(node, str) and (parts := _RANGE.fullmatch(node)):
            ends = list(map(constant, parts.group(1, 2)))
            if any(isinstance(end, list) for end in ends):
                raise ModelError(
                    "a range ends at a number; give all the elements the widest, and narrow each with 'where'"
                )
            low, high = (snap(scope.numeric(end)) for end in ends)
            if parts[3] is not None:
                self._list(_stepped(node, low, high, scope.numeric(constant(parts[3]))))
            elif low % 1 or high % 1 or not -LARGEST_END < low <= high < LARGEST_END:
                raise ModelError(
                    f"{quoted(node)} is {float(low):g}..{float(high):g}, but needs whole numbers, the lower first"
                )
            else:
                self._low, self.size = int(low), int(high - low) + 1
        elif isinstance(node, list) and node and all(_is_name(item, parameters) for item in node):
            # A yes must not count as 0.
            self._listed = scope.symbols.add(node, ordered=not {"yes", "on"} & {n.lower() for n in node})
        else:
            self._list(constant(node))
        if self._listed is not None:
            self.size = len(self._listed)
            if len(self._position_of_label) < self.size:
                raise ModelError("a value is listed twice")

    def _list(self, values: Any) -> None:
        if not isinstance(values, list) or not values or any(map(is_named, values)):
            raise ModelError("give a range such as 0..10, or a list of numbers or of names")
        self._listed = np.array([self.scope.numeric(value) for value in values], object if self.scope.exact else float)
        if all(isinstance(value, bool) for value in values):
            self._labels = np.array([str(value).lower() for value in values], object)

    @property
    def is_named(self) -> bool:
        return is_named(self._listed)

    def interval(self, first: Any, last: Any) -> Interval:
        """One that holds the values from each `first` position to its `last`."""
        if self._listed is None:
            return Interval(np.float64(first + self._low), np.float64(last + self._low))
        if is_named(self._listed):
            return NAMED
        values = self._listed.astype(float)
        least_from, most_up_to = np.minimum.accumulate(values[::-1])[::-1], np.maximum.accumulate(values)
        return Interval(least_from[first], most_up_to[last])

    @property
    def outline(self) -> Any:
        return str(self) if self._listed is None else list(self._position_of_label)

    def position_of_label(self, label: str) -> int | None:
        if self._listed is not None:
            return self._position_of_label.get(label)
        if not _INTEGER.fullmatch(label) or not 0 <= int(label) - self._low < self.size:
            return None
        return int(label) - self._low

    @cached_property
    def _position_of_label(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.labels(np.arange(self.size)))}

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


def _is_name(item: Any, parameters: Collection[str]) -> bool:
    worded = isinstance(item, str) and re.fullmatch(r"[^\W\d][\w ]*", item)
    return bool(worded) and item not in parameters and item.lower() not in TRUTHS


def _stepped(text: str, low: Any, high: Any, step: Any) -> list[Any]:
    if step <= 0 or high < low:
        raise ModelError(f"{quoted(text)} needs the lower end first, and a step above 0")
    count = int(floor((high - low) / step)) + 1
    require_room(count)
    return [low + i * step for i in range(count)]
