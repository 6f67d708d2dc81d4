"""Gain, bias and long-run frequencies of a Markov chain with any number of recurrent classes."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices, frozen, grouped, lengths, ranks, segment_sum
from ..errors import NotConverged
from ..graph.digraph import closed_components, state_graph
from .backup import drifts
from .certificate import INPUT_ROUNDING, NEGLIGIBLE, TIE, Goal, typical
from .chain_solver import ChainSolver
from .problem import Problem
from .refinement import DEEP, refine, residual_of
from .values import Values, by_state

# Gains are found ten times finer than they are compared, and compared far finer than they are reported.
_GAIN_TIE = NEGLIGIBLE / 1000
_GAIN_ACCURACY = _GAIN_TIE / 10
_TOO_SLOW = "the policy's chain mixes too slowly for its {} to be computed in floating point"


class Unichains:
    """The equations of a chain whose blocks have one recurrent class each, for any rewards."""

    def __init__(self, problem: Problem, recurrent: Indices | None = None) -> None:
        self.problem = problem
        self.solver = ChainSolver(problem.blocks, fill_budget=250)
        self.solver.load(problem.moves, problem.duration, recurrent)

    def solve(self, reward: Floats, tolerance: float | None = None) -> tuple[Floats, Floats]:
        """The gain by block, and values that are 0 at each block's reference."""
        problem, solver = replace(self.problem, reward=frozen(reward)), self.solver
        states = np.arange(len(reward))
        values, goal = Values(problem), Goal(problem, states, tolerance)
        while not (solver.eliminates() and solver.depth().max() > DEEP):
            if refine(values, states, solver, goal.aim)[0]:
                gain = values.offset + residual_of(values, states, solver)[1]
                return gain, values.relative_to(solver.reference)
            if not solver.climb():
                break
        # No residual can confirm values this large, but elimination without subtraction needs no correcting.
        if not solver.eliminates() or solver.depth().max() > 1e180:
            raise NotConverged(_TOO_SLOW.format("gain and bias"))
        gain = segment_sum(self.stationary() * reward, self.problem.blocks)
        return gain, solver.solve(reward, np.zeros_like(gain)).solution

    def stationary(self) -> Floats:
        if (visits := self.solver.stationary()) is None:
            raise NotConverged(_TOO_SLOW.format("long-run frequencies"))
        return visits


def crude_input_noise(reward: Floats, duration: Floats, gain: Floats) -> Floats | None:
    """`ChainEvaluation.input_noise`, if it is known or too small to matter without a solve."""
    if reward.min() >= 0 or reward.max() <= 0:
        return INPUT_ROUNDING * abs(gain)
    most = INPUT_ROUNDING * abs(reward).max() / (duration[duration > 0].min() if len(duration) else 1)
    return np.full(len(gain), most) if most <= TIE * abs(gain).min() else None


def _least(values: Floats) -> float:
    """The smallest magnitude that is not 0 or negligible."""
    return float(abs(values[abs(values) > NEGLIGIBLE * typical(values)]).min(initial=typical(values)))


