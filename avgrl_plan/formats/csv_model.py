"""A table with a row for each outcome: state, action, next_state, probability, reward or cost, and perhaps duration."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import owners
from ..draft import Draft
from ..errors import ModelError, quoted, suggestion
from ..files import write_csv
from ..model import MDP
from ..names import Names
from .large_table import read_large_table
from .numerals import numerals
from .outcome_rows import group_rows
from .source import Source
from .table import Table


def read(source: Source) -> MDP:
    table = read_large_table(
        source.path, ["state", "action", "next_state", "probability"], ["reward", "cost", "duration", "start"]
    )
    return source.build(partial(_draft, source, table))


def payment_column(table: Table) -> Any:
    if ("reward" in table) == ("cost" in table):
        raise ModelError(f"{table.path}: the table needs a 'reward' column or a 'cost' column, and not both")
    return "reward" if "reward" in table else "cost"


def _draft(source: Source, table: Table, exact: bool) -> Draft:
    objective = payment_column(table)
    (states, state), (actions, action) = table.names("state"), table.names("action")
    mentioned, successor = table.names("next_state", states)
    if len(mentioned) > len(states):
        name = mentioned[len(states)]
        row = int(np.argmax(successor == len(states)))
        raise ModelError(
            f"{table.place(row)}the next state {quoted(name)} has no row of its own{suggestion(name, states)}"
        )
    rows = group_rows(state, action, len(states))
    order, leading = rows.order, rows.leading_rows
    weight = table.numbers("probability", exact)[order]
    start = None
    if "start" in table:
        start = np.zeros(len(states), weight.dtype)
        np.maximum.at(start, state, table.numbers("start", exact, blank="0"))
    return Draft(
        rows.first_pair,
        rows.first_outcome,
        successor[order],
        weight,
        np.zeros(len(leading), weight.dtype),
        Names.of(states),
        Names.of(actions),
        action[leading],
        objective=objective,
        start=start,
        outcome_reward=table.numbers(objective, exact, blank="0")[order],
        outcome_duration=table.numbers("duration", exact)[order] if "duration" in table else None,
        place=lambda pair: table.place(leading[pair]),
        details={"name": source.path.stem},
    )


def write(mdp: MDP, path: Path) -> None:
    for name in (*mdp.states, *mdp.action_names):
        if not name or name != name.strip() or "\r" in name:
            raise ModelError(f"{path}: a table cannot keep the name {quoted(name)}; save the model as YAML")
    pair = owners(mdp.moves.first_outcome)
    state = owners(mdp.first_pair)[pair]
    states, actions = (np.array(list(names), object) for names in (mdp.states, mdp.action_names))
    columns = {
        "state": states[state].tolist(),
        "action": actions[mdp.action_codes()[pair]].tolist(),
        "next_state": states[mdp.moves.successor].tolist(),
        "probability": mdp.moves.probability.tolist(),
        mdp.objective: mdp.by_outcome("reward").tolist(),
    }
    if mdp.duration is not None:
        columns["duration"] = mdp.by_outcome("duration").tolist()
    if mdp.start[0] != 1:
        columns["start"] = np.array(numerals(mdp.start), object)[state].tolist()
    write_csv(path, columns)
