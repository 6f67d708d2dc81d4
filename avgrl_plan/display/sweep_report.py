"""The report of a sweep."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..support.words import number, shortened
from .exact_reports import gap_in_words, percent
from .report import Report, ReportTable

if TYPE_CHECKING:
    from ..analysis.swept import Sweep

MOST_ROWS = 200  # a few screens; of more, only the best are shown
MEASURE_DIGITS = 6  # so that several fit in a row


def sweep_report(sweep: Sweep) -> Report:
    is_best, has_several = sweep.is_best, len(set(sweep.policies)) > 1
    columns = {name: [shortened(str(point[name])) for point in sweep.points] for name in sweep.parameters}
    others = {"policy": list(map(shortened, sweep.policies))} if has_several else {}
    text_columns = len(columns) + len(others)
    others["gain"] = ["infeasible" if math.isnan(gain) else number(gain) for gain in sweep.gain]
    if any(sweep.optima):
        others["gap"] = [
            percent(best and best.relative_gap(gain)) for best, gain in zip(sweep.optima, sweep.gain, strict=True)
        ]
    means = {name: [number(mean, MEASURE_DIGITS) for mean in own] for name, own in sweep.measures.items()}
    last = {"states": [f"{states:,}" if states else "-" for states in sweep.states]}
    if not all(map(math.isnan, sweep.at_top)):
        last["at the top"] = list(map(percent, sweep.at_top))
    if sweep.policies:
        last[""] = [
            "best" if flag else "" if is_feasible else "infeasible"
            for flag, is_feasible in zip(is_best, sweep.feasible, strict=True)
        ]
    parts = [*columns.items(), *others.items(), *means.items(), *last.items()]
    rows = list(map(list, zip(*(cells for _, cells in parts), strict=True)))
    notes = (
        ["At the top is the most time that any variable spends at a top that is swept."] if "at the top" in last else []
    )
    if len(rows) > MOST_ROWS:
        shown = [row for row, flag in zip(rows, is_best, strict=True) if flag] if sweep.policies else rows
        notes.append(
            f"{min(len(shown), MOST_ROWS)} of {len(rows):,} rows shown; --output FILE or .save(FILE) writes them all."
        )
        rows = shown[:MOST_ROWS]
    table = ReportTable([heading for heading, _ in parts], rows, text_columns)
    what = "gain" if sweep.policies else "optimal gain"
    return Report(
        f"{sweep.name}: {what} ({sweep.objective}) by {', '.join(sweep.parameters)}", _facts(sweep), [table], notes
    )


def _facts(sweep: Sweep) -> list[tuple[str, str]]:
    facts = [("policy", sweep.policies[0])] if len(set(sweep.policies)) == 1 else []
    if sweep.policies and sum(sweep.is_best) == 1:
        row = sweep.is_best.index(True)
        choice = ", ".join(f"{name} = {value}" for name, value in sweep.points[row].items())
        facts.append(("best", f"{choice}: {number(sweep.gain[row])}  ({sweep.unit})"))
        if (optimum := sweep.optima[row]) is not None:
            facts.append(("gap", gap_in_words(optimum, sweep.gain[row])))
    return facts
