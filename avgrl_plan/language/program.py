"""A rule-form file as checked parts, before any state is made."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError, quoted, suggestion
from ..parsing.yaml_tree import ErrorList, LineError, Mapping, keywords, mapping, split_hint
from ..support.arrays import Indices
from .domains import Domain, Grid
from .interpreter import evaluate
from .keywords import ACTION_KEYS, OUTCOME_KEYS, PaymentKeys, name_and_description, outcomes_of
from .scope import Scope, Symbols
from .syntax import Expression, identifier, parse

_STEP_KEYS = {"when", "let", "next"}
Lets = list[tuple[str, Expression]]


@dataclass
class Step:
    """What an action and each of its outcomes may say."""

    when: Expression | None
    lets: Lets
    next: dict[str, Expression]
    reward: Expression | None
    duration: Expression | None
    weight: Expression | None


@dataclass(eq=False)
class Action:
    name: str
    line: int
    arguments: Grid
    step: Step
    reward_rate: Expression | None
    outcomes: list[Step]
    by_rate: bool

    def names(self, cells: Any) -> list[str]:
        if not self.arguments.domains:
            return [self.name] * len(cells)
        return [f"{self.name}({text})" for text in self.arguments.labels(cells)]


def _entries(entry: Mapping, key: str) -> Iterable[tuple[str, Any, int]]:
    try:
        return mapping(entry[key], f"'{key}'").entries() if key in entry else ()
    except ModelError as error:
        raise LineError(str(error), entry.line_of(key)) from None


class Program:
    def __init__(self, path: Path, document: Mapping, parameters: dict[str, Any], exact: bool) -> None:
        self.path, self.document, self.errors = path, document, ErrorList(path)
        self.root = Scope({}, Symbols(), exact)
        self.payment_keys = PaymentKeys()
        with self.errors.at(document.line):
            self.name, self.description = name_and_description(document, path)
        self._read_parameters(parameters)
        self.errors.check()
        with self.errors.at(document.line_of("variables"), "variables: "):
            self.grid = Grid(self._domains(document["variables"], "'variables'", ()))
            if not self.grid.domains:
                raise ModelError("there are none")
        self.errors.check()
        self.early: Lets = []  # top-level values that the state alone settles
        self.late: Lets = []  # those that wait for a draw or for an action's arguments
        self.where: Expression | None = None
        with self.errors.at(document.line):
            self.where = self._expression(document, "where", self._known())
            for name, expression in self._lets(document):
                definition = self._fresh(name, self._known(), expression.line), expression
                if not expression.draw and expression.names <= self._known():
                    self.early.append(definition)
                else:
                    self.late.append(definition)
        self.actions: list[Action] = []
        with self.errors.at(document.line_of("actions")):
            for name, entry, line in mapping(document.get("actions", ""), "'actions'").entries():
                with self.errors.at(line, f"action {quoted(name)}: "):
                    self.actions.append(self._action(name, entry, line))
            if not document["actions"]:
                raise ModelError("'actions' is empty")
        self.errors.check()

    @property
    def first_code(self) -> Indices:
        """Each action, with each choice of its arguments, has a code. These are where each action's begin."""
        return np.cumsum([0, *(action.arguments.size for action in self.actions)])

    def _known(self) -> set[str]:
        return {*self.root.constants, *self.root.symbols.codes, *self.grid.domains, *(name for name, _ in self.early)}

    def _fresh(self, name: str, known: Any, line: int | None) -> str:
        if name in known:
            raise LineError(f"the name {quoted(name)} is already in use", line)
        return name

    def _read_parameters(self, overrides: dict[str, Any]) -> None:
        with self.errors.at(self.document.line_of("parameters")):
            declared = mapping(self.document["parameters"], "'parameters'") if self.document.get("parameters") else None
            for name in overrides:
                if name not in (declared or ()):
                    raise ModelError(f"there is no parameter {quoted(name)} to set{suggestion(name, declared or ())}")
            for name, node, line in declared.entries() if declared else ():
                origin = ", as set" if name in overrides else ""
                with self.errors.at(line, f"parameter {quoted(name)}{origin}: "):
                    if hint := split_hint(name, node):
                        raise ModelError(f"this is not a name{hint}")
                    expression = parse(overrides.get(name, node), line).require(self.root.constants)
                    self.root.constants[identifier(name)] = evaluate(expression, self.root)

    def _domains(self, node: Any, what: str, variables: Any) -> dict[str, Domain]:
        domains: dict[str, Domain] = {}
        for name, values, line in mapping(node, what).entries():
            try:
                name = self._fresh(identifier(name), {*self.root.constants, *self.root.symbols.codes, *variables}, line)
                domains[name] = Domain(values, line, self.root, variables)
                if clash := set(self.root.symbols.codes) & {*domains, *variables}:
                    raise ModelError(f"{quoted(clash.pop())} names both a value and a variable")
            except ModelError as error:
                raise LineError(f"{name}: {error}", line) from None
        return domains

    def _expression(self, entry: Mapping, key: str | None, known: set[str]) -> Expression | None:
        return parse(entry[key], entry.line_of(key)).require(known) if key is not None and key in entry else None

    def _lets(self, entry: Mapping) -> Lets:
        return [
            (identifier(name, line), parse(node, line, may_draw=True)) for name, node, line in _entries(entry, "let")
        ]

    def _action(self, name: str, node: Any, line: int) -> Action:
        node = Mapping.of({}, line) if node == "" else node  # an action that does nothing
        entry = keywords(node, ACTION_KEYS | _STEP_KEYS | {"for", "rate"}, "an action")
        variables = [*self.grid.domains, *(name for name, _ in self.early)]
        arguments = Grid(
            self._domains(entry["for"], "'for'", variables) if "for" in entry else {}, limits.ARGUMENTS, "actions"
        )
        known = self._known() | set(arguments.domains)
        random: set[str] = set()
        step = self._step(entry, self.late, known, random)
        rate_key = self.payment_keys.key(entry, "_rate")
        listed, by_rate = outcomes_of(entry, OUTCOME_KEYS | _STEP_KEYS) if "outcomes" in entry else ([], False)
        if listed and step.next:
            raise LineError("give 'next' in the outcomes or in the action, not both", entry.line_of("next"))
        outcomes = [self._step(outcome, [], set(known), set(random)) for outcome in listed]
        if "rate" in entry and ("outcomes" in entry or "duration" in entry):
            raise LineError(
                "an action's own 'rate' goes with 'next', not with 'outcomes' or 'duration'", entry.line_of("rate")
            )
        if "outcomes" not in entry:
            outcomes, by_rate = [Step(None, [], step.next, None, None, step.weight)], "rate" in entry
        return Action(name, line, arguments, step, self._expression(entry, rate_key, known), outcomes, by_rate)

    def _step(self, entry: Mapping, inherited: Lets, known: set[str], random: set[str]) -> Step:
        """Adds the names that the step defines to `known`, and those that depend on a draw to `random`."""
        lets = inherited + self._lets(entry)
        when = self._expression(entry, "when", known | {name for name, _ in lets})
        if when is not None and (early := when.names - known):
            raise when.error(f"'when' is read before 'let', so {quoted(min(early))} is not known yet")
        weight = self._expression(entry, "rate" if "rate" in entry else "p", known | {name for name, _ in lets})
        for name, expression in lets:
            expression.require(known)
            known.add(self._fresh(name, known, expression.line))
            if expression.draw or expression.names & random:
                random.add(name)
        if weight is not None and "rate" in entry and weight.names & random:
            raise weight.error("a rate may not depend on a draw")
        assigned = {}
        for name, node, line in _entries(entry, "next"):
            if (variable := identifier(name, line)) not in self.grid.domains:
                raise LineError(f"next: unknown variable {quoted(name)}{suggestion(name, self.grid.domains)}", line)
            assigned[variable] = parse(node, line).require(known)
        reward, duration = (self._expression(entry, key, known) for key in (self.payment_keys.key(entry), "duration"))
        return Step(when, lets, assigned, reward, duration, weight)
