"""The listed form: every state, action and outcome written out."""

from __future__ import annotations

from collections import defaultdict
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..errors import ModelError, quoted, suggestion
from ..language.reading.keywords import (
    ACTION_KEYS,
    HEADER_KEYS,
    OUTCOME_KEYS,
    PaymentKeys,
    name_and_description,
    outcomes_of,
)
from ..model.amounts import Amounts
from ..model.draft import Draft
from ..model.mdp import MDP
from ..model.measure import RESERVED_NAMES, Measure
from ..model.names import Names
from ..model.policy import Policy
from ..model.space import Space
from ..model.timing import Timing
from ..model.validation import checked, normalised_start
from ..parsing.numerals import parse_number
from ..parsing.yaml_tree import CollectedErrors, ErrorList, LineError, Mapping, keywords, mapping, scalar, split_hint
from ..support.arrays import Array
from .model_file import ModelFile

TOP_KEYS = HEADER_KEYS | {"states"}
_ACTION_KEYS = ACTION_KEYS | {"to", "rate", "count_rates"}
_OUTCOME_KEYS = OUTCOME_KEYS | {"to"}


_OUTCOME_PARTS = 4  # as `_action` gives them


class _Action(NamedTuple):
    lump_sum: Any
    reward_rate: Any
    by_rate: bool


class _Counted(NamedTuple):
    """One name's amounts, where they are given."""

    by_pair: dict[int, Any]
    by_outcome: dict[int, Any]
    rate: dict[int, Any]


def listed_draft(source: ModelFile, document: Mapping, exact: bool) -> Draft:
    return _Reader(source, document, exact).draft()


