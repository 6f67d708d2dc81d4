"""Expand a rule-form program into pairs and outcomes, a slice of states at a time."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from ... import limits, progress
from ...arrays import INDEX, Array, Indices, offsets, owner_of, segment_sum
from ...draft import Draft
from ...errors import ModelError, quoted
from ...names import Names
from ..source import Source
from ..yaml_tree import Mapping, Misplaced
from .branches import Branches
from .draws import TooManyRows, ragged
from .evaluation import evaluate, holds, numbers
from .language import Language
from .program import Action, Program, Step
from .scope import Scope, is_named
from .states import SLICE_ROWS, States
from .syntax import parse

SAMPLED_STATES = 200


def rule_draft(source: Source, document: Mapping, exact: bool) -> Draft:
    program = Program(source, document, exact)
    with program.complaints.at(document.line_of("actions")):
        draft = _Expansion(source, program).draft()
    program.complaints.check()
    return draft


class _Expansion:
    """A pair's key is its state's cell in the grid times the number of actions, plus its action's code."""

    def __init__(self, source: Source, program: Program) -> None:
        self.source, self.program, self.grid = source, program, program.grid
        self.states = States(program)
        self.first_code = np.cumsum([0, *(action.arguments.size for action in program.actions)])
        self.codes = int(self.first_code[-1])
        self.timed = any(step.duration for action in program.actions for step in (action.step, *action.outcomes))

    def draft(self) -> Draft:
        program, grid = self.program, self.grid
        per_slice = max(1, int(SLICE_ROWS / self._estimate_rows_a_state()))
        cells = self.states.cells
        pieces, size = [], 0
        for i in range(0, len(cells), per_slice):
            progress.report("expanding the rules", i / len(cells))
            for piece in self._in_halves(cells[i : i + per_slice]):
                pieces.append(piece)
                self._refuse_beyond_limit(size := size + len(piece["successor"]))
        table = {name: np.concatenate([piece.pop(name) for piece in pieces]) for name in list(pieces[0])}
        cell, code = np.divmod(table["key"], self.codes)
        counts = np.bincount(self.states.state_of_cell[cell], minlength=len(cells))
        if not counts.all():
            raise ModelError(
                f"state {quoted(grid.labels(cells[counts == 0][:1])[0])} has no action: no 'when' holds there"
            )
        action = owner_of(self.first_code, code)
        names = [name for entry in program.actions for name in entry.names(np.arange(entry.arguments.size))]
        return Draft(
            offsets(counts),
            offsets(table["outcomes"]),
            table["successor"],
            table["weight"],
            np.zeros(len(code), table["weight"].dtype),
            Names(len(cells), lambda states: grid.labels(cells[states])),
            Names.of(names),
            code.astype(INDEX),
            objective=program.payments.objective,
            start=self.states.start(),
            outcome_reward=table["reward"],
            outcome_duration=table.get("duration"),
            by_rate=np.array([entry.by_rate for entry in program.actions])[action],
            reward_rate=table["reward_rate"],
            place=lambda pair: self.source.place(program.actions[action[pair]].line),
            details=program.details | self._naming(cells),
        )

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
                sample = sample[: len(sample) // 8 + 1 if len(sample) > 2 else 1]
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

    def _in_halves(self, cells: Indices) -> Iterator[dict[str, Array]]:
        try:
            yield self._expand(cells)
        except TooManyRows as excess:
            if len(cells) == 1:
                raise excess.in_one_state() from None
            for half in np.array_split(cells, 2):
                yield from self._in_halves(half)

    def _expand(self, cells: Indices) -> dict[str, Array]:
        states = self.states.scope(cells)
        all_keys, reward_rates, parts = [], [], []
        for action in self.program.actions:
            keys, branches = self._choices(action, states, cells)
            reward_rate = np.zeros(len(keys), branches.chance.dtype)
            try:
                if action.by_rate and action.reward_rate is not None:
                    np.add.at(reward_rate, branches.pair, branches.chance * numbers(action.reward_rate, branches.scope))
                parts += [self._outcome(action, step, keys, branches) for step in action.outcomes or [_NEVER]]
            except ModelError as error:
                raise _within(action, error) from None
            all_keys.append(keys)
            reward_rates.append(reward_rate)
        keys = np.concatenate(all_keys)
        order = np.argsort(keys, kind="stable")
        rows = _merged(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, int(cells[0]) * self.codes
        )
        counts = np.diff(np.searchsorted(rows.pop("key"), np.append(keys[order], keys.max(initial=0) + 1)))
        return rows | {"key": keys[order], "outcomes": counts, "reward_rate": np.concatenate(reward_rates)[order]}

    def _outcome(self, action: Action, step: Step, keys: Indices, branches: Branches) -> dict[str, Array]:
        if step.when is not None:
            branches = branches.where(holds(step.when, branches.scope))
        elif step.lets:
            branches = branches.rows(np.arange(branches.scope.size))  # its names are its own
        branches = branches.let(step.lets)
        if step.weight is not None:
            if ((weight := numbers(step.weight, branches.scope)) < 0).any():
                raise step.weight.error(
                    f"a probability or rate is negative{branches.scope.describe(int(np.argmin(weight)))}"
                )
            branches = branches._replace(chance=branches.chance * weight)
            branches = branches if weight.all() else branches.where(weight != 0)
        scope, key = branches.scope, keys[branches.pair]
        timing = step.duration or action.step.duration
        duration = scope.column(Fraction(1)) if timing is None else numbers(timing, scope)
        reward = scope.column(Fraction(0)) + sum(
            numbers(paid, scope) for paid in (action.step.reward, step.reward) if paid
        )
        if action.reward_rate is not None and not action.by_rate:
            reward = reward + duration * numbers(action.reward_rate, scope)
        values = {name: (expression, evaluate(expression, scope)) for name, expression in step.next.items()}
        rows = {
            "key": key,
            "successor": self.states.moved(key // self.codes, values, scope),
            "weight": branches.chance,
            "reward": reward,
        }
        return rows | {"duration": duration} if self.timed else rows

    def _naming(self, cells: Indices) -> dict[str, Any]:
        program, symbols = self.program, self.program.root.symbols
        actions = {
            action.name: (int(first), action.arguments)
            for first, action in zip(self.first_code, program.actions, strict=False)
        }
        arguments: dict[str, Array] = {}
        for first, grid in actions.values():
            for name, domain in grid.domains.items():
                values = domain.values(grid.positions(name, np.arange(grid.size)))
                column = arguments.setdefault(name, np.full(self.codes, -1 if is_named(values) else 0, values.dtype))
                column[first : first + grid.size] = values
        variables = {
            name: domain.values(self.grid.positions(name, cells)) for name, domain in self.grid.domains.items()
        }
        readable = {name: symbols.names(values) if is_named(values) else values for name, values in variables.items()}
        return {
            "variables": readable,
            "language": Language(program.root.constants, symbols, program.early, variables, arguments, actions),
        }


_NEVER = Step(parse("false"), [], {}, None, None, None)


def _within(action: Action, error: ModelError) -> ModelError:
    return Misplaced(f"action {quoted(action.name)}: {error}", getattr(error, "line", None) or action.line)


def _merged(rows: dict[str, Array], least_key: int) -> dict[str, Array]:
    """Sort outcomes by pair and successor, and join neighbours that also pay and take the same."""
    order = np.argsort((rows["key"] - least_key) * limits.STATES + rows["successor"], kind="stable")
    rows = {name: column[order] for name, column in rows.items()}
    differs = np.ones(len(order), bool)
    differs[1:] = np.any([column[1:] != column[:-1] for name, column in rows.items() if name != "weight"], axis=0)
    if differs.all():
        return rows
    first = np.append(np.flatnonzero(differs), len(order))
    return {name: segment_sum(column, first) if name == "weight" else column[differs] for name, column in rows.items()}
