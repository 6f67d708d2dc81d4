"""Reports of runs, comparisons, logs and studies."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..incremental.metrics import ACCURACY, UNCONVERGED
from ..incremental.rule import UNIFORM
from ..support.columns import as_json
from ..support.statistics import with_error
from ..support.words import FLOAT_DIGITS, counted, number, shortened
from .report import Report, ReportTable, shown_rows

if TYPE_CHECKING:
    from ..experiments.comparison import Comparison, Entry
    from ..experiments.log import Log
    from ..experiments.runs import Runs
    from ..studies.results import Study

HEADLINE = ("gain", "policy_gain", "mean_reward", "value_error")
COMPARED = ["method", "gain", "gain error", "policy gain", "optimal", "value error", "needed", "seconds"]
MARK = "*"  # in a table, on an estimate that has not converged
SCORE_DIGITS = 5  # as for a mean over runs
MOST_LISTED = 3  # items of a setting; more are only counted
ERROR_DIGITS, SETTING_DIGITS = 2, 6  # an error matters only by its size; a setting should be as it was typed


def runs_report(runs: Runs) -> Report:
    count, fine = len(runs.gain), ~runs.diverged
    chosen = runs.settings | ({"search": runs.search} if runs.search not in (None, UNIFORM) else {})
    settings = [f"{name} {_setting_in_words(value)}" for name, value in chosen.items()]
    facts = [
        ("method", ", ".join([f"{runs.algorithm} ({runs.mode})", *settings])),
        ("runs", f"{count:,} of {runs.steps:,} steps, seed {runs.seed}"),
    ]
    if runs.features is not None and runs.weights is not None:
        facts.insert(1, ("features", f"{shortened(runs.features)}; {counted(runs.weights[0].size, 'weight')}"))
    if not np.isnan(runs.exact_gain):
        facts.append(("fitted model's gain" if runs.mode == "replay" else "exact gain", number(runs.exact_gain)))
    if not fine.all():
        facts.append(("diverged", f"{runs.diverged.sum()} of {count} runs"))
    for name in HEADLINE:
        values = getattr(runs, name)[fine]
        if not np.isnan(values).all():
            mark = f"  ({UNCONVERGED})" if name == "gain" and runs.falls_short else ""
            facts.append((name.replace("_", " ").replace("reward", runs.objective), with_error(values) + mark))
    report = Report(runs.title, facts + _what_features_allow(runs) + _verdicts(runs), notes=list(runs.notes))
    if runs.falls_short and fine.any():
        report.notes.append(_advice(runs))
    if runs.mode == "replay" and runs.policies and fine[0]:
        policy = runs.policies[0]
        shown = np.array(shown_rows(len(policy)))
        rows = zip(policy.space.states.take(shown), policy.space.action_names.take(policy.codes[shown]), strict=True)
        report.tables.append(ReportTable(["state", "greedy action"], list(map(list, rows)), 2, len(policy)))
    if count > 1:
        report.notes.append("± is the standard error over runs.")
    return report


def _setting_in_words(value: Any) -> str:
    value = as_json(value)
    if isinstance(value, list) and len(value) > MOST_LISTED:
        return counted(len(value), "number")
    return shortened(number(value, SETTING_DIGITS))


def _what_features_allow(runs: Runs) -> list[tuple[str, str]]:
    facts = []
    if runs.best_value_error is not None:
        facts.append(("best value error", f"{number(runs.best_value_error, SCORE_DIGITS)}  (with any weights)"))
    if (fixed := runs.td_fixed_point) is not None:
        gain, error = number(fixed.gain, SCORE_DIGITS), number(fixed.value_error, SCORE_DIGITS)
        facts.append(("TD fixed point", f"gain {gain}, value error {error}"))
    return facts


def _verdicts(runs: Runs) -> list[tuple[str, str]]:
    if runs.converged is None:
        return [("converged", "not known, as there is no exact answer")]
    verdicts = {"converged": runs.converged} | ({"optimal policy": runs.optimal} if runs.policies else {})
    if len(runs.gain) == 1:
        return [(name, "yes" if holds[0] else "no") for name, holds in verdicts.items()]
    return [(name, f"{holds.sum():,.0f} of {len(holds):,} runs") for name, holds in verdicts.items()]


def _advice(runs: Runs) -> str:
    what = "its estimate and its policy's gain are" if runs.policies else "its estimate is"
    remedy = "more passes" if runs.mode == "replay" else "more steps"
    if runs.features is not None:
        remedy += ", richer features"
    if runs.search is not None:
        remedy += ", another search"
    return (
        f"A run has converged when {what} within {ACCURACY:.0%} of the exact gain. "
        f"It may need {remedy}, other settings, or a method whose assumptions suit the model."
    )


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
        rows += [[f" {entry_name(entry)}", *_scores_in_words(entry)] for entry in entries]
    table = ReportTable(COMPARED, [row + [""] * (len(COMPARED) - len(row)) for row in rows])
    legend = [
        "Means over runs, ± their standard error. Value error is the offset-free RMSVE; seconds are for one run.",
        "Optimal counts the runs with an optimal policy.",
        f"Needed is the median of the updates to stay within {ACCURACY:.0%}, with step sizes paced for runs this long.",
    ]
    if any(runs.falls_short for runs in incremental):
        legend.append(f"{MARK} Not converged: a run's estimate or policy is off by more than {ACCURACY:.0%}.")
    return Report(comparison.mdp.heading(), facts, [table], legend + _left_out(comparison.skipped))


def entry_name(entry: Entry) -> str:
    search = None if entry.runs is None else entry.runs.search
    return entry.name if search in (None, UNIFORM) else f"{entry.name}, {search}"


def _group_of(entry: Entry) -> str:
    return entry.kind if entry.kind == "exact" else f"{entry.kind}: {entry.task}"


def _scores_in_words(entry: Entry) -> list[str]:
    if entry.status == "diverged" or not entry.scores:
        return [entry.status]
    scores, optimal = entry.scores, entry.share("optimal")
    return [
        with_error(scores["gain"]) + ("" if entry.status == "ok" else MARK),
        number(float(scores["gain_error"].mean()), ERROR_DIGITS),
        with_error(scores["policy_gain"]),
        "-" if np.isnan(optimal) else f"{scores['optimal'].sum():.0f}/{len(scores['optimal'])}",
        number(float(scores["value_error"].mean()), ERROR_DIGITS),
        "-" if np.isnan(entry.updates_needed) else f"{entry.updates_needed:,.0f}",
        f"{entry.seconds:.3f}",
    ]


def _left_out(skipped: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in skipped.items():
        by_reason.setdefault(reason.removeprefix(name.split()[0]).strip(), []).append(name)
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
    lead = study.lead_metric.replace("_", " ")
    header, rows = ["method", "best settings", lead, "exact gain", "converged", "cells", "diverged"], []
    for model, methods in study.groups.items():
        if model:
            rows.append([shortened(model)] + [""] * (len(header) - 1))
        rows += [_study_row(study, model, method) for method in methods]
    runs = f"{study.manifest['runs']} in each of {counted(len(study.cells), 'cell')}, seed {study.manifest['seed']}"
    return Report(study.name, [("runs", runs), ("results", str(study.folder))], [ReportTable(header, rows, 2)])


def _study_row(study: Study, model: str, method: str) -> list[str]:
    members, best = study.groups[model][method], study.best_cell(method, model)
    scores, failed = study.metrics[study.lead_metric][best], int(study.diverged[members].any(axis=1).sum())
    converged = "-"
    if study.converged is not None and study.is_judged[best]:
        converged = f"{study.converged[best].sum()}/{study.converged.shape[1]}"
    return [
        f" {method}" if model else method,
        settings_in_words(study.cells[best], study.cells[best]["varied"]),
        "diverged" if failed and np.isnan(scores).any() else with_error(scores),
        number(float(study.exact_gains[best]), SCORE_DIGITS),
        converged,
        str(len(members)),
        str(failed),
    ]


def settings_in_words(cell: dict[str, Any], names: Sequence[str], group: str = "settings") -> str:
    return ", ".join(f"{name} = {shortened(number(cell[group][name], SETTING_DIGITS))}" for name in names)


def variant_name(cell: dict[str, Any]) -> str:
    """Of its model with its parameters; empty if the study has only the one."""
    parameters = (f"{name} = {number(value, FLOAT_DIGITS)}" for name, value in cell.get("parameters", {}).items())
    return ", ".join([cell.get("model", ""), *parameters])
