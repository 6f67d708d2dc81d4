"""Reports of constrained solutions, frontiers, indices and discounted solutions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..errors import quoted
from ..model.lottery import Lottery
from ..model.mdp import MDP
from ..model.policy import Policy
from ..support.words import FLOAT_DIGITS, counted, listing, number
from .exact_reports import TABLE_DIGITS, end_facts, mean_facts, notes_on_ends, rows_shown, unit_of_gain
from .policy_summary import choice_in_words, policy_in_lines
from .report import Report, ReportTable, shown_rows, under_one_label

if TYPE_CHECKING:
    from ..analysis.constrained_solution import ConstrainedSolution, MetConstraint
    from ..analysis.discounted_solution import DiscountedSolution, Discounts
    from ..analysis.frontier import Frontier
    from ..analysis.whittle import WhittleIndices

PRICE_DIGITS = 6  # where many policies nearly tie, a gain of eight digits settles no more of a price
ROUGH_DIGITS = 3  # of a price that a tolerance leaves open
INDEX_DIGITS = 7  # which the checks on an index leave sure
LOTTERY_IN_WORDS = ["no stationary policy was found that earns this;", "draw one of these at the start, and keep to it"]


def constrained_report(solution: ConstrainedSolution) -> Report:
    mdp, limited = solution.mdp, {constraint.measure for constraint in solution.constraints}
    facts = [
        ("gain", f"{number(solution.start_gain)}  ({unit_of_gain(mdp)}, from the start)"),
        ("bounds", " to ".join(map(repr, solution.bounds))),
        *under_one_label("limits", [_limit_in_words(met, solution.tolerance) for met in solution.constraints]),
        *mean_facts({name: mean for name, mean in solution.measures.items() if name not in limited}),
        *end_facts(solution.evaluation),
        ("method", f"{solution.method}: {counted(solution.solves, 'solve')} with prices"),
    ]
    if isinstance(solution.policy, Lottery):
        policies = solution.policy.policies
        header = [
            f"policy {i}: {number(100 * p, TABLE_DIGITS)}%" for i, p in enumerate(solution.policy.probabilities, 1)
        ]
        facts += under_one_label("lottery", LOTTERY_IN_WORDS)
    else:
        policies, header = (solution.policy,), ["action"]
        facts += under_one_label(
            "policy",
            policy_in_lines(mdp, solution.policy, lambda: solution.evaluation.visited) or _draws(mdp, solution.policy),
        )
    states = np.array(shown_rows(len(mdp.states)))
    actions = ([choice_in_words(choice, TABLE_DIGITS) for choice in policy.named(states)] for policy in policies)
    rows = list(map(list, zip(mdp.states.take(states), *actions, strict=True)))
    table = ReportTable(["state", *header], rows, 1 + len(header), len(mdp.states))
    return Report(
        mdp.heading(), facts, [table], notes_on_ends(solution.evaluation) + rows_shown(len(rows), len(mdp.states))
    )


def _limit_in_words(constraint: MetConstraint, tolerance: float | None) -> str:
    measure, comparison, limit, value, price = constraint
    shown = number(price, PRICE_DIGITS) if tolerance is None else f"about {number(price, ROUGH_DIGITS)}"
    outcome = f"it is {number(value, TABLE_DIGITS)}, at a price of {shown}"
    return f"{measure} {comparison} {number(limit, FLOAT_DIGITS)}: {outcome}"


def _draws(mdp: MDP, policy: Policy) -> list[str]:
    drawing = np.flatnonzero(np.bincount(policy.choices.state) > 1)
    return [f"draws in {listing(mdp.states.take(drawing))}"] if len(drawing) else []


def frontier_report(frontier: Frontier) -> Report:
    mdp, count = frontier.mdp, len(frontier.points)
    accuracy = "all the corners" if frontier.is_whole else f"within {frontier.tolerance:.1e} of each range"
    values = [point.value for point in frontier.points]
    digits = TABLE_DIGITS if len({number(value, TABLE_DIGITS) for value in values}) == count else FLOAT_DIGITS
    slopes = [*frontier.slopes, np.nan]
    rows = [
        [
            number(frontier.points[i].value, digits),
            number(frontier.points[i].gain),
            number(slopes[i], PRICE_DIGITS),
        ]
        for i in shown_rows(count)
    ]
    facts = [("gain", f"{unit_of_gain(mdp)}, from the start"), ("points", f"{count:,}, {accuracy}")]
    facts += under_one_label("left out", list(map(str, mdp.constraints)))
    table = ReportTable([frontier.measure, "gain", "slope to the next"], rows, 0, count)
    return Report(mdp.heading(), facts, [table], rows_shown(len(rows), count, "points"))


def whittle_report(indices: WhittleIndices) -> Report:
    mdp = indices.mdp
    facts = [("active", indices.active), ("indexable", "yes" if indices.indexable else "no")]
    if (witness := indices.witness) is not None:
        charges = (number(charge, INDEX_DIGITS) for charge in (witness.passive_at, witness.active_at))
        account = "state {} is better passive at a charge of {}, and better active at {}"
        return Report(mdp.heading(), [*facts, ("witness", account.format(quoted(witness.state), *charges))])
    states = shown_rows(len(mdp.states))
    rows = [[mdp.states[state], number(float(indices.index[state]), INDEX_DIGITS)] for state in states]
    table = ReportTable(["state", "index"], rows, 1, len(mdp.states))
    return Report(mdp.heading(), facts, [table], rows_shown(len(rows), len(mdp.states)))


def discounted_report(solution: DiscountedSolution) -> Report:
    mdp = solution.mdp
    meaning = f"total {mdp.objective} from the start, discounted by {solution.discount}"
    own, optimal = number(solution.policy_gain), number(solution.optimal_gain)
    facts = [
        ("value", f"{number(solution.start_value)}  ({meaning})"),
        ("bounds", "exact" if solution.is_exact else " to ".join(map(repr, solution.bounds))),
        ("long run", f"this policy's gain is {own}, and the optimal gain {optimal}"),
        ("loss", f"{number(solution.loss, PRICE_DIGITS)}  ({unit_of_gain(mdp)})"),
        ("method", f"{solution.method}: {solution.steps}"),
        *under_one_label("policy", policy_in_lines(mdp, solution.policy, lambda: None)),
    ]
    states = np.array(shown_rows(len(mdp.states)))
    values = (number(value, TABLE_DIGITS) for value in solution.value[states].tolist())
    rows = list(map(list, zip(mdp.states.take(states), solution.policy.named(states), values, strict=True)))
    table = ReportTable(["state", "action", "value"], rows, 2, len(mdp.states))
    return Report(mdp.heading(), facts, [table], rows_shown(len(rows), len(mdp.states)))


def discounts_report(discounts: Discounts) -> Report:
    mdp = discounts[0].mdp
    rows = [
        [str(one.discount), number(one.start_value), number(one.policy_gain), number(one.loss, PRICE_DIGITS)]
        for one in discounts
    ]
    facts = [("optimal gain", f"{number(discounts[0].optimal_gain)}  ({unit_of_gain(mdp)})")]
    return Report(mdp.heading(), facts, [ReportTable(["discount", "value", "policy's gain", "loss"], rows)])
