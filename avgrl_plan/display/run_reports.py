"""Reports of runs, comparisons, logs and studies."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..support.statistics import with_error
from ..support.words import counted, number
from .report import Report, ReportTable, shown_rows

if TYPE_CHECKING:
    from ..experiments.comparison import Comparison, Entry
    from ..experiments.log import Log
    from ..experiments.runs import Runs
    from ..studies.results import Study

HEADLINE = ("gain", "policy_gain", "mean_reward", "value_error")
COMPARED = ["method", "gain", "gain error", "policy gain", "value error", "seconds"]
ERROR_DIGITS, SETTING_DIGITS = 2, 6  # an error matters only by its size; a setting should be as it was typed


def runs_report(runs: Runs) -> Report:
    count, fine = len(runs.gain), ~runs.diverged
    settings = [f"{name} {number(value, SETTING_DIGITS)}" for name, value in runs.settings.items()]
    facts = [
        ("method", ", ".join([f"{runs.algorithm} ({runs.mode})", *settings])),
        ("runs", f"{count:,} of {runs.steps:,} steps, seed {runs.seed}"),
    ]
    if not np.isnan(runs.exact_gain):
        facts.append(("fitted model's gain" if runs.mode == "replay" else "exact gain", number(runs.exact_gain)))
    if not fine.all():
        facts.append(("diverged", f"{runs.diverged.sum()} of {count} runs"))
    for name in HEADLINE:
        values = getattr(runs, name)[fine]
        if not np.isnan(values).all():
            facts.append((name.replace("_", " ").replace("reward", runs.objective), with_error(values)))
    report = Report(runs.title, facts, notes=list(runs.notes))
    if runs.mode == "replay" and runs.policies and fine[0]:
        policy = runs.policies[0]
        shown = np.array(shown_rows(len(policy)))
        rows = zip(policy.space.states.take(shown), policy.space.action_names.take(policy.codes[shown]), strict=True)
        report.tables.append(ReportTable(["state", "greedy action"], list(map(list, rows)), 2, len(policy)))
    if count > 1:
        report.notes.append("± is the standard error over runs.")
    return report


def comparison_report(comparison: Comparison) -> Report:
    incremental = [entry.runs for entry in comparison.methods if entry.runs]
    facts = [("exact gain", f"{number(comparison.exact_gain)}  ({comparison.mdp.objective})")]
    for gain in {runs.exact_gain for runs in incremental} - {comparison.exact_gain}:
        facts.append(("evaluated policy's gain", number(gain)))
    if incremental:
        facts.append(("updates", f"{comparison.steps:,} in each of {comparison.runs} runs"))
    rows = []
    for group, entries in itertools.groupby(comparison.methods, _group_of):
        rows.append([group.upper()])
        rows += [[f" {entry.name}", *_scores_in_words(entry)] for entry in entries]
    table = ReportTable(COMPARED, [row + [""] * (len(COMPARED) - len(row)) for row in rows])
    legend = "Means over runs, ± their standard error. Value error is the offset-free RMSVE; seconds are for one run."
    return Report(comparison.mdp.heading(), facts, [table], [legend, *_left_out(comparison.skipped)])


def _group_of(entry: Entry) -> str:
    return entry.kind if entry.kind == "exact" else f"{entry.kind}: {entry.task}"


def _scores_in_words(entry: Entry) -> list[str]:
    if entry.status != "ok":
        return [entry.status]
    scores = entry.scores
    return [
        with_error(scores["gain"]),
        number(float(scores["gain_error"].mean()), ERROR_DIGITS),
        with_error(scores["policy_gain"]),
        number(float(scores["value_error"].mean()), ERROR_DIGITS),
        f"{entry.seconds:.3f}",
    ]


def _left_out(skipped: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in skipped.items():
        by_reason.setdefault(reason.removeprefix(name).strip(), []).append(name)
    return [
        f"Left out: {', '.join(names)}. {'Each' if len(names) > 1 else 'It'} {reason}."
        for reason, names in by_reason.items()
    ]


def log_report(log: Log) -> Report:
    facts = [
        ("rows", f"{log.rows:,}"),
        ("model", log.model.size_in_words()),
        ("rows for a pair", f"least {log.visits.min():,}, median {np.median(log.visits):,.0f}"),
    ]
    return Report(log.path.name, facts + [("missing", gap) for gap in log.gaps()])


def study_report(study: Study) -> Report:
    rows = []
    for method, members in study.cells_by_method.items():
        best = study.best_cell(method)
        scores, failed = study.metrics[study.lead_metric][best], int(study.diverged[members].any(axis=1).sum())
        score = "diverged" if failed and np.isnan(scores).any() else with_error(scores)
        settings = settings_in_words(study.cells[best], study.cells[best]["varied"])
        rows.append([method, settings, score, str(len(members)), str(failed)])
    runs = f"{study.manifest['runs']} in each of {counted(len(study.cells), 'cell')}, seed {study.manifest['seed']}"
    header = ["method", "best settings", study.lead_metric.replace("_", " "), "cells", "diverged"]
    return Report(study.name, [("runs", runs), ("results", str(study.folder))], [ReportTable(header, rows, 2)])


def settings_in_words(cell: dict[str, Any], names: Sequence[str]) -> str:
    return ", ".join(f"{name} = {number(cell['settings'][name], SETTING_DIGITS)}" for name in names)
