"""The exceptions that the package raises on purpose."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from itertools import islice
from typing import Any

LONGEST_QUOTE = 80  # characters: a line
MOST_COMPARED = 5_000  # choices, which keeps a hint to a fraction of a second
MOST_LISTED = 30  # choices, which is room for the names of all the rules


class Error(Exception):
    """Base class: the message is written for the user."""


class ModelError(Error, ValueError):
    """Bad input: a model, policy, log, study or setting."""


class TooLarge(ModelError):
    """A table that rules would expand to is past the limits."""


class Infeasible(Error):
    """No policy keeps the constraints. `nearest` is the best mean of `measure` within the earlier ones."""

    def __init__(self, message: str, measure: str = "", nearest: float | None = None) -> None:
        super().__init__(message)
        self.measure = measure
        self.nearest = nearest


class NotApplicable(Error):
    """The model or policy breaks an assumption of the method."""


class Diverged(Error):
    """An incremental method's estimates grew without bound. `result` holds the runs, if there are any."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class NotConverged(Error):
    """No certified answer. `lower` and `upper` are the best bounds on the gain, by state."""

    def __init__(self, message: str, lower: Any = None, upper: Any = None) -> None:
        super().__init__(message)
        self.lower = lower
        self.upper = upper


def quoted(text: object) -> str:
    """Quote a user's text for a message, cut to a readable length."""
    text = str(text)
    return repr(text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - len("...")] + "...")


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Return a hint to append to a message: the nearest choice, or all of a short list."""
    by_folded = {choice.casefold(): choice for choice in islice(choices, MOST_COMPARED)}
    if near := difflib.get_close_matches(str(word).casefold()[:LONGEST_QUOTE], by_folded, n=1):
        return f"; did you mean {quoted(by_folded[near[0]])}?"
    return f"; expected one of {', '.join(by_folded.values())}" if 0 < len(by_folded) <= MOST_LISTED else ""


def missing_extra(purpose: str, extra: str) -> ModelError:
    return ModelError(f"{purpose} needs the '{extra}' extra: run pip install '.[{extra}]' in a clone of avgrl-plan")


class ModelWarning(UserWarning):
    """Something was assumed in reading a file, or left out in writing one."""