class ChainEvaluation:
    """Each result is computed on first use. `chain` has one pair a state."""

    def __init__(self, chain: Problem) -> None:
        self.chain = chain
        self.classes, self.label = closed_components(state_graph(chain.moves))
        if self.classes == 1:  # transient states share the one gain, so they need no system of their own
            self._states, self._transient = np.arange(chain.moves.states), np.arange(0)
            self._recurrent = Unichains(chain, self.label == 0)
        else:
            self._states, blocks = grouped(self.label, self.classes)
            self._transient = np.flatnonzero(self.label < 0)
            self._recurrent = Unichains(chain.restrict(self._states, blocks, self._states))

    @cached_property
    def _solved(self) -> tuple[Floats, Floats]:
        return self._recurrent.solve(self._recurrent.problem.reward)

    @cached_property
    def gain(self) -> Floats:
        return self._from_classes(self._solved[0])

    @cached_property
    def input_noise(self) -> Floats:
        """By state, how far rounding the model's numbers to floats may have moved the gain."""
        if (crude := crude_input_noise(self.chain.reward, self.chain.duration, self.gain)) is not None:
            return crude
        return INPUT_ROUNDING * self._from_classes(abs(self._recurrent.solve(abs(self._recurrent.problem.reward))[0]))

    @cached_property
    def gain_noise(self) -> Floats:
        """By state, a difference in gain that cannot be told from none."""
        return TIE * abs(self.gain) + self.input_noise + _GAIN_TIE * _least(self.chain.reward)

    def _from_classes(self, gains: Floats) -> Floats:
        on_classes = by_state(gains, self._recurrent.problem.blocks)
        return self._extend(on_classes, np.zeros(len(self._transient)), _GAIN_ACCURACY).clip(gains.min(), gains.max())

    @cached_property
    def bias(self) -> Floats:
        """The mean of the values, which centers them, is the gain of a chain that pays them."""
        values, problem = self._solved[1], self._recurrent.problem
        paid = np.where(self.label[self._states] >= 0, values, 0) * problem.durations(np.arange(len(values)))
        mean, _ = self._recurrent.solve(paid)
        transient = self._transient
        excess = self.chain.reward[transient] - self.gain[transient] * self.chain.durations(transient)
        return self._extend(values - by_state(mean, problem.blocks), excess, TIE / 10)

    def visits(self, start: Floats) -> Floats:
        """Decisions in each state per unit of time, in the long run from the distribution `start`."""
        visits = np.zeros(len(start))
        visits[self._states] = self._recurrent.stationary()
        visits[self.label < 0] = 0
        if self.classes == 1:
            return visits
        arrival = start.copy()
        if (share := start[self._transient].sum()) > 0:  # restart on absorption, and count visits per restart
            moves = self._absorbing.problem.moves
            origins = np.flatnonzero(start[self._transient])
            restarting = moves.select(np.arange(moves.states - 1)).with_state(
                origins, start[self._transient][origins] / share
            )
            last = np.arange(moves.states) == moves.states - 1
            counts = Unichains(Problem.whole(restarting, np.zeros(moves.states)), last).stationary()
            rows = self.chain.moves.select(self._transient)
            flow = np.repeat(counts[:-1] * (share / counts[-1]), lengths(rows.first_outcome)) * rows.probability
            arrival += np.bincount(rows.successor, flow, len(start))
        weight = np.bincount(self.label + 1, arrival)[1:]
        return visits * (weight / weight.sum())[self.label]

    @cached_property
    def _absorbing(self) -> Unichains:
        """The transient states, with one absorbing state in place of all the others."""
        count = len(self._transient)
        rename = ranks(self._transient, self.chain.moves.states, missing=count)
        moves = self.chain.moves.select(self._transient, rename=rename).with_state([count], [1.0])
        return Unichains(Problem.whole(moves, np.zeros(count + 1)), np.arange(count + 1) == count)

    @cached_property
    def _steps_to_absorb(self) -> float:
        """A residual grows by at most this factor on its way into the solution."""
        return 2 * self._absorbing.solve(np.append(np.ones(len(self._transient)), 0), tolerance=0.5)[1].max()

    def _extend(self, on_classes: Floats, reward: Floats, accuracy: float) -> Floats:
        """Extend values to the transient states, each of which adds its `reward` on the way."""
        values = np.zeros(self.chain.moves.states)
        values[self._states] = on_classes
        if len(self._transient):
            right_side = np.append(reward + drifts(self.chain.moves, values)[self._transient], 0)
            tolerance = accuracy * (_least(right_side) or 1.0) / self._steps_to_absorb
            values[self._transient] = self._absorbing.solve(right_side, tolerance)[1][:-1]
        return values
