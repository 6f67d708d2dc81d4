"""One chain's equations, set up for one of the ways to solve them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..graph.transitions import Transitions
from ..support import progress
from ..support.arrays import TINY, Floats, Indices, spread
from .compensated import net_inflow
from .drift import drifts
from .elimination import LEAK, Factors
from .krylov import bicgstab
from .multilevel import Multilevel
from .ordering import Numbering
from .problem import largest, remove_gain_in_place, selected
from .sweeps import sweep

ONE_SOLVE = 1e-10  # of a residual: the least that one iterative solve is asked to leave, as rounding soon stops it
LEAKY_DEPTH = LEAK**-0.5  # steps; far short of those over which the leak of elimination would show


class LinearMethod(IntEnum):
    """From the cheapest to the surest."""

    SWEEPS = 0  # for chains that mix in a few steps
    ELIMINATION = 1  # bands, rings, trees and small chains
    KRYLOV = 2
    MULTILEVEL = 3
    DISSECTION = 4  # elimination again, in a dearer order

    def __str__(self) -> str:
        return ("sweeps", "elimination", "Krylov iteration", "multilevel Krylov iteration", "elimination")[self]


# Steps allowed for a tenfold gain. The last resort but one is worth waiting for.
PATIENCE = {LinearMethod.KRYLOV: 12, LinearMethod.MULTILEVEL: 80}


class Chain(NamedTuple):
    """Unless it is only swept, each block must have exactly one recurrent class, which holds its reference state."""

    transitions: Transitions
    duration: Floats | None
    blocks: Indices
    reference: Indices

    def renumbered(self, numbering: Numbering) -> Chain:
        duration = selected(self.duration, numbering.order)
        return Chain(numbering.chain(self.transitions), duration, self.blocks, numbering.forward(self.reference))


class Correction(NamedTuple):
    values: Floats
    solved_share: float  # of the states, those in blocks whose residual is now as small as was wanted
    sweeps: int = 0
    krylov_steps: int = 0


@dataclass(eq=False)
class Equations(ABC):
    method: LinearMethod
    chain: Chain

    @abstractmethod
    def solve(self, residual: Floats, wanted: Floats) -> Correction:
        """Values whose drift cancels `residual`, up to a gain and an error of `wanted` (by block)."""

    def _unit(self, residual: Floats, wanted: Floats) -> Floats:
        """By state, the residual that an iterative method may leave."""
        blocks = self.chain.blocks
        return spread(np.maximum(wanted, ONE_SOLVE * largest(residual, blocks)) + TINY, blocks)


class SweptEquations(Equations):
    def solve(self, residual: Floats, wanted: Floats) -> Correction:
        chain, unit = self.chain, self._unit(residual, wanted)
        values, reached, sweeps = sweep(chain.transitions, chain.duration, chain.blocks, residual / unit)
        return Correction(values * unit, float(np.diff(chain.blocks)[reached].sum() / len(values)), sweeps=sweeps)


@dataclass(eq=False)
class EliminatedEquations(Equations):
    numbering: Numbering
    factors: Factors

    def solve(self, residual: Floats, wanted: Floats) -> Correction:
        return Correction(self.factors.solve(residual[self.numbering.order])[self.numbering.rank], 1.0)

    def depth(self) -> Floats:
        """By state, the mean number of changes of state on the way to the reference."""
        return self.factors.depth[self.numbering.rank]

    def time_to_reference(self) -> Floats:
        """By state, in the mean."""
        return self.factors.time_to_reference()[self.numbering.rank]

    def stationary(self) -> Floats | None:
        """Visits to each state per unit of time, unless the chain is so deep that its leak would matter."""
        if self.depth().max() > LEAKY_DEPTH:
            return None
        return self.factors.stationary()[self.numbering.rank]


@dataclass(eq=False)
class KrylovEquations(Equations):
    numbering: Numbering
    precondition: Callable[[Chain], Factors | Multilevel]  # called on first use, since values may be good already

    def solve(self, residual: Floats, wanted: Floats) -> Correction:
        chain, steps = self._renumbered, 0

        def apply(values: Floats) -> Floats:
            nonlocal steps
            steps += 1
            progress.report(f"evaluating a policy by {self.method}")
            image = drifts(chain.transitions, values)
            remove_gain_in_place(image, chain.duration, chain.blocks)
            return np.negative(image, out=image)

        unit = self._unit(residual, wanted)
        scaled = (residual / unit)[self.numbering.order]
        values, reached = bicgstab(apply, self._preconditioner.solve, scaled, PATIENCE[self.method])
        return Correction(values[self.numbering.rank] * unit, float(reached), krylov_steps=steps)

    def solve_transposed(self, inflow: Floats, share: float) -> Floats:
        """The change of mass that adds no time and leaves only a `share` of a net `inflow`."""

        def net_outflow(mass: Floats) -> Floats:
            return -net_inflow(self._renumbered.transitions, mass)

        unit = share * abs(inflow).max() + TINY
        scaled = inflow[self.numbering.order] / unit
        change, _ = bicgstab(net_outflow, self._preconditioner.solve_transposed, scaled, PATIENCE[self.method])
        return change[self.numbering.rank] * unit

    @cached_property
    def _renumbered(self) -> Chain:
        return self.chain.renumbered(self.numbering)

    @cached_property
    def _preconditioner(self) -> Factors | Multilevel:
        return self.precondition(self._renumbered)
