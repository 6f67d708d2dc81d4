"""`sweep`: the optimal gain, or that of some policies, over a grid of parameters."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from .. import limits
from ..errors import Error, Infeasible, ModelError
from ..exact.counts import Counts
from ..formats.bundled import locate
from ..formats.catalogue import ENVIRONMENT_PREFIX
from ..support import progress
from ..support.cluster import Cluster
from ..support.executors import Executor, Threads, check_wanted
from ..support.parallel import cores
from ..support.shipping import Shipped
from .evaluate import answer, benchmark, warn_of_no_gap
from .evaluation import Evaluation
from .question import Question
from .solution import Solution
from .solve import checked_options, solve
from .swept import Point, Sweep, describe
from .unconstrained import checked_method, resumed, solve_with

LONGEST_CHAIN = 8  # solves that each start from the one before; more would leave cores idle at the end


class _Job(NamedTuple):
    """Some points in a row, to be solved or else to have one policy evaluated."""

    points: list[dict[str, Any]]
    policy: int | None


@dataclass(frozen=True)
class _Asked:
    """What every job needs, sent to a cluster once."""

    question: Question
    method: str
    tolerance: float | None
    exact: bool
    optimality: str | None
    gap: bool | None


def sweep(
    path: str | Path,
    parameter: str | Mapping[str, Iterable[Any]],
    values: Iterable[Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    policy: Any = None,
    measures: Sequence[str] = (),
    gap: bool | None = None,
    method: str = "auto",
    tolerance: float | None = None,
    exact: bool = False,
    optimality: str | None = None,
    subject_to: str | Iterable[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Sweep:
    """Solve a model for each of the `values` of a parameter, or for each point of a grid such as
    `{"size": [10, 20], "rate": [1, 2]}`. `parameters` sets others.

    With a `policy`, or a list of them, those are evaluated instead, and compared with the optimum unless `gap` is
    False. The work runs on all cores, or on the Dask cluster whose `scheduler` is given.
    """
    grid, policies = _grid(parameter, values), _as_list(policy)
    checked_options(tolerance, optimality)
    if policies and (subject_to or tolerance or optimality):
        raise ModelError("subject_to, tolerance and optimality are for solving, so they do not go with a policy")
    question = Question(path, reading, policies, _as_list(subject_to), _as_list(measures), parameters or {})
    points = [dict(zip(grid, point, strict=True)) for point in itertools.product(*grid.values())]
    asked = _Asked(
        _shipped(question) if scheduler else question, checked_method(method), tolerance, exact, optimality, gap
    )
    executor: Executor = Cluster(scheduler) if scheduler else Threads(workers)
    if not policies:
        chain = min(LONGEST_CHAIN, max(math.ceil(len(points) / (workers or cores())), 2))
        found = _run(executor, asked, [_Job(points[i : i + chain], None) for i in range(0, len(points), chain)])
        if all(isinstance(point, Infeasible) for point in found):
            raise found[-1]
        return Sweep.of(list(grid), [], points, found, [None] * len(points))
    deciding = [name for name in grid if question.changes_the_optimum(name)]
    alike = {repr([point[name] for name in deciding]): point for point in points if gap is not False}
    jobs = [_Job([point], None) for point in alike.values()]
    jobs += [_Job([point], index) for point in points for index in range(len(policies))]
    found = _run(executor, asked, jobs)
    optima = dict(zip(alike, found, strict=False))
    if failures := [optimum for optimum in optima.values() if isinstance(optimum, Error)]:
        warn_of_no_gap(failures[0])
    rows = [point for point in points for _ in policies]
    benchmarks = [optima.get(repr([point[name] for name in deciding])) for point in rows]
    names = [str(one) if isinstance(one, str | Path) else f"policy {i}" for i, one in enumerate(policies, 1)]
    return Sweep.of(list(grid), names, rows, found[len(alike) :], benchmarks, deciding)


def _grid(parameter: Any, values: Any) -> dict[str, list[Any]]:
    if isinstance(parameter, Mapping) == (values is not None):
        raise ModelError("give a parameter's name and its values, or one mapping from names to values")
    grid = {}
    for name, own in (parameter if values is None else {parameter: values}).items():
        if isinstance(own, str) or not isinstance(own, Iterable):
            raise ModelError(f"the values of {name} must be a list")
        grid[name] = list(itertools.islice(own, limits.SWEPT_POINTS + 1))
        if not grid[name]:
            raise ModelError(f"there are no values of {name} to try")
    if not grid or math.prod(map(len, grid.values())) > limits.SWEPT_POINTS:
        raise ModelError(f"a sweep must have 1 to {limits.SWEPT_POINTS:,} points")
    return grid


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple | set | Iterator) else [given]


def _shipped(question: Question) -> Question:
    """With its files, as the workers may not see them."""

    def shipped(given: Any) -> Any:
        return Shipped(given) if isinstance(given, str | Path) and os.path.isfile(given) else given

    path = question.path if str(question.path).startswith(ENVIRONMENT_PREFIX) else locate(question.path)
    return replace(question, path=shipped(path), policies=list(map(shipped, question.policies)))


def _run(executor: Executor, asked: _Asked, jobs: list[_Job]) -> list[Any]:
    """What was found at each point of each job, in order."""
    finished: dict[int, list[Any]] = {}
    progress.report("sweeping", 0)
    for i, found in executor.run(_run_job, asked, jobs):
        finished[i] = found
        progress.report(f"sweeping: {len(finished):,} of {len(jobs):,} parts", len(finished) / len(jobs))
    return [point for i in range(len(jobs)) for point in finished[i]]


def _run_job(asked: _Asked, job: _Job) -> list[Any]:
    found: list[Any] = []
    earlier: Solution | None = None
    for point in job.points:
        check_wanted()
        question = asked.question.with_parameters(point)
        try:
            with progress.watching(None):
                if job.policy is not None:
                    found.append(_evaluated(answer(question, job.policy, asked.exact, prefers_part=True), point))
                elif question.policies:
                    found.append(benchmark(question.model, asked.exact))
                else:
                    solved, earlier = _solved(asked, question, earlier, point)
                    found.append(solved)
        except Error as error:
            error.args = (f"{error} (with {describe(point)})",)
            is_unasked_optimum = job.policy is None and question.policies and not asked.gap
            if not (isinstance(error, Infeasible) or is_unasked_optimum):
                raise
            found.append(error)
    return found


def _solved(
    asked: _Asked, question: Question, earlier: Solution | None, swept: Collection[str]
) -> tuple[Point, Solution | None]:
    """It starts from the earlier solution, unless the parameters change the states or the actions."""
    mdp, subject_to = question.model, question.filled_in(question.subject_to)
    if subject_to or mdp.constraints:
        limited = solve(
            mdp, asked.method, asked.tolerance, asked.exact, optimality=asked.optimality, subject_to=subject_to
        )
        return Point.of(limited.evaluation, limited.start_gain, limited.bounds, limited.counts, swept), None
    options = checked_options(asked.tolerance, asked.optimality)
    solution = solve_with(
        mdp, asked.method, options if earlier is None else resumed(options, earlier, mdp), asked.exact
    )
    return Point.of(solution.evaluation, solution.start_gain, solution.bounds, solution.counts, swept), solution


def _evaluated(evaluation: Evaluation, swept: Collection[str]) -> Point:
    point = Point.of(evaluation, evaluation.start_gain, (math.nan, math.nan), Counts(), swept)
    return point._replace(is_feasible=not evaluation.broken_constraints)
