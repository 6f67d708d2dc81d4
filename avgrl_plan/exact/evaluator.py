"""The evaluation step of policy iteration: keeps `values` in line with a `policy` that changes in place."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Indices
from ..bellman.certificate import Answer, Bounds, Goal
from ..bellman.chain_solver import ChainSolver, Rung
from ..bellman.problem import Problem
from ..bellman.refinement import refine
from ..bellman.values import Values
from ..graph.routing import Router
from .unichain_policy import UnichainPolicy

# Shares of the width that the bounds aim for. Two residuals and a margin fit within it, and the margin is as large
# as the difference between two residuals, so that a tied action does not win by noise.
RESIDUAL, MARGIN = 0.2, 0.4
MOST_STATES = 0.5  # the share in finished blocks at which the others go on alone
CHEAPEST_DISSECTION = 100  # operations for each outcome; less waste than this is not worth finding an order for

Leeway = Callable[[bool], Floats | None]  # the residual that may be left, given whether the chain is eliminated


class Evaluator:
    def __init__(self, problem: Problem, policy: Indices, fill_budget: int, used: Counter[str] | None = None) -> None:
        self.problem, self.policy, self.router = problem, policy, Router(problem.moves)
        self.values, self.solver = Values(problem), ChainSolver(problem, fill_budget)
        self.succeeded = True
        self.lacks_precision = False  # for the latest policy, as improvement left it
        self.used: Counter[str] = used or Counter()  # how many policies each rung has evaluated
        self._unichain = UnichainPolicy(problem, policy, self.solver, self.router)

    def evaluate(self, goal: Goal, leeway: Leeway = lambda direct: None, rates: Floats | None = None) -> Floats:
        """Fit the values to the policy, and return by block how large an advantage could be mere noise.

        `rates` are the policy's own, if they are known.
        """
        solver = self.solver
        if not self._unichain.is_loaded():
            solver.descend()
            rates = None if self._load() else rates
        allowed = leeway(solver.eliminates())
        margin = self._refine(goal, allowed, rates)
        while not self.succeeded and solver.climb():
            self._load()
            margin = self._refine(goal, allowed, None)
        self.lacks_precision = self._unichain.drained or (solver.eliminates() and not self.succeeded)
        self._unichain.drained = False
        self.used[str(solver.rung)] += 1
        return margin

    def sweep(self, goal: Goal, leeway: Leeway, rates: Floats | None) -> Floats:
        """Like `evaluate`, but content with what sweeps achieve."""
        self._load()
        self.used[str(Rung.SWEEPS)] += 1
        return self._refine(goal, leeway(False), rates)

    def _refine(self, goal: Goal, allowed: Floats | None, rates: Floats | None) -> Floats:
        def wanted(gain: Floats) -> Floats:
            return np.maximum(RESIDUAL * goal.aim(gain), 0 if allowed is None else allowed)

        self.succeeded, gain = refine(self.values, self.policy, self.solver, wanted, rates)
        if allowed is not None and self.solver.rung == Rung.SWEEPS:
            # A few slow blocks among many can wait until they are all that remains.
            self.succeeded |= self.solver.swept_share > MOST_STATES
        return MARGIN * goal.aim(gain) + 2 * self.values.rounding(np.zeros_like(gain))

    def stop_sweeping(self) -> None:
        self.solver.climb()
        self._unichain.forget()

    def dissect_if_cheaper(self) -> None:
        """Rough evaluations can mislead for ever, so turn to exact ones once they have wasted the price of two."""
        solver = self.solver
        iterating = solver.rung in (Rung.KRYLOV, Rung.MULTILEVEL)
        if iterating and solver.krylov_work > CHEAPEST_DISSECTION and solver.dissect_within(solver.krylov_work / 2):
            self._unichain.forget()

    def _load(self) -> bool:
        """Returns whether that changed the policy or the values."""
        rerouted = self._unichain.load()
        if self.solver.eliminates():
            self.values.reset()  # elimination needs no warm start, and the last policy's values may be huge
        return rerouted or self.solver.eliminates()

    def answer(self, bounds: Bounds) -> Answer:
        return Answer(self.policy.copy(), bounds, self.values, self.steps(), self.solver)

    def steps(self) -> str:
        count, rungs = self.used.total(), ", ".join(f"{number} by {rung}" for rung, number in self.used.items())
        return f"policy iteration, {count} {'policy' if count == 1 else 'policies'} evaluated: {rungs}"
