"""What the rounds of policy iteration so far say about its progress."""

from __future__ import annotations

import zlib

import numpy as np

from .. import progress
from ..arrays import Floats, Indices, segment_sum, spread
from ..bellman.certificate import Answer, Bounds
from ..bellman.problem import Problem, span
from .evaluator import Evaluator

STALLED_ROUNDS = 6  # that repeat a policy or fail to evaluate one
SETBACKS = 3  # policies too deep for floats, with no progress between them: the mark of a model that needs longer ones
WORK_LIMIT = 5e9  # outcomes backed up, once the rounds run into the hundreds


class History:
    best: Answer

    def __init__(self, problem: Problem, policy: Indices, bounds: Bounds | None = None) -> None:
        """`bounds` are those so far, if there are any."""
        self.rounds, self.finished = 0, False
        self.idle = 0  # rounds since the bounds last halved
        self.stalled = 0  # how many of the latest repeated a policy or failed to evaluate one
        self._most_rounds = max(300, WORK_LIMIT / (problem.moves.size + 100_000))
        if bounds is None:
            self.narrowest = _unevenness(problem.reward[policy] / problem.durations(policy), problem.blocks)
        else:
            self.narrowest = bounds.width
        self._changing, self._milestone = 1.0, np.inf
        self._seen: set[int] = set()
        self._setbacks = 0  # policies since then that were too deep for floats

    def record(self, bounds: Bounds, evaluator: Evaluator) -> None:
        self.rounds += 1
        progress.report(f"policy iteration, round {self.rounds}: {bounds.describe()}")
        if self.rounds == 1 or bounds.closed or not bounds.shortfall >= self.best.bounds.shortfall:
            self.best = evaluator.answer(bounds)
        fingerprint = zlib.crc32(evaluator.policy.data)
        if bounds.shortfall < self._milestone / 2:
            self._milestone, self.idle, self.stalled, self._setbacks = bounds.shortfall, 0, 0, 0
        else:
            self.idle += 1
            self._setbacks += evaluator.lacks_precision
            self.stalled = self.stalled + 1 if fingerprint in self._seen or not evaluator.succeeded else 0
        self._seen.add(fingerprint)
        self._changing = bounds.switches / len(evaluator.policy)
        self.narrowest = np.fmin(np.where(self.narrowest > 0, self.narrowest, np.inf), bounds.width)
        hopeless = self.stalled >= STALLED_ROUNDS or self._setbacks >= SETBACKS or self.rounds > self._most_rounds
        self.finished = bounds.closed or hopeless

    def leeway(self, direct: bool) -> Floats | None:
        """The residual that the next evaluation may leave: more while the policy changes and the bounds narrow."""
        if self.stalled > 1:
            return None
        share = 1e-4 if direct else min(max(self._changing, 0.01), 0.1) * 0.6**self.idle
        return share * (self._changing > 0) * 0.01**self.stalled * self.narrowest


def _unevenness(rates: Floats, blocks: Indices) -> Floats:
    """By block, their span; but less if a few rates make it up, as a maze's one reward does."""
    size = np.diff(blocks)
    deviation = abs(rates - spread(segment_sum(rates, blocks) / size, blocks))
    return np.minimum(span(rates, blocks), 50 * segment_sum(deviation, blocks) / size)
