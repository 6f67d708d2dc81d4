"""The equations of a chain whose blocks have one recurrent class each, with a bound on every error.

A small residual proves the gain, but not the values: it is paid at every step on the way to the reference. So the
values are sure to within the residual times the *longest wait* for the reference, which is bounded too.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Mask, frozen, segment_sum
from ..graph.moves import Moves
from ..jit import kernel
from .certificate import DIGITS, INPUT_ROUNDING, NEGLIGIBLE, Goal
from .chain_solver import ChainSolver
from .problem import Problem, span
from .refinement import DEEP, refine, residual_of, residual_size
from .values import Values

FILL_BUDGET = 250  # operations an outcome; one chain is solved many times, which repays a dear elimination
WALK_STEPS = 4  # for each state of a block: enough to cross a queue that drifts
LONGEST_WALK = 50_000


class Solved(NamedTuple):
    """The arrays are by block."""

    values: Values
    gain: Floats
    residual: Floats  # the most by which any state's rate differs from `gain`


class Unichains:
    def __init__(self, problem: Problem, recurrent: Mask | None = None, solver: ChainSolver | None = None) -> None:
        """`solver` may be one that has worked on a similar chain."""
        self.problem = problem
        self.solver = copy(solver) if solver else ChainSolver(problem, FILL_BUDGET)
        self.solver.load(problem.moves, problem.duration, recurrent)
        self._states = np.arange(problem.moves.states)

    def values_for(self, reward: Floats) -> Values:
        return Values(replace(self.problem, reward=frozen(reward)))

    def solve(self, values: Values, wanted: Callable[[Floats], Floats]) -> Solved:
        """Refine `values` towards a residual of `wanted(gain)`. The result says how far that got."""
        solver = self.solver
        while not self.too_deep() and not refine(values, self._states, solver, wanted)[0] and solver.climb():
            pass
        residual, gain = residual_of(values, self._states, solver)
        size = residual_size(residual, values.problem, self._states) + values.rounding(gain)
        return Solved(values, values.offset + gain, np.nan_to_num(size, nan=np.inf, posinf=np.inf))

    def mean(self, amount: Floats, tolerance: float | Floats) -> tuple[Floats, Floats]:
        """By block, the long-run mean over time of an amount by state, and its error."""
        paid = amount * self.problem.duration if len(self.problem.duration) else amount
        solved = self.solve(self.values_for(paid), lambda gain: tolerance / self.decision_rate)
        return solved.gain, solved.residual * self.decision_rate

    def gain(self, values: Values, sharper: float = 1.0) -> Floats | None:
        """That of the rewards behind `values`, `sharper` times as exact as is reported; None if it is not sure."""
        goal = Goal(values.problem, self._states, None)
        solved = self.solve(values, lambda gain: goal.aim(gain) / (sharper * self.decision_rate))
        gain, error = solved.gain, solved.residual * self.decision_rate
        if (error <= DIGITS * abs(gain)).all():
            return gain
        # Elimination without subtraction needs no residual to confirm it, so it serves huge values and tiny gains.
        if (visits := self.solver.stationary()) is not None:
            earned, blocks = visits * values.problem.reward, self.problem.blocks
            cancelled = INPUT_ROUNDING * segment_sum(abs(earned), blocks)
            return np.where(error < cancelled, gain, segment_sum(earned, blocks))
        if (error <= np.maximum(DIGITS * abs(gain), NEGLIGIBLE * values.problem.reward_scale())).all():
            return np.where(abs(gain) <= error, 0.0, gain)
        return None

    def too_deep(self) -> bool:
        return self.solver.eliminates() and self.solver.depth().max() > DEEP

    @cached_property
    def _timed(self) -> Unichains:
        """The chain with the durations by which residuals are measured, in which no decision is instant."""
        if self.problem.duration.all():
            return self
        timed = Unichains(replace(self.problem, duration=frozen(self.problem.positive_duration)))
        timed.solver.reference = self.solver.reference
        return timed

    @cached_property
    def decision_rate(self) -> Floats:
        """By block, the gain's error for each unit of residual. It is 1 but for instant decisions."""
        if self._timed is self:
            return np.ones(len(self.problem.blocks) - 1)
        timed = self._timed
        busy = timed.solve(timed.values_for(self.problem.duration), lambda share: abs(share) / 4)
        return 1 / np.maximum(busy.gain - busy.residual, 0)

    @cached_property
    def sensitivity(self) -> Floats:
        """By block, the most that a unit of residual does to the difference between two values."""
        return 2 * (1 + self.decision_rate) * self._timed.longest_wait

    @cached_property
    def longest_wait(self) -> Floats:
        """By block, at least the mean time that any state takes to reach some one state. Infinite if unknown."""
        solver, blocks = self.solver, self.problem.blocks
        if not solver.eliminates():
            # Pay only for time at one state. Elsewhere the values must then climb towards it at the rate of the gain.
            paid = np.zeros(len(self._states))
            busy = _busy_states(self.problem.moves, blocks, solver.reference)
            paid[busy] = self.problem.durations(busy)
            values, share, residual = self.solve(self.values_for(paid), lambda share: abs(share) / 4)
        if solver.eliminates():
            return span(solver.time_to_reference(), blocks)
        least_rate = np.maximum(share - residual, 0)
        return np.nan_to_num(span(values.relative_to(busy), blocks) / least_rate, nan=np.inf, posinf=np.inf)


def _busy_states(chain: Moves, blocks: Indices, recurrent: Indices) -> Indices:
    """A state of each block that is not seldom visited: the one that a short walk from `recurrent` sees most."""
    steps = np.minimum(WALK_STEPS * np.diff(blocks).astype(np.intp), LONGEST_WALK)
    return _most_visited(chain, recurrent, steps, np.random.default_rng(0).random(steps.max()))


@kernel
def _most_visited(chain: Moves, starts: Indices, steps: Indices, draws: Floats) -> Indices:
    visits, busiest = np.zeros(len(chain.first_pair) - 1, np.int32), starts.copy()
    for walk, state in enumerate(starts):
        for draw in draws[: steps[walk]]:
            k, last = np.int64(chain.first_outcome[state]), np.int64(chain.first_outcome[state + 1]) - 1
            while k < last and draw >= chain.probability[k]:
                draw -= chain.probability[k]
                k += 1
            state = np.int64(chain.successor[k])
            visits[state] += 1
            if visits[state] >= visits[busiest[walk]]:
                busiest[walk] = state
    return busiest
