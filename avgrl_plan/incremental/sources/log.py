"""Transitions that were recorded, given again in their order."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..setup import Learner
from .rows import Rows, draw_row
from .source import Batch, Batches, Seen, Stepper, TransitionSource


class LogSource(TransitionSource):
    def __init__(self, rows: Rows) -> None:
        self.stepper = Stepper(draw_row)
        self._rows = rows

    def batches(self, rng: np.random.Generator, steps: int, learner: Learner) -> Batches:
        from_the_first = self._rows._replace(next_row=np.zeros_like(self._rows.next_row))
        yield Batch(from_the_first, steps, partial(Seen, float(abs(self._rows.reward).max())))
