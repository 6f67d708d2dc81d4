"""Numbers as people type them: 0.25, .25, 1/4, 2.5e-1, 25%."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError, quoted
from ..support.arrays import Array
from ..support.factorize import factorize

SMALLEST_FLOAT = math.ulp(0.0)
MINUS_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{NON-BREAKING HYPHEN}\N{NO-BREAK SPACE}", "--- ")
_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"
_NUMBER = re.compile(rf"([+-]?) ?({_DECIMAL})(?: ?/ ?({_DECIMAL})| ?(%))?", re.ASCII)


def is_in_plain_range(size: Any) -> Any:
    """Whether a float is surely the number that was typed. A 0 may have been too small for floats."""
    return (size >= sys.float_info.min) & (size <= limits.MAGNITUDE)


def parse_number(text: Any, exact: bool = False) -> Any:
    """A float, or a Fraction if `exact`."""
    if not isinstance(text, str):
        raise ModelError("a single number is expected here")
    if len(text) > limits.NUMBER_LENGTH:
        raise ModelError(f"a number may have at most {limits.NUMBER_LENGTH} characters")
    if not (match := _NUMBER.fullmatch(text if text.isascii() else text.translate(MINUS_SIGNS))):
        hint = (
            "; write a decimal point, and no thousands separator" if re.fullmatch(r"[-+\d., ]*,[\d.%]*", text) else ""
        )
        raise ModelError(f"{quoted(text)} is not a number{hint}" if text else "a number is missing")
    sign, digits, divisor, percent = match.groups()
    if not (exact or divisor or percent) and is_in_plain_range(quick := float(digits)):
        return -quick if sign == "-" else quick
    if divisor and not Fraction(divisor):
        raise ModelError(f"{quoted(text)} divides by zero")
    value = Fraction(sign + digits) / Fraction(divisor or (100 if percent else 1))
    if value and not SMALLEST_FLOAT <= abs(value) <= limits.MAGNITUDE:
        raise ModelError(f"{quoted(text)} is out of range: sizes other than 0 run from 5e-324 to {limits.MAGNITUDE:g}")
    return value if exact else float(value)


def parse_numbers(
    texts: Sequence[str], exact: bool, place: Callable[[int], str], tidy: Callable[[str], str] | None = None
) -> Array:
    """Many numbers at once. `place(i)` starts the message if text i is not one; `tidy` rewrites a text first."""
    if not exact and tidy is None:
        try:
            if (abs(values := np.fromiter(map(float, texts), float, len(texts))) <= limits.MAGNITUDE).all():
                return values
        except ValueError:
            pass  # fractions, percentages or a mistake
    distinct, codes = factorize(texts)
    values = np.empty(len(distinct), object if exact else float)
    for i, text in enumerate(distinct):
        try:
            values[i] = parse_number(tidy(text) if tidy else text.strip(), exact)
        except ModelError as error:
            raise ModelError(f"{place(int(np.argmax(codes == i)))}{error}") from None
    return values[codes]


def parse_indices(texts: Sequence[str], place: Callable[[int], str]) -> Array:
    try:
        if ((values := np.fromiter(map(int, texts), np.int64, len(texts))) >= 0).all():
            return values
    except (ValueError, OverflowError):
        pass
    bad = next(i for i, text in enumerate(texts) if not re.fullmatch(r"\+?\d{1,18}", text))
    raise ModelError(f"{place(bad)}{quoted(texts[bad])} is not an index: a whole number from 0 is expected")


def numerals(values: Array) -> list[str]:
    """Text that reads back as the same numbers. A fraction is written as a decimal if it is a short one."""
    if values.dtype != object:
        return [text.removesuffix(".0") for text in map(repr, (values + 0.0).tolist())]
    texts = [repr(float(value)).removesuffix(".0") for value in values]
    fractions = map(str, values)
    return [
        text if len(exact) > limits.NUMBER_LENGTH or Fraction(text) == value else exact
        for value, text, exact in zip(values, texts, fractions, strict=True)
    ]
