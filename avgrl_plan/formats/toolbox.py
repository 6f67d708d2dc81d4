"""Arrays P and R, as the MDP toolboxes and QuantEcon use them, whichever kind of file holds them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError
from ..model.draft import Draft
from ..model.matrices import AXES, Quantities, is_matrix_list, pair_draft, toolbox_draft
from ..model.mdp import MDP
from ..support.arrays import Array, offsets, owners
from ..support.files import FORMAT_VERSION, read_bytes
from .model_file import ModelFile

Arrays = dict[str, Any]

TRANSITION_NAMES = ("p", "t", "q", "transitions", "transition")
REWARD_NAMES = ("r", "reward", "rewards")
COST_NAMES = ("c", "cost", "costs")


def unpacked(source: ModelFile, unpack: Callable[[bytes], Arrays]) -> Arrays:
    data = read_bytes(source.path, limits.ARRAY_BYTES)
    try:
        return {name.lower(): array for name, array in unpack(data).items()}
    except NotImplementedError as error:
        raise source.error(str(error)) from None
    except Exception as error:  # each library fails in its own ways on a damaged file
        raise source.error(f"cannot read the arrays: {error}") from None


def read_arrays(
    source: ModelFile, unpack: Callable[[bytes], Arrays], draft: Callable[[Arrays, ModelFile], Draft]
) -> MDP:
    arrays = unpacked(source, unpack)
    try:
        if np.any(arrays.get("format", FORMAT_VERSION) != FORMAT_VERSION):
            raise ModelError("the file's format needs a newer avgrl-plan")
        name, description = _text(arrays.get("name")) or source.path.stem, _text(arrays.get("description"))
        return MDP.from_draft(replace(draft(arrays, source), name=name, description=description))
    except ModelError as error:
        raise source.error(str(error)) from None
    except (ValueError, TypeError, KeyError, IndexError) as error:
        raise source.error(f"the arrays do not form a model: {error}") from None


def _first_of(arrays: Arrays, names: Sequence[str]) -> Any:
    return next((arrays[name] for name in names if name in arrays), None)


def _text(array: Any) -> str:
    return "".join(_texts(array) or [])


def _texts(array: Any) -> list[str] | None:
    return None if array is None else ["".join(map(str, np.ravel(item))) for item in np.ravel(array)]


def draft_of_tables(arrays: Arrays, source: ModelFile) -> Draft:
    P, reward, cost = (_first_of(arrays, names) for names in (TRANSITION_NAMES, REWARD_NAMES, COST_NAMES))
    if P is None or (reward is None) == (cost is None):
        raise ModelError(f"it needs an array P and one of R or cost, but holds {', '.join(arrays) or 'nothing'}")
    if source.minimize and cost is None:
        reward, cost = None, reward
        if isinstance(cost, np.ndarray) and cost.dtype.kind == "f":
            cost = np.where(np.isneginf(cost), np.inf, cost)  # still "not available"
    states, actions, start = _texts(arrays.get("states")), _texts(arrays.get("actions")), arrays.get("start")
    if "s_indices" in arrays:  # QuantEcon's layout by pair
        state, paid = arrays["s_indices"].ravel().astype(int), np.ravel(cost if reward is None else reward)
        rows = np.lexsort((arrays.get("a_indices", state).ravel(), state))
        rows = rows[~np.isinf(paid[rows])]
        first_pair = offsets(np.bincount(state[rows], minlength=P.shape[1]))
        quantities = Quantities.of(reward, cost).map(lambda amounts, _: np.ravel(amounts)[rows])
        return pair_draft(first_pair, P[rows], quantities, states, actions, start)
    if P.ndim == 2:  # one action
        P = [P] if hasattr(P, "toarray") else P[None]
    axes = (source.axes or _text(arrays.get("axes"))).lower() or _axes_of(P)
    return toolbox_draft(P, Quantities.of(reward, cost, arrays.get("duration")), states, actions, start, axes)


def _axes_of(P: Any) -> str:
    if is_matrix_list(P) or P.ndim != 3 or P.size == 1:
        return "ass"
    fitting = [axes for axes, action_axis in AXES.items() if len(set(np.delete(P.shape, action_axis))) == 1]
    if len(fitting) > 1:
        raise ModelError(
            f"P has shape {P.shape}, which does not show which axis is the action: give --axes (axes= in Python) as "
            "ass for Python's toolbox, ssa for MATLAB's or sas for QuantEcon"
        )
    return fitting[0] if fitting else "ass"


def label_arrays(mdp: MDP, dtype: type) -> dict[str, Any]:
    states: dict[str, Any] = {} if mdp.states.numbered else {"states": np.array(list(mdp.states), dtype)}
    return states | {
        "actions": np.array(list(mdp.space.action_names), dtype),
        "name": mdp.name,
        "description": mdp.description,
        "format": FORMAT_VERSION,
    }


def action_matrices(mdp: MDP) -> list[Any]:
    from scipy.sparse import csr_array

    states = mdp.transitions.states
    slot = mdp.space.action_codes().astype(np.int64) * states + owners(mdp.first_pair)
    rows = slot[owners(mdp.transitions.first_outcome)]
    stacked = csr_array(
        (mdp.transitions.probability, (rows, mdp.transitions.successor)), (len(mdp.space.action_names) * states, states)
    )
    return [stacked[start : start + states] for start in range(0, stacked.shape[0], states)]


def pair_tables(mdp: MDP) -> dict[str, Any]:
    def table(by_pair: Array, missing: float) -> Array:
        values = np.full((mdp.transitions.states, len(mdp.space.action_names)), missing)
        values[owners(mdp.first_pair), mdp.space.action_codes()] = by_pair
        return values

    tables = {"R" if mdp.objective == "reward" else "cost": table(mdp.reward, -mdp.sign * np.inf), "start": mdp.start}
    return tables if mdp.duration is None else tables | {"duration": table(mdp.duration, 1.0)}
