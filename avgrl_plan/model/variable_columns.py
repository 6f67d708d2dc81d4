"""States and actions spelled out, with a column for each variable and for each of the actions' `for` values."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..support.arrays import EXACT_BELOW, Array, Indices
from .mdp import MDP

# The headings of results' own columns, which a variable or an argument may not take.
OWN_HEADINGS = frozenset(
    [
        "state",
        "action",
        "next_state",
        "probability",
        "gain",
        "bias",
        "value",
        "frequency",
        "index",
        "run",
        "step",
        "time",
        "duration",
        "reward",
        "cost",
    ]
)


def variables_in(mdp: MDP, states: Indices, names: Collection[str] | None = None) -> dict[str, Array]:
    """Their values in these states, found without going over all the others."""
    namespace = (mdp.underlying or mdp).namespace
    names = mdp.variables if names is None else names
    return {
        name: mdp.variables[name][states] if namespace is None else namespace.values_of(name, states) for name in names
    }


def variable_columns(mdp: MDP, states: Indices) -> dict[str, list[Any]]:
    columns = variables_in(mdp, states)
    return {_heading(name, "variable", ()): plain_values(values) for name, values in columns.items()}


def argument_columns(mdp: MDP, codes: Indices) -> dict[str, list[Any]]:
    """None where an action has no such argument."""
    by_code: Mapping[str, Array] = {} if mdp.namespace is None else mdp.namespace.argument_labels
    return {_heading(name, "argument", mdp.variables): values[codes].tolist() for name, values in by_code.items()}


def plain_values(values: Array) -> list[Any]:
    """Whole numbers as integers."""
    is_whole = values.dtype.kind == "f" and (values == values.round()).all() and (abs(values) < EXACT_BELOW).all()
    return (values.astype(np.int64) if is_whole else values).tolist()


def _heading(name: str, kind: str, taken: Collection[str]) -> str:
    return f"{name}_{kind}" if name.lower() in OWN_HEADINGS or name in taken else name
