"""Drafts from the matrices that programs hold."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..errors import ModelError, quoted
from ..support.arrays import Array, Floats, offsets, owners
from ..support.factorize import factorize
from .amounts import Amounts
from .draft import Draft
from .measure import OBJECTIVES, Measure, Objective, sign_of
from .names import Names
from .space import Space
from .timing import Timing

# The position of the action axis among the axes of P.
AXES = {"ass": 0, "sas": 1, "ssa": 2}


def real_array(value: Any, what: str) -> Floats:
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        if array.dtype.kind == "c":
            raise TypeError("it is complex")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{what} is not an array of real numbers: {error}") from None


def _csr(matrix: Any, what: str) -> Any:
    from scipy.sparse import csr_array, issparse

    matrix = matrix if issparse(matrix) else real_array(matrix, what)
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise ModelError(f"{what} must be a real matrix, but has shape {matrix.shape} and type {matrix.dtype}")
    return matrix if getattr(matrix, "format", None) == "csr" else csr_array(matrix)


def _amounts(value: Any, P: Any, what: str) -> Amounts:
    if getattr(value, "shape", None) == P.shape and P.shape[1] > 1:
        return Amounts(by_outcome=np.asarray(_csr(value, what)[owners(P.indptr), P.indices], float).ravel())
    return Amounts(by_pair=_by_pair(value, P.shape[0], what))


def _by_pair(value: Any, pairs: int, what: str) -> Floats:
    array = real_array(value, what)
    if not array.ndim:
        return np.full(pairs, array)
    if array.size != pairs or array.ndim > 2:
        raise ModelError(f"{what} needs one number for each of the {pairs:,} pairs, but has shape {array.shape}")
    return array.ravel()


def checked_by_pair(value: Any, space: Space, name: str) -> Floats:
    """A copy of the amounts of a measure, for a model that has been checked already."""
    amounts = _by_pair(value, space.pair_count, f"the {name}").copy()
    if len(bad := np.flatnonzero(~(abs(amounts) <= limits.MAGNITUDE))):
        state, action = space.names_of(bad[0])
        allowed = f"a number from {-limits.MAGNITUDE:g} to {limits.MAGNITUDE:g}"
        raise ModelError(f"state {quoted(state)}, action {quoted(action)}: the {name} must be {allowed}")
    return amounts


def _names(names: Sequence[Any] | None, count: int, kind: str) -> Names:
    if names is None:
        return Names(count)
    listed = Names.of([str(name) for name in names])
    if len(listed) != count or len(listed.positions) != count:
        raise ModelError(f"{count:,} distinct {kind} names are needed, but {len(set(listed)):,} were given")
    return listed


def start_weights(start: Any, states: Names) -> Floats | None:
    if start is None:
        return None
    if isinstance(start, str | int | np.integer):
        start = {start: 1}
    if isinstance(start, Mapping):
        weights = np.zeros(len(states))
        weights[[states.position_of_given(state) for state in start]] = real_array(list(start.values()), "start")
        return weights
    if (weights := real_array(start, "start")).shape != (len(states),):
        raise ModelError(f"start needs one probability for each of the {len(states):,} states")
    return weights


class Quantities(NamedTuple):
    """What a caller gives beside P, in any of the shapes that are allowed."""

    objective: Objective
    measures: dict[str, Any]  # the first is the objective
    duration: Any

    @classmethod
    def of(cls, reward: Any, cost: Any, duration: Any = None, measures: Mapping[str, Any] | None = None) -> Quantities:
        if (reward is None) == (cost is None):
            raise ModelError("give either rewards or cost=, not both")
        if not isinstance(measures, Mapping | None):
            raise ModelError("measures must map each name to its amounts")
        for name in measures or ():
            if not (isinstance(name, str) and name.isidentifier()) or name in (*OBJECTIVES, "state", "action"):
                raise ModelError(
                    f"{quoted(name)} cannot name a measure: use letters, digits and _, "
                    "and none of reward, cost, state and action"
                )
        objective: Objective = "reward" if cost is None else "cost"
        return cls(objective, {objective: reward if cost is None else cost, **(measures or {})}, duration)

    def map(self, change: Callable[[Any, str], Any]) -> Quantities:
        """`change` is given each quantity and its name."""
        measures = {name: change(value, name) for name, value in self.measures.items()}
        return Quantities(
            self.objective, measures, None if self.duration is None else change(self.duration, "duration")
        )


def pair_draft(first_pair: Any, P: Any, quantities: Quantities, states: Any, actions: Any, start: Any) -> Draft:
    P, first = _csr(P, "P"), np.asarray(first_pair)
    if first.dtype.kind not in "iu" or first.shape != (P.shape[1] + 1,) or first[0] != 0 or first[-1] != P.shape[0]:
        raise ModelError(
            f"first_pair must be {P.shape[1] + 1:,} integers that rise from 0 to {P.shape[0]:,}, the rows of P"
        )
    quantities = quantities.map(lambda value, name: _amounts(value, P, f"the {name}"))
    space = Space.with_numbered_actions(first, _names(states, P.shape[1], "state"))
    draft = Draft(
        space,
        P.indptr,
        P.indices,
        P.data,
        {name: Measure(amounts) for name, amounts in quantities.measures.items()},
        objective=quantities.objective,
        start=start_weights(start, space.states),
        timing=Timing(quantities.duration),
    )
    if actions is None or (first[1:] <= first[:-1]).any():  # the checks name the state that has no action
        return draft
    return _name_actions(draft, actions)


def _name_actions(draft: Draft, actions: Sequence[Any]) -> Draft:
    """`actions` has a name for each pair, a list for each state, or one list that serves every state."""
    space = draft.space
    if len(actions) and isinstance(actions[0], list | tuple):
        if [len(names) for names in actions] != space.action_counts.tolist():
            raise ModelError("actions must list a name for each action of each state")
        actions = [name for names in actions for name in names]
    if len(actions) != space.pair_count:
        return replace(draft, space=replace(space, action_names=_names(actions, len(space.action_names), "action")))
    names, action = factorize([str(name) for name in actions])
    draft = replace(draft, space=replace(space, action_names=Names.of(names), action_of_pair=action))
    key = owners(space.first_pair).astype(np.int64) * len(names) + action
    first_uses = np.unique(key, return_index=True)[1]
    if len(repeats := np.setdiff1d(np.arange(space.pair_count), first_uses, assume_unique=True)):
        raise draft.refusal(repeats, lambda pair: "the name is used twice in this state")
    return draft


def is_matrix_list(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object)
    if not is_list or not len(value):
        return False
    return hasattr(value[0], "toarray") or (isinstance(value, np.ndarray) and np.ndim(value[0]) == 2)


def _stack(matrices: Any, axes: str, what: str) -> Any:
    """One matrix with a row for each state and action, the action changing fastest."""
    from scipy.sparse import vstack

    if not is_matrix_list(matrices):
        dense = real_array(matrices, what)
        if dense.ndim != 3:
            raise ModelError(
                f"{what} must have three axes, or be a list of sparse matrices, but has shape {dense.shape}"
            )
        matrices = np.moveaxis(dense, AXES[axes], 0)
    parts = [_csr(matrix, what) for matrix in matrices]
    if not parts or any(part.shape != (parts[0].shape[0],) * 2 for part in parts):
        shape = parts[0].shape if parts else "nothing"
        raise ModelError(f"{what} needs one square matrix for each action, but with axes {axes!r} the first is {shape}")
    return vstack(parts, format="csr")[np.arange(len(parts) * parts[0].shape[0]).reshape(len(parts), -1).T.ravel()]


def _for_pairs(value: Any, shape: tuple[int, int], axes: str, what: str) -> Any:
    """A vector by pair or a matrix by transition, from numbers by state, by pair or by transition."""
    if is_matrix_list(value) or (value := real_array(value, what)).ndim == 3:
        if (stacked := _stack(value, axes, what)).shape != (shape[0] * shape[1], shape[0]):
            raise ModelError(f"{what} by transition must have the shape of P")
        return stacked if shape[0] > 1 else stacked.toarray().ravel()
    table: Array = value
    if table.shape != shape and table.shape in (shape[::-1], (shape[0],), (1, shape[0])):
        table = np.atleast_2d(table).T
    if table.shape not in ((), shape, (shape[0], 1)):
        raise ModelError(f"{what} has shape {value.shape}, but P has {shape[0]:,} states and {shape[1]:,} actions")
    return np.broadcast_to(table, shape).ravel()


def toolbox_draft(P: Any, quantities: Quantities, states: Any, actions: Any, start: Any, axes: str) -> Draft:
    """An action is not available where its row of P is all zero, or its reward is −inf (its cost +inf)."""
    if axes not in AXES:
        raise ModelError(f"axes must be one of {', '.join(AXES)} (a for action, s for state), not {quoted(axes)}")
    P = _stack(P, axes, "P")
    P.eliminate_zeros()
    state_count = P.shape[1]
    action_count = P.shape[0] // max(state_count, 1)

    def for_pairs(value: Any, name: str) -> Any:
        return _for_pairs(value, (state_count, action_count), axes, "R" if name in OBJECTIVES else name)

    quantities = quantities.map(for_pairs)
    forbidden = quantities.measures[quantities.objective] == -sign_of(quantities.objective) * np.inf
    if forbidden.ndim == 2:
        forbidden = forbidden.multiply(P != 0).sum(axis=1)
    rows = np.flatnonzero((np.diff(P.indptr) > 0) & (forbidden == 0))
    state, action = np.divmod(rows, max(action_count, 1))
    first_pair = offsets(np.bincount(state, minlength=state_count))
    draft = pair_draft(first_pair, P[rows], quantities.map(lambda value, _: value[rows]), states, None, start)
    names = _names(actions, action_count, "action")
    return replace(draft, space=replace(draft.space, action_names=names, action_of_pair=action))
