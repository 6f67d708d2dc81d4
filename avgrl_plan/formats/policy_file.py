"""A policy in a file of its own: a `policies` entry, the output of `solve`, or a table of states and actions."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..errors import ModelError
from ..model.mdp import MDP
from ..model.policy import Policy
from ..parsing.yaml_tree import ErrorList, Mapping, read_yaml
from ..support.files import read_text
from .yaml_model import read_policy


def load_policy(mdp: MDP, path: Path) -> Policy:
    if path.suffix.lower() in (".csv", ".tsv"):
        return _from_table(mdp, path)
    if path.suffix.lower() == ".json" and (choices := _solved_choices(_json_or_none(path))):
        return Policy.from_choices(mdp, choices, lambda state: f"{path}: ")
    entry, name, errors = read_yaml(path), path.stem, ErrorList(path)
    if choices := _solved_choices(entry):
        return Policy.from_choices(mdp, choices, lambda state: f"{path}: ")
    while isinstance(entry, Mapping) and len(entry) == 1:  # the entry may keep its name, and `policies:` above that
        ((key, inner),) = entry.items()
        if isinstance(inner, str) or key in mdp.states.positions:
            break
        name, entry = key, inner
    with errors.at(getattr(entry, "line", 1)):
        policy = read_policy(mdp, entry, path, name)
    errors.check()
    return policy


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
        case {"gain": _, "states": dict(states)}:
            if all(isinstance(row, dict) and "action" in row for row in states.values()):
                return {state: row["action"] for state, row in states.items()}
    return None


def _from_table(mdp: MDP, path: Path) -> Policy:
    from ..parsing.table import read_table

    table = read_table(path, ["state", "action"], optional=["probability", "gain", "bias"])
    (states, state), (actions, action) = table.names("state"), table.names("action")
    weights = table.numbers("probability").tolist() if "probability" in table else [1.0] * len(state)
    choices: dict[str, dict[str, float]] = {}
    rows = {}
    for row, (s, a, weight) in enumerate(zip(state.tolist(), action.tolist(), weights, strict=True)):
        if actions[a] in choices.setdefault(states[s], {}):
            raise ModelError(f"{table.place(row)}this state and action are given twice")
        choices[states[s]][actions[a]], rows[states[s]] = weight, row
    return Policy.from_choices(mdp, choices, lambda name: table.place(rows[name]) if name in rows else f"{path}: ")
