"""Chains in long floats, with as many bits as each one needs.

State reduction never subtracts, so an expected sum is right to nearly all its bits. A bias is a difference of such
sums, which grow with the chain's *depth*, the most steps that any state takes to reach a reference. Each doubling of
the depth thus costs the bias one bit, and the second bias two.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, arf, ctx

from ...errors import NotConverged
from ...support import progress
from ...support.arrays import FEW_ROUNDINGS, Array, Floats, Indices, segment_max, segment_min, spread
from ..accuracy import INPUT_ROUNDING
from ..gain_ties import SAME_GAIN, keeps_gain
from ..problem import Problem
from .chain import Order, PreciseChain, PreciseProblem, in_own_arithmetic
from .reduction import Charge

GUARD_BITS = 40  # absorb the roundings of all the operations behind one number
SURE_BITS = 64  # of a typical reward, in every result: more than a float can show
SPARE_BITS = 64  # so that a slightly deeper policy needs no second reduction
SAME_RATE = FEW_ROUNDINGS  # of a rate: what multiplying it by a duration and dividing again can do
FEWEST_BITS = GUARD_BITS + SURE_BITS + SPARE_BITS

# Work is counted in multiplications of short numbers, of which a core does about three million a second.
MOST_WORK = 1e9  # for one solve
MOST_WORK_AT_ONCE = 1e8  # for one reduction, which also bounds its memory
OUTCOME_WORK = 8  # for each outcome of a chain, in the sums that follow its reduction
DOUBLING_BITS = 1100  # numbers this long take twice the time
GROWTH_WITH_BITS = 1.5  # past that, time grows as this power
REPORT_EVERY = 100_000  # multiplications: thirty times a second

_precision_lock = threading.RLock()  # python-flint has one precision for all threads


@contextmanager
def _precision(bits: int) -> Iterator[None]:
    with _precision_lock, ctx.workprec(bits):
        yield


def to_long(values: Floats) -> Array:
    distinct, position = np.unique(values, return_inverse=True)
    return np.array([arf(value) for value in distinct.tolist()], object)[position]


def to_floats(values: Iterable[Any]) -> Floats:
    """The nearest floats, which are infinite past 1.8e308."""
    return np.array([float(arb(value)) for value in values])


def power_of_two(exponent: int) -> Any:
    return arf((1, exponent))


def log2(value: Any) -> int:
    """Rounded up; 0 for 0."""
    mantissa, exponent = value.man_exp()
    return int(mantissa.bit_length() + exponent)


def long_problem(problem: Problem) -> PreciseProblem:
    return PreciseProblem(
        problem.transitions, *map(to_long, (problem.transitions.probability, problem.reward, problem.durations()))
    )


def _restore_shared_rates(floats: Problem, long: PreciseProblem) -> None:
    """Pairs that are paid at one rate, such as a fixed overhead, get it back exactly.

    Their rewards are that rate times their durations, rounded, and a long wait would add the roundings up.
    """
    if floats.duration is None or not len(timed := np.flatnonzero(floats.duration)):
        return
    pairs = timed[np.argsort(floats.reward[timed] / floats.duration[timed])]
    duration = floats.duration[pairs]
    rate = floats.reward[pairs] / duration
    apart = np.diff(rate) > SAME_RATE * abs(rate[1:])
    first = np.flatnonzero(np.concatenate([[True], apart, [True]]))
    middle = spread(rate[(first[:-1] + first[1:]) // 2], first)
    shared = spread(segment_max(duration, first) > segment_min(duration, first), first)
    shared = shared & (abs(rate - middle) <= SAME_RATE * abs(middle))
    with _precision(FEWEST_BITS):
        long.reward[pairs[shared]] = (to_long(middle) * long.duration[pairs])[shared]


class LongChain(PreciseChain):
    def __init__(self, problem: PreciseProblem, policy: Indices, charge: Charge, preferred: Any, bits: int) -> None:
        self.bits = bits
        super().__init__(problem, policy, charge, preferred)

    def arithmetic(self) -> AbstractContextManager[None]:
        return _precision(self.bits)

    @cached_property
    def depths(self) -> Array:
        return self.total(np.full(len(self.policy), arf(1)))

    @property
    def roundoff(self) -> Any:
        """The relative error of a sum of positive amounts."""
        return power_of_two(GUARD_BITS - self.bits)

    @cached_property
    @in_own_arithmetic
    def _sizes(self) -> list[Any]:
        """Bounds on the terms that make up the gain, the bias and the second bias."""
        reward, longest = abs(self.reward).max(), self.duration.max()
        decisions = self.class_gains(np.full(len(self.policy), arf(1))).max()  # per unit of time
        growth = (1 + self.depths.max()) * (1 + longest * decisions)
        return [reward * decisions, reward * growth, reward * growth * longest * growth]

    @in_own_arithmetic
    def noise(self, order: Order) -> Any:
        return self.roundoff * self._sizes[order]

    @cached_property
    def input_noise(self) -> Floats:
        """By state, how far rounding the model's numbers to floats may have moved the gain."""
        return INPUT_ROUNDING * to_floats(self.gain_of(abs(self.reward)))

    def bits_needed(self, order: Order, scale: float) -> int:
        """For the values of that order to be sure beside rewards of size `scale`."""
        if not self._sizes[order]:
            return 0
        return GUARD_BITS + SURE_BITS + log2(self._sizes[order]) - math.floor(math.log2(scale))


