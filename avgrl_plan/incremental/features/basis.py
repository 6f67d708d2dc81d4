"""What a rule needs to know of its features before it starts, and what the engine needs of any kind of them."""

from __future__ import annotations

import inspect
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from ...errors import ModelError
from ...support.arrays import Floats
from .linear import Linear


@dataclass(frozen=True, eq=False)
class Basis:
    """One run's features of the states, or of the pairs."""

    features: Linear | None
    shape: tuple[int, ...]  # of the weights: a row for each action, if they are in blocks
    entries: float  # of a table that would learn as quickly
    eta: float  # how far a step of 1 moves the mean estimate. By default the gain moves as far.
    totals: Floats  # by weight, the sum of its feature over all entries; empty for a table
    is_partition: bool = False  # whether each entry has one feature, which is 1

    @classmethod
    def table(cls, entries: int) -> Basis:
        return cls(None, (entries,), entries, 1 / entries, np.zeros(0), is_partition=True)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def zeros(self) -> Floats:
        return np.zeros(self.size)


class Bases(NamedTuple):
    by_state: Basis | None  # None if the features depend on the action
    by_pair: Basis
    observer: Any = None  # where the states cannot be listed, what gives each observation its features


class Features(ABC):
    """The user's features, ready for any number of runs."""

    description: str
    width: int  # how many there are
    active: float  # how many are not 0 in an entry, which is the work of one estimate
    is_like_a_table: bool  # whether each entry has weights of its own, so that any values can be learned

    @abstractmethod
    def start(self, is_conditioned: bool) -> Bases:
        """For one run. If it `is_conditioned`, a step of 1 corrects at most the whole error, as in a table."""

    @abstractmethod
    def like_a_table_of(self, by_pair: bool) -> float:
        """The entries of a table that would learn as quickly."""


def require_few_weights(count: float) -> None:
    if count > limits.WEIGHTS:
        raise ModelError(f"these features need {count:,.0f} weights, and the limit is {limits.WEIGHTS:,}")


def require_few_terms(count: float) -> None:
    if count > limits.FEATURE_TERMS:
        raise ModelError(f"these features take {count:,.0f} numbers in all, and the limit is {limits.FEATURE_TERMS:,}")


def require_one_argument(function: Any) -> None:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise ModelError("the function must take just the state; for rows by pair, give an array") from None
    except ValueError:  # a built-in function may have no signature
        pass
