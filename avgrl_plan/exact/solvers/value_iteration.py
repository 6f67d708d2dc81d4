"""Value iteration (Puterman, section 8.5.1).

Each step goes only part of the way to the backed-up values. That is the aperiodicity transformation,
without which a periodic chain never settles; with durations it is also Schweitzer's.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ...chains.accuracy import Accuracy
from ...chains.problem import Problem
from ...chains.sweeps import DAMPING
from ...support import progress
from ...support.arrays import spread
from ..backup import BACKUP_OVERHEAD
from ..certificate import improve
from ..counts import Counts
from ..solver import Iterate, Options, Solver

WORK_LIMIT = 4e10  # outcomes backed up: about a minute
# Bounds can stand still while news crosses the model, so their pace is first judged after two sweeps a state and
# this many more; but no later than a small share of the work allowed, and no sooner than a few sweeps.
GRACE_SWEEPS, LATEST_SHARE, FEWEST_SWEEPS = 250, 1 / 40, 20
MARGIN_SHARE = 1 / 8  # of the aim: once the policy has settled, a smaller advantage is left alone as noise
ROUNDING_SHARE = 1 / 16  # of the bounds' width: before rounding takes more, the values are folded


def value_iteration(problem: Problem, options: Options) -> Iterate:
    return until_hopeless(problem, iterates(problem, options, relative=False))


def iterates(problem: Problem, options: Options, relative: bool) -> Iterator[Iterate]:
    """One after each sweep, until the bounds close. If `relative`, each block's first state keeps a value of 0."""
    policy, values = options.starting_point(problem)
    accuracy, blocks = Accuracy.of(problem, policy, options.tolerance), problem.blocks
    step = spread(DAMPING * problem.shortest_duration, blocks)
    margin = np.zeros(problem.block_count)
    for sweeps in itertools.count(1):
        backup, bounds = improve(values, policy, accuracy, margin)
        policy = backup.policy
        progress.report(f"sweep {sweeps:,}: {bounds.describe()}")
        counts = Counts(relative_sweeps=sweeps) if relative else Counts(sweeps=sweeps)
        yield Iterate(policy, values, bounds, counts, backup.own_rates)
        if bounds.closed:
            return
        if backup.switches:
            accuracy = Accuracy.of(problem, policy, options.tolerance)
        elif options.tolerance is None:
            margin = MARGIN_SHARE * bounds.aim
        correction = step * backup.best_rates
        correction += values.correction
        if relative:
            correction -= spread(correction[blocks[:-1]], blocks)
        values = values._replace(correction=correction)
        excess = bounds.gain - values.offset
        if (values.foldable_error(excess) > ROUNDING_SHARE * np.maximum(bounds.width, bounds.aim)).any():
            values = values.folded(excess)


def until_hopeless(problem: Problem, sequence: Iterator[Iterate]) -> Iterate:
    """The last iterate, or the one at which the pace shows that the bounds will not close in time."""
    affordable = WORK_LIMIT / (problem.transitions.size + BACKUP_OVERHEAD)
    checkpoint = int(min(GRACE_SWEEPS + 2 * problem.transitions.states, LATEST_SHARE * affordable + FEWEST_SWEEPS))
    width_before = np.full(problem.block_count, np.inf)
    for sweeps, iterate in enumerate(sequence, 1):
        bounds = iterate.bounds
        if sweeps == checkpoint and not bounds.closed:
            pace = np.log(width_before / bounds.width)[bounds.open].min() / (sweeps / 2)
            if not math.log(bounds.shortfall) <= pace * (affordable - sweeps):
                break
            checkpoint, width_before = 2 * sweeps, bounds.width
    return iterate


SOLVER = Solver(value_iteration)
