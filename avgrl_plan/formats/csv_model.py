"""A table with a row for each outcome: state, action, next_state, probability, reward or cost, and perhaps duration."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from ..errors import ModelError, quoted, suggestion
from ..model.amounts import Amounts
from ..model.draft import Draft
from ..model.mdp import MDP
from ..model.measure import Measure, Objective
from ..model.names import Names
from ..model.space import Space
from ..model.timing import Timing
from ..parsing.numerals import numerals
from ..parsing.table import Table, read_table
from ..support.arrays import owners
from ..support.files import write_csv
from .format import Format, lump_sums_paid_once, named_policies
from .model_file import ModelFile
from .outcome_rows import group_rows

OUTCOME_NAMES = ("state", "action", "next_state")


def read(source: ModelFile) -> MDP:
    table = read_table(source.path, OUTCOME_NAMES, ["probability"], ["reward", "cost", "duration", "start"])
    return source.build(partial(_draft, source, table))


def payment_column(table: Table) -> Objective:
    if ("reward" in table) == ("cost" in table):
        raise ModelError(f"{table.path}: the table needs a 'reward' column or a 'cost' column, and not both")
    return "reward" if "reward" in table else "cost"


def _draft(source: ModelFile, table: Table, exact: bool) -> Draft:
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
    paid = Amounts(by_outcome=table.numbers(objective, exact, blank="0")[order])
    duration = Amounts(by_outcome=table.numbers("duration", exact)[order]) if "duration" in table else None
    return Draft(
        Space(rows.first_pair, Names.of(states), Names.of(actions), action[leading]),
        rows.first_outcome,
        successor[order],
        weight,
        {objective: Measure(paid)},
        objective=objective,
        start=start,
        timing=Timing(duration),
        place=lambda pair: table.place(leading[pair]),
        name=source.path.stem,
    )


def write(mdp: MDP, path: Path) -> None:
    for name in (*mdp.states, *mdp.space.action_names):
        if not name or name != name.strip() or "\r" in name:
            raise ModelError(f"{path}: a table cannot keep the name {quoted(name)}; save the model as YAML")
    pair = owners(mdp.transitions.first_outcome)
    state = owners(mdp.first_pair)[pair]
    states, actions = (np.array(list(names), object) for names in (mdp.states, mdp.space.action_names))
    columns = {
        "state": states[state].tolist(),
        "action": actions[mdp.space.action_codes()[pair]].tolist(),
        "next_state": states[mdp.transitions.successor].tolist(),
        "probability": mdp.transitions.probability.tolist(),
        mdp.objective: mdp.outcome_rewards().tolist(),
    }
    if (durations := mdp.outcome_durations()) is not None:
        columns["duration"] = durations.tolist()
    if mdp.start[0] != 1:
        columns["start"] = np.array(numerals(mdp.start), object)[state].tolist()
    write_csv(path, [columns])


FORMAT = Format(read, write, losses=(named_policies, lump_sums_paid_once))
