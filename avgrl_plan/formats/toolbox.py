"""Arrays P and R in .npz and .mat files, as the MDP toolboxes and QuantEcon use them. Nothing is unpickled."""

from __future__ import annotations

import io
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..arrays import Array, offsets, owners
from ..draft import Draft
from ..errors import ModelError
from ..files import FORMAT_VERSION, read_bytes, replacing
from ..matrices import AXES, is_matrix_list, pair_draft, toolbox_draft
from ..model import MDP
from ..names import Names
from .source import Source

DENSE_ENTRIES = 10_000_000
SYNONYMS = ("p t q transitions transition", "r reward rewards", "c cost costs")
_SPARSE_FIELDS = ("first_pair", "first_outcome", "successor", "weight", "reward")
_SPARSE_EXTRAS = (
    "action_of_pair",
    "start",
    "outcome_reward",
    "duration",
    "outcome_duration",
    "endless",
    "endless_reward",
)


def read(source: Source) -> MDP:
    data = read_bytes(source.path, 8 * limits.TRANSITIONS)
    try:
        arrays = _load_mat(data) if source.path.suffix.lower() == ".mat" else _load_npz(data)
    except NotImplementedError:
        raise source.error("MATLAB's version 7.3 files cannot be read; use save(..., '-v7')") from None
    except Exception as error:  # each library fails in its own ways on a damaged file
        raise source.error(f"cannot read the arrays: {error}") from None
    try:
        arrays = {name.lower(): array for name, array in arrays.items()}
        if np.any(arrays.get("format", FORMAT_VERSION) != FORMAT_VERSION):
            raise ModelError("the file's format needs a newer avgrl-plan")
        draft = _sparse_draft(arrays) if "first_outcome" in arrays else _toolbox_draft(arrays, source)
        details = {key: "".join(_texts(arrays.get(key)) or []) for key in ("name", "description")}
        return MDP.from_draft(replace(draft, details=details | {"name": details["name"] or source.path.stem}))
    except (ValueError, TypeError, KeyError, IndexError) as error:
        raise source.error(
            str(error) if isinstance(error, ModelError) else f"the arrays do not form a model: {error}"
        ) from None


def _load_npz(data: bytes) -> dict[str, Any]:
    if (size := sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())) > limits.UNPACKED_BYTES:
        raise ModelError(f"they unpack to {size:,} bytes, and the limit is {limits.UNPACKED_BYTES:,}")
    return dict(np.load(io.BytesIO(data), allow_pickle=False))


def _load_mat(data: bytes) -> dict[str, Any]:
    from scipy.io import loadmat

    arrays = {name: array for name, array in loadmat(io.BytesIO(data)).items() if not name.startswith("__")}
    return {
        name: array.ravel() if array.dtype == object or name == "start" else array for name, array in arrays.items()
    }


def _first_of(arrays: dict[str, Any], names: str) -> Any:
    return next((arrays[name] for name in names.split() if name in arrays), None)


def _texts(array: Any) -> list[str] | None:
    return None if array is None else ["".join(map(str, np.ravel(item))) for item in np.ravel(array)]


def _toolbox_draft(arrays: dict[str, Any], source: Source) -> Draft:
    P, reward, cost = (_first_of(arrays, names) for names in SYNONYMS)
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
        reward, cost = (paid[rows], None) if cost is None else (None, paid[rows])
        first_pair = offsets(np.bincount(state[rows], minlength=P.shape[1]))
        return pair_draft(first_pair, P[rows], reward, cost, None, states, actions, start)
    if P.ndim == 2:  # one action
        P = [P] if hasattr(P, "toarray") else P[None]
    stated = source.axes or "".join(_texts(arrays.get("axes")) or [])
    return toolbox_draft(P, reward, cost, arrays.get("duration"), states, actions, start, stated.lower() or _axes_of(P))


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


