"""Numbers, counts and lists in words, for messages and reports."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

FLOAT_DIGITS = 15  # as many as were typed, and none that rounding made
LONGEST_FRACTION_SHOWN = 70  # characters, which fit on a line beside a label


def number(value: Any, digits: int = 10) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value + 0.0:.{digits}g}"
    text = fraction_text(value) if isinstance(value, Fraction) else str(value)
    if len(text) > LONGEST_FRACTION_SHOWN and (fraction := re.fullmatch(r"(-?\d+)/(\d+)", text)):
        return f"{float(Decimal(fraction[1]) / Decimal(fraction[2])):.{digits}g} (long fraction)"
    return text


def fraction_text(value: Fraction) -> str:
    """`str` refuses integers of more than 4,300 digits; Decimal does not."""
    if value.denominator == 1:
        return f"{Decimal(value.numerator)}"
    return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 state" or "2,000 states"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(text: str, longest: int = LONGEST_FRACTION_SHOWN) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def listing(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(f"({name})" if "," in name else name for name in names[:most])
    if len(names) > most:
        return f"{shown}, ... ({len(names):,} in all)"
    return shown


def first_few(texts: Sequence[str], most: int) -> str:
    """Like `listing`, for texts that may themselves be only the first of many."""
    shown = ", ".join(texts[:most])
    if len(texts) > most:
        return f"{shown}, ..."
    return shown
