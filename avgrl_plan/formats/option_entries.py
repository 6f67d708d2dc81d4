"""The `options` of a model file."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError, quoted, suggestion
from ..language.expressions.syntax import as_text
from ..language.policy_rules import partial_choices
from ..language.state_values import value_by_state
from ..model.choices import Choices, read_choices, require_offered, uniform_choices
from ..model.mdp import MDP
from ..model.option import Option
from ..parsing.numerals import parse_number
from ..parsing.yaml_tree import ErrorList, LineError, Mapping, Sequence, keywords, mapping, scalar
from ..support.arrays import Floats
from ..support.frozen_mapping import LazyMapping
from .listed import typed_choices


def read_options(mdp: MDP, node: Any, path: Path) -> LazyMapping[Option]:
    """Each is worked out when it is first used, as that needs the model's whole table."""
    entries = mapping(node, "'options'")
    if len(entries) * mdp.space.pair_count > limits.OPTION_ENTRIES:
        raise ModelError(f"the options times the pairs may be at most {limits.OPTION_ENTRIES:,}")
    return LazyMapping(
        {name: partial(_placed, mdp, path, name, entry, line) for name, entry, line in entries.entries()}
    )


def _placed(mdp: MDP, path: Path, name: str, entry: Any, line: int) -> Option:
    errors = ErrorList(path)
    with errors.at(line, f"option {quoted(name)}: "):
        if name in mdp.space.action_names.positions:
            raise ModelError("an action has that name")
        option = _option(mdp, keywords(entry, {"start", "policy", "stop"}, "an option"))
    errors.check()
    return option


def _option(mdp: MDP, entry: Mapping) -> Option:
    for key in ("policy", "stop"):
        if key not in entry:
            raise ModelError(f"it needs '{key}'")
    parts: dict[str, Any] = {}
    for key in entry:
        try:
            parts[key] = (_choices if key == "policy" else _by_state)(mdp, entry[key], entry.line_of(key))
        except ModelError as error:
            raise LineError(f"{key}: {error}", getattr(error, "line", None) or entry.line_of(key)) from None
    choices, stop = parts["policy"], parts["stop"]
    if "start" not in parts:
        start = np.bincount(choices.state, minlength=len(stop)) > 0
        if (stop < 1).any():
            start &= stop < 1
    elif np.isin(parts["start"], (0, 1)).all() and not _is_bare_number(mdp, entry["start"]):
        start = parts["start"] == 1
    else:
        raise LineError("start: this must be a condition, such as x == 1, or some states", entry.line_of("start"))
    return Option.checked(mdp.space, mdp.P, start, choices, stop)


def _is_bare_number(mdp: MDP, node: Any) -> bool:
    return isinstance(node, str) and node.isdecimal() and node not in mdp.states.positions


def _by_state(mdp: MDP, node: Any, line: int) -> Floats:
    """From one state, a list of them, a number for each of some, values of variables, or an expression."""
    values = np.zeros(len(mdp.states))
    if isinstance(node, list):
        for item in node:
            if isinstance(item, Mapping):
                values = np.maximum(values, _by_state(mdp, item, line))
            else:
                values[mdp.states.position(scalar(item, "a state"))] = 1
    elif isinstance(node, Mapping) and node and _names_variables(mdp, node):
        conditions = (f"{name} == ({as_text(value)})" for name, value in node.items())
        values = value_by_state(mdp, " and ".join(conditions), line)
    elif isinstance(node, Mapping):
        values[[mdp.states.position(name) for name in node]] = list(map(parse_number, node.values()))
    elif node in mdp.states.positions:
        values[mdp.states.position(node)] = 1
    else:
        values = value_by_state(mdp, node, line)
    return values


def _names_variables(mdp: MDP, node: Mapping) -> bool:
    return set(node) <= {*mdp.variables, *(element.partition("[")[0] for element in mdp.variables)}


def _choices(mdp: MDP, node: Any, line: int) -> Choices:
    """From rules, `state: action` entries, a policy's name, an action or a mix of them. States may be left out."""
    if isinstance(node, Sequence):
        return partial_choices(mdp, node)
    if isinstance(node, Mapping) and node and all(map(partial(_is_only_an_action, mdp), node)):
        return partial_choices(mdp, [Mapping.of({"do": node}, line)])
    if isinstance(node, Mapping):
        choices = read_choices(mdp.space, {state: typed_choices(node[state]) for state in node}, lambda state: "")
        require_offered(mdp.space, choices, lambda state: "")
        return choices
    if node in mdp.unfit_policies:
        raise ModelError(mdp.unfit_policies[node])
    if node in mdp.policies:
        return mdp.policies[node].choices
    if node.lower() == "uniform":
        return uniform_choices(mdp.space)
    if node not in mdp.space.action_names.positions and (mdp.namespace is None or "(" not in node):
        hint = suggestion(node, [*mdp.policies, *mdp.space.action_names])
        raise ModelError(f"there is no policy or action {quoted(node)}{hint}")
    return partial_choices(mdp, [Mapping.of({"do": node}, line)])


def _is_only_an_action(mdp: MDP, name: str) -> bool:
    return name not in mdp.states.positions and name in mdp.space.action_names.positions