class _Reader:
    def __init__(self, source: ModelFile, document: Mapping, exact: bool) -> None:
        self.source, self.document = source, document
        self.errors = ErrorList(source.path)
        self.number = cache(partial(parse_number, exact=exact))
        self.zero, self.one = self.number("0"), self.number("1")
        self.dtype = object if exact else float
        self.payment_keys = PaymentKeys()
        self.index: dict[str, int] = {}
        self.counts: dict[str, _Counted] = defaultdict(lambda: _Counted({}, {}, {}))

    def draft(self) -> Draft:
        document, errors = self.document, self.errors
        with errors.at(document.line_of("states")):
            title, description = name_and_description(document, self.source.path)
            if not (states := mapping(document.get("states", ""), "'states'")):
                raise ModelError("'states' is empty")
        errors.check()
        self.index = {name: i for i, name in enumerate(states)}
        first_pair, first_outcome, action_codes, lines = [0], [0], [], []
        action_names: dict[str, int] = {}
        pairs, outcomes = list[_Action](), list[tuple[Any, ...]]()
        for state, actions, line in states.entries():
            if not isinstance(actions, Mapping) or not actions:
                errors.add(
                    line, "", f"state {quoted(state)} has no action; list its actions under it as 'name: {{to: ...}}'"
                )
                actions = Mapping.of({"": Mapping.of({"to": state}, line)}, line)
            for name, action, action_line in actions.entries():
                try:
                    action = keywords(action, _ACTION_KEYS, "an action")
                    pair, its_outcomes = self._action(action, len(outcomes))
                    if "counts" in action or "count_rates" in action:
                        self._read_counts(action, len(pairs))
                except ModelError as error:
                    errors.add(action_line, f"state {quoted(state)}, action {quoted(name)}: ", error)
                    # A harmless stand-in, so that the rest of the file still gets checked.
                    pair, its_outcomes = _Action(self.zero, self.zero, False), [(0, self.one, self.zero, self.one)]
                pairs.append(pair)
                outcomes += its_outcomes
                first_outcome.append(len(outcomes))
                action_codes.append(action_names.setdefault(name, len(action_names)))
                lines.append(action_line)
            first_pair.append(len(pairs))
        lump_sum, reward_rate, by_rate = np.array(pairs, self.dtype).T
        successor, weight, outcome_lump_sum, duration = np.array(outcomes, self.dtype).reshape(-1, _OUTCOME_PARTS).T
        objective = self.payment_keys.objective
        counts = {} if errors.found else self.counts  # a stand-in has other outcomes
        draft = Draft(
            Space(np.array(first_pair), Names.of(list(states)), Names.of(list(action_names)), np.array(action_codes)),
            np.array(first_outcome),
            successor.astype(np.int64),
            weight,
            {objective: Measure(Amounts(lump_sum, outcome_lump_sum), rate=Amounts(reward_rate))}
            | {name: self._measure(counted, len(pairs), len(outcomes)) for name, counted in counts.items()},
            objective=objective,
            start=self._start(),
            timing=Timing(Amounts(by_outcome=duration)),
            by_rate=by_rate.astype(bool),
            place=lambda pair: self.source.place(lines[pair]),
            name=title,
            description=description,
        )
        if errors.found:
            try:
                checked(draft)
            except ModelError as error:
                errors.check(str(error))
            errors.check()
        return draft

    def _action(self, action: Mapping, first_outcome: int) -> tuple[_Action, list[tuple[Any, ...]]]:
        """Each outcome is (successor, weight, lump sum, duration), in a plain tuple as there may be millions."""
        reward = self._value(action, self.payment_keys.key(action), self.zero)
        rate_key = self.payment_keys.key(action, "_rate")
        reward_rate = self._value(action, rate_key, self.zero)
        duration = self._value(action, "duration", self.one)
        by_rate = "rate" in action
        if by_rate and ("duration" in action or not isinstance(action.get("to"), str)):
            raise ModelError("'rate' goes with a single 'to' and no 'duration'; list several rates under 'outcomes'")
        if "outcomes" in action:
            if "to" in action:
                raise ModelError("give 'to' or 'outcomes', not both")
            listed, by_rate = outcomes_of(action, _OUTCOME_KEYS)
            outcomes = [self._outcome(outcome, duration) for outcome in listed]
            for position, outcome in enumerate(listed, first_outcome):
                for name, amount in self._amounts(outcome, "counts"):
                    self.counts[name].by_outcome[position] = amount
        elif isinstance(to := action.get("to"), Mapping):
            outcomes = [
                (self._state(name, line, p), self._weight(p, line), self.zero, duration)
                for name, p, line in to.entries()
            ]
        elif to is not None:
            outcomes = [
                (self._state(to, action.line_of("to")), self._value(action, "rate", self.one), self.zero, duration)
            ]
        elif rate_key and "duration" not in action:
            outcomes, by_rate = [], True
        else:
            raise ModelError("'to' or 'outcomes' is missing")
        return _Action(reward, reward_rate, by_rate), outcomes

    def _outcome(self, outcome: Mapping, duration: Any) -> tuple[Any, ...]:
        if "to" not in outcome:
            raise LineError("the outcome needs 'to'", outcome.line)
        weight = self._weight(outcome.get("p", outcome.get("rate", "1")), outcome.line)
        reward = self._value(outcome, self.payment_keys.key(outcome), self.zero)
        return self._state(outcome["to"], outcome.line), weight, reward, self._value(outcome, "duration", duration)

    def _read_counts(self, action: Mapping, pair: int) -> None:
        for name, amount in self._amounts(action, "counts"):
            self.counts[name].by_pair[pair] = amount
        for name, amount in self._amounts(action, "count_rates"):
            self.counts[name].rate[pair] = amount

    def _amounts(self, entry: Mapping, key: str) -> list[tuple[str, Any]]:
        if key not in entry:
            return []
        amounts = mapping(entry[key], f"'{key}'")
        for name in amounts.keys() & set(RESERVED_NAMES):
            raise LineError(f"{key}: the name {quoted(name)} is already in use", amounts.line_of(name))
        return [(name, self._value(amounts, name, self.zero)) for name in amounts]

    def _measure(self, counted: _Counted, pairs: int, outcomes: int) -> Measure:
        def filled(given: dict[int, Any], size: int) -> Array | None:
            if not given:
                return None
            amounts = np.full(size, self.zero, self.dtype)
            amounts[list(given)] = list(given.values())
            return amounts

        lump_sum = Amounts(filled(counted.by_pair, pairs), filled(counted.by_outcome, outcomes))
        return Measure(lump_sum, rate=Amounts(filled(counted.rate, pairs)))

    def _value(self, entry: Mapping, key: str | None, default: Any) -> Any:
        if key is None or key not in entry:
            return default
        try:
            return self.number(scalar(entry[key], "the number"))
        except ModelError as error:
            raise LineError(f"{key}: {error}", entry.line_of(key)) from None

    def _weight(self, text: Any, line: int) -> Any:
        try:
            if (weight := self.number(scalar(text, "a probability"))) < 0:
                raise ModelError(f"a probability or rate cannot be negative, as {text} is")
        except ModelError as error:
            hint = "; if a comma marks decimals here, write a point" if text == "" else ""
            raise LineError(f"{error}{hint}", line) from None
        return weight

    def _state(self, name: Any, line: int, value: Any = None) -> int:
        if not isinstance(name, str):
            raise LineError("a successor is one state's name; give several as {state: probability, ...}", line)
        if name not in self.index:
            raise LineError(
                f"unknown state {quoted(name)}{split_hint(name, value) or suggestion(name, self.index)}", line
            )
        return self.index[name]

    def _start(self) -> Array | None:
        if (start := self.document.get("start")) is None:
            return None
        line, weights = self.document.line_of("start"), np.full(len(self.index), self.zero, self.dtype)
        with self.errors.at(line, "start: "):
            for name, p, own_line in start.entries() if isinstance(start, Mapping) else [(start, "1", line)]:
                weights[self._state(name, own_line, p)] = self._weight(p, own_line)
            return normalised_start(weights)
        return None


def typed_choices(node: Any) -> Any:
    """One action, or a probability for each of several."""
    return (
        {name: parse_number(p) for name, p in node.items()} if isinstance(node, Mapping) else scalar(node, "an action")
    )


def listed_policy(mdp: MDP, entry: Any, place: str, name: str) -> Policy:
    """`{state: action}` or `{state: {action: probability}}`; `place` is the file."""
    entry = mapping(entry, "a policy")

    def where(state: str) -> str:
        return f"{place}:{entry.line_of(state)}: policy {quoted(name)}: "

    choices: dict[str, Any] = {}
    for state, choice in entry.items():
        try:
            choices[state] = typed_choices(choice)
        except ModelError as error:
            raise CollectedErrors(f"{where(state)}state {quoted(state)}: {error}") from None
    try:
        return Policy.from_choices(mdp, choices, where)
    except ModelError as error:
        raise CollectedErrors(str(error)) from None
