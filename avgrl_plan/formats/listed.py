"""The listed form: every state, action and outcome written out."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

import numpy as np

from ..arrays import Array, Floats
from ..draft import Draft, normalised_start
from ..errors import ModelError, quoted, suggestion
from ..model import MDP
from ..names import Names
from ..policies import from_choices
from .numerals import parse_number
from .source import Source
from .terms import ACTION_KEYS, HEADER_KEYS, OUTCOME_KEYS, Payments, header, outcomes_of
from .yaml_tree import Collected, Complaints, Mapping, Misplaced, keywords, mapping, scalar, split_hint

TOP_KEYS = HEADER_KEYS | {"states"}
_ACTION_KEYS = ACTION_KEYS | {"to", "rate"}
_OUTCOME_KEYS = OUTCOME_KEYS | {"to"}


def listed_draft(source: Source, document: Mapping, exact: bool) -> Draft:
    return _Reader(source, document, exact).draft()


class _Reader:
    def __init__(self, source: Source, document: Mapping, exact: bool) -> None:
        self.source, self.document = source, document
        self.complaints = Complaints(source.path)
        self.number = cache(partial(parse_number, exact=exact))
        self.zero, self.one = self.number("0"), self.number("1")
        self.dtype = object if exact else float
        self.payments = Payments()
        self.index: dict[str, int] = {}

    def draft(self) -> Draft:
        document, complaints = self.document, self.complaints
        with complaints.at(document.line_of("states")):
            details = header(document, self.source.path.stem)
            if not (states := mapping(document.get("states", ""), "'states'")):
                raise ModelError("'states' is empty")
        complaints.check()
        self.index = {name: i for i, name in enumerate(states)}
        first_pair, first_outcome, action_codes, lines = [0], [0], [], []
        action_names: dict[str, int] = {}
        pairs, outcomes = [], []
        for state, actions, line in states.entries():
            if not isinstance(actions, Mapping) or not actions:
                complaints.add(
                    line, "", f"state {quoted(state)} has no action; list its actions under it as 'name: {{to: ...}}'"
                )
                actions = Mapping.of({"": Mapping.of({"to": state}, line)}, line)
            for name, action, action_line in actions.entries():
                try:
                    pair, its_outcomes = self._action(keywords(action, _ACTION_KEYS, "an action"))
                except ModelError as error:
                    complaints.add(action_line, f"state {quoted(state)}, action {quoted(name)}: ", error)
                    # A harmless stand-in, so that the rest of the file still gets checked.
                    pair, its_outcomes = (self.zero, self.zero, self.one, False), [(0, self.one, self.zero, self.one)]
                pairs.append(pair)
                outcomes += its_outcomes
                first_outcome.append(len(outcomes))
                action_codes.append(action_names.setdefault(name, len(action_names)))
                lines.append(action_line)
            first_pair.append(len(pairs))
        reward, reward_rate, duration, by_rate = np.array(pairs, self.dtype).T
        successor, weight, outcome_reward, outcome_duration = np.array(outcomes, self.dtype).reshape(-1, 4).T
        draft = Draft(
            np.array(first_pair),
            np.array(first_outcome),
            successor.astype(np.int64),
            weight,
            reward,
            Names.of(list(states)),
            Names.of(list(action_names)),
            np.array(action_codes),
            objective=self.payments.objective,
            start=self._start(),
            outcome_reward=outcome_reward,
            duration=duration,
            outcome_duration=outcome_duration
            if (outcome_duration != np.repeat(duration, np.diff(first_outcome))).any()
            else None,
            by_rate=by_rate.astype(bool),
            reward_rate=reward_rate,
            place=lambda pair: self.source.place(lines[pair]),
            details=details,
        )
        if complaints.found:
            try:
                draft.resolved()
            except ModelError as error:
                complaints.check(str(error))
            complaints.check()
        return draft

    def _action(self, action: Mapping) -> tuple[tuple[Any, ...], list[tuple[Any, ...]]]:
        """(reward, reward rate, duration, by rate), and for each outcome (successor, weight, reward, duration)."""
        reward = self._value(action, self.payments.key(action), self.zero)
        rate_key = self.payments.key(action, "_rate")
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
        if rate_key and not by_rate:
            outcomes = [(to, p, paid + reward_rate * time, time) for to, p, paid, time in outcomes]
            reward_rate = self.zero
        return (reward, reward_rate, duration, by_rate), outcomes

    def _outcome(self, outcome: Mapping, duration: Any) -> tuple[Any, ...]:
        if "to" not in outcome:
            raise Misplaced("the outcome needs 'to'", outcome.line)
        weight = self._weight(outcome.get("p", outcome.get("rate", "1")), outcome.line)
        reward = self._value(outcome, self.payments.key(outcome), self.zero)
        return self._state(outcome["to"], outcome.line), weight, reward, self._value(outcome, "duration", duration)

    def _value(self, entry: Mapping, key: str | None, default: Any) -> Any:
        if key is None or key not in entry:
            return default
        try:
            return self.number(scalar(entry[key], "the number"))
        except ModelError as error:
            raise Misplaced(f"{key}: {error}", entry.line_of(key)) from None

    def _weight(self, text: Any, line: int) -> Any:
        try:
            if (weight := self.number(scalar(text, "a probability"))) < 0:
                raise ModelError(f"a probability or rate cannot be negative, as {text} is")
        except ModelError as error:
            raise Misplaced(
                f"{error}{'; if a comma marks decimals here, write a point' * (text == '')}", line
            ) from None
        return weight

    def _state(self, name: Any, line: int, value: Any = None) -> int:
        if not isinstance(name, str):
            raise Misplaced("a successor is one state's name; give several as {state: probability, ...}", line)
        if name not in self.index:
            raise Misplaced(
                f"unknown state {quoted(name)}{split_hint(name, value) or suggestion(name, self.index)}", line
            )
        return self.index[name]

    def _start(self) -> Array | None:
        if (start := self.document.get("start")) is None:
            return None
        line, weights = self.document.line_of("start"), np.full(len(self.index), self.zero, self.dtype)
        with self.complaints.at(line, "start: "):
            for name, p, own_line in start.entries() if isinstance(start, Mapping) else [(start, "1", line)]:
                weights[self._state(name, own_line, p)] = self._weight(p, own_line)
            return normalised_start(weights)
        return None


def listed_policy(mdp: MDP, entry: Any, place: str, name: str) -> Floats:
    """`{state: action}` or `{state: {action: probability}}`; `place` is the file."""
    entry = mapping(entry, "a policy")

    def where(state: str) -> str:
        return f"{place}:{entry.line_of(state)}: policy {quoted(name)}: "

    choices: dict[str, Any] = {}
    for state, choice in entry.items():
        try:
            drawn = isinstance(choice, Mapping)
            choices[state] = {a: parse_number(p) for a, p in choice.items()} if drawn else scalar(choice, "an action")
        except ModelError as error:
            raise Collected(f"{where(state)}state {quoted(state)}: {error}") from None
    try:
        return from_choices(mdp, choices, where)
    except ModelError as error:
        raise Collected(str(error)) from None
