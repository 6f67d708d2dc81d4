"""`compare`: every applicable method against the exact answer."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import progress
from ..arrays import Floats
from ..errors import ModelError, NotApplicable, NotConverged, quoted, suggestion
from ..exact.driver import METHODS, solve
from ..files import FORMAT_VERSION
from ..incremental.catalogue import RULES
from ..incremental.rule import Rule
from ..jit import compile_from_now_on
from ..model import MDP
from ..report import Report, Result, Table, listed, number, records
from .methods import model_trial
from .runs import Runs, mean_and_error, with_error
from .yardstick import Yardstick

KINDS = {"exact": None, "planning": "plan", "learning": "learn"}
SCORES = ("gain", "gain_error", "policy_gain", "value_error")


@dataclass
class Entry:
    """One method's scores, each an array by run."""

    name: str
    kind: str
    task: str = "control"
    status: str = "ok"
    scores: dict[str, Floats] = field(default_factory=dict)
    seconds: float = np.nan  # for one run
    runs: Runs | None = None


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
    wanted = _Selection(only)
    compile_from_now_on()
    yardstick = Yardstick(mdp)
    result = Comparison(mdp, yardstick.evaluation(yardstick.optimal).start_gain, steps, runs)
    result.methods += [_exact_entry(yardstick, name) for name in METHODS if wanted.takes(name, "exact", "control")]
    jobs = [
        (kind, mode, rule)
        for kind, mode in KINDS.items()
        for task in ("control", "prediction")
        for rule in RULES.values()
        if mode in rule.modes and rule.kind == task and wanted.takes(rule.name, kind, task)
        if not (rule.on_policy and mode == "plan")
    ]
    policies = {
        "policy": yardstick.weights(policy),
        "behaviour": None if behaviour is None else yardstick.weights(behaviour),
    }
    for i, (kind, mode, rule) in enumerate(jobs):
        try:
            _check_practical(rule, mdp, named=rule.name in wanted.names)
            with progress.within(kind, i, len(jobs)):
                trial = model_trial(
                    yardstick, str(mode), rule, steps, policies if rule.kind == "prediction" else {}, force
                )
                found = trial.run(runs, seed, workers)
        except NotApplicable as error:
            result.skipped[rule.name] = str(error)
            continue
        scores, status = {name: getattr(found, name) for name in SCORES}, "diverged" if found.diverged.any() else "ok"
        result.methods.append(Entry(rule.name, kind, rule.kind, status, scores, float(found.seconds.mean()), found))
    if not result.methods:
        raise NotApplicable(next(iter(result.skipped.values()), "no method is of all the kinds asked for"))
    return result


class _Selection:
    def __init__(self, only: Iterable[str] | str) -> None:
        words = {
            word.strip().lower() for text in ([only] if isinstance(only, str) else only) for word in text.split(",")
        }
        self.kinds, self.tasks = words & set(KINDS), words & {"control", "prediction"}
        self.names = words - self.kinds - self.tasks
        for name in sorted(self.names - {*METHODS, *RULES}):
            raise ModelError(
                f"unknown method {quoted(name)}{suggestion(name, [*METHODS, *RULES, *KINDS, 'control', 'prediction'])}"
            )

    def takes(self, name: str, kind: str, task: str) -> bool:
        """A kind narrows the named methods that can be of that kind, and otherwise adds its own."""
        by_group = (kind in self.kinds or not self.kinds) and (task in self.tasks or not self.tasks)
        if name in self.names:
            return by_group or kind == "exact" or self.kinds <= {"exact"}
        return by_group and (not self.names or (kind == "exact" and kind in self.kinds))


def _check_practical(rule: Rule, mdp: MDP, named: bool) -> None:
    if not named and rule.practical_states and mdp.moves.states > rule.practical_states:
        raise NotApplicable(f"{rule.name} is slow on a model this large; ask for it with --only")


