"""Reports of solutions, evaluations and sweeps."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..chains.accuracy import TIE
from ..chains.problem import typical
from ..model.mdp import MDP, reward_sample
from ..structure.classes import Classes
from ..support.columns import records
from ..support.words import counted, number
from .class_reports import classes_in_a_line
from .policy_summary import policy_in_lines
from .report import Report, ReportTable, shown_rows, under_one_label

if TYPE_CHECKING:
    from ..analysis.by_state import ByState
    from ..analysis.evaluation import Evaluation
    from ..analysis.evaluations import Evaluations
    from ..analysis.gaps import Benchmark
    from ..analysis.solution import Solution

TABLE_DIGITS = 8  # what is promised of the gain
GAP_DIGITS = 6  # and of a difference of two gains, or of what rests on the bias
ENDS_SHOWN = 6  # variables
NEGLIGIBLE_TIME = 1e-9  # at the top of a range: so little hardly shows in the gain
LEAST_CUT_OFF = 10  # a shorter range is more likely to be a list of grades
LEAST_SHARE = 1e-7  # that is written out
WIDER = (1, 1.5, 2)  # times a cut-off, which shows a trend before the states grow too many


def solution_report(solution: Solution) -> Report:
    mdp = solution.mdp
    if solution.is_exact:
        bounds = f"exact; about {float(solution.start_gain):.15g}"
    else:
        bounds = " to ".join(map(repr, solution.bounds))
    facts = [
        ("gain", _gain_in_words(solution)),
        ("bounds", bounds),
        *mean_facts(solution.measures),
        *end_facts(solution.evaluation),
        ("method", f"{solution.method}: {solution.steps}"),
        *under_one_label("policy", policy_in_lines(mdp, solution.policy, lambda: solution.evaluation.visited)),
    ]
    if mdp.stages is None:  # the classes need the whole table
        facts.insert(0, ("class", classes_in_a_line(Classes(mdp))))
    return _with_states(
        solution, facts, ["state", "action"], _notes_on_bias(solution) + notes_on_ends(solution.evaluation)
    )


def evaluation_report(evaluation: Evaluation) -> Report:
    classes = counted(evaluation.recurrent_classes, "recurrent class", "recurrent classes")
    facts = [
        ("policy", f"{evaluation.policy_name or 'as given'}, with {classes}"),
        ("gain", _gain_in_words(evaluation)),
    ]
    facts += [("breaks", constraint) for constraint in evaluation.broken_constraints]
    if evaluation.optimum is not None and evaluation.broken_constraints:
        facts.append(("optimal", f"{number(evaluation.optimum.gain)}, within the constraints"))
    elif evaluation.optimum is not None:
        facts.append(("gap", gap_in_words(evaluation.optimum, evaluation.start_gain)))
    if not math.isnan(variance := evaluation.variance_to_report()):
        facts.append(("variance", _variance_in_words(variance, evaluation.mdp)))
    facts += mean_facts(evaluation.measures) + end_facts(evaluation)
    notes = _notes_on_bias(evaluation) + notes_on_ends(evaluation)
    if obstacle := evaluation.if_sure(lambda: evaluation.frequency).obstacle:
        notes.append(_sentence(obstacle))
    if evaluation.is_reached_part:
        notes.append("Only the states that the policy reaches from the start were built.")
    return _with_states(evaluation, facts, ["state"], notes)


def evaluations_report(evaluations: Evaluations) -> Report:
    mdp, optimum = evaluations[0].mdp, evaluations.optimum
    header = ["policy", "gain", *(["gap", "%"] if optimum else []), "variance", *evaluations[0].measures]
    rows = []
    for one in evaluations:
        gaps = [] if optimum is None else [number(one.gap, GAP_DIGITS), percent(optimum.relative_gap(one.start_gain))]
        variance = number(one.variance_to_report(), GAP_DIGITS)
        rows.append([one.policy_name, number(one.start_gain), *gaps, variance, *map(number, one.measures.values())])
    facts = [] if optimum is None else [("optimal gain", number(optimum.gain))]
    title = mdp.title if any(one.is_reached_part for one in evaluations) else mdp.heading()
    notes = [f"{one.policy_name} breaks {constraint}." for one in evaluations for constraint in one.broken_constraints]
    return Report(title, facts, [ReportTable(header, rows)], [f"The gain is the {unit_of_gain(mdp)}.", *notes])


def gap_in_words(optimum: Benchmark, gain: Any) -> str:
    gap, share, best = optimum.gap(gain), optimum.relative_gap(gain), f"the optimal {number(optimum.gain)}"
    if not gap:
        return "0: the policy is optimal"
    side = "above" if gain > optimum.gain else "below"
    return f"{number(gap, GAP_DIGITS)}: {'' if share is None else percent(abs(share)) + ' '}{side} {best}"


def percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return "-"
    if 0 < share < LEAST_SHARE:
        return f"under {percent(LEAST_SHARE)}"
    if abs(share) >= 0.01:
        return f"{100 * share:.1f}%"
    return f"{np.format_float_positional(100 * share + 0.0, 2, fractional=False, trim='-')}%"


def _variance_in_words(variance: float, mdp: MDP) -> str:
    if math.isinf(variance):
        return "infinite: chance decides which gain is earned"
    return f"{number(variance, GAP_DIGITS)}  (of the total {unit_of_gain(mdp).replace(' per ', ', per ')})"


def end_facts(evaluation: Evaluation) -> list[tuple[str, str]]:
    """Of many variables, those that are most often at their top."""
    ends = evaluation.ends_to_report()
    shown = sorted(ends, key=lambda name: -ends[name].at_high)[:ENDS_SHOWN]
    lines = [
        f"{name}: {percent(own.at_low)} at {number(own.low)}, {percent(own.at_high)} at {number(own.high)}"
        for name, own in ends.items()
        if name in shown
    ]
    return under_one_label("time", lines)


def notes_on_ends(evaluation: Evaluation) -> list[str]:
    """A range that ends at a parameter is often an endless one, cut off."""
    ends = evaluation.ends_to_report()
    for name in sorted(ends, key=lambda name: -ends[name].at_high):
        parameter, high = evaluation.mdp.namespace.parameter_at_top(name), ends[name].high
        if parameter is not None and ends[name].at_high > NEGLIGIBLE_TIME and high >= LEAST_CUT_OFF:
            sweep = f"--set {parameter[0]}={','.join(str(round(parameter[1] * factor)) for factor in WIDER)}"
            return [f"If {name} is only cut off at {number(high)}, see whether the gain settles: {sweep}"]
    return []


def gain_as_a_rate(mdp: MDP, gain: Any) -> str:
    """Such as "cost 5.92 per step"."""
    return unit_of_gain(mdp).replace(" per ", f" {float(gain):.6g} per ")


def mean_facts(means: Mapping[str, float]) -> list[tuple[str, str]]:
    return [("mean", f"{expression}: {number(mean)}") for expression, mean in means.items()]


def unit_of_gain(mdp: MDP) -> str:
    return f"{mdp.objective} per {'step' if mdp.duration is None else 'unit of time'}"


def rows_shown(shown: int, total: int, what: str = "states") -> list[str]:
    return (
        [f"{shown} of {total:,} {what} shown; --output FILE or .save(FILE) writes them all."] if shown < total else []
    )


def _with_states(result: ByState, facts: list[tuple[str, str]], text_columns: list[str], notes: list[str]) -> Report:
    states = len(result.gain)
    columns = result.columns_for(np.array(shown_rows(states)))
    sizes = np.array([abs(bias) for bias in columns["bias"] if isinstance(bias, float)])
    noise = TIE * min(typical(reward_sample(result.mdp)), typical(sizes))  # below the accuracy of the solve
    columns["bias"] = [0.0 if isinstance(bias, float) and abs(bias) <= noise else bias for bias in columns["bias"]]
    if not _gain_varies(result):
        del columns["gain"]
    header = [*text_columns, *(name for name in columns if name not in text_columns)]
    rows = [[_cell(row[name]) for name in header] for row in records(columns)]
    notes = [*notes, *rows_shown(len(rows), states)]
    return Report(result.mdp.heading(), facts, [ReportTable(header, rows, len(text_columns), states)], notes)


def _cell(value: Any) -> str:
    return "-" if value is None else number(value, TABLE_DIGITS)


def _notes_on_bias(result: ByState) -> list[str]:
    bias, obstacle = result.if_sure(lambda: result.bias)
    if obstacle:
        return [_sentence(obstacle)]
    if bias.dtype != object and (count := np.count_nonzero(np.isinf(bias))):
        return [
            f"The bias is too large for floating point in {count:,} of the states: "
            "they take astronomically long to leave."
        ]
    return []


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _gain_varies(result: ByState) -> bool:
    return number(result.gain.min()) != number(result.gain.max())


def _gain_in_words(result: ByState) -> str:
    where = ", from the start" if _gain_varies(result) else ""
    return f"{number(result.start_gain)}  ({unit_of_gain(result.mdp)}{where})"
