"""The report of sample paths."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..support.statistics import with_error
from ..support.words import number
from .exact_reports import rows_shown, unit_of_gain
from .report import Report, ReportTable, shown_rows

if TYPE_CHECKING:
    from ..analysis.paths import Paths

DIGITS = 6  # of a time or a payment


def paths_report(paths: Paths) -> Report:
    (runs, steps), mdp = paths.pair.shape, paths.mdp
    facts = [
        ("policy", paths.policy_name or "as given"),
        ("runs", f"{runs:,} of {steps:,} steps, seed {paths.seed}"),
        ("mean", f"{with_error(paths.mean_reward)}  ({unit_of_gain(mdp)})"),
    ]
    columns = paths.columns_for(np.array(shown_rows(runs * steps)))
    texts = ["run", "step", "state", "action"] if runs > 1 else ["step", "state", "action"]
    header = [*texts, *(name for name in ("time", "duration", mdp.objective) if name in columns)]
    rows = [[number(cell, DIGITS) for cell in row] for row in zip(*(columns[name] for name in header), strict=True)]
    notes = rows_shown(len(rows), runs * steps, "steps")
    if runs > 1:
        notes.append("± is the standard error over runs.")
    return Report(mdp.heading(), facts, [ReportTable(header, rows, len(texts), runs * steps)], notes)