def _exact_entry(yardstick: Yardstick, method: str) -> Entry:
    mdp, seconds = yardstick.mdp, np.inf
    try:
        for _ in range(2):  # a quick solve is mostly loading and compiling the first time
            started = time.perf_counter()
            solution = solve(mdp, method)
            if (seconds := min(seconds, time.perf_counter() - started)) > 1:
                break
    except NotConverged:
        return Entry(method, "exact", status="not converged")
    exact = yardstick.evaluation(yardstick.optimal)
    visited = exact.frequency > 0
    share, error = exact.frequency[visited], solution.bias[visited] - exact.bias[visited]
    value_error = math.hypot(*(np.sqrt(share) * (error - share @ error)))
    scores = (
        solution.start_gain,
        abs(solution.start_gain - exact.start_gain),
        yardstick.gain_of(solution.policy),
        value_error,
    )
    return Entry(
        method, "exact", scores={name: np.array([x]) for name, x in zip(SCORES, scores, strict=True)}, seconds=seconds
    )


class Comparison(Result):
    """`methods` lists an `Entry` for each method that ran, and `skipped` says why the others did not."""

    def __init__(self, mdp: MDP, exact_gain: float, steps: int, runs: int) -> None:
        self.mdp, self.exact_gain, self.steps, self.runs = mdp, exact_gain, int(steps), runs
        self.methods: list[Entry] = []
        self.skipped: dict[str, str] = {}

    def columns(self) -> dict[str, list[Any]]:
        table = {name: [getattr(entry, name) for entry in self.methods] for name in ("name", "kind", "task", "status")}
        for name in SCORES:
            means, errors = zip(
                *(mean_and_error(entry.scores.get(name, np.array([np.nan]))) for entry in self.methods), strict=True
            )
            table |= {name: listed(means), f"{name}_se": listed(errors)}
        updates = [entry.runs and entry.runs.steps for entry in self.methods]
        return table | {"updates": updates, "seconds": listed([entry.seconds for entry in self.methods])}

    def to_dict(self) -> dict[str, Any]:
        about = {
            "format": FORMAT_VERSION,
            "objective": self.mdp.objective,
            "exact_gain": self.exact_gain,
            "steps": self.steps,
            "runs": self.runs,
        }
        return about | {"methods": records(self.columns()), "skipped": self.skipped}

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of each incremental method's errors against its updates."""
        from .figures import plot_comparison

        return plot_comparison(
            self.mdp.name, [(entry.kind, entry.task, entry.runs) for entry in self.methods if entry.runs], path
        )

    def report(self) -> Report:
        facts = [("exact gain", f"{number(self.exact_gain)}  ({self.mdp.objective})")]
        predicted = {entry.runs.exact_gain for entry in self.methods if entry.runs and entry.task == "prediction"} - {
            self.exact_gain
        }
        facts += [("evaluated policy's gain", number(gain)) for gain in predicted]
        facts += [("updates", f"{self.steps:,} in each of {self.runs} runs")] * any(
            entry.runs for entry in self.methods
        )
        rows, group = [], None
        for entry in self.methods:
            if group != (group := entry.kind if entry.kind == "exact" else f"{entry.kind}: {entry.task}"):
                rows.append([group.upper(), *[""] * 5])
            rows.append([f" {entry.name}", *self._cells(entry)])
        reasons: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            reasons.setdefault(reason.removeprefix(name).strip(), []).append(name)
        notes = [
            f"Left out: {', '.join(names)}. {'Each' if len(names) > 1 else 'It'} {reason}."
            for reason, names in reasons.items()
        ]
        legend = (
            "Means over runs, ± their standard error. Value error is the offset-free RMSVE; seconds are for one run."
        )
        table = Table(["method", "gain", "gain error", "policy gain", "value error", "seconds"], rows)
        return Report(self.mdp.heading(), facts, [table], [legend, *notes])

    def _cells(self, entry: Entry) -> list[str]:
        if entry.status != "ok":
            return [entry.status, "", "", "", ""]
        scores = entry.scores
        errors = [number(float(scores[name].mean()), 2) for name in ("gain_error", "value_error")]
        return [
            with_error(scores["gain"]),
            errors[0],
            with_error(scores["policy_gain"]),
            errors[1],
            f"{entry.seconds:.3f}",
        ]
