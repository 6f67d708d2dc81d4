"""`compare`: every applicable method against the exact answer."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..analysis.solution import Solution
from ..analysis.solve import solve
from ..errors import ModelError, NotApplicable, NotConverged, TooLarge, quoted, suggestion
from ..exact.catalogue import SOLVERS
from ..graph.transition_graph import TransitionGraph
from ..incremental.catalogue import BUILT_IN, DEFAULT_RULE, RULES
from ..incremental.metrics import UNCONVERGED
from ..incremental.rule import Rule
from ..incremental.warming import compiling_ahead
from ..model.mdp import MDP
from ..support import progress
from ..support.jit import compiled_so_far, compiling
from .comparison import Comparison, Entry
from .given_features import listed_features
from .oracle import Oracle
from .preparation import model_trial
from .trial import Trial

MODES = {"planning": "plan", "learning": "learn"}
KINDS = ("exact", *MODES)
TASKS = ("control", "prediction")
QUICK_SOLVE = 1.0  # seconds; such a solve is timed twice, as its first time is mostly loading
# Some thirty methods run several times each, so they get fewer steps than `learn` gives one.
STEPS_FOR_A_PAIR, FEWEST_STEPS, MOST_STEPS = 10_000, 1_000_000, 10_000_000
NEEDS_THE_TABLE = "needs a table that is too large for this model"


def compare(
    mdp: MDP,
    *,
    only: Iterable[str] | str = (),
    steps: int | None = None,
    runs: int = 6,
    seed: int = 0,
    policy: Any = None,
    behaviour: Any = None,
    search: str | None = None,
    features: Any = None,
    workers: int | None = None,
    force: bool = False,
) -> Comparison:
    """Run the exact solvers, planners and learners with their default settings.

    `only` picks methods, kinds ("exact", "planning", "learning") and tasks ("control", "prediction").
    Prediction methods evaluate `policy`, by default the optimal one, and follow `behaviour`. Planners use `search`.
    With `features`, the methods that take them are compared.
    """
    oracle = Oracle(mdp)
    wanted = _Selection(
        only, has_options=bool(mdp.options) or mdp.underlying is not None, has_features=features is not None
    )
    if steps is None:
        steps = min(max(STEPS_FOR_A_PAIR * mdp.space.pair_count, FEWEST_STEPS), MOST_STEPS)
    exact_gain = oracle.evaluation(oracle.optimal).start_gain
    policies = {"policy": oracle.policy(policy), "behaviour": None if behaviour is None else oracle.policy(behaviour)}
    jobs, skipped = _jobs(oracle, wanted, steps, policies, search, listed_features(mdp, features), force)
    entries = []
    compiled = [job.trial for job in jobs if job.trial.is_compiled(runs) and job.trial.setup.rule in BUILT_IN]
    with compiling_ahead([trial.loop_call() for trial in compiled], workers):
        for name in SOLVERS:
            try:
                entries += [_exact_entry(oracle, name)] if wanted.takes(name, "exact", "control") else []
            except TooLarge:
                skipped[name] = f"{name} {NEEDS_THE_TABLE}"
    for i, job in enumerate(jobs):
        with progress.within(job.kind, i, len(jobs)):
            entries.append(Entry.of(job.name, job.kind, job.trial.setup.rule.kind, job.trial.run(runs, seed, workers)))
    if not entries:
        raise NotApplicable(next(iter(skipped.values()), "no method is of all the kinds asked for"))
    return Comparison(mdp, exact_gain, int(steps), runs, entries, skipped)


class _Job(NamedTuple):
    name: str
    kind: str
    trial: Trial


def _jobs(
    oracle: Oracle,
    wanted: _Selection,
    steps: int,
    policies: dict[str, Any],
    search: str | None,
    features: Any,
    force: bool,
) -> tuple[list[_Job], dict[str, str]]:
    """The incremental methods that can run, and why the others cannot."""
    methods, jobs, refused = list(wanted.methods(search)), [], []
    if search is not None and not any(kind == "planning" for _, kind, _, _ in methods):
        raise ModelError("'search' is for planners, and none is being compared")
    if policies["behaviour"] is not None and not any(rule.kind == "prediction" for _, _, rule, _ in methods):
        raise ModelError("in a comparison 'behaviour' is for prediction methods, and none is being compared")
    for name, kind, rule, settings in methods:
        settings |= policies if rule.kind == "prediction" else {}
        settings |= {"search": search} if kind == "planning" else {}
        settings["features"] = features
        try:
            _check_practical(rule, oracle.mdp, named=rule.name in wanted.names)
            jobs.append(_Job(name, kind, model_trial(oracle, MODES[kind], rule, steps, settings, force)))
        except NotApplicable as error:
            refused.append((name, kind, str(error)))
        except TooLarge:
            refused.append((name, kind, f"{rule.name} {NEEDS_THE_TABLE}"))
    running = {job.name for job in jobs}
    return jobs, {f"{name} in {kind}" if name in running else name: reason for name, kind, reason in refused}


class _Selection:
    def __init__(self, only: Iterable[str] | str, has_options: bool, has_features: bool) -> None:
        self._has_options, self._has_features = has_options, has_features
        words = {
            word.strip().lower() for text in ([only] if isinstance(only, str) else only) for word in text.split(",")
        }
        self.kinds, self.tasks = words & set(KINDS), words & set(TASKS)
        self.names = words - self.kinds - self.tasks
        for name in sorted(self.names - {*SOLVERS, *RULES}):
            raise ModelError(f"unknown method {quoted(name)}{suggestion(name, [*SOLVERS, *RULES, *KINDS, *TASKS])}")

    def methods(self, search: str | None) -> Iterator[tuple[str, str, Rule, dict[str, Any]]]:
        """The name, kind, rule and settings of each incremental method, in the order of the report."""
        for (kind, mode), task, rule in itertools.product(MODES.items(), TASKS, RULES.values()):
            is_able = mode in rule.modes and not (rule.on_policy and mode == "plan" and search is None)
            if rule.name not in self.names:
                is_able &= (self._has_options or not rule.uses_options) and (
                    rule.takes_features or not self._has_features
                )
            if not (is_able and rule.kind == task and self.takes(rule.name, kind, task)):
                continue
            yield rule.name, kind, rule, {}
            if self.takes(DEFAULT_RULE, kind, task):  # variants are there for the contrast with it
                for label, settings in rule.variants.items():
                    yield f"{rule.name} ({label})", kind, rule, dict(settings)

    def takes(self, name: str, kind: str, task: str) -> bool:
        """A kind narrows the named methods that can be of that kind, and otherwise adds its own."""
        by_group = (kind in self.kinds or not self.kinds) and (task in self.tasks or not self.tasks)
        if name in self.names:
            return by_group or kind == "exact" or self.kinds <= {"exact"}
        return by_group and (not self.names or (kind == "exact" and kind in self.kinds))


def _check_practical(rule: Rule, mdp: MDP, named: bool) -> None:
    if not named and rule.practical_states and len(mdp.states) > rule.practical_states:
        raise NotApplicable(f"{rule.name} is slow on a model this large; ask for it with --only")


def _exact_entry(oracle: Oracle, method: str) -> Entry:
    try:
        compiled_before = compiled_so_far()
        solution, seconds = _timed_solve(oracle.mdp, method)
        if seconds <= QUICK_SOLVE or compiled_so_far() > compiled_before:
            seconds = min(seconds, _timed_solve(oracle.mdp, method)[1])
    except NotConverged:
        return Entry(method, "exact", status=UNCONVERGED)
    exact = oracle.evaluation(oracle.optimal)
    visited = exact.frequency > 0
    share, error = exact.frequency[visited], solution.bias[visited] - exact.bias[visited]
    scores = {
        "gain": solution.start_gain,
        "gain_error": abs(solution.start_gain - exact.start_gain),
        "policy_gain": oracle.gain_of(solution.policy),
        "value_error": math.hypot(*(np.sqrt(share) * (error - share @ error))),
    }
    return Entry(method, "exact", scores={name: np.array([score]) for name, score in scores.items()}, seconds=seconds)


def _timed_solve(mdp: MDP, method: str) -> tuple[Solution, float]:
    """With nothing that an earlier solve found out about the transitions."""
    afresh = mdp if mdp.stages else replace(mdp, graph=TransitionGraph(mdp.transitions))
    with compiling(always=True):  # so that the times compare like with like
        started = time.perf_counter()
        return solve(afresh, method), time.perf_counter() - started
