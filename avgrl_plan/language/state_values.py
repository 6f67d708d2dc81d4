"""The values of expressions in every state, or for every pair."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..model.mdp import MDP
from ..support.arrays import Floats, owners
from .quantity import Events, Quantity

HELD_AT_ONCE = 4_000_000  # numbers, before the zeros among them are dropped


def value_by_state(mdp: MDP, text: str, line: int | None = None) -> Floats:
    quantity = Quantity(mdp, text, line)
    if depends_on_action(mdp, quantity):
        raise quantity.expression.error("it must depend on the state alone")
    return np.concatenate([block[:, 0] for block in value_blocks(mdp, [quantity], by_pair=False)])


def depends_on_action(mdp: MDP, quantity: Quantity) -> bool:
    """A label, or any measure whose rate is the same for all of a state's actions, does not."""
    if quantity.reads_action or not quantity.measures:
        return quantity.reads_action
    rates = np.column_stack([_rate(mdp, name) for name in quantity.measures])
    return not np.array_equal(rates, rates[mdp.first_pair[:-1]][owners(mdp.first_pair)])


def value_blocks(mdp: MDP, quantities: list[Quantity], by_pair: bool) -> Iterator[Floats]:
    """Some rows at a time of the matrix that has a column for each value."""
    rows = mdp.space.pair_count if by_pair else len(mdp.states)
    rates = {name: _rate(mdp, name) for quantity in quantities for name in quantity.measures}
    rows_at_once = max(HELD_AT_ONCE // sum(quantity.count for quantity in quantities), 1)
    for start in range(0, rows, rows_at_once):
        row = np.arange(start, min(start + rows_at_once, rows))
        state, pair = (mdp.space.state_of(row), row) if by_pair else (row, mdp.first_pair[row] if rates else row)
        code = mdp.space.action_codes(pair) if by_pair else np.zeros_like(row)
        columns: list[Any] = []
        for quantity in quantities:
            paid = np.array([rates[name][pair] for name in quantity.measures]).T
            columns += quantity.values(Events(row, state, code, np.ones(len(row)), np.ones(len(row)), paid))
        yield np.column_stack(columns)


def _rate(mdp: MDP, measure: str) -> Floats:
    """By pair. An instant decision counts as one unit of time."""
    amounts = mdp.amounts(measure if measure in mdp.measures else mdp.objective_measure)
    return amounts if mdp.duration is None else amounts / np.where(mdp.duration > 0, mdp.duration, 1)
