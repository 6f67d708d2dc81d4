"""An option (Sutton, Precup and Singh 1999): a policy that may start in some states, and runs until it stops."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import ModelError, quoted
from ..graph.digraph import Digraph, distances
from ..support.arrays import INDEX, Array, Floats, Mask, frozen
from ..support.row_arrays import rows_of
from .choices import Choices, completed
from .space import Space
from .validation import sums_to_one


@dataclass(frozen=True, eq=False)
class Option:
    """It takes at least one step, and after each it stops with the probability of the state that it has entered."""

    start: Mask  # by state
    choices: Choices  # in the states where it can be running
    stop: Floats  # by state

    @classmethod
    def checked(cls, space: Space, P: Any, start: Mask, choices: Choices, stop: Floats) -> Option:
        """`P` has a row for each pair. A state with one action needs no choice, nor does one that is not reached."""
        for state in np.flatnonzero(~((stop >= 0) & (stop <= 1)))[:1]:
            raise ModelError(
                f"it stops with probability {stop[state]:g} in state {quoted(space.states[state])}; "
                "give a probability, or a condition such as x == 5"
            )
        if not start.any():
            raise ModelError("there is no state in which it can start")
        total = np.bincount(choices.state, np.where(choices.probability < 0, np.nan, choices.probability), len(stop))
        is_faulty = ~sums_to_one(total) & ((total != 0) | (space.action_counts > 1))
        option = cls(frozen(start), _with_stand_ins(space, choices, is_faulty), frozen(stop))
        moves = option.mixing(space) @ P
        going_on = _graph(moves.multiply(stop < 1))
        is_running = distances(going_on, np.flatnonzero(start)) >= 0
        if (is_running & is_faulty).any():
            raise ModelError(_first_fault(space, going_on, start, is_faulty, total))
        can_stop = distances(going_on.reversed(), np.flatnonzero(moves @ (stop > 0))) >= 0
        for state in np.flatnonzero(is_running & ~can_stop)[:1]:
            raise ModelError(f"from state {quoted(space.states[state])} it never stops")
        return cls(option.start, rows_of(option.choices, is_running[option.choices.state]), option.stop)

    def mixing(self, space: Space) -> Any:
        """A sparse matrix by state and pair, of the policy's probabilities."""
        from scipy.sparse import csr_array

        state, code, probability = self.choices
        return csr_array((probability, (state, space.pairs_taking(state, code))), (len(self.stop), space.pair_count))


def _with_stand_ins(space: Space, choices: Choices, is_faulty: Mask) -> Choices:
    """A whole policy, in which each faulty state takes its first action."""
    faulty = np.flatnonzero(is_faulty)
    stand_ins = Choices(faulty, space.action_codes(space.first_pair[faulty]), np.ones(len(faulty)))
    sound = rows_of(choices, ~is_faulty[choices.state])
    return completed(space, Choices(*map(np.append, sound, stand_ins)), lambda state: "")


def _first_fault(space: Space, going_on: Digraph, start: Mask, is_faulty: Mask, total: Array) -> str:
    """The nearest, as a stand-in may be all that leads to the others."""
    distance = distances(going_on, np.flatnonzero(start))
    state = np.argmin(np.where(is_faulty & (distance >= 0), distance, np.inf))
    cause = "gives no action that is available" if total[state] == 0 else "has probabilities that do not sum to 1"
    return f"it can be running in state {quoted(space.states[state])}, where its policy {cause}"


def _graph(matrix: Any) -> Digraph:
    matrix = matrix.tocsr()
    matrix.eliminate_zeros()
    return Digraph(frozen(matrix.indptr, INDEX), frozen(matrix.indices, INDEX))
