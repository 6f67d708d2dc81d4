"""`read_log`: logged transitions from a table, and the model that they make likeliest."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import ModelError, quoted
from ..formats.csv_model import OUTCOME_NAMES, payment_column
from ..model.amounts import Amounts
from ..model.draft import Draft
from ..model.mdp import MDP
from ..model.measure import Measure, Objective
from ..model.names import Names
from ..model.space import Space
from ..model.timing import Timing
from ..parsing.table import read_table
from ..support.arrays import Floats, Indices, Mask, grouped, offsets, owners, segment_sum
from ..support.files import as_path
from ..support.row_arrays import rows_of
from .log import Log

MOST_DROPPED = 0.01  # of the rows: more would change what the log says
DENSE_KEYS = 4  # possible keys for each row, up to which counting them is quicker than sorting


class _Rows(NamedTuple):
    state: Indices
    action: Indices
    successor: Indices
    reward: Floats
    probability: Floats | None
    duration: Floats | None


def read_log(path: str | Path) -> Log:
    """Read a CSV of state, action, reward (or cost) and next_state; `probability` and `duration` are optional.

    A state that is entered but never left cannot be part of a model, so the rows into it are left out.
    """
    path = as_path(path)
    objective, states, actions, read = _read_rows(path)
    rows, is_left = _without_dead_ends(path, states, read)
    names = Names.of(list(itertools.compress(states, is_left)))
    pairs, pair = _distinct(rows.state * len(actions) + rows.action, len(names) * len(actions))
    space = Space(offsets(np.bincount(pairs // len(actions))), names, Names.of(actions), pairs % len(actions))
    model = _likeliest_model(path, objective, space, pair, rows)
    if _is_a_model(pair, rows, model):
        raise ModelError(f"{path}: each pair's probabilities sum to 1, so this is a model and not a log")
    return Log(
        path=path,
        model=model,
        pair=pair,
        successor=rows.successor,
        reward=rows.reward,
        probability=rows.probability,
        duration=rows.duration,
        dead_ends=list(itertools.compress(states, ~is_left)),
        dropped=len(read.state) - len(pair),
    )


def _read_rows(path: Path) -> tuple[Objective, list[str], list[str], _Rows]:
    """The objective, the names of the states and of the actions, and the rows."""
    table = read_table(path, OUTCOME_NAMES, optional=["reward", "cost", "duration", "behaviour_probability"])
    objective = payment_column(table)
    states, state = table.names("state")
    actions, action = table.names("action")
    states, successor = table.names("next_state", states)
    reward = table.numbers(objective)
    duration = table.numbers("duration") if "duration" in table else None
    probability = table.numbers("behaviour_probability") if "behaviour_probability" in table else None
    if probability is not None and (wrong := (probability <= 0) | (probability > 1)).any():
        raise ModelError(f"{table.place(int(np.argmax(wrong)))}a behaviour probability is above 0 and at most 1")
    if duration is not None and duration.min() < 0:
        raise ModelError(f"{table.place(int(np.argmin(duration)))}a duration cannot be negative")
    return objective, states, actions, _Rows(state, action, successor, reward, probability, duration)


def _without_dead_ends(path: Path, names: list[str], rows: _Rows) -> tuple[_Rows, Mask]:
    """The rows to keep, in terms of the states that they leave; and which states those are."""
    departures = np.bincount(rows.state, minlength=len(names))
    if departures.all():
        return rows, departures > 0
    kept, waiting = np.ones(len(rows.state), bool), np.flatnonzero(departures == 0).tolist()
    example, allowed = names[waiting[0]], max(MOST_DROPPED * len(kept), 1)
    by_successor, first = grouped(rows.successor, len(names))
    while waiting:
        dead_end = waiting.pop()
        entering = by_successor[first[dead_end] : first[dead_end + 1]]
        kept[entering] = False
        allowed -= len(entering)
        np.subtract.at(departures, rows.state[entering], 1)
        waiting += [state for state in set(rows.state[entering].tolist()) if not departures[state]]
        if allowed < 0 or not (waiting or departures.any()):
            raise ModelError(
                f"{path}: too many rows lead to states that the log never leaves, such as {quoted(example)}; "
                "add rows that say what follows them, such as a restart, or check the spelling"
            )
    rows = rows_of(rows, kept)
    renumbered = np.cumsum(departures > 0) - 1
    return rows._replace(state=renumbered[rows.state], successor=renumbered[rows.successor]), departures > 0


def _distinct(keys: Indices, size: int) -> tuple[Indices, Indices]:
    """`np.unique` with its inverse, for keys below `size`."""
    if size > DENSE_KEYS * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys, minlength=size) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


def _likeliest_model(path: Path, objective: Objective, space: Space, pair: Indices, rows: _Rows) -> MDP:
    states = len(space.states)
    outcomes, outcome = _distinct(pair * states + rows.successor, space.pair_count * states)
    times = np.bincount(outcome)
    first_outcome = offsets(np.bincount(outcomes // states))

    def means(by_row: Floats) -> Amounts:
        return Amounts(by_outcome=np.bincount(outcome, by_row) / times)

    draft = Draft(
        space,
        first_outcome,
        outcomes % states,
        times / segment_sum(times, first_outcome)[owners(first_outcome)],
        {objective: Measure(means(rows.reward))},
        objective=objective,
        timing=Timing(None if rows.duration is None else means(rows.duration)),
        place=lambda pair: f"{path}: ",
        name=path.stem,
        description=f"Fitted to {len(pair):,} logged transitions.",
    )
    return MDP.from_draft(draft)


def _is_a_model(pair: Indices, rows: _Rows, fitted: MDP) -> bool:
    """Whether each outcome has one row, and the probability column is that of the outcomes."""
    if rows.probability is None or not fitted.transitions.pairs < len(pair) == fitted.transitions.size:
        return False
    return bool(np.allclose(np.bincount(pair, rows.probability), 1))
