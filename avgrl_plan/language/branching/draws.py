"""A draw splits each row of a scope into one row for each value that it can take."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import limits
from ...errors import ModelError
from ...support.arrays import Array, Indices
from ...support.distinct import distinct_rows
from ..expressions.operations import Operation
from ..expressions.rounding import snap
from ..expressions.scope import Scope
from ..expressions.symbols import is_named

TAIL = 1e-15  # an endless tail is lumped into its first value once it is less likely than this
MOST_DIRECT_TRIALS = 50  # up to here binomial coefficients are exact in floats, and beat logarithms
POISSON_DEVIATIONS, POISSON_MARGIN = 9, 30  # so far past any mean, less than `TAIL` is left


class TooManyRows(Exception):
    def __init__(self, rows: float) -> None:
        self.rows = rows

    def in_one_pair(self) -> ModelError:
        return ModelError(
            f"the draws of a single state and action would expand to about {self.rows:.2g} transitions; "
            f"the limit is {limits.BRANCHES:,}"
        )


def ragged(counts: Array) -> tuple[Indices, Indices]:
    """For entry i, `counts[i]` rows: each row's entry, and its place within that entry."""
    if (total := float(counts.sum())) > limits.BRANCHES:
        raise TooManyRows(total)
    counts = counts.astype(np.intp)
    entry = np.repeat(np.arange(len(counts)), counts)
    return entry, np.arange(len(entry)) - (np.cumsum(counts) - counts)[entry]


def draw(operation: Operation, scope: Scope) -> tuple[Indices, Any, Array]:
    """For each branch that can happen: the row that it comes from, the value drawn, and its probability."""
    inputs = [scope[given] for given in operation.inputs]
    active = np.True_ if operation.guard is None else scope[operation.guard]
    try:
        if operation.kind == "choice":
            row, value, chance = _choice(inputs, scope, active)
        else:
            row, value, chance = _from_family(operation.kind, inputs, scope, active)
    except ModelError as error:
        raise operation.error(error) from None
    possible = chance > 0
    return (row, value, chance) if possible.all() else (row[possible], value[possible], chance[possible])


def _from_family(name: str, inputs: list[Any], scope: Scope, active: Any) -> tuple[Indices, Any, Array]:
    requirement, valid, table = _FAMILIES[name]
    arguments = [snap(scope.column(given)) for given in inputs]
    if not (fine := np.asarray(valid(*arguments), bool)).all():
        scope.fail_where(~fine & active, f"it needs {requirement}")
        arguments = [np.where(fine, argument, 1) for argument in arguments]  # which every family takes
    if scope.exact and name in ("poisson", "geometric"):
        raise ModelError("a draw with endlessly many values cannot be solved exactly")
    row, value, chance = _tabulate(table, arguments)
    return row, scope.numeric(value), chance


def _tabulate(table: Any, arguments: list[Array]) -> tuple[Indices, Array, Array]:
    """Work each distinct distribution out once."""
    sample, kind = distinct_rows(arguments, len(arguments[0]))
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


def _choice(inputs: list[Any], scope: Scope, active: Any) -> tuple[Indices, Array, Array]:
    values, weights = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    row, _ = ragged(np.full(scope.size, len(values)))
    named = all(map(is_named, values))
    value = np.column_stack([np.broadcast_to(item, scope.size) if named else scope.column(item) for item in values])
    weight = np.column_stack([scope.column(item) for item in weights])
    if not (fine := (weight >= 0).all(axis=1) & (weight.sum(axis=1) > 0)).all():
        scope.fail_where(~fine & active, "weights must not be negative, nor all 0")
        weight[~fine] = 1
    return row, value.ravel(), (weight / weight.sum(axis=1, keepdims=True)).ravel()
