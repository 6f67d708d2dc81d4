"""Drafts from the matrices that programs hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .arrays import Array, Floats, lengths, offsets, owners
from .draft import Draft
from .errors import ModelError, quoted
from .names import Names

# The position of the action axis among the axes of P.
AXES = {"ass": 0, "sas": 1, "ssa": 2}


def numbers(value: Any, what: str) -> Floats:
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        if array.dtype.kind == "c":
            raise TypeError("it is complex")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{what} is not an array of real numbers: {error}") from None


def _csr(matrix: Any, what: str) -> Any:
    from scipy.sparse import csr_array, issparse

    matrix = matrix if issparse(matrix) else numbers(matrix, what)
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise ModelError(f"{what} must be a real matrix, but has shape {matrix.shape} and type {matrix.dtype}")
    return matrix if getattr(matrix, "format", None) == "csr" else csr_array(matrix)


def _by_pair_or_outcome(value: Any, P: Any, what: str) -> tuple[Floats | None, Floats | None]:
    if getattr(value, "shape", None) == P.shape and P.shape[1] > 1:
        return None, np.asarray(_csr(value, what)[owners(P.indptr), P.indices], float).ravel()
    array = numbers(value, what)
    if array.ndim and (array.size != P.shape[0] or array.ndim > 2):
        raise ModelError(f"{what} needs one number for each of the {P.shape[0]:,} pairs, but has shape {array.shape}")
    return (array.ravel() if array.ndim else np.full(P.shape[0], array)), None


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
        weights[[states.meant(state) for state in start]] = numbers(list(start.values()), "start")
        return weights
    if (weights := numbers(start, "start")).shape != (len(states),):
        raise ModelError(f"start needs one probability for each of the {len(states):,} states")
    return weights


def _payoff(reward: Any, cost: Any) -> Any:
    if (reward is None) == (cost is None):
        raise ModelError("give either rewards or cost=, not both")
    return cost if reward is None else reward


def pair_draft(
    first_pair: Any, P: Any, reward: Any, cost: Any, duration: Any, states: Any, actions: Any, start: Any
) -> Draft:
    P, first = _csr(P, "P"), np.asarray(first_pair)
    if first.dtype.kind not in "iu" or first.shape != (P.shape[1] + 1,) or first[0] != 0 or first[-1] != P.shape[0]:
        raise ModelError(
            f"first_pair must be {P.shape[1] + 1:,} integers that rise from 0 to {P.shape[0]:,}, the rows of P"
        )
    by_pair, by_outcome = _by_pair_or_outcome(_payoff(reward, cost), P, "the reward" if cost is None else "the cost")
    times = (None, None) if duration is None else _by_pair_or_outcome(duration, P, "duration")
    names = _names(states, P.shape[1], "state")
    draft = Draft(
        first,
        P.indptr,
        P.indices,
        P.data,
        np.zeros(P.shape[0]) if by_pair is None else by_pair,
        names,
        objective="reward" if cost is None else "cost",
        start=start_weights(start, names),
        outcome_reward=by_outcome,
        duration=times[0],
        outcome_duration=times[1],
    )
    return draft if actions is None or (np.diff(first.astype(np.intp)) <= 0).any() else _name_actions(draft, actions)


def _name_actions(draft: Draft, actions: Sequence[Any]) -> Draft:
    """`actions` has a name for each pair, a list for each state, or one list that serves every state."""
    pairs, first = len(draft.reward), draft.first_pair.astype(np.intp)
    state = owners(first)
    if len(actions) and isinstance(actions[0], list | tuple):
        if [len(names) for names in actions] != lengths(first).tolist():
            raise ModelError("actions must list a name for each action of each state")
        actions = [name for names in actions for name in names]
    if len(actions) != pairs:
        shared = _names(actions, int(lengths(first).max()), "action")
        return replace(draft, action_names=shared, action_of_pair=np.arange(pairs) - first[state])
    codes: dict[str, int] = {}
    action = np.array([codes.setdefault(str(name), len(codes)) for name in actions])
    draft = replace(draft, action_names=Names.of(list(codes)), action_of_pair=action)
    if len(once := np.unique(state.astype(np.int64) * len(codes) + action, return_index=True)[1]) < pairs:
        raise draft.refuse(np.setdiff1d(np.arange(pairs), once), lambda pair: "the name is used twice in this state")
    return draft


def is_matrix_list(value: Any) -> bool:
    listed = isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object)
    return (
        listed
        and len(value) > 0
        and (hasattr(value[0], "toarray") or np.ndim(value[0]) == 2 and isinstance(value, np.ndarray))
    )


def _stack(matrices: Any, axes: str, what: str) -> Any:
    """One matrix with a row for each state and action, the action changing fastest."""
    from scipy.sparse import vstack

    if not is_matrix_list(matrices):
        dense = numbers(matrices, what)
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
    if is_matrix_list(value) or (value := numbers(value, what)).ndim == 3:
        if (stacked := _stack(value, axes, what)).shape != (shape[0] * shape[1], shape[0]):
            raise ModelError(f"{what} by transition must have the shape of P")
        return stacked if shape[0] > 1 else stacked.toarray().ravel()
    table: Array = value
    if table.shape != shape and table.shape in (shape[::-1], (shape[0],), (1, shape[0])):
        table = np.atleast_2d(table).T
    if table.shape not in ((), shape, (shape[0], 1)):
        raise ModelError(f"{what} has shape {value.shape}, but P has {shape[0]:,} states and {shape[1]:,} actions")
    return np.broadcast_to(table, shape).ravel()


def toolbox_draft(
    P: Any, reward: Any, cost: Any, duration: Any, states: Any, actions: Any, start: Any, axes: str
) -> Draft:
    """An action is not available where its row of P is all zero, or its reward is −inf (its cost +inf)."""
    if axes not in AXES:
        raise ModelError(f"axes must be one of {', '.join(AXES)} (a for action, s for state), not {quoted(axes)}")
    P = _stack(P, axes, "P")
    P.eliminate_zeros()
    shape = (P.shape[1], P.shape[0] // max(P.shape[1], 1))
    payoff = _for_pairs(_payoff(reward, cost), shape, axes, "R")
    never = payoff == (-np.inf if cost is None else np.inf)
    rows = np.flatnonzero(
        (np.diff(P.indptr) > 0) & ((never if never.ndim == 1 else never.multiply(P != 0).sum(axis=1)) == 0)
    )
    state, action = np.divmod(rows, max(shape[1], 1))
    reward, cost = (payoff[rows], None) if cost is None else (None, payoff[rows])
    duration = None if duration is None else _for_pairs(duration, shape, axes, "duration")[rows]
    draft = pair_draft(
        offsets(np.bincount(state, minlength=shape[0])), P[rows], reward, cost, duration, states, None, start
    )
    return replace(draft, action_names=_names(actions, shape[1], "action"), action_of_pair=action)
