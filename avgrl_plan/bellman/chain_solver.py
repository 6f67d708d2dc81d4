"""Solve a chain's equations by the cheapest method that makes progress.

No one method wins everywhere, so the solver climbs a ladder while it sees poor progress. The next chain may be
easier, so from the dear rungs it also steps down again.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from .. import progress
from ..arrays import Floats, Indices, Mask, segment_argmax, spread
from ..graph.moves import Moves
from .backup import drifts
from .compensated import net_inflow
from .elimination import LEAK, Factors, factor_exactly, factor_incompletely
from .krylov import Attempt, bicgstab
from .multilevel import Aggregates, Multilevel
from .ordering import Numbering, band_area, band_order, dissection_order, mean_jump
from .problem import Problem, largest, remove_gain
from .sweeps import sweep


class Rung(IntEnum):
    SWEEPS = 0  # chains that mix in a few steps
    DIRECT = 1  # bands, rings, trees and small chains
    KRYLOV = 2
    MULTILEVEL = 3
    DISSECTION = 4  # elimination again, at a price

    def __str__(self) -> str:
        return ("sweeps", "elimination", "Krylov iteration", "multilevel Krylov iteration", "elimination")[self]


SMALL_CHAIN = 100
ONE_SOLVE = 1e-10  # of a residual: the least that one iterative solve is asked to leave, as rounding soon stops it
LEAKY_DEPTH = LEAK**-0.5  # moves; far short of those over which the leak of elimination would show
TINY = 1e-300  # keeps a scale from being 0
PATIENCE = {Rung.KRYLOV: 12, Rung.MULTILEVEL: 80}  # steps allowed for a tenfold gain
STEP_WORK = {Rung.KRYLOV: 1, Rung.MULTILEVEL: 2}  # operations of elimination, for each outcome, that take as long
NARROW_BAND = 24  # operations for each outcome: an elimination this cheap is not worth trying to avoid
DISSECTION_BUDGET = 3e10  # operations
DEAR_DISSECTION = 200  # operations for each outcome: more than multilevel iteration usually takes


def first_rung(moves: Moves) -> Rung:
    """Elimination if it is cheap for every policy: in a small model, or one whose moves keep to a narrow band."""
    if moves.states <= SMALL_CHAIN or band_area(moves) <= NARROW_BAND * moves.size / moves.pairs:
        return Rung.DIRECT
    return Rung.SWEEPS


class Retries:
    """When to try a cheaper method again: at the second chance, the fourth, the eighth and so on."""

    def __init__(self) -> None:
        self._chances, self._next = 0, 2

    def take_chance(self) -> bool:
        self._chances += 1
        if self._chances < self._next:
            return False
        self._next *= 2
        return True


class ChainSolver:
    """Above the sweeps, each block of the loaded chain must have exactly one recurrent class."""

    def __init__(self, problem: Problem, fill_budget: int) -> None:
        """Elimination is preferred while it costs at most `fill_budget` operations for each outcome."""
        self.blocks, self._fill_budget = problem.blocks, fill_budget
        self.rung = self._lowest = first_rung(problem.moves)
        self.reference = self.blocks[:-1].astype(np.intp)
        self.swept_share = 0.0  # of the states, those in blocks that the last sweeps solved
        self._numbering = self._banded = Numbering()
        self.sweeps = 0  # in all
        self.krylov_work = 0  # operations for each outcome, since the caller last cleared it
        self._dissection_cost: float | None = None  # of some recent chain
        self._above_sweeps = Rung.DIRECT  # where to go when sweeps fail
        self._dissection_retries, self._sweep_retries = Retries(), Retries()
        self._aggregates: Aggregates | None = None

    def load(self, chain: Moves, duration: Floats, recurrent: Mask | None = None) -> None:
        self.chain, self.duration = chain, duration
        self._inverse: Factors | Multilevel | None = None
        if recurrent is not None:
            kept = recurrent[self.reference]
            self.reference = np.where(kept, self.reference, segment_argmax(recurrent, self.blocks))

    def unload(self) -> None:
        self.chain = self._ordered = Moves.of([0], [0], [], [])
        self._inverse = None

    def climb(self) -> bool:
        """Move to the next rung, unless this one is exact or the next is beyond the budget."""
        if self.rung == Rung.SWEEPS:
            self._move_to(self._above_sweeps)
        elif self.eliminates():
            return False
        elif self.rung == Rung.MULTILEVEL:
            return self.dissect_within(np.inf)
        else:
            self._move_to(Rung.MULTILEVEL)
        return True

    def dissect_within(self, operations: float) -> bool:
        """Move to the top rung if that takes at most so many operations for each outcome."""
        if self._dissection_cost is None:
            self._dissection_cost = dissection_order(self.chain, self.blocks)[1]
        if self._dissection_cost > min(operations * self.chain.size, DISSECTION_BUDGET):
            return False
        self._move_to(Rung.DISSECTION)
        return True

    def descend(self) -> None:
        """Before a new chain, now and then leave a dear rung for a cheaper one."""
        if self.rung == Rung.DISSECTION:
            dear = self._dissection_cost is not None and self._dissection_cost > DEAR_DISSECTION * self.chain.size
            if dear and self._dissection_retries.take_chance():
                self.rung, self._numbering, self._dissection_cost = Rung.MULTILEVEL, self._banded, None
                self.krylov_work = 0
        elif self._lowest == Rung.SWEEPS and self.rung != Rung.SWEEPS and self._sweep_retries.take_chance():
            self._above_sweeps, self.rung = self.rung, Rung.SWEEPS

    def _move_to(self, rung: Rung) -> None:
        self.rung, self._inverse = rung, None

    def eliminates(self) -> bool:
        """On a direct rung, eliminate the loaded chain, or climb if it fills in. Returns whether it is eliminated."""
        if self.rung in (Rung.DIRECT, Rung.DISSECTION):
            self._factors()
        return self.rung in (Rung.DIRECT, Rung.DISSECTION)

    def depth(self) -> Floats:
        """By state, the mean number of moves to the reference. Needs `eliminates()`."""
        return self._exact_factors().depth[self._numbering.rank]

    def time_to_reference(self) -> Floats:
        """By state, in the mean. Needs `eliminates()`."""
        return self._exact_factors().time_to_reference()[self._numbering.rank]

    def solve(self, residual: Floats, wanted: Floats) -> Attempt:
        """Values whose drift cancels `residual`, up to a gain and an error of `wanted` (by block)."""
        if self.eliminates():
            return Attempt(self._factors().solve(residual[self._numbering.order])[self._numbering.rank], True)
        unit = spread(np.maximum(wanted, ONE_SOLVE * largest(residual, self.blocks)) + TINY, self.blocks)
        if self.rung == Rung.SWEEPS:
            values, done, sweeps = sweep(self.chain, self.duration, self.blocks, residual / unit)
            self.sweeps += sweeps
            self.swept_share = float(np.diff(self.blocks)[done].sum() / len(values))
            return Attempt(values * unit, bool(done.all()))
        scaled = (residual / unit)[self._numbering.order]
        values, reached = bicgstab(self._apply, self._factors().solve, scaled, PATIENCE[self.rung])
        return Attempt(values[self._numbering.rank] * unit, reached)

    def solve_transposed(self, inflow: Floats, share: float) -> Floats:
        """By Krylov iteration, the change of mass that adds no time and leaves only a `share` of a net `inflow`."""
        precondition, chain = self._factors().solve_transposed, self._ordered
        unit = share * abs(inflow).max() + TINY
        scaled = inflow[self._numbering.order] / unit
        change, _ = bicgstab(lambda mass: -net_inflow(chain, mass), precondition, scaled, PATIENCE[self.rung])
        return change[self._numbering.rank] * unit

    def stationary(self) -> Floats | None:
        """Visits to each state per unit of time, if the chain is eliminated and its leak does not matter."""
        if not self.eliminates() or self.depth().max() > LEAKY_DEPTH:
            return None
        return self._exact_factors().stationary()[self._numbering.rank]

    def _exact_factors(self) -> Factors:
        assert isinstance(self._inverse, Factors)
        return self._inverse

    def _apply(self, values: Floats) -> Floats:
        progress.report(f"evaluating a policy by {self.rung}")
        self.krylov_work += STEP_WORK[self.rung]
        image = drifts(self._ordered, values)
        remove_gain(image, self._ordered_duration, self.blocks)
        return np.negative(image, out=image)

    def _factors(self) -> Factors | Multilevel:
        """Factor the loaded chain, renumbering it if need be. Elimination gives way to Krylov if it fills in."""
        budget = self._fill_budget * self.chain.size + 1e6
        if self._inverse is None and self.rung == Rung.DIRECT and not self._eliminate(budget):
            jump = mean_jump(self._ordered)
            self._numbering = Numbering(band_order(self.chain, self.blocks))
            if self._eliminate(budget) or mean_jump(self._ordered) < jump / 2:
                self._banded = self._numbering
            if self._inverse is None:
                self.rung, self._numbering = Rung.KRYLOV, self._banded
        if self._inverse is None and self.rung == Rung.DISSECTION:
            order, self._dissection_cost = dissection_order(self.chain, self.blocks)
            self._numbering = Numbering(order)
            if self._dissection_cost > DISSECTION_BUDGET or not self._eliminate(10 * DISSECTION_BUDGET):
                self.rung, self._numbering, self._dissection_cost = Rung.MULTILEVEL, self._banded, np.inf
        if self._inverse is None:
            system = self._renumber()
            if self.rung == Rung.KRYLOV:
                self._inverse = factor_incompletely(*system)
            else:
                self._aggregates = self._aggregates or Aggregates(self._ordered, self.blocks)
                self._inverse = Multilevel(*system, self._aggregates)
        return self._inverse

    def _eliminate(self, budget: float) -> bool:
        self._inverse = factors = factor_exactly(*self._renumber(), budget=budget)
        if factors is not None:
            self.reference = self._numbering.back(factors.reference)
        return factors is not None

    def _renumber(self) -> tuple[Moves, Floats, Indices, Indices]:
        self._ordered = self._numbering.chain(self.chain)
        self._ordered_duration = self.duration[self._numbering.order] if len(self.duration) else self.duration
        return self._ordered, self._ordered_duration, self.blocks, self._numbering.forward(self.reference)