def _sparse_draft(arrays: dict[str, Any]) -> Draft:
    """The layout that `write_npz` uses for large models."""
    fields = {name: arrays[name] for name in (*_SPARSE_FIELDS, *_SPARSE_EXTRAS) if name in arrays}
    first_pair, first_outcome = arrays["first_pair"], arrays["first_outcome"]
    states, pairs, outcomes = len(first_pair) - 1, int(first_pair[-1]), int(first_outcome[-1])
    sizes = {
        "first_pair": states + 1,
        "start": states,
        "first_outcome": pairs + 1,
        "successor": outcomes,
        "weight": outcomes,
    }
    for name, array in fields.items():
        kinds = "iu" if name in (*_SPARSE_FIELDS[:3], "action_of_pair") else "b" if name == "endless" else "f"
        if (
            array.shape != (sizes.get(name, outcomes if name.startswith("outcome") else pairs),)
            or array.dtype.kind not in kinds
        ):
            raise ModelError(f"the array {name} does not fit the others")
    names = Names.of(arrays["states"].tolist()) if "states" in arrays else Names(states)
    actions = Names.of(arrays["actions"].tolist())
    if first_pair[0] or len(names) != states or not np.isin(fields["action_of_pair"], range(len(actions))).all():
        raise ModelError("the names do not fit the other arrays")
    if (
        "endless_reward" in fields
        and not fields.get("endless", np.zeros(pairs, bool))[fields["endless_reward"] != 0].all()
    ):
        raise ModelError("the array endless_reward does not fit the others")
    if "outcome_reward" in fields:
        fields["reward"] = np.zeros(pairs)
    return Draft(
        **fields, states=names, action_names=actions, objective="cost" if arrays["objective"] == "cost" else "reward"
    )


def is_dense(mdp: MDP) -> bool:
    return len(mdp.action_names) * mdp.moves.states**2 <= DENSE_ENTRIES


def write_npz(mdp: MDP, path: Path) -> None:
    """Dense P[a, s, s'] and R[s, a] while they are small; past that, the model's own sparse arrays."""
    arrays: dict[str, Any]
    if is_dense(mdp):
        arrays = _tables(mdp) | {"P": np.stack([matrix.toarray() for matrix in _matrices(mdp)]), "axes": "ass"}
    else:
        draft = replace(mdp.as_draft(), action_of_pair=mdp.action_codes())
        arrays = {
            name: array for name in (*_SPARSE_FIELDS, *_SPARSE_EXTRAS) if (array := getattr(draft, name)) is not None
        }
        arrays["objective"] = mdp.objective
    with replacing(path, binary=True) as file:
        np.savez(file, **arrays, **_labels(mdp, str))


def write_mat(mdp: MDP, path: Path) -> None:
    """A cell array P of sparse matrices, as MATLAB's toolbox takes it."""
    from scipy.io import savemat

    if len(mdp.action_names) * mdp.moves.states > 10 * DENSE_ENTRIES:
        raise ModelError(f"{path}: a table of every state by every action would be too large; save the model as .npz")
    cells = np.empty(len(mdp.action_names), object)
    for action, matrix in enumerate(_matrices(mdp)):
        cells[action] = matrix
    with replacing(path, binary=True) as file:
        savemat(file, _tables(mdp) | {"P": cells} | _labels(mdp, object))


def _labels(mdp: MDP, dtype: type) -> dict[str, Any]:
    states: dict[str, Any] = {} if mdp.states.numbered else {"states": np.array(list(mdp.states), dtype)}
    return states | {
        "actions": np.array(list(mdp.action_names), dtype),
        "name": mdp.name,
        "description": mdp.description,
        "format": FORMAT_VERSION,
    }


def _matrices(mdp: MDP) -> list[Any]:
    from scipy.sparse import csr_array

    states = mdp.moves.states
    slot = mdp.action_codes().astype(np.int64) * states + owners(mdp.first_pair)
    rows = slot[owners(mdp.moves.first_outcome)]
    stacked = csr_array((mdp.moves.probability, (rows, mdp.moves.successor)), (len(mdp.action_names) * states, states))
    return [stacked[start : start + states] for start in range(0, stacked.shape[0], states)]


def _tables(mdp: MDP) -> dict[str, Any]:
    def table(by_pair: Array, missing: float) -> Array:
        values = np.full((mdp.moves.states, len(mdp.action_names)), missing)
        values[owners(mdp.first_pair), mdp.action_codes()] = by_pair
        return values

    tables = {"R" if mdp.objective == "reward" else "cost": table(mdp.reward, -mdp.sign * np.inf), "start": mdp.start}
    return tables if mdp.duration is None else tables | {"duration": table(mdp.duration, 1.0)}
