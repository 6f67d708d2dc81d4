"""Value iteration and relative value iteration (Puterman, sections 8.5.1 and 8.5.5).

Each step goes only part of the way to the backed-up values. That is the aperiodicity transformation,
without which a periodic chain never settles; with durations it is also Schweitzer's.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from .. import progress
from ..arrays import spread
from ..bellman.certificate import Answer, Goal, improve
from ..bellman.problem import Problem
from ..bellman.sweeps import DAMPING
from ..bellman.values import Values
from .shortcuts import myopic_policy

WORK_LIMIT = 4e10  # outcomes backed up
SWEEP_OVERHEAD = 100_000  # what a sweep costs in Python, in outcomes


def plain(problem: Problem, tolerance: float | None) -> Answer:
    return _iterate(problem, tolerance, relative=False)


def relative(problem: Problem, tolerance: float | None) -> Answer:
    return _iterate(problem, tolerance, relative=True)


def _iterate(problem: Problem, tolerance: float | None, relative: bool) -> Answer:
    affordable = WORK_LIMIT / (problem.moves.size + SWEEP_OVERHEAD)
    # Bounds can stand still while news crosses the model, so judge the pace only after that.
    checkpoint = int(min(250 + 2 * problem.moves.states, affordable / 40 + 20))
    width_before = np.full(len(problem.blocks) - 1, np.inf)
    for sweeps, answer in enumerate(answers(problem, tolerance, relative), 1):
        bounds = answer.bounds
        if sweeps == checkpoint:
            pace = np.log(width_before / bounds.width)[bounds.open].min(initial=np.inf) / (sweeps / 2)
            if not bounds.closed and not math.log(bounds.shortfall) <= pace * (affordable - sweeps):
                break
            checkpoint, width_before = 2 * sweeps, bounds.width
    return answer


def answers(problem: Problem, tolerance: float | None, relative: bool) -> Iterator[Answer]:
    """One after each sweep, until the bounds close. The next sweep changes its policy and its values."""
    values, policy, blocks = Values(problem), myopic_policy(problem), problem.blocks
    goal = Goal(problem, policy, tolerance)
    step = spread(DAMPING * problem.shortest_duration, blocks)
    margin = np.zeros(len(blocks) - 1)
    name = "relative value iteration" if relative else "value iteration"
    for sweeps in count(1):
        bounds = improve(values, policy, goal, margin)
        progress.report(f"sweep {sweeps:,}: {bounds.describe()}")
        yield Answer(policy, bounds, values, f"{name}, {sweeps:,} sweeps")
        if bounds.closed:
            return
        if bounds.switches:
            goal = Goal(problem, policy, tolerance)
        elif tolerance is None:
            margin = bounds.aim / 8
        values.correction += step * bounds.rates
        if relative:
            values.correction -= spread(values.correction[blocks[:-1]], blocks)
        excess = bounds.gain - values.offset
        if (values.foldable_error(excess) > np.maximum(bounds.width, bounds.aim) / 16).any():
            values.fold(excess)
