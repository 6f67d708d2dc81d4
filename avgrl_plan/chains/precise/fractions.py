"""Chains in fractions, where nothing is rounded."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from ...support import progress
from ...support.arrays import Array, Indices
from .chain import Order, PreciseChain, PreciseProblem
from .reduction import OUTSIDE, Reduction


def to_flint(values: Any) -> Array:
    return np.array([fmpq(x.numerator, x.denominator) for x in values], object)


def to_fractions(values: Array) -> Array:
    return np.array([Fraction(int(x.p), int(x.q)) for x in values], object)


class RationalProblem(PreciseProblem):
    def drifts(self, values: Array, pairs: Indices, of: Callable[[Array], Array] = np.asarray) -> Array:
        """One pair at a time: the fractions of a large class run to megabytes."""
        one_by_one = [super(RationalProblem, self).drifts(values, pair, of)[0] for pair in pairs[:, None]]
        return np.array(one_by_one, object)


class RationalReduction(Reduction):
    """Fractions lengthen at each step, so what is no longer sparse goes to FLINT, which works modulo primes."""

    most_fill = 12  # rings, queues and trees stay below it

    @cached_property
    def _matrix(self) -> Any:
        place = {state: i for i, state in enumerate(self.core)}
        matrix = fmpq_mat(len(place), len(place))
        for i, row in enumerate(self.core.values()):
            matrix[i, i] = sum(row.values())
            for successor, p in row.items():
                if successor != OUTSIDE:
                    matrix[i, place[successor]] = -p
        return matrix

    def solve_core(self, x: list[Any], transposed: bool) -> None:
        if self.core:
            matrix = self._matrix.transpose() if transposed else self._matrix
            solution = matrix.solve(fmpq_mat(len(self.core), 1, [x[state] for state in self.core]))
            for state, value in zip(self.core, solution.entries(), strict=True):
                x[state] = value


class RationalChain(PreciseChain):
    reduction = RationalReduction

    def arithmetic(self) -> AbstractContextManager[None]:
        return nullcontext()

    def noise(self, order: Order) -> Any:
        return self.zero

    def _relative_values(self, reward: Array, gain: Array) -> Array:
        """Two solves with short fractions are quicker than one with the gain's long one."""
        return self._on_classes(reward) - gain * self._on_classes(self.duration)


class RationalEvaluator:
    def __init__(self, problem: PreciseProblem) -> None:
        self.problem, self.evaluated = problem, 0
        self._latest: RationalChain | None = None

    def evaluate(self, policy: Indices, order: Order) -> RationalChain:
        if self._latest is None or not np.array_equal(self._latest.policy, policy):
            self.evaluated += 1
            progress.report(f"exact policy iteration, round {self.evaluated}")
            self._latest = RationalChain(self.problem, policy, lambda operations, to_come: None)
        return self._latest

    def sharpen(self) -> None:
        raise AssertionError("in exact arithmetic, policy iteration never returns to a policy")
