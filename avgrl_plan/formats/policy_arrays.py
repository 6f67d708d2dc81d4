"""A solution as numpy arrays, which is small and quick however many its states."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ModelError, quoted, suggestion
from ..model.choices import Choices
from ..model.mdp import MDP
from ..model.names import Names
from ..model.policy import Policy
from ..support.arrays import Array
from ..support.files import FORMAT_VERSION, replacing
from .model_file import ModelFile
from .npz import unpack
from .toolbox import Arrays, unpacked

NAMED_STATES = 10_000  # evenly spread, which show that a model has the same states in the same order


def write_solution(path: str | Path, policy: Policy, by_state: dict[str, Array], bounds: Any) -> None:
    space = policy.space
    with replacing(path, binary=True) as file:
        arrays: dict[str, Any] = {name: np.asarray(values, float) for name, values in by_state.items()}
        np.savez(
            file,
            format=FORMAT_VERSION,
            action=policy.codes,
            action_names=np.array(list(space.action_names)),
            some_states=np.array(_some(space.states)),
            bounds=np.array(bounds, float),
            **arrays,
        )


def read_solution(mdp: MDP, path: Path) -> Policy:
    source = ModelFile(path)
    arrays = unpacked(source, unpack)
    if not _is_solution(arrays):
        raise source.error("these are not the arrays that solve writes")
    if arrays["format"] != FORMAT_VERSION:
        raise source.error(f"format {arrays['format']} needs a newer avgrl-plan")
    if len(arrays["action"]) != len(mdp.states) or arrays["some_states"].tolist() != _some(mdp.states):
        raise source.error("this is the solution of a model with other states")
    known, names = mdp.space.action_names.positions, arrays["action_names"].tolist()
    code = np.array([known.get(name, -1) for name in names])[arrays["action"]]
    if code.min() < 0:
        name = names[arrays["action"][np.argmin(code)]]
        raise ModelError(f"{path}: the model has no action {quoted(name)}{suggestion(name, known)}")
    return Policy.checked(mdp.space, Choices.of_codes(code), lambda state: f"{path}: ")


def _is_solution(arrays: Arrays) -> bool:
    forms = {"format": (0, "i"), "action": (1, "u"), "action_names": (1, "U"), "some_states": (1, "U")}
    if not all(name in arrays and (arrays[name].ndim, arrays[name].dtype.kind) == form for name, form in forms.items()):
        return False
    return arrays["action"].max(initial=0) < len(arrays["action_names"])


def _some(states: Names) -> list[str]:
    return states.take(np.linspace(0, len(states) - 1, min(len(states), NAMED_STATES)).round())
