"""A policy in a file of its own: a `policies` entry, the output of `solve`, or a table of states and actions."""

from __future__ import annotations

import json
import warnings
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ModelError, ModelWarning, quoted
from ..model.choices import Choices, read_choices
from ..model.lottery import Lottery
from ..model.mdp import MDP
from ..model.policy import Policy
from ..model.validation import sums_to_one
from ..model.variable_columns import argument_columns, variable_columns
from ..parsing.yaml_tree import ErrorList, Mapping, read_yaml
from ..support.arrays import Indices
from ..support.distinct import distinct_rows
from ..support.files import read_text
from .yaml_model import read_policy


def load_policy(mdp: MDP, path: Path) -> Policy | Lottery:
    if path.suffix.lower() in (".csv", ".tsv"):
        return _from_table(mdp, path)
    if path.suffix.lower() == ".npz":
        from .policy_arrays import read_solution

        return read_solution(mdp, path)
    document = _json_or_none(path) if path.suffix.lower() == ".json" else None
    if isinstance(document, dict) and "gain" in document and "lottery" in document:
        return _lottery(mdp, document["lottery"], path)
    if choices := _solved_choices(document):
        if isinstance(document, dict) and len(runs := document.get("runs", ())) > 1:
            warnings.warn(f"{path}: the first of its {len(runs)} runs is used", ModelWarning, stacklevel=2)
        return Policy.from_choices(mdp, choices, lambda state: f"{path}: ")
    if choices := _solved_choices(tree := read_yaml(path)):
        return Policy.from_choices(mdp, choices, lambda state: f"{path}: ")
    return written_policy(mdp, *unwrapped(tree, path.stem, mdp.states.positions), path)


def unwrapped(entry: Any, name: str, states: Container[str]) -> tuple[Any, str]:
    """An entry may keep its name, and `policies:` above that."""
    while isinstance(entry, Mapping) and len(entry) == 1:
        ((key, inner),) = entry.items()
        if isinstance(inner, str) or key in states:
            break
        name, entry = key, inner
    return entry, name


def written_policy(mdp: MDP, entry: Any, name: str, path: Path, about: str = "") -> Policy:
    errors = ErrorList(path)
    with errors.at(getattr(entry, "line", 1), about):
        policy = read_policy(mdp, entry, path, name)
    errors.check()
    return policy


def _lottery(mdp: MDP, parts: Any, path: Path) -> Lottery:
    try:
        probabilities = [float(part["probability"]) for part in parts]
        choices = [{state: row["action"] for state, row in part["states"].items()} for part in parts]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ModelError(f"{path}: each part of a lottery needs a probability, and states with their actions") from None
    if not sums_to_one(total := sum(probabilities)) or min(probabilities) < 0:
        raise ModelError(f"{path}: a lottery's probabilities must not be negative and must sum to 1")
    policies = (Policy.from_choices(mdp, own, lambda state: f"{path}: ") for own in choices)
    return Lottery(tuple(probability / total for probability in probabilities), tuple(policies))


def _json_or_none(path: Path) -> Any:
    """A quick way in for large solutions. Whatever it cannot read is left to the YAML reader and its messages."""
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError):
        return None


def _solved_choices(document: Any) -> dict[str, Any] | None:
    """The policy in the output of `solve`, or the first run's in that of a learner."""
    match document:
        case {"algorithm": _, "runs": [{"policy": dict(choices)}, *_]}:
            return choices
        case {"gain": _, "states": dict(states)} | {"policy_gain": _, "states": dict(states)}:
            if all(isinstance(row, dict) and "action" in row for row in states.values()):
                return {state: row["action"] for state, row in states.items()}
    return None


def _from_table(mdp: MDP, path: Path) -> Policy:
    from ..parsing.table import read_table
    from ..parsing.table_header import Columns

    nothing = np.zeros(0, np.intp)
    spelled_out = [*variable_columns(mdp, nothing), *argument_columns(mdp, nothing)]
    numbers = ["probability", "gain", "bias", "value"]
    table = read_table(path, Columns(["state", "action"], optional_numbers=numbers, together=spelled_out))
    (states, state), (actions, action) = table.names("state"), table.names("action")
    weights = table.numbers("probability") if "probability" in table else np.ones(len(state))
    first, group = distinct_rows([state, action], len(state))
    if len(first) < len(state):
        raise ModelError(
            f"{table.place(int(np.argmax(first[group] != np.arange(len(state)))))}this state and action are given twice"
        )

    def place(name: str) -> str:
        return table.place(np.flatnonzero(state == states.index(name))[-1]) if name in states else f"{path}: "

    index = np.array([mdp.states.positions.get(name, -1) for name in states])[state]
    code = np.array([mdp.space.action_names.positions.get(name, -1) for name in actions])[action]
    for row in np.flatnonzero((index < 0) | (code < 0))[:1]:
        read_choices(mdp.space, {states[state[row]]: actions[action[row]]}, place)  # for its message
    _require_same_arguments(mdp, table, code)
    return Policy.checked(mdp.space, Choices(index, code, weights), place)


def _require_same_arguments(mdp: MDP, table: Any, code: Indices) -> None:
    """The column `action` decides, so an edit to an argument's column alone must not pass in silence."""
    for heading, wanted in argument_columns(mdp, code).items():
        if heading not in table:
            continue
        if any(isinstance(value, str) for value in wanted):
            differs = np.array(table.texts(heading)) != np.array([value or "" for value in wanted])
        else:
            numbers = np.array(wanted, float)
            differs = ~np.isclose(table.numbers(heading, blank="0"), numbers, atol=0) & ~np.isnan(numbers)
        for row in np.flatnonzero(differs)[:1]:
            action = quoted(mdp.space.action_names[code[row]])
            raise ModelError(f"{table.place(row)}{heading} disagrees with the action, {action}; change both")
