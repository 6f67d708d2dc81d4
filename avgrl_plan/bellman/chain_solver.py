"""Solve a chain's equations by the cheapest method that makes progress.

No one method wins everywhere, so the solver climbs a ladder, and stays on the rung that it reached.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from .. import progress
from ..arrays import Floats, Indices, Mask, segment_argmax, segment_sum, spread
from ..graph.moves import Moves
from .backup import drifts
from .compensated import net_inflow
from .elimination import Factors, factor_exactly, factor_incompletely
from .krylov import Attempt, bicgstab
from .multilevel import Aggregates, Multilevel
from .ordering import Numbering, band_order, dissection_order, mean_jump
from .problem import largest, remove_gain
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
PATIENCE = {Rung.KRYLOV: 12, Rung.MULTILEVEL: 80}  # steps allowed for a tenfold gain
SHORT_TRIAL = 24  # operations for each outcome
DISSECTION_BUDGET = 3e10  # operations


def first_rung(states: int) -> Rung:
    return Rung.DIRECT if states <= SMALL_CHAIN else Rung.SWEEPS


class ChainSolver:
    """Above the sweeps, each block of the loaded chain must have exactly one recurrent class."""

    def __init__(self, blocks: Indices, fill_budget: int) -> None:
        """Elimination is preferred while it costs at most `fill_budget` operations for each outcome."""
        self.blocks, self._fill_budget = blocks, fill_budget
        self.rung = first_rung(int(blocks[-1]))
        self.reference = blocks[:-1].astype(np.intp)
        self.swept_share = 0.0  # of the states, those in blocks that the last sweeps solved
        self._numbering = self._banded = Numbering()
        self._dissection_cost, self._dissections = 0.0, 0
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
        if self.eliminates() or self._dissection_cost > DISSECTION_BUDGET:
            return False
        self.rung, self._inverse = Rung(self.rung + 1), None
        return True

    def economise(self) -> None:
        """Before a new chain: try leaving the costly top rung, less and less often."""
        if self.rung == Rung.DISSECTION and self._dissection_cost and self._dissection_cost > 50 * self.chain.size:
            self._dissections += 1
            if self._dissections.bit_count() == 1:
                self.rung, self._numbering = Rung.MULTILEVEL, self._banded

    def eliminates(self) -> bool:
        """On a direct rung, eliminate the loaded chain, or climb if it fills in. Returns whether it is eliminated."""
        if self.rung in (Rung.DIRECT, Rung.DISSECTION):
            self._factors()
        return self.rung in (Rung.DIRECT, Rung.DISSECTION)

    def depth(self) -> Floats:
        """By state, the mean number of moves to the reference. Needs `eliminates()`."""
        assert isinstance(self._inverse, Factors)
        return self._inverse.depth()[self._numbering.rank]

    def solve(self, residual: Floats, wanted: Floats) -> Attempt:
        """Values whose drift cancels `residual`, up to a gain and an error of `wanted` (by block)."""
        if self.eliminates():
            return Attempt(self._factors().solve(residual[self._numbering.order])[self._numbering.rank], True)
        unit = spread(np.maximum(wanted, 1e-11 * largest(residual, self.blocks)) + 1e-300, self.blocks)
        if self.rung == Rung.SWEEPS:
            values, done = sweep(self.chain, self.duration, self.blocks, residual / unit)
            self.swept_share = float(np.diff(self.blocks)[done].sum() / len(values))
            return Attempt(values * unit, bool(done.all()))
        scaled = (residual / unit)[self._numbering.order]
        values, reached = bicgstab(self._apply, self._factors().solve, scaled, PATIENCE[self.rung])
        return Attempt(values[self._numbering.rank] * unit, reached)

    def stationary(self) -> Floats | None:
        """Visits to each state per unit of time, or None if no rung can find them."""
        self.rung = max(self.rung, Rung.DIRECT)
        while not self.eliminates():
            if (mass := self._balance()) is not None:
                return mass[self._numbering.rank]
            if not self.climb():
                return None
        assert isinstance(self._inverse, Factors)
        return self._inverse.stationary()[self._numbering.rank]

    def _apply(self, values: Floats) -> Floats:
        progress.report(f"evaluating a policy by {self.rung}")
        image = drifts(self._ordered, values)
        remove_gain(image, self._ordered_duration, self.blocks)
        return np.negative(image, out=image)

    def _balance(self) -> Floats | None:
        """Correct a uniform mass until the corrections vanish."""
        precondition, chain, blocks = self._factors().solve_transposed, self._ordered, self.blocks
        time = segment_sum(self._ordered_duration, blocks) if len(self.duration) else np.diff(blocks)
        mass = np.ones(chain.states) / spread(time, blocks)
        for step in range(8):
            inflow = net_inflow(chain, mass)
            unit = 1e-7 * abs(inflow).max() + 1e-300
            change, reached = bicgstab(
                lambda x: -net_inflow(chain, x), precondition, inflow / unit, PATIENCE[self.rung]
            )
            if not reached:
                return None
            mass += change * unit
            if step > 1 and (segment_sum(abs(change) * unit, blocks) < 1e-10 * segment_sum(mass, blocks)).all():
                return mass.clip(0)
        return None

    def _factors(self) -> Factors | Multilevel:
        """Factor the loaded chain, renumbering it if need be. Elimination gives way to Krylov if it fills in."""
        budget = self._fill_budget * self.chain.size + 1e6
        if self._inverse is None and self.rung == Rung.DIRECT and not self._eliminate(self._first_try(budget)):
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

    def _first_try(self, budget: float) -> float:
        """States numbered as if at random seldom eliminate well, so that order gets only a short trial."""
        scattered = self._numbering.unchanged and mean_jump(self.chain) > self.chain.states / 5
        return min(budget, SHORT_TRIAL * self.chain.size + 1e6) if scattered else budget

    def _eliminate(self, budget: float) -> bool:
        self._inverse = factors = factor_exactly(*self._renumber(), budget=budget)
        if factors is not None:
            self.reference = self._numbering.back(factors.reference)
        return factors is not None

    def _renumber(self) -> tuple[Moves, Floats, Indices, Indices]:
        self._ordered = self._numbering.chain(self.chain)
        self._ordered_duration = self.duration[self._numbering.order] if len(self.duration) else self.duration
        return self._ordered, self._ordered_duration, self.blocks, self._numbering.forward(self.reference)
