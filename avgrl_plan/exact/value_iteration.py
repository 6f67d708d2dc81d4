"""Value iteration and relative value iteration (Puterman, sections 8.5.1 and 8.5.5).

Each step goes only part of the way to the backed-up values. That is the aperiodicity transformation,
without which a periodic chain never settles; with durations it is also Schweitzer's.
"""

from __future__ import annotations

import math
from itertools import count

import numpy as np

from .. import progress
from ..arrays import spread
from ..bellman.certificate import Answer, Goal, improve
from ..bellman.problem import Problem
from ..bellman.values import Values
from .shortcuts import myopic_policy

DAMPING = 0.75
WORK_LIMIT = 4e10  # outcomes backed up
SWEEP_OVERHEAD = 100_000  # what a sweep costs in Python, in outcomes


def plain(problem: Problem, tolerance: float | None) -> Answer:
    return _iterate(problem, tolerance, relative=False)


def relative(problem: Problem, tolerance: float | None) -> Answer:
    return _iterate(problem, tolerance, relative=True)


def _iterate(problem: Problem, tolerance: float | None, relative: bool) -> Answer:
    values, policy, blocks = Values(problem), myopic_policy(problem), problem.blocks
    goal = Goal(problem, policy, tolerance)
    step = spread(DAMPING * problem.shortest_duration, blocks)
    margin = np.zeros(len(blocks) - 1)
    affordable = WORK_LIMIT / (problem.moves.size + SWEEP_OVERHEAD)
    # Bounds can stand still while news crosses the model, so judge the pace only after that.
    checkpoint, width_before = int(min(250 + 2 * problem.moves.states, affordable / 40 + 20)), np.inf * (margin + 1)
    for sweeps in count(1):
        bounds = improve(values, policy, goal, margin)
        progress.report(f"sweep {sweeps:,}: {bounds.describe()}")
        if bounds.switches:
            goal = Goal(problem, policy, tolerance)
        elif bounds.closed or tolerance is None:
            margin = bounds.aim / 8
        if bounds.closed:
            break
        if sweeps == checkpoint:
            open_ = bounds.width > bounds.aim
            pace = np.log(width_before[open_] / bounds.width[open_]).min() / (sweeps / 2)
            if not math.log(bounds.shortfall) <= pace * (affordable - sweeps):
                break
            checkpoint, width_before = 2 * sweeps, bounds.width
        values.correction += step * bounds.rates
        if relative:
            values.correction -= spread(values.correction[blocks[:-1]], blocks)
        excess = bounds.gain - values.offset
        if (values.foldable_error(excess) > np.maximum(bounds.width, bounds.aim) / 16).any():
            values.fold(excess)
    return Answer(policy, bounds, values, f"{'relative ' * relative}value iteration, {sweeps:,} sweeps")
