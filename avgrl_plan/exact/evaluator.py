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


class Evaluator:
    def __init__(self, problem: Problem, policy: Indices, fill_budget: int, used: Counter[str] | None = None) -> None:
        self.problem, self.policy, self.router = problem, policy, Router(problem.moves)
        self.values, self.solver = Values(problem), ChainSolver(problem.blocks, fill_budget)
        self.succeeded = True
        self.used: Counter[str] = used or Counter()  # how many policies each rung has evaluated
        self._unichain = UnichainPolicy(problem, policy, self.solver, self.router)

    def evaluate(
        self, goal: Goal, leeway: Callable[[bool], Floats | None] = lambda direct: None, rates: Floats | None = None
    ) -> Floats:
        """Fit the values to the policy, and return by block how large an advantage could be mere noise.

        `leeway(direct)` is a residual that may be left, and `rates` are the policy's own if they are known.
        """
        solver, values = self.solver, self.values
        if not self._unichain.is_loaded():
            solver.economise()
            rates = None if self._load() else rates
        allowed = leeway(solver.eliminates())

        def wanted(gain: Floats) -> Floats:
            return np.maximum(goal.aim(gain) / 4, 0 if allowed is None else allowed)

        while True:
            self.succeeded, gain = refine(values, self.policy, solver, wanted, rates)
            # A few slow blocks among many can wait until they are all that remains.
            self.succeeded |= allowed is not None and solver.rung == Rung.SWEEPS and solver.swept_share > 0.5
            if self.succeeded or not solver.climb():
                break
            self._load()
            rates = None
        self.used[str(solver.rung)] += 1
        return goal.aim(gain) / 8 + 2 * values.rounding(0 * gain)

    def _load(self) -> bool:
        """Returns whether that changed the policy or the values."""
        rerouted = self._unichain.load()
        if self.solver.eliminates():
            self.values.reset()  # elimination needs no warm start, and the last policy's values may be huge
        return rerouted or self.solver.eliminates()

    def answer(self, bounds: Bounds) -> Answer:
        count, rungs = self.used.total(), ", ".join(f"{number} by {rung}" for rung, number in self.used.items())
        steps = f"policy iteration, {count} {'policy' if count == 1 else 'policies'} evaluated: {rungs}"
        return Answer(self.policy.copy(), bounds, self.values, steps)
