"""What each choice adds to the mean over time of an expression."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from .. import limits
from ..model.amounts import Amounts
from ..model.choices import Choices
from ..model.mdp import MDP
from ..model.measure import Measure
from ..model.option_ends import along_options
from ..support import progress
from ..support.arrays import Floats, Indices, frozen, lengths, offsets, owners, ranges, segment_slices
from ..support.row_arrays import rows_of
from .branching.branches import added
from .expanding.pieces import Expander
from .expressions.scope import SLICE_ROWS
from .expressions.syntax import Expression
from .quantity import Events, Quantity

# An instant payment is the limit of a huge rate for a short time. These dwarf any threshold, yet may be squared.
HUGE_RATES = (2.0**120, 2.0**150)


def long_run_mean(mdp: MDP, text: str, choices: Choices, rate: Floats) -> float:
    """`rate` is how often each of a policy's choices is made, per unit of time.

    Besides the model's own names, the expression may use `state`, `action`, and each measure's rate.
    """
    if mdp.runs_options:
        amounts = expression_measure(mdp, text).payments(mdp.transitions, mdp.timing).mean(mdp.transitions)
        return float(rate @ amounts[mdp.space.pairs_taking(choices.state, choices.code)])
    made = np.flatnonzero(rate)
    pairs = None if mdp.stages else mdp.space.pairs_taking(choices.state[made], choices.code[made])
    value, duration, at_once = _by_choice(mdp, Quantity(mdp, text), choices.state[made], choices.code[made], pairs)
    return float((rate[made] * (value * duration + at_once)).sum())


def expression_measure(mdp: MDP, text: str) -> Measure:
    """The measure that has the same long-run mean, under every policy."""
    if text in mdp.measures and text not in mdp.definitions:
        return mdp.measures[text]
    if (beneath := mdp.underlying) is not None and mdp.runs_options:
        payments = expression_measure(beneath, text).payments(beneath.transitions, beneath.timing)
        return Measure(Amounts(frozen(along_options(mdp, payments.mean(beneath.transitions)))))
    quantity, pairs = Quantity(mdp, text), np.arange(mdp.transitions.pairs)
    value, _, at_once = _by_choice(mdp, quantity, owners(mdp.first_pair), mdp.space.action_codes(), pairs)
    if not max(abs(value).max(), abs(at_once).max()) <= limits.MAGNITUDE:
        raise quantity.expression.error(f"its size must be at most {limits.MAGNITUDE:g}")
    return Measure(Amounts(frozen(at_once) if at_once.any() else None), rate=Amounts(frozen(value)))


def _by_choice(
    mdp: MDP, quantity: Quantity, state: Indices, code: Indices, pairs: Indices | None
) -> tuple[Floats, Floats, Floats]:
    """The mean value while it lasts, how long that is, and what an instant one adds. In stages there are no pairs."""
    count = len(state)
    duration = np.ones(count) if mdp.duration is None or pairs is None else mdp.duration[pairs]
    choices = Events(np.arange(count), state, code, np.ones(count), duration, np.zeros((count, 0)))
    parts: Iterable[Events]
    if not quantity.measures:
        parts = _in_slices(choices)
    elif pairs is None:
        parts = _by_expanding(mdp, choices, quantity.measures)
    else:
        parts = _from_table(mdp, choices, pairs, quantity.measures)
    value, at_once = np.zeros((2, count))
    for events in parts:
        timed = rows_of(events, events.duration > 0)
        np.add.at(value, timed.choice, timed.chance * quantity.value(timed))
        size = abs(events.paid).max(axis=1, initial=0)
        if (is_instant := (events.duration == 0) & (size > 0)).any():
            instant, size = rows_of(events, is_instant), size[is_instant]
            slopes = (quantity.value(instant._replace(duration=size / huge)) / huge for huge in HUGE_RATES)
            limit = _limit(quantity.expression, " and ".join(quantity.measures), *slopes)
            np.add.at(at_once, instant.choice, instant.chance * size * limit)
    return value, duration, at_once


def _in_slices(events: Events) -> Iterator[Events]:
    return (rows_of(events, slice(i, i + SLICE_ROWS)) for i in range(0, len(events.choice), SLICE_ROWS))


def _from_table(mdp: MDP, choices: Events, pairs: Indices, measures: list[str]) -> Iterator[Events]:
    transitions = mdp.transitions
    payments = [mdp.payments(name if name in mdp.measures else None) for name in measures]
    if all(amounts.by_outcome is None for amounts in payments):
        means = np.column_stack([amounts.mean(transitions)[pairs] for amounts in payments])
        yield from _in_slices(choices._replace(paid=means))
        return
    # The mean of f(reward) is not f of the mean.
    paid = [amounts.each_outcome(transitions) for amounts in payments]
    counts = lengths(transitions.first_outcome)[pairs]
    for some, _, _ in segment_slices(offsets(counts)):
        outcomes, first = ranges(transitions.first_outcome[pairs[some]], counts[some])
        yield rows_of(choices, some.start + owners(first))._replace(
            chance=transitions.probability[outcomes], paid=np.column_stack([amounts[outcomes] for amounts in paid])
        )


def _by_expanding(mdp: MDP, choices: Events, measures: list[str]) -> Iterator[Events]:
    """In a model in stages, each step takes one unit of time."""
    rules, states = mdp.namespace.rules, mdp.namespace.states
    expander = Expander(rules.paying_alone(with_objective=mdp.objective in measures), states)
    for row, _, (outcomes, *_) in expander.of_pairs(states.cells_of(choices.state), choices.code):
        progress.report("going through the policy's outcomes", row[0] / len(choices.state))
        paid = added(outcomes.lump_sum, outcomes.reward_rate)
        columns: dict[str, Floats] = {mdp.objective: np.zeros(len(outcomes.pair)) if paid is None else paid}
        if outcomes.counted is not None:
            columns |= zip(rules.program.counted, outcomes.counted.T, strict=True)
        yield rows_of(choices, row[outcomes.pair])._replace(
            chance=outcomes.weight, paid=np.column_stack([columns[name] for name in measures])
        )


def _limit(expression: Expression, paid: str, first: Floats, second: Floats) -> Floats:
    """What an instant payment adds for each unit paid, from the expression's ratio to two huge rates."""
    if (abs(second) > 2 * abs(first)).any():
        raise expression.error(
            f"it has no finite mean: an instant decision is paid in no time, and this grows faster than its {paid}"
        )
    return np.where(abs(second) < abs(first) / 2, 0, second)
