"""Policy iteration: evaluate the policy, improve it, and stop when the bounds meet.

`howard` is the textbook method. `adaptive` evaluates each policy only as far as the next improvement
needs, and lets improvements run along whole paths.
"""

from __future__ import annotations

import zlib
from collections import Counter
from functools import cached_property
from itertools import count

import numpy as np

from .. import progress
from ..arrays import INDEX, Floats, Indices, offsets, segment_sum, spread
from ..bellman.backup import gauss_seidel
from ..bellman.certificate import Answer, Bounds, Goal, improve
from ..bellman.chain_solver import ChainSolver, Path
from ..bellman.problem import Problem, span
from ..bellman.refinement import refine, residual_of
from ..bellman.values import Values, by_state
from ..graph.digraph import sweep_orders
from ..graph.routing import Router
from .shortcuts import Momentum, first_guess, myopic_policy
from .unichain_policy import UnichainPolicy

WORK_LIMIT = 5e9  # outcomes backed up, once the rounds run into the hundreds


def howard(problem: Problem, tolerance: float | None) -> Answer:
    return PolicyIteration(problem, tolerance, textbook=True).run()


def adaptive(problem: Problem, tolerance: float | None) -> Answer:
    return PolicyIteration(problem, tolerance, textbook=False).run()


def _unevenness(rates: Floats, blocks: Indices) -> Floats:
    """By block, their span; but less if a few rates make it up, as a maze's one reward does."""
    size = np.diff(blocks)
    deviation = abs(rates - spread(segment_sum(rates, blocks) / size, blocks))
    return np.minimum(span(rates, blocks), 50 * segment_sum(deviation, blocks) / size)


class History:
    """What the rounds so far say about progress."""

    def __init__(self, narrowest: Floats) -> None:
        self.narrowest = narrowest  # by block
        self.last: Bounds | None = None
        self.idle = 0  # rounds since the bounds last halved
        self.stalled = 0  # how many of the latest repeated a policy or failed to evaluate one
        self._milestone = np.inf
        self._seen: set[int] = set()

    def record(self, bounds: Bounds, policy: Indices, evaluated: bool) -> None:
        fingerprint = zlib.crc32(policy.data)
        if bounds.shortfall < self._milestone / 2:
            self._milestone, self.idle, self.stalled = bounds.shortfall, 0, 0
        else:
            self.idle += 1
            self.stalled = self.stalled + 1 if fingerprint in self._seen or not evaluated else 0
        self._seen.add(fingerprint)
        self.last = bounds
        self.narrowest = np.fmin(np.where(self.narrowest > 0, self.narrowest, np.inf), bounds.width)

    def accuracy(self, direct: bool) -> Floats:
        """The residual that the next evaluation may leave: more while the policy changes and the bounds narrow."""
        changing = 1 if self.last is None else self.last.switches / len(self.last.rates)
        share = 0 if not changing else 1e-4 if direct else min(max(changing, 0.01), 0.1) * 0.6**self.idle
        return share * 0.01**self.stalled * self.narrowest


