"""The evaluation step of policy iteration."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..chains.accuracy import Accuracy
from ..chains.chain_solver import ChainSolver
from ..chains.equations import EliminatedEquations, Equations, LinearMethod
from ..chains.problem import Problem, selected
from ..chains.refinement import refine
from ..chains.values import Values
from ..graph.transitions import Transitions
from ..support.arrays import Floats, Indices, Mask
from .counts import Counts
from .unichain_policy import ClassJoiner, without_nearly_closed_sets

# Shares of the width that the bounds aim for. Two residuals and a margin fit within it, and the margin is as large
# as the difference between two residuals, so that a tied action does not win by noise.
RESIDUAL, MARGIN = 0.2, 0.4
FINISHED_SHARE = 0.5  # the share in finished blocks at which the others go on alone
MOST_STEERINGS = 3  # out of nearly closed sets, for one policy; each may uncover another, and long floats do the rest

AllowedResidual = Callable[[bool], Floats | None]  # by block, given whether the chain is eliminated; None for none


class Evaluated(NamedTuple):
    policy: Indices  # the one given, unless it had to be steered to one recurrent class
    values: Values
    margin: Floats  # by block, how large an advantage could be mere noise
    succeeded: bool
    lacks_precision: bool  # for the policy as it was given
    sweeps: int


class PolicyEvaluator:
    """Evaluates one policy after another, and keeps the equations of the last."""

    def __init__(self, problem: Problem, chain_solver: ChainSolver) -> None:
        self.problem, self.chain_solver = problem, chain_solver
        self.equations: Equations | None = None
        self.krylov_steps: Counter[LinearMethod] = Counter()
        self._policy: Indices | None = None  # that of the equations
        self._evaluations: Counter[str] = Counter()
        self._joiner = ClassJoiner(problem)

    @property
    def counts(self) -> Counts:
        return Counts(evaluations=dict(self._evaluations), krylov_steps=self.krylov_steps.total())

    def evaluate(
        self,
        policy: Indices,
        values: Values,
        accuracy: Accuracy,
        allowed_residual: AllowedResidual = lambda eliminated: None,
        rates: Floats | None = None,
    ) -> Evaluated | None:
        """Fit `values` to the policy, whose own `rates` may be known. None if the problem has several gains."""
        was_too_deep = False
        if not self._is_ready_for(policy):
            self.chain_solver.reconsider()
            if (prepared := self._prepare(policy)) is None:
                return None
            if self._is_eliminated or not np.array_equal(prepared.policy, policy):
                rates = None
            policy, was_too_deep = prepared
            values = self._worth_keeping(values)
        allowed = allowed_residual(self._is_eliminated)
        evaluated = self._refine(policy, values, accuracy, allowed, rates)
        while not evaluated.succeeded and (stronger := self._stronger_method()) is not None:
            self.chain_solver.switch_to(stronger)
            if (prepared := self._prepare(evaluated.policy)) is None:
                return None
            was_too_deep |= prepared.was_too_deep
            evaluated = self._refine(prepared.policy, self._worth_keeping(evaluated.values), accuracy, allowed, None)
        self._evaluations[str(self.chain_solver.method)] += 1
        return evaluated._replace(lacks_precision=was_too_deep or (self._is_eliminated and not evaluated.succeeded))

    def sweep(
        self, policy: Indices, values: Values, accuracy: Accuracy, allowed: Floats | None, rates: Floats | None
    ) -> Evaluated:
        """Like `evaluate` while the method is sweeps, but content with what they achieve."""
        self._set_up(policy, self._chain_of(policy))
        self._evaluations[str(self.chain_solver.method)] += 1
        return self._refine(policy, values, accuracy, allowed, rates)

    def stop_sweeping(self) -> None:
        stronger = self._stronger_method()
        assert stronger is not None
        self.chain_solver.switch_to(stronger)

    def _stronger_method(self) -> LinearMethod | None:
        assert self.equations is not None
        return self.chain_solver.stronger_method(self.equations)

    @property
    def _is_eliminated(self) -> bool:
        return isinstance(self.equations, EliminatedEquations)

    def _has_chain_of(self, policy: Indices) -> bool:
        return self._policy is not None and np.array_equal(policy, self._policy)

    def _is_ready_for(self, policy: Indices) -> bool:
        return (
            self.equations is not None
            and self.equations.method == self.chain_solver.method
            and self._has_chain_of(policy)
        )

    def _worth_keeping(self, values: Values) -> Values:
        """Elimination needs no warm start, and the last policy's values may be huge."""
        return Values.zero(self.problem) if self._is_eliminated else values

    def _chain_of(self, policy: Indices) -> Transitions:
        if self.equations is not None and self._has_chain_of(policy):
            return self.equations.chain.transitions
        self.equations = self._policy = None  # so that a huge model does not hold two chains
        return self.problem.transitions.select(policy)

    def _set_up(self, policy: Indices, chain: Transitions, recurrent: Mask | None = None) -> None:
        self.equations = self.chain_solver.set_up(chain, selected(self.problem.duration, policy), recurrent)
        self._policy = policy

    def _prepare(self, policy: Indices) -> _Prepared | None:
        """Set up the equations. Every method but sweeps needs the policy to have one recurrent class a block."""
        if self.chain_solver.method == LinearMethod.SWEEPS:
            self._set_up(policy, self._chain_of(policy))
            return _Prepared(policy, was_too_deep=False)
        for steerings in range(MOST_STEERINGS + 1):
            if (unichain := self._joiner.joined(policy, self._chain_of(policy))) is None:
                return None
            self._set_up(*unichain)
            policy = unichain.policy
            if steerings == MOST_STEERINGS or not isinstance(self.equations, EliminatedEquations):
                break
            policy = without_nearly_closed_sets(self.problem, policy, self.equations)
            if np.array_equal(policy, unichain.policy):
                break
        return _Prepared(policy, was_too_deep=steerings > 0)

    def _refine(
        self, policy: Indices, values: Values, accuracy: Accuracy, allowed: Floats | None, rates: Floats | None
    ) -> Evaluated:
        def wanted(gain: Floats) -> Floats:
            return np.maximum(RESIDUAL * accuracy.aim(gain), 0 if allowed is None else allowed)

        assert self.equations is not None
        refined = refine(values, policy, self.equations, wanted, rates)
        self.krylov_steps[self.equations.method] += refined.krylov_steps
        succeeded = refined.succeeded
        if allowed is not None and self.equations.method == LinearMethod.SWEEPS:
            # A few slow blocks among many can wait until they are all that remains.
            succeeded |= refined.solved_share > FINISHED_SHARE
        margin = MARGIN * accuracy.aim(refined.gain) + 2 * refined.values.rounding(0)
        return Evaluated(policy, refined.values, margin, succeeded, lacks_precision=False, sweeps=refined.sweeps)


class _Prepared(NamedTuple):
    policy: Indices
    was_too_deep: bool
