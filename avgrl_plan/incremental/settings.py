"""The kinds of setting that a rule may declare."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError, quoted, suggestion
from ..model.real_arrays import real_array
from ..model.space import Space
from ..parsing.arguments import whole_number
from ..parsing.numerals import parse_number


def as_typed(text: str) -> Any:
    """The number that it spells, or else the text."""
    with suppress(ModelError):
        return parse_number(text)
    return text


class Setting:
    """Takes any value. A setting that its rule does not declare is of this kind."""

    def checked(self, name: str, value: Any) -> Any:
        return value

    def choices(self, text: str, space: Space | None) -> list[tuple[Any, Any]]:
        """The values that a text in a study stands for, each as it is shown and as it is used."""
        return [(as_typed(text), as_typed(text))]


@dataclass(frozen=True)
class Range(Setting):
    """A number from `least`, or else `above` some number, up to `most`."""

    least: float | None = None
    most: float | None = None
    above: float | None = None

    def checked(self, name: str, value: Any) -> float:
        if not (isinstance(value, int | float | np.number) and self._holds(float(value))):
            raise ModelError(f"{name} must be a number{self._in_words()}, not {value!r}")
        return float(value)

    def _holds(self, value: float) -> bool:
        return (
            abs(value) <= limits.MAGNITUDE
            and (self.least is None or value >= self.least)
            and (self.above is None or value > self.above)
            and (self.most is None or value <= self.most)
        )

    def _in_words(self) -> str:
        ends = {"from": self.least, "above": self.above, "up to": self.most}
        return "".join(f" {words} {end:g}" for words, end in ends.items() if end is not None)


@dataclass(frozen=True)
class Count(Setting):
    """A whole number from 1."""

    most: int

    def checked(self, name: str, value: Any) -> int:
        return whole_number(name, value, 1, self.most)


@dataclass(frozen=True)
class Word(Setting):
    words: tuple[str, ...]

    def checked(self, name: str, value: Any) -> str:
        word = str(value).lower().replace("_", "-").replace(" ", "-").replace("ized", "ised")
        if word not in self.words:
            raise ModelError(f"unknown {name} {quoted(value)}{suggestion(word, self.words)}")
        return word


class Numbers(Setting):
    """One number, or one for each entry of a table."""

    def checked(self, name: str, value: Any) -> float | list[float]:
        if np.isscalar(value):
            return ANY_NUMBER.checked(name, value)
        numbers = real_array(value, name).ravel()
        if not (abs(numbers) <= limits.MAGNITUDE).all():
            raise ModelError(f"{name} must be finite numbers")
        return numbers.tolist()


ANY_NUMBER = Range()
POSITIVE = Range(above=0)
NOT_NEGATIVE = Range(least=0)
PROBABILITY = Range(least=0, most=1)
