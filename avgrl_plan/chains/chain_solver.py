"""Choose the cheapest method that makes progress on the chains of one problem.

No one method wins everywhere, so callers move to a stronger one when they see poor progress. The next chain may be
easier, so the dear ones are also left again. What was learned of good orders serves every later chain.
"""

from __future__ import annotations

import math

import numpy as np

from ..graph.transitions import Transitions
from ..support.arrays import Floats, Mask, segment_argmax
from .elimination import FREE_WORK, Factors, factor_exactly, factor_incompletely
from .equations import Chain, EliminatedEquations, Equations, KrylovEquations, LinearMethod, SweptEquations
from .multilevel import Aggregates, Multilevel
from .ordering import Numbering, band_area, band_order, dissection_order, mean_jump
from .problem import Problem

# Budgets are in operations of elimination, for each outcome of the chain unless they say otherwise.
ROUGH_BUDGET = 24  # a rough evaluation by Krylov iteration costs about as much
THOROUGH_BUDGET = 250  # for a chain that is solved in full, or many times
NARROW_BAND = 24  # an elimination this cheap is not worth trying to avoid
DEAR_DISSECTION = 200  # more than multilevel iteration usually takes
DISSECTION_BUDGET = 3e10  # in all: about a minute
DISSECTION_OVERRUN = 10  # the factor by which its estimated cost may prove too low
SMALL_CHAIN = 100  # states, which take less time to eliminate than a few sweeps take to call
BETTER_BAND = 0.5  # of the mean jump: a new order must do this well to be worth renumbering every chain for


def first_method(transitions: Transitions) -> LinearMethod:
    """Elimination if it is cheap for every policy: in a small model, or one that keeps to a narrow band."""
    if transitions.states <= SMALL_CHAIN:
        return LinearMethod.ELIMINATION
    if band_area(transitions) <= NARROW_BAND * transitions.size / transitions.pairs:
        return LinearMethod.ELIMINATION
    return LinearMethod.SWEEPS


def _is_due(chances: int) -> bool:
    """A cheaper method is tried again at the second chance, the fourth, the eighth and so on."""
    return chances >= 2 and math.log2(chances).is_integer()


class ChainSolver:
    """Holds no chain, so it is cheap to keep and to copy."""

    def __init__(self, problem: Problem, fill_budget: int) -> None:
        """Elimination is preferred while it keeps within `fill_budget`."""
        self.method = self._first_method = first_method(problem.transitions)
        self.reference = problem.blocks[:-1].astype(np.intp)  # a state of each block
        self.fill_budget = fill_budget
        self._blocks = problem.blocks
        self._band = Numbering()
        self._aggregates: Aggregates | None = None
        self._dissection_cost: float | None = None  # of some recent chain
        self._after_sweeps = LinearMethod.ELIMINATION
        self._dear_dissections = 0
        self._unswept_chains = 0
        self._outcomes = 0  # of the last chain

    def set_up(self, transitions: Transitions, duration: Floats | None, recurrent: Mask | None = None) -> Equations:
        """A chain's equations, for the present method. If that is elimination and it fills in, the next takes over."""
        if recurrent is not None:
            kept = recurrent[self.reference]
            self.reference = np.where(kept, self.reference, segment_argmax(recurrent, self._blocks))
        self._outcomes = transitions.size
        chain = Chain(transitions, duration, self._blocks, self.reference)
        if self.method == LinearMethod.SWEEPS:
            return SweptEquations(self.method, chain)
        if self.method in (LinearMethod.ELIMINATION, LinearMethod.DISSECTION):
            in_band = self.method == LinearMethod.ELIMINATION
            eliminated = self._eliminate_band(chain) if in_band else self._eliminate_dissection(chain)
            if eliminated is not None:
                self.reference = eliminated.chain.reference
                return eliminated
            self.method = LinearMethod.KRYLOV if in_band else LinearMethod.MULTILEVEL
        precondition = _incomplete_factors if self.method == LinearMethod.KRYLOV else self._hierarchy
        return KrylovEquations(self.method, chain, self._band, precondition)

    def switch_to(self, method: LinearMethod) -> None:
        """For the chains that are set up from now on."""
        self.method = method

    def stronger_method(self, equations: Equations) -> LinearMethod | None:
        """None if these are solved exactly already, or if the next method is beyond the budget."""
        if equations.method == LinearMethod.SWEEPS:
            return self._after_sweeps
        if equations.method == LinearMethod.KRYLOV:
            return LinearMethod.MULTILEVEL
        if equations.method == LinearMethod.MULTILEVEL and self.dissection_cost(equations.chain) <= DISSECTION_BUDGET:
            return LinearMethod.DISSECTION
        return None

    def dissection_cost(self, chain: Chain) -> float:
        """Roughly the operations in all. One chain's estimate stands for the others'."""
        if self._dissection_cost is None:
            self._dissection_cost = dissection_order(chain.transitions, chain.blocks)[1]
        return self._dissection_cost

    def reconsider(self) -> None:
        """Before a new chain, now and then go back to a cheaper method."""
        if self.method == LinearMethod.DISSECTION:
            if self._dissection_cost is not None and self._dissection_cost > DEAR_DISSECTION * self._outcomes:
                self._dear_dissections += 1
                if _is_due(self._dear_dissections):
                    self.method, self._dissection_cost = LinearMethod.MULTILEVEL, None
        elif self._first_method == LinearMethod.SWEEPS and self.method != LinearMethod.SWEEPS:
            self._unswept_chains += 1
            if _is_due(self._unswept_chains):
                self._after_sweeps, self.method = self.method, LinearMethod.SWEEPS

    def _eliminate_band(self, chain: Chain) -> EliminatedEquations | None:
        """In the order that has served so far, or else in a new one."""
        budget = self.fill_budget * chain.transitions.size + FREE_WORK
        in_old_order = chain.renumbered(self._band)
        if eliminated := self._eliminated(chain, in_old_order, self._band, budget):
            return eliminated
        numbering = Numbering(band_order(chain.transitions, chain.blocks))
        in_new_order = chain.renumbered(numbering)
        eliminated = self._eliminated(chain, in_new_order, numbering, budget)
        if eliminated or mean_jump(in_new_order.transitions) < BETTER_BAND * mean_jump(in_old_order.transitions):
            self._band = numbering
        return eliminated

    def _eliminate_dissection(self, chain: Chain) -> EliminatedEquations | None:
        order, cost = dissection_order(chain.transitions, chain.blocks)
        eliminated = None
        if cost <= DISSECTION_BUDGET:
            numbering, budget = Numbering(order), DISSECTION_OVERRUN * DISSECTION_BUDGET
            eliminated = self._eliminated(chain, chain.renumbered(numbering), numbering, budget)
        self._dissection_cost = cost if eliminated else np.inf
        return eliminated

    def _eliminated(
        self, chain: Chain, renumbered: Chain, numbering: Numbering, budget: float
    ) -> EliminatedEquations | None:
        if (factors := factor_exactly(*renumbered, budget=budget)) is None:
            return None
        chain = chain._replace(reference=numbering.back(factors.reference))
        return EliminatedEquations(self.method, chain, numbering, factors)

    def _hierarchy(self, chain: Chain) -> Multilevel:
        self._aggregates = self._aggregates or Aggregates(chain.transitions, chain.blocks)
        return Multilevel(*chain, self._aggregates)


def _incomplete_factors(chain: Chain) -> Factors:
    return factor_incompletely(*chain)
