"""Where an option ends, and what it adds up on the way."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import limits
from ..errors import NotConverged, TooLarge, quoted
from ..support.arrays import Floats, owners
from .mdp import MDP
from .option import Option

LOST_PROBABILITY = 1e-9  # by which an option's ends may miss 1. Its reward and length are then as accurate.


def along_options(model: MDP, amounts: Floats) -> Floats:
    """By pair of a model of options, the sum of amounts that are given by pair of the model beneath."""
    beneath = model.underlying
    assert beneath is not None
    state, code = owners(model.first_pair), model.space.action_codes().astype(np.int64)
    is_action, totals, P = code < len(beneath.space.action_names), np.empty(len(state)), beneath.P
    totals[is_action] = amounts[beneath.space.pairs_taking(state[is_action], code[is_action])]
    for own, (name, option) in enumerate(beneath.options.items(), len(beneath.space.action_names)):
        mixing = option.mixing(beneath.space)
        totals[code == own] = run_to_the_end(name, option, mixing @ P, mixing @ amounts[:, None])[1][:, 0]
    return totals


def run_to_the_end(name: str, option: Option, moves: Any, amounts: Floats) -> tuple[Any, Floats]:
    """From each start: where it stops, and what it adds up on the way. The arguments are for one step, by state."""
    stopping, going_on = moves.multiply(option.stop).tocsr(), moves.multiply(1 - option.stop).tocsr()
    stopping.eliminate_zeros()
    going_on.eliminate_zeros()
    starts, passed = np.flatnonzero(option.start), np.unique(going_on.indices)
    ends, totals = stopping[starts], amounts[starts]
    if len(passed):
        later_ends, later_totals = _absorption(name, going_on[passed][:, passed], stopping[passed], amounts[passed])
        entering = going_on[starts][:, passed]
        ends, totals = ends + entering @ later_ends, totals + entering @ later_totals
    if not (abs(ends.sum(axis=1) - 1) <= LOST_PROBABILITY).all():
        raise _too_long(name)
    return ends, totals


def _absorption(name: str, going_on: Any, stopping: Any, amounts: Floats) -> tuple[Any, Floats]:
    """Solves X = [stopping, amounts] + going_on·X."""
    from scipy.sparse import coo_array, diags_array
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import splu

    # Parts that never meet share the columns of the right side, so that short options stay sparse.
    (size, states), stopping = stopping.shape, stopping.tocoo()
    part = connected_components(going_on, directed=False)[1].astype(np.int64)
    exits, exit_of_term = np.unique(part[stopping.row] * states + stopping.col, return_inverse=True)
    first_exit = np.searchsorted(exits, np.arange(part.max() + 1) * states)
    column = exit_of_term - first_exit[part[stopping.row]]
    width = int(column.max()) + 1
    require_room(size * width, name)
    right_side = np.hstack([amounts, coo_array((stopping.data, (stopping.row, column)), (size, width)).toarray()])

    leaving = going_on - diags_array(going_on.diagonal())
    system = diags_array(leaving.sum(axis=1) + stopping.sum(axis=1)) - leaving
    try:
        # Without pivoting no sign changes, so that an end that is impossible gets exactly 0.
        factors = splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    except RuntimeError:  # rounding has made it singular
        raise _too_long(name) from None
    totals, chances = np.hsplit(factors.solve(right_side), [amounts.shape[1]])
    row, column = np.nonzero(chances)
    end = exits[first_exit[part[row]] + column] % states
    return coo_array((chances[row, column], (row, end)), (size, states)).tocsr(), totals


def _too_long(name: str) -> NotConverged:
    return NotConverged(f"option {quoted(name)} runs for so long that its model cannot be found to nine digits")


def require_room(transitions: int, name: str) -> None:
    if transitions > limits.EXPANDED_TRANSITIONS:
        raise TooLarge(
            f"option {quoted(name)} can end in so many states that the model would be past the limit of "
            f"{limits.EXPANDED_TRANSITIONS:,} transitions"
        )
