"""A draw splits each row of a scope into one row for each value that it can take."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from ..errors import ModelError
from ..support.arrays import Array, Indices
from .interpreter import evaluate, numbers
from .rounding import snap
from .scope import Scope, is_named
from .syntax import Expression

TAIL = 1e-15  # an endless tail is lumped into its first value once it is less likely than this
MOST_DIRECT_TRIALS = 50  # up to here binomial coefficients are exact in floats, and beat logarithms
POISSON_DEVIATIONS, POISSON_MARGIN = 9, 30  # so far past any mean, less than `TAIL` is left
MOST_ROWS = 4_000_000  # held at once


class TooManyRows(Exception):
    def __init__(self, rows: float) -> None:
        self.rows = rows

    def in_one_state(self) -> ModelError:
        return ModelError(
            f"the draws in a single state would expand to about {self.rows:.2g} transitions, which is past the limit"
        )


def ragged(counts: Array) -> tuple[Indices, Indices]:
    """For entry i, `counts[i]` rows: each row's entry, and its place within that entry."""
    if (total := float(counts.sum())) > MOST_ROWS:
        raise TooManyRows(total)
    counts = counts.astype(np.intp)
    entry = np.repeat(np.arange(len(counts)), counts)
    return entry, np.arange(len(entry)) - (np.cumsum(counts) - counts)[entry]


def draw(expression: Expression, scope: Scope) -> tuple[Indices, Any, Array]:
    """For each branch that can happen: the row that it comes from, the value drawn, and its probability."""
    if expression.draw == "choice":
        row, value, chance = _choice(expression, scope)
    else:
        arguments = [snap(numbers(expression, scope, node)) for node in expression.tree.args]
        requirement, valid, table = _FAMILIES[str(expression.draw)]
        if not (fine := np.asarray(valid(*arguments), bool)).all():
            raise expression.error(f"it needs {requirement}{scope.describe(int(np.argmin(fine)))}")
        if scope.exact and expression.draw in ("poisson", "geometric"):
            raise expression.error("a draw with endlessly many values cannot be solved exactly")
        row, value, chance = _tabulate(table, arguments)
        value = scope.numeric(value)
    possible = chance > 0
    return (row, value, chance) if possible.all() else (row[possible], value[possible], chance[possible])


def _tabulate(table: Any, arguments: list[Array]) -> tuple[Indices, Array, Array]:
    """Work each distinct distribution out once."""
    kind = np.zeros(len(arguments[0]), np.int64)
    for argument in arguments:
        if (argument != argument[:1]).any():
            kind = kind * len(kind) + np.unique(argument, return_inverse=True)[1]
    _, sample, kind = np.unique(kind, return_index=True, return_inverse=True)
    with np.errstate(all="ignore"):
        entry, value, chance = table(*(argument[sample] for argument in arguments))
    entry, value, chance = (array[chance > 0] for array in (entry, value, chance))
    counts = np.bincount(entry, minlength=len(sample))
    row, place = ragged(counts[kind])
    branch = (np.cumsum(counts) - counts)[kind][row] + place
    return row, value[branch], chance[branch]


def _binomial(n: Array, p: Array) -> tuple[Indices, Array, Array]:
    entry, k = ragged(n + 1)
    n, p = n[entry], p[entry]
    if p.dtype == object:
        return (
            entry,
            k,
            np.array(
                [math.comb(int(m), j) * q**j * (1 - q) ** int(m - j) for m, j, q in zip(n, k.tolist(), p, strict=True)]
            ),
        )
    from scipy.special import binom, gammaln, xlog1py, xlogy

    by_logs = np.exp(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) + xlogy(k, p) + xlog1py(n - k, -p))
    return entry, k, np.where(n <= MOST_DIRECT_TRIALS, binom(n, k) * p**k * (1 - p) ** (n - k), by_logs)


def _bernoulli(p: Array) -> tuple[Indices, Array, Array]:
    entry, k = ragged(np.full(len(p), 2))
    return entry, k, np.where(k, p[entry], 1 - p[entry])


def _poisson(mean: Array) -> tuple[Indices, Array, Array]:
    from scipy.special import gammaln, pdtrc, xlogy

    entry, k = ragged(np.ceil(mean + POISSON_DEVIATIONS * np.sqrt(mean) + POISSON_MARGIN))
    mean = mean[entry]
    chance, beyond = np.exp(xlogy(k, mean) - mean - gammaln(k + 1)), pdtrc(k, mean)
    return entry, k, np.where(beyond >= TAIL, chance, np.where(chance + beyond >= TAIL, chance + beyond, 0))


def _geometric(p: Array) -> tuple[Indices, Array, Array]:
    counts = np.floor(np.log(TAIL) / np.log1p(-p)) + 1
    entry, failures = ragged(counts)
    return entry, failures + 1, (1 - p[entry]) ** failures * np.where(failures + 1 < counts[entry], p[entry], 1)


def _uniform(low: Array, high: Array) -> tuple[Indices, Array, Array]:
    entry, k = ragged(high - low + 1)
    return entry, low[entry] + (k.astype(object) if low.dtype == object else k), 1 / (high - low + 1)[entry]


_FAMILIES: dict[str, tuple[str, Any, Any]] = {
    "bernoulli": ("a probability from 0 to 1", lambda p: (p >= 0) & (p <= 1), _bernoulli),
    "binomial": (
        "a whole n from 0 and a probability",
        lambda n, p: (n >= 0) & (n % 1 == 0) & (p >= 0) & (p <= 1),
        _binomial,
    ),
    "poisson": ("a mean of 0 or more", lambda mean: mean >= 0, _poisson),
    "geometric": ("a probability above 0, up to 1", lambda p: (p > 0) & (p <= 1), _geometric),
    "uniform": (
        "two whole numbers, the lower first",
        lambda low, high: (low <= high) & (low % 1 == 0) & (high % 1 == 0),
        _uniform,
    ),
}


def _choice(expression: Expression, scope: Scope) -> tuple[Indices, Array, Array]:
    lists = [evaluate(expression, scope, node=node) for node in expression.tree.args]
    if not all(isinstance(items, list) and items and len(items) == len(lists[0]) for items in lists):
        raise expression.error("it needs a list of values and, if wanted, a list of as many weights")
    values = lists[0]
    weights = lists[1] if len(lists) > 1 else [Fraction(1)] * len(values)
    row, _ = ragged(np.full(scope.size, len(values)))
    try:
        named = all(map(is_named, values))
        value = np.column_stack([np.broadcast_to(item, scope.size) if named else scope.column(item) for item in values])
        weight = np.column_stack([scope.column(item) for item in weights])
    except ModelError as error:
        raise expression.error(str(error)) from None
    total = weight.sum(axis=1)
    if not (fine := (weight >= 0).all(axis=1) & (total > 0)).all():
        raise expression.error(f"weights must not be negative, nor all 0{scope.describe(int(np.argmin(fine)))}")
    return row, value.ravel(), (weight / total[:, None]).ravel()
