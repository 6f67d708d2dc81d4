"""What the rounds of policy iteration so far say about its progress."""

from __future__ import annotations

import zlib

import numpy as np

from ..support import progress
from ..support.arrays import Floats
from .backup import BACKUP_OVERHEAD, Backup
from .certificate import Bounds
from .policy_evaluation import Evaluated
from .solver import Iterate

STALLED_ROUNDS = 6  # that repeat a policy or fail to evaluate one; noise alone seldom causes more than two
SETBACKS = 3  # policies too deep for floats, with no progress between them: the mark of a model that needs longer ones
FREE_ROUNDS = 300  # which even the largest model may take
WORK_LIMIT = 5e9  # outcomes backed up, once the rounds are more than that


class History:
    def __init__(self, start: Iterate, width: Floats | None = None, switching_share: float = 1.0) -> None:
        """`width` stands in for that of the bounds, if `start` has none."""
        self.best = start
        self.narrowest = start.bounds.width if width is None else width
        self.switching_share = switching_share  # of the states, in the last round
        self.rounds = 0
        self.idle_rounds = 0  # since the bounds last halved
        self.stalled_rounds = 0  # the latest that repeated a policy or failed to evaluate one
        self.finished = False
        self._setbacks = 0  # policies since the bounds last halved that were too deep for floats
        self._milestone = np.inf
        self._seen: set[int] = set()
        self._most_rounds = max(FREE_ROUNDS, WORK_LIMIT / (start.values.problem.transitions.size + BACKUP_OVERHEAD))

    def record(self, evaluated: Evaluated, backup: Backup, bounds: Bounds) -> None:
        self.rounds += 1
        progress.report(f"policy iteration, round {self.rounds}: {bounds.describe()}")
        is_no_better = bounds.shortfall >= self.best.bounds.shortfall
        if self.rounds == 1 or bounds.closed or not is_no_better:
            self.best = Iterate(backup.policy, evaluated.values, bounds)
        fingerprint = zlib.crc32(backup.policy.data)
        if bounds.shortfall < self._milestone / 2:
            self._milestone = bounds.shortfall
            self.idle_rounds = self.stalled_rounds = self._setbacks = 0
        else:
            self.idle_rounds += 1
            if evaluated.lacks_precision:
                self._setbacks += 1
            is_stalled = fingerprint in self._seen or not evaluated.succeeded
            self.stalled_rounds = self.stalled_rounds + 1 if is_stalled else 0
        self._seen.add(fingerprint)
        self.switching_share = backup.switches / len(backup.policy)
        known = np.where(self.narrowest > 0, self.narrowest, np.inf)
        self.narrowest = np.fmin(known, bounds.width)
        hopeless = self.stalled_rounds >= STALLED_ROUNDS or self._setbacks >= SETBACKS
        self.finished = bounds.closed or hopeless or self.rounds > self._most_rounds
