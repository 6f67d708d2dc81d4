"""Expand a rule-form program into pairs and outcomes, a slice of states at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..errors import ModelError, quoted
from ..model.amounts import Amounts
from ..model.draft import Draft
from ..model.measure import Measure
from ..model.names import Names
from ..model.space import Space
from ..model.timing import Timing
from ..parsing.yaml_tree import LineError, Mapping
from ..support import progress
from ..support.arrays import INDEX, Array, Indices, offsets, owner_of, segment_sum
from ..support.row_arrays import joined_rows, rows_of
from .branches import Branches
from .draws import TooManyRows, ragged
from .interpreter import evaluate, holds, numbers
from .namespace import Namespace
from .program import Action, Program, Step
from .scope import Scope
from .states import SLICE_ROWS, States
from .syntax import parse

SAMPLED_STATES = 200  # enough to tell a model past the limit from one well within it
SAMPLE_SHRINKING = 8  # so that a sample with too many draws comes down to one state in three tries


def rule_draft(path: Path, document: Mapping, parameters: dict[str, Any], exact: bool) -> Draft:
    program = Program(path, document, parameters, exact)
    with program.errors.at(document.line_of("actions")):
        draft = _Expansion(program).draft()
    program.errors.check()
    return draft


class _Outcomes(NamedTuple):
    key: Indices
    successor: Indices
    weight: Array
    lump_sum: Array
    reward_rate: Array | None  # of the actions with durations, where it may depend on a draw
    duration: Array | None


class _Pairs(NamedTuple):
    key: Indices
    outcomes: Indices  # how many
    reward_rate: Array  # of the actions with rates
    paid_once: Array  # the lump sum, if the action never ends


class _Expansion:
    """A pair's key is its state's cell in the grid times the number of actions, plus its action's code."""

    def __init__(self, program: Program) -> None:
        self.program, self.grid = program, program.grid
        self.states = States(program)
        self.first_code = program.first_code
        self.codes = int(self.first_code[-1])
        self.has_durations = any(step.duration for entry in program.actions for step in (entry.step, *entry.outcomes))
        self.has_rates_by_outcome = any(entry.reward_rate and not entry.by_rate for entry in program.actions)

    def draft(self) -> Draft:
        program, grid = self.program, self.grid
        pairs, outcomes = self._expand_all()
        cells = self.states.cells
        cell, code = np.divmod(pairs.key, self.codes)
        counts = np.bincount(self.states.state_of_cell[cell], minlength=len(cells))
        if not counts.all():
            raise ModelError(
                f"state {quoted(grid.labels(cells[counts == 0][:1])[0])} has no action: no 'when' holds there"
            )
        states = Names(len(cells), lambda states: grid.labels(cells[states]))
        action_names = [name for entry in program.actions for name in entry.names(np.arange(entry.arguments.size))]
        action = owner_of(self.first_code, code)
        objective = program.payment_keys.objective
        measure = Measure(Amounts(pairs.paid_once, outcomes.lump_sum), Amounts(pairs.reward_rate, outcomes.reward_rate))
        namespace = Namespace.of(program, cells)
        return Draft(
            Space(offsets(counts), states, Names.of(action_names), code.astype(INDEX)),
            offsets(pairs.outcomes),
            outcomes.successor,
            outcomes.weight,
            {objective: measure},
            objective=objective,
            start=self.states.start(),
            timing=Timing(None if outcomes.duration is None else Amounts(by_outcome=outcomes.duration)),
            by_rate=np.array([entry.by_rate for entry in program.actions])[action],
            place=lambda pair: f"{program.path}:{program.actions[action[pair]].line}: ",
            name=program.name,
            description=program.description,
            variables=namespace.readable_variables(),
            namespace=namespace,
        )

    def _expand_all(self) -> tuple[_Pairs, _Outcomes]:
        per_slice = max(1, int(SLICE_ROWS / self._estimate_rows_a_state()))
        cells = self.states.cells
        all_pairs, all_outcomes, size = [], [], 0
        for i in range(0, len(cells), per_slice):
            progress.report("expanding the rules", i / len(cells))
            for pairs, outcomes in self._in_halves(cells[i : i + per_slice]):
                all_pairs.append(pairs)
                all_outcomes.append(outcomes._replace(key=outcomes.key[:0].copy()))  # their order now says as much
                size += len(outcomes.successor)
                self._refuse_beyond_limit(size)
        return joined_rows(all_pairs), joined_rows(all_outcomes)

    def _estimate_rows_a_state(self) -> float:
        """Expand a sample of the states, and refuse a model that would be too large."""
        size = self.grid.size
        sample = (
            np.random.default_rng(0).integers(size, size=SAMPLED_STATES) if size > SAMPLED_STATES else np.arange(size)
        )
        sample = sample[: max(1, SLICE_ROWS // self.codes)]
        while True:
            try:
                allowed = self.states.allowed(sample)
                rows = sum(
                    self._choices(a, self.states.scope(allowed), allowed)[1].scope.size * len(a.outcomes)
                    for a in self.program.actions
                )
                break
            except TooManyRows as excess:
                if len(sample) == 1:
                    raise excess.in_one_state() from None
                sample = sample[: math.ceil(len(sample) / SAMPLE_SHRINKING)]
        self._refuse_beyond_limit(rows / len(sample) * size)
        return max(rows / max(len(allowed), 1), self.codes)

    def _refuse_beyond_limit(self, transitions: float) -> None:
        if transitions > limits.EXPANDED_TRANSITIONS:
            raise ModelError(
                f"the rules would expand to about {transitions:.2g} transitions over {self.grid.size:,} states; "
                f"the limit is {limits.EXPANDED_TRANSITIONS:,}"
            )

    def _choices(self, action: Action, states: Scope, cells: Indices) -> tuple[Indices, Branches]:
        """The keys of the action's pairs in these states, and their branches after its draws."""
        row, argument = ragged(np.full(len(cells), action.arguments.size))
        scope = action.arguments.bind(states.rows(row), argument)
        keys = cells[row] * self.codes + self.first_code[self.program.actions.index(action)] + argument
        try:
            if action.step.when is not None:
                kept = np.flatnonzero(holds(action.step.when, scope))
                scope, keys = scope.rows(kept), keys[kept]
            return keys, Branches(scope, np.arange(len(keys)), scope.column(Fraction(1))).let(action.step.lets)
        except ModelError as error:
            raise _within(action, error) from None

    def _in_halves(self, cells: Indices) -> Iterator[tuple[_Pairs, _Outcomes]]:
        try:
            yield self._expand(cells)
        except TooManyRows as excess:
            if len(cells) == 1:
                raise excess.in_one_state() from None
            for half in np.array_split(cells, 2):
                yield from self._in_halves(half)

    def _expand(self, cells: Indices) -> tuple[_Pairs, _Outcomes]:
        states = self.states.scope(cells)
        all_pairs, all_outcomes = [], []
        for action in self.program.actions:
            keys, branches = self._choices(action, states, cells)
            try:
                outcomes = [self._outcome(action, step, keys, branches) for step in action.outcomes or [_NEVER]]
                all_pairs.append(_pairs_of(action, keys, branches, outcomes))
            except ModelError as error:
                raise _within(action, error) from None
            all_outcomes += outcomes
        pairs = joined_rows(all_pairs)
        pairs = rows_of(pairs, np.argsort(pairs.key, kind="stable"))
        merged = _merged(joined_rows(all_outcomes), int(cells[0]) * self.codes)
        counts = np.diff(np.searchsorted(merged.key, pairs.key), append=len(merged.key))
        return pairs._replace(outcomes=counts), merged

    def _outcome(self, action: Action, step: Step, keys: Indices, branches: Branches) -> _Outcomes:
        branches = _branches_of(step, branches)
        scope, key = branches.scope, keys[branches.pair]
        duration = reward_rate = None
        if self.has_durations:
            timing = step.duration or action.step.duration
            duration = scope.column(Fraction(1)) if timing is None else numbers(timing, scope)
        lump_sum = scope.column(Fraction(0)) + sum(
            numbers(paid, scope) for paid in (action.step.reward, step.reward) if paid
        )
        if action.reward_rate is not None and not action.by_rate:
            reward_rate = numbers(action.reward_rate, scope)
        elif self.has_rates_by_outcome:
            reward_rate = scope.column(Fraction(0))
        values = {name: (expression, evaluate(expression, scope)) for name, expression in step.next.items()}
        successor = self.states.moved(key // self.codes, values, scope)
        return _Outcomes(key, successor, branches.chance, lump_sum, reward_rate, duration)


_NEVER = Step(parse("false"), [], {}, None, None, None)


def _within(action: Action, error: ModelError) -> ModelError:
    return LineError(f"action {quoted(action.name)}: {error}", getattr(error, "line", None) or action.line)


def _branches_of(step: Step, branches: Branches) -> Branches:
    """The ways in which one of an action's outcomes can happen."""
    if step.when is not None:
        branches = branches.where(holds(step.when, branches.scope))
    elif step.lets:
        branches = branches.rows(np.arange(branches.scope.size))  # its names are its own
    branches = branches.let(step.lets)
    if step.weight is None:
        return branches
    weight = numbers(step.weight, branches.scope)
    if (weight < 0).any():
        raise step.weight.error(f"a probability or rate is negative{branches.scope.describe(int(np.argmin(weight)))}")
    branches = branches._replace(chance=branches.chance * weight)
    return branches if weight.all() else branches.where(weight != 0)


def _pairs_of(action: Action, keys: Indices, branches: Branches, outcomes: list[_Outcomes]) -> _Pairs:
    """Their outcomes are counted later, once they are merged."""
    reward_rate, paid_once = np.zeros((2, len(keys)), branches.chance.dtype)
    if action.by_rate and action.reward_rate is not None:
        np.add.at(reward_rate, branches.pair, branches.chance * numbers(action.reward_rate, branches.scope))
    if action.by_rate and action.step.reward is not None:
        endless = ~np.isin(keys, np.concatenate([rows.key for rows in outcomes]))
        unpaid = branches.where(endless[branches.pair])  # no outcome carries their lump sum
        np.add.at(paid_once, unpaid.pair, unpaid.chance * numbers(action.step.reward, unpaid.scope))
    return _Pairs(keys, np.zeros(len(keys), np.intp), reward_rate, paid_once)


def _merged(outcomes: _Outcomes, least_key: int) -> _Outcomes:
    """Sort outcomes by pair and successor, and join neighbours that also pay and take the same."""
    order = np.argsort((outcomes.key - least_key) * limits.STATES + outcomes.successor, kind="stable")
    outcomes = rows_of(outcomes, order)
    compared = [column for column in outcomes if column is not None and column is not outcomes.weight]
    differs = np.ones(len(order), bool)
    differs[1:] = np.any([column[1:] != column[:-1] for column in compared], axis=0)
    if differs.all():
        return outcomes
    first = np.append(np.flatnonzero(differs), len(order))
    return rows_of(outcomes, differs)._replace(weight=segment_sum(outcomes.weight, first))
