"""A rule-form model written out as a table of transitions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from ...errors import ModelError, quoted
from ...model.amounts import Amounts
from ...model.draft import Draft
from ...model.measure import Measure
from ...model.space import Space
from ...model.timing import Timing
from ...support import progress
from ...support.arrays import INDEX, Array, Indices, offsets
from ...support.growing import Growing
from ..branching.draws import TooManyRows
from ..expressions.operations import in_order
from ..expressions.scope import SLICE_ROWS
from ..reading.rules import Rules
from .namespace import Namespace
from .pair_outcomes import Slice
from .pieces import Expander, Piece

SAMPLED_STATES = 200  # enough to tell a model past the limit from one well within it
SAMPLED_PAIRS = 200  # likewise, of those states'
SAMPLED_CHOICES = 2_000_000  # states times codes, for which `when` is tried in a moment
OPERATION_TIME, TRANSITION_TIME = 12, 80  # nanoseconds: for an operation on one pair; to make and solve a transition


class PastTheLimit(Exception):
    def __init__(self, transitions: float) -> None:
        self.transitions = transitions  # that the whole would have, at the rate so far


class Estimate(NamedTuple):
    pairs: float
    transitions: float


def expanding_time(rules: Rules, size: Estimate) -> float:
    """In nanoseconds, with solving the table."""
    operations = max(
        sum(len(in_order([outcome.gates, *outcome.positions.values(), outcome.terms])) for outcome in recipe.outcomes)
        for recipe in rules.recipes
    )
    return size.pairs * operations * OPERATION_TIME + size.transitions * TRANSITION_TIME


def estimate(namespace: Namespace, by_payment: bool = True) -> Estimate:
    """From a sample; or, for a model with no draws that is within the limit anyway, the most that it can have."""
    rules, states = namespace.rules, namespace.states
    most = len(states) * sum(len(recipe.outcomes) * recipe.action.arguments.size for recipe in rules.recipes)
    if not rules.has_draws and most <= limits.EXPANDED_TRANSITIONS:
        return Estimate(len(states) * rules.codes, most)
    rng = np.random.default_rng(0)
    count = min(len(states), SAMPLED_STATES, max(1, SAMPLED_CHOICES // rules.codes))
    cells = states.cells_of(np.sort(rng.choice(len(states), count, replace=False)))
    rows, codes = Slice(rules, states, cells).pairs()
    sample = rng.permutation(len(rows))[:SAMPLED_PAIRS]
    pairs = outcomes = 0
    try:
        for piece in Expander(rules, states, by_payment, first_piece=1).of_pairs(cells[rows[sample]], codes[sample]):
            pairs += len(piece.row)
            outcomes += len(piece.expanded.outcomes.pair)
            if outcomes > SLICE_ROWS:
                break
    except TooManyRows as excess:
        pairs, outcomes = 1, int(excess.rows)
    all_pairs = len(rows) / count * len(states)
    return Estimate(max(all_pairs, len(states)), outcomes / max(pairs, 1) * all_pairs)


def too_many(transitions: float, states: int) -> str:
    return (
        f"the rules would expand to about {transitions:.3g} transitions over {states:,} states; "
        f"the limit is {limits.EXPANDED_TRANSITIONS:,}"
    )


def whole_draft(namespace: Namespace) -> Draft:
    states = namespace.states
    expander = Expander(namespace.rules, states)

    def pieces() -> Iterator[Piece]:
        for start in range(0, len(states), SLICE_ROWS):
            cells = states.cells_of(np.arange(start, min(start + SLICE_ROWS, len(states))))
            for piece in expander.of_cells(cells):
                yield piece._replace(row=start + piece.row)

    return _draft(namespace, pieces())


def draft_of_pairs(namespace: Namespace, states: Indices, codes: Indices, by_payment: bool = False) -> Draft:
    """The model with only these pairs, which are in order and leave out no state.

    Outcomes that end alike are one, unless they are told apart `by_payment`.
    """
    expander = Expander(namespace.rules, namespace.states, by_payment)
    pieces = expander.of_pairs(namespace.states.cells_of(states), codes)
    return _draft(namespace, (piece._replace(row=states[piece.row]) for piece in pieces))


def _draft(namespace: Namespace, pieces: Iterable[Piece]) -> Draft:
    """The rows of the pieces are states."""
    rules, program, states = namespace.rules, namespace.rules.program, namespace.states
    table = _Table(len(states), object if program.root.exact else float, program.counted)
    for piece in pieces:
        table.add(piece)
    if not table.actions.all():
        raise no_action(states[int(np.argmin(table.actions))])
    code = table.code.array
    by_rate = np.array([recipe.action.by_rate for recipe in rules.recipes])
    objective = program.payment_keys.objective
    lump_sum = table.lump_sum.amounts().plus(table.paid_once.amounts())
    rate = table.rate_by_outcome.amounts().plus(table.rate_by_pair.amounts())
    duration = table.duration.amounts()
    return Draft(
        Space(offsets(table.actions), states, namespace.action_names, code),
        offsets(table.counts.array),
        table.successor.array,
        table.weight.array,
        {objective: Measure(lump_sum, rate)} | {name: Measure(own.amounts()) for name, own in table.counted.items()},
        objective=objective,
        start=namespace.start(),
        timing=Timing(None if duration.is_zero else duration),
        by_rate=by_rate[rules.recipe_of(code)] if by_rate.any() else None,
        place=lambda pair: f"{program.path}:{rules.recipes[rules.recipe_of(code[pair])].action.line}: ",
        name=program.name,
        description=program.description,
        variables=namespace.variables,
        namespace=namespace,
        owns_arrays=True,
    )


def no_action(state: str) -> ModelError:
    return ModelError(f"state {quoted(state)} has no action: no 'when' holds there")


class _Table:
    def __init__(self, states: int, number: type, counted: Iterable[str]) -> None:
        self.actions = np.zeros(states, INDEX)  # how many each state has
        self.code, self.counts = Growing(INDEX), Growing(INDEX)
        self.successor, self.weight = Growing(INDEX), Growing(number)
        payments = partial(_GrowingAmounts, self.counts, number, usual=Fraction(0))
        self.lump_sum, self.paid_once = payments(), payments()
        self.rate_by_outcome, self.rate_by_pair = payments(), payments()
        self.counted = {name: payments() for name in counted}
        self.duration = _GrowingAmounts(self.counts, number, usual=Fraction(1))

    def add(self, piece: Piece) -> None:
        state, code, (outcomes, counts, reward_rate, paid_once) = piece
        done = (state[-1] + 1) / len(self.actions)
        progress.report("expanding the rules", done)
        if (size := len(self.successor.array) + len(outcomes.pair)) > limits.EXPANDED_TRANSITIONS:
            raise PastTheLimit(size / done)
        self.actions[state[0] : state[-1] + 1] += np.bincount(state - state[0]).astype(INDEX)
        self.lump_sum.add_by_outcome(outcomes.lump_sum, counts)
        self.rate_by_outcome.add_by_outcome(outcomes.reward_rate, counts)
        self.duration.add_by_outcome(outcomes.duration, counts)
        for column, amounts in enumerate(self.counted.values()):
            amounts.add_by_outcome(None if outcomes.counted is None else outcomes.counted[:, column], counts)
        self.paid_once.add_by_pair(paid_once, counts)
        self.rate_by_pair.add_by_pair(reward_rate, counts)
        self.code.extend(code)
        self.counts.extend(counts)
        self.successor.extend(outcomes.successor)
        self.weight.extend(outcomes.weight)


class _GrowingAmounts:
    """Not held while they are all `usual`, and held by pair until some pair's outcomes differ."""

    def __init__(self, earlier_counts: Growing, number: type, usual: Fraction) -> None:
        self._earlier_counts, self._number = earlier_counts, number
        self._usual: Any = usual if number is object else float(usual)
        self._values: Growing | None = None
        self._by_outcome = False

    def add_by_pair(self, values: Array, counts: Indices) -> None:
        if self._values is None:
            if (values == self._usual).all():
                return
            self._values = Growing(self._number)
            self._values.extend(np.full(len(self._earlier_counts.array), self._usual))
        self._values.extend(np.repeat(values, counts) if self._by_outcome else values)

    def add_by_outcome(self, values: Array | None, counts: Indices) -> None:
        if not self._by_outcome or values is None:
            by_pair = np.full(len(counts), self._usual)
            if values is not None:
                by_pair[counts > 0] = values[offsets(counts)[:-1][counts > 0]]
            if values is None or np.array_equal(np.repeat(by_pair, counts), values):
                self.add_by_pair(by_pair, counts)
                return
            self._spread_over_outcomes()
        assert self._values is not None
        self._values.extend(values)

    def _spread_over_outcomes(self) -> None:
        counts = self._earlier_counts.array
        by_pair = np.full(len(counts), self._usual) if self._values is None else self._values.array
        self._values, self._by_outcome = Growing(self._number), True
        self._values.extend(np.repeat(by_pair, counts))

    def amounts(self) -> Amounts:
        if self._values is None:
            return Amounts()
        return Amounts(by_outcome=self._values.array) if self._by_outcome else Amounts(by_pair=self._values.array)
