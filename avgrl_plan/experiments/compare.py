"""`compare`: every applicable method against the exact answer."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..analysis.solution import Solution
from ..analysis.solve import solve
from ..errors import ModelError, NotApplicable, NotConverged, TooLarge, quoted, suggestion
from ..exact.catalogue import SOLVERS
from ..graph.transition_graph import TransitionGraph
from ..incremental.catalogue import RULES
from ..incremental.rule import Rule
from ..model.mdp import MDP
from ..support import progress
from ..support.jit import compiling
from .comparison import SCORES, Comparison, Entry
from .oracle import Oracle
from .preparation import model_trial

MODES = {"planning": "plan", "learning": "learn"}
KINDS = ("exact", *MODES)
TASKS = ("control", "prediction")
QUICK_SOLVE = 1.0  # seconds; such a solve is timed twice, as its first time is mostly loading and compiling
NEEDS_THE_TABLE = "needs a table that is too large for this model"


def compare(
    mdp: MDP,
    *,
    only: Iterable[str] | str = (),
    steps: int = 1_000_000,
    runs: int = 6,
    seed: int = 0,
    policy: Any = None,
    behaviour: Any = None,
    workers: int | None = None,
    force: bool = False,
) -> Comparison:
    """Run the exact solvers, planners and learners with their default settings.

    `only` picks methods, kinds ("exact", "planning", "learning") and tasks ("control", "prediction").
    Prediction methods evaluate `policy`, by default the optimal one.
    """
    wanted, oracle = _Selection(only), Oracle(mdp)
    with compiling(always=True):  # so that the times compare like with like
        exact_gain = oracle.evaluation(oracle.optimal).start_gain
        entries, skipped = [], {}
        for name in SOLVERS:
            try:
                entries += [_exact_entry(oracle, name)] if wanted.takes(name, "exact", "control") else []
            except TooLarge:
                skipped[name] = f"{name} {NEEDS_THE_TABLE}"
    policies = {"policy": oracle.policy(policy), "behaviour": None if behaviour is None else oracle.policy(behaviour)}
    jobs = wanted.jobs()
    for i, (kind, rule) in enumerate(jobs):
        try:
            _check_practical(rule, mdp, named=rule.name in wanted.names)
            settings = policies if rule.kind == "prediction" else {}
            with progress.within(kind, i, len(jobs)):
                found = model_trial(oracle, MODES[kind], rule, steps, settings, force).run(runs, seed, workers)
        except NotApplicable as error:
            skipped[rule.name] = str(error)
            continue
        except TooLarge:
            skipped[rule.name] = f"{rule.name} {NEEDS_THE_TABLE}"
            continue
        scores = {name: getattr(found, name) for name in SCORES}
        status = "diverged" if found.diverged.any() else "ok"
        entries.append(Entry(rule.name, kind, rule.kind, status, scores, float(found.seconds.mean()), found))
    if not entries:
        raise NotApplicable(next(iter(skipped.values()), "no method is of all the kinds asked for"))
    return Comparison(mdp, exact_gain, int(steps), runs, entries, skipped)


class _Selection:
    def __init__(self, only: Iterable[str] | str) -> None:
        words = {
            word.strip().lower() for text in ([only] if isinstance(only, str) else only) for word in text.split(",")
        }
        self.kinds, self.tasks = words & set(KINDS), words & set(TASKS)
        self.names = words - self.kinds - self.tasks
        for name in sorted(self.names - {*SOLVERS, *RULES}):
            raise ModelError(f"unknown method {quoted(name)}{suggestion(name, [*SOLVERS, *RULES, *KINDS, *TASKS])}")

    def jobs(self) -> list[tuple[str, Rule]]:
        """Each kind with its rules, in the order of the report."""
        return [
            (kind, rule)
            for (kind, mode), task, rule in itertools.product(MODES.items(), TASKS, RULES.values())
            if mode in rule.modes and rule.kind == task and self.takes(rule.name, kind, task)
            if not (rule.on_policy and mode == "plan")
        ]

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
        solution, seconds = _timed_solve(oracle.mdp, method)
        if seconds <= QUICK_SOLVE:
            seconds = min(seconds, _timed_solve(oracle.mdp, method)[1])
    except NotConverged:
        return Entry(method, "exact", status="not converged")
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
    started = time.perf_counter()
    return solve(afresh, method), time.perf_counter() - started