class ForgivingChain(LongChain):
    """An action keeps the gain or lowers it by the rule for ordinary floats, so 0.1 + 0.2 is as good as 0.3."""

    @cached_property
    def gain_noise(self) -> Floats:
        return SAME_GAIN * abs(to_floats(self.gain)) + self.input_noise

    def advantages(self, order: Order, pairs: Indices) -> Array:
        if order != Order.GAIN or self.classes == 1:
            return super().advantages(order, pairs)
        keeps = keeps_gain(self.problem.transitions, to_floats(self.gain), self.gain_noise)
        return to_long(np.where(keeps[pairs], 0, -np.inf))


class LongEvaluator:
    """Evaluates one model's policies. The precision never falls, so that what one policy showed is not forgotten."""

    def __init__(self, problem: Problem, forgiving: bool = False) -> None:
        """If `forgiving`, gains and rates count as equal where only the rounding of the model's numbers parts them."""
        self._chain_type = ForgivingChain if forgiving else LongChain
        self._require_affordable(OUTCOME_WORK * problem.transitions.size, FEWEST_BITS)
        self._floats, self.problem = problem, long_problem(problem)
        if forgiving:
            _restore_shared_rates(problem, self.problem)
        self.bits, self.evaluated = FEWEST_BITS, 0
        self._references: list[int] = []
        self._latest: LongChain | None = None
        self._work = 0.0

    def evaluate(self, policy: Indices, order: Order) -> LongChain:
        """The policy's chain, precise enough for values of that order."""
        scale, chain = self._floats.reward_scale(policy), self._latest
        if chain is None or not np.array_equal(chain.policy, policy):
            self.evaluated += 1
            chain = self._reduce(policy, self.bits)
        elif chain.bits < self.bits:
            chain = self._reduce(policy, self.bits)
        if chain.bits_needed(order, scale) > self.bits:
            # Much of the depth may be the climb to a reference that is seldom visited.
            self._references = chain.busiest_states()
            if self._references != chain.references.tolist():
                chain = self._reduce(policy, FEWEST_BITS)
            self.bits = max(self.bits, chain.bits_needed(order, scale) + SPARE_BITS)
            if chain.bits < self.bits:
                chain = self._reduce(policy, self.bits)
        self._latest = chain
        return chain

    def sharpen(self) -> None:
        self.bits *= 2

    def _reduce(self, policy: Indices, bits: int) -> LongChain:
        activity = f"evaluating policy {self.evaluated} in floats of {bits:,} bits"
        work, reported = float(OUTCOME_WORK * np.diff(self.problem.transitions.first_outcome)[policy].sum()), 0.0

        def charge(operations: int, to_come: float) -> None:
            nonlocal work, reported
            work += operations
            if work > reported:
                reported = work + REPORT_EVERY
                self._require_affordable(work + to_come, bits)
                progress.report(activity)

        chain = self._chain_type(self.problem, policy, charge, self._references, bits)
        self._work += (work + self.problem.transitions.size) * _price(bits)
        if self._work > MOST_WORK:
            raise NotConverged(
                f"policy iteration in floats of {bits:,} bits had not ended after {self.evaluated:,} rounds"
            )
        return chain

    @staticmethod
    def _require_affordable(operations: float, bits: int) -> None:
        if operations * _price(bits) > MOST_WORK_AT_ONCE:
            raise NotConverged(f"the model is too large to be worked out in floats of {bits:,} bits")


def _price(bits: int) -> float:
    return 1 + (bits / DOUBLING_BITS) ** GROWTH_WITH_BITS