class PolicyIteration:
    def __init__(
        self, problem: Problem, tolerance: float | None, textbook: bool, policy: Indices | None = None
    ) -> None:
        self.problem, self.tolerance, self.textbook = problem, tolerance, textbook
        self.router = Router(problem.moves)
        if policy is None:
            policy = myopic_policy(problem) if textbook else first_guess(problem, self.router)
        self.policy = policy
        self.values = Values(problem)
        self.solver = ChainSolver(problem.blocks, fill_budget=250 if textbook else 24)
        self.unichain = UnichainPolicy(problem, policy, self.solver, self.router)
        self.history = History(_unevenness(problem.reward[policy] / problem.durations(policy), problem.blocks))
        self.paths: Counter[str] = Counter()

    def run(self) -> Answer:
        """Returns the best answer so far if the bounds will not close."""
        problem, policy, history = self.problem, self.policy, self.history
        momentum, best, rates = Momentum(self.router), None, None
        for rounds in count(1):
            goal = Goal(problem, policy, self.tolerance)
            evaluated, margin = self._evaluate(goal, rates)
            before = policy.copy()
            if not self.textbook and history.idle >= 3 and not history.stalled and not momentum.leaping:
                self._look_ahead(margin)
            bounds = improve(self.values, policy, goal, margin)
            progress.report(f"policy iteration, round {rounds}: {bounds.describe()}")
            if bounds.closed:
                return self._answer(bounds)
            if np.diff(problem.blocks)[bounds.width > bounds.aim].sum() < problem.moves.states / 2:
                return self._finish_open_blocks(self._answer(bounds))
            if best is None or bounds.shortfall < best.bounds.shortfall:
                best = self._answer(bounds)
            history.record(bounds, policy, evaluated)
            if history.stalled >= 6 or (rounds > 300 and rounds * (problem.moves.size + 100_000) > WORK_LIMIT):
                break
            leapt = not self.textbook and rounds > 8 and momentum.leap(before, policy)
            rates = None if leapt or history.stalled else bounds.own_rates
        assert best is not None
        return best

    def _evaluate(self, goal: Goal, rates: Floats | None) -> tuple[bool, Floats]:
        """Fit the values to the policy. Returns whether that worked, and how large an advantage could be noise."""
        solver, values = self.solver, self.values
        if not self.unichain.is_loaded():
            solver.economise()
            if self.unichain.load() or solver.is_direct:
                rates = None
            if solver.is_direct:
                values.reset()  # elimination needs no warm start, and the last policy's values may be huge
        margin = accuracy = self.history.accuracy(solver.is_direct) * (not self.textbook)

        def wanted(gain: Floats) -> Floats:
            nonlocal margin
            margin = goal.aim(gain) / 8
            return np.maximum(2 * margin, accuracy)

        while not (evaluated := refine(values, self.policy, solver, wanted, rates)):
            if solver.path == Path.SWEEPS and solver.swept_share > 0.5 and not self.history.stalled:
                evaluated = True  # a few slow blocks among many wait until they are all that remains
            if evaluated or solver.is_direct or not solver.climb():
                break
            self.unichain.load()
            rates = None
            if solver.is_direct:
                values.reset()
        self.paths[str(solver.path)] += 1
        return evaluated, margin + 2 * values.rounding(0 * margin)

    def _finish_open_blocks(self, answer: Answer) -> Answer:
        """Go on with only the blocks whose bounds have not met."""
        problem, bounds = self.problem, answer.bounds
        is_open = bounds.width > bounds.aim
        states = np.flatnonzero(by_state(is_open, problem.blocks))
        pairs, first_pair = problem.pairs_of(states, np.ones(problem.moves.pairs, bool))
        rest = problem.restrict(states, offsets(np.diff(problem.blocks)[is_open]), pairs, first_pair)
        policy = (answer.policy[states] - problem.moves.first_pair[states] + first_pair[:-1]).astype(INDEX)
        finish = PolicyIteration(rest, self.tolerance, self.textbook, policy)
        finish.paths = self.paths
        finished = finish.run()
        answer.policy[states] = pairs[finished.policy]
        for name in ("gain", "lower", "upper", "width", "aim", "required"):
            getattr(bounds, name)[is_open] = getattr(finished.bounds, name)
        return answer._replace(steps=finished.steps)

    def _look_ahead(self, margin: Floats) -> None:
        """A backup moves news one state; a Gauss-Seidel pass each way moves it along a whole corridor."""
        problem, values = self.problem, self.values
        gain, margin = (by_state(x, problem.blocks) for x in (residual_of(values, self.policy, self.solver)[1], margin))
        for order in self._sweep_orders:
            gauss_seidel(
                problem.moves, values.reward, problem.duration, gain, margin, order, values.correction, self.policy
            )

    @cached_property
    def _sweep_orders(self) -> tuple[Indices, Indices]:
        return sweep_orders(self.router.graph, self.solver.reference)

    def _answer(self, bounds: Bounds) -> Answer:
        rounds = self.paths.total()
        evaluated = ", ".join(f"{number} by {path}" for path, number in self.paths.items())
        steps = f"policy iteration, {rounds} {'policy' if rounds == 1 else 'policies'} evaluated: {evaluated}"
        return Answer(self.policy.copy(), bounds, self.values, steps)
