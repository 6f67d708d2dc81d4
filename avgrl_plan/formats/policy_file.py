"""A policy in a file of its own: a `policies` entry, the output of `solve`, or a table of states and actions."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..arrays import Floats
from ..errors import ModelError
from ..files import read_text
from ..model import MDP
from ..policies import from_choices
from .table import read_table
from .yaml_model import read_policy
from .yaml_tree import Complaints, Mapping, read_yaml


def load_policy(mdp: MDP, path: Path) -> Floats:
    if path.suffix.lower() in (".csv", ".tsv"):
        return _from_table(mdp, path)
    if path.suffix.lower() == ".json" and (choices := _solved_choices(_json_or_none(path))):
        return from_choices(mdp, choices, lambda state: f"{path}: ")
    entry, name, complaints = read_yaml(path), path.stem, Complaints(path)
    if choices := _solved_choices(entry):
        return from_choices(mdp, choices, lambda state: f"{path}: ")
    while isinstance(entry, Mapping) and len(entry) == 1:  # the entry may keep its name, and `policies:` above that
        ((key, inner),) = entry.items()
        if isinstance(inner, str) or key in mdp.states.positions:
            break
        name, entry = key, inner
    with complaints.at(getattr(entry, "line", 1)):
        weights = read_policy(mdp, entry, path, name)
    complaints.check()
    return weights


def _json_or_none(path: Path) -> Any:
    """A quick way in for large solutions. Whatever it cannot read is left to the YAML reader and its messages."""
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError):
        return None


def _solved_choices(document: Any) -> dict[str, Any] | None:
    """The policy in the output of `solve`, or the first run's in that of a learner."""
    if (
        isinstance(document, dict)
        and "algorithm" in document
        and isinstance(runs := document.get("runs"), list)
        and runs
    ):
        return runs[0].get("policy") if isinstance(runs[0], dict) and isinstance(runs[0].get("policy"), dict) else None
    if not (isinstance(document, dict) and "gain" in document and isinstance(states := document.get("states"), dict)):
        return None
    solved = all(isinstance(row, dict) and "action" in row for row in states.values())
    return {state: row["action"] for state, row in states.items()} if solved else None


def _from_table(mdp: MDP, path: Path) -> Floats:
    table = read_table(path, ["state", "action"], ["probability", "gain", "bias"])
    (states, state), (actions, action) = table.names("state"), table.names("action")
    weights = table.numbers("probability").tolist() if "probability" in table else [1.0] * len(state)
    choices: dict[str, dict[str, float]] = {}
    rows = {}
    for row, (s, a, weight) in enumerate(zip(state.tolist(), action.tolist(), weights, strict=True)):
        if actions[a] in choices.setdefault(states[s], {}):
            raise ModelError(f"{table.place(row)}this state and action are given twice")
        choices[states[s]][actions[a]], rows[states[s]] = weight, row
    return from_choices(mdp, choices, lambda name: table.place(rows[name]) if name in rows else f"{path}: ")
