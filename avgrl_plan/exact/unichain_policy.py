"""Keep policy iteration's policy to one recurrent class a block.

Improvement can close off a second class, even in a communicating model. The better class is kept, and
the states that cannot reach it are steered there, which never lowers the gain.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Indices, Mask, grouped, segment_argmax, spread
from ..bellman.chain_solver import ChainSolver, Rung
from ..bellman.problem import Problem, largest
from ..bellman.refinement import DEEP
from ..bellman.unichains import Unichains
from ..bellman.values import Values
from ..graph.digraph import Digraph, closed_components, distances, state_graph
from ..graph.end_components import EndComponents, end_components
from ..graph.routing import Router


class SeveralGains(Exception):
    """The model has several end components, and must be taken apart first."""

    def __init__(self, components: EndComponents) -> None:
        self.components = components


class UnichainPolicy:
    def __init__(self, problem: Problem, policy: Indices, solver: ChainSolver, router: Router) -> None:
        self.problem, self.policy, self.solver, self.router = problem, policy, solver, router
        self._one_gain = len(problem.blocks) > 2  # only the decomposition makes several blocks
        self._loaded = policy[:0]
        self.drained = False
        self._classes: tuple[Digraph, int, Indices] | None = None

    def is_loaded(self) -> bool:
        return np.array_equal(self.policy, self._loaded)

    def forget(self) -> None:
        self._loaded = self.policy[:0]

    def load(self) -> bool:
        """Hand the policy's chain to the solver. Returns whether the policy had to be changed for that."""
        if self.solver.rung == Rung.SWEEPS:
            self._load(None)
            return False
        changed = self._join_classes()
        for _ in range(3):
            if not (self.solver.eliminates() and self._drain_wells()):
                break
            self._join_classes()
            changed = self.drained = True
        return changed

    def _load(self, recurrent: Mask | None) -> None:
        problem, solver = self.problem, self.solver
        if not self.is_loaded():
            solver.unload()  # so that a huge model never holds two chains
        chain = solver.chain if self.is_loaded() else problem.moves.select(self.policy)
        self._loaded = self.policy.copy()
        solver.load(chain, problem.time_of(self.policy), recurrent)

    def _require_one_gain(self) -> None:
        if not self._one_gain and (components := end_components(self.problem.moves)).number > 1:
            raise SeveralGains(components)
        self._one_gain = True

    def _join_classes(self) -> bool:
        problem, policy, solver = self.problem, self.policy, self.solver
        self._load(None)
        graph = state_graph(solver.chain)
        if self._classes is None or not all(map(np.array_equal, graph, self._classes[0])):
            self._classes = graph, *closed_components(graph)  # in queues, actions change rates but not the graph
        _, classes, label = self._classes
        joined = classes == len(problem.blocks) - 1
        # When most states are transient the model may well be multichain, which is best learned early.
        if not joined or (2 * np.count_nonzero(label < 0) > len(label) and problem.moves.size < 10 * solver.chain.size):
            self._require_one_gain()
        if joined:
            self._load(label >= 0)
            return False
        states, blocks = grouped(label, classes)
        recurrent = problem.restrict(states, blocks, policy[states])
        gains = Unichains(recurrent).gain(Values(recurrent))
        gains = np.zeros(classes) if gains is None else gains  # any class will do, at the price of more rounds
        best = segment_argmax(np.append(gains, -np.inf)[label], problem.blocks)
        arriving = distances(graph.reversed(), best) >= 0
        self.router.route(policy, np.flatnonzero(arriving), ~arriving)
        self._load(np.isin(label, label[best]))
        return True

    def _drain_wells(self) -> bool:
        """Treat a set of states that takes astronomically long to leave as one more class."""
        solver = self.solver
        deep = solver.depth() > DEEP
        if not deep.any():
            return False
        reward, blocks = self.problem.reward[self.policy], solver.blocks
        values = np.nan_to_num(solver.solve(reward, np.zeros(len(solver.reference))).solution)
        peak = segment_argmax(values, blocks)
        richer = values[peak] > 1e-6 * DEEP * largest(reward, blocks)
        # If a well earns more than the reference does, everything else goes there; otherwise the wells are left.
        movable = np.where(spread(richer, blocks), values < spread(values[peak], blocks) / 2, deep)
        self.router.route(self.policy, np.where(richer, peak, solver.reference), movable)
        return not self.is_loaded()
