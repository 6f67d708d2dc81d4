"""`load` and `save`, and the table of formats."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from ..errors import ModelError, ModelWarning, quoted
from ..model.constraint import HOW_TO_LIFT
from ..model.mdp import MDP, require_model
from ..support.files import as_path
from ..support.garbage import gc_paused
from .bundled import locate
from .format import Format, Option
from .model_file import ModelFile

# Each file in this package that defines a `FORMAT`, with its suffixes. It is imported on first use.
FORMATS = {
    "yaml_model": (".yaml", ".yml", ".json"),
    "csv_model": (".csv", ".tsv"),
    "workbook": (".xlsx",),
    "npz": (".npz",),
    "mat": (".mat",),
    "drn": (".drn",),
    "drn_zipped": (".drn.gz",),
    "umb": (".umb",),
    "prism_explicit": (".tra",),
    "storm": (".prism", ".nm", ".pm", ".sm", ".ma", ".jani"),
}
ENVIRONMENT_PREFIX = "gym:"
_WHY_NOT = {
    "minimize": "; the file itself says reward or cost",
    "parameters": ", which has none; a name that you use in --reward, --subject-to or --policy can be set and swept",
}


def load(
    path: str | Path,
    parameters: Mapping[str, Any] | None = None,
    *,
    reward: str | None = None,
    minimize: bool = False,
    axes: str | None = None,
    terminal: str | None = None,
    rates: bool = False,
    any_reward: bool = False,
    columns: Mapping[str, str] | None = None,
    rescale: bool = False,
    transpose: bool = False,
    from_one: bool = False,
    unconstrained: bool = False,
) -> MDP:
    """Read a model file, a bundled model such as "twoloop", or an environment such as "gym:FrozenLake-v1".

    `parameters` overrides those of a rule-form model. `reward` names another objective, `minimize` makes
    it a cost, `axes` gives the order of a toolbox array's axes, and `terminal` says what follows an episode.
    With `any_reward`, any one of several will do. `columns` gives the headings or arrays by role, as in
    `{"state": "from"}`. `rates` says that the numbers are rates, `rescale` accepts rows that were rounded, `transpose`
    says that a column is what follows a state, and `from_one` that indices count from 1. `unconstrained` leaves out
    the file's constraints.
    """
    if str(path).startswith(ENVIRONMENT_PREFIX):
        path, file_format = Path(path), _format_in("gymnasium_env")
    else:
        path = locate(path)
        file_format = format_of(path) if path.suffix else _format_in("yaml_model")
    source = ModelFile(path, dict(parameters or {}), reward, minimize, axes, terminal, rates, any_reward)
    source = replace(source, columns=columns or {}, rescale=rescale, transpose=transpose, from_one=from_one)
    objective = None if "reward" in file_format.options else reward
    if objective is not None:  # the file has one objective, and the options are about another
        source = replace(source, reward=None, minimize=False)
    for name in get_args(Option):
        value = getattr(source, name)
        if value and name not in file_format.options:
            reason = _WHY_NOT.get(name, "")
            raise ModelError(f"{path}: the option '{name}' does not apply to this format{reason}")
    mdp = file_format.read(source if "rescale" in file_format.options else replace(source, rescale=None))
    if objective is not None:
        with source.placing_errors():
            mdp = with_objective(mdp, objective, minimize)
    return mdp.unconstrained() if unconstrained else mdp


def with_objective(mdp: MDP, text: str, minimize: bool) -> MDP:
    from ..language.declarations import with_expression

    if not minimize and text.replace(" ", "").startswith(("cost+", "cost-")):
        warnings.warn("the cost is being maximised; add --minimize to make it least", ModelWarning, stacklevel=3)
    mdp = with_expression(mdp, text)
    return mdp.with_cost(text) if minimize or text == "cost" else mdp.with_reward(text)


def save(mdp: MDP, path: str | Path) -> None:
    """Write a model in the format that the suffix names. Whatever it cannot hold is reported as a `ModelWarning`."""
    require_model(mdp)
    path = as_path(path)
    file_format = format_of(path)
    if file_format.write is None:
        raise ModelError(f"{path}: such files can be read but not written; Storm and PRISM read .umb")
    if mdp.constraints and "constraints" not in file_format.holds:
        raise ModelError(f"{path}: this format cannot hold constraints; write YAML, or {HOW_TO_LIFT}")
    with gc_paused():
        file_format.write(mdp, path)
    for loss in file_format.all_losses:
        if message := loss(mdp):
            warnings.warn(f"{path}: {message}", ModelWarning, stacklevel=2)


def format_of(path: Path) -> Format:
    for file, suffixes in FORMATS.items():
        if path.name.lower().endswith(suffixes):
            return _format_in(file)
    known = " ".join(suffix for suffixes in FORMATS.values() for suffix in suffixes)
    if path.suffix.lower() in (".xls", ".xlsm", ".xlsb", ".ods"):
        raise ModelError(f"{path}: such workbooks cannot be read or written; save it as .xlsx")
    raise ModelError(f"{path}: unknown format {quoted(path.suffix)}; the known ones are {known}")


def _format_in(file: str) -> Format:
    return import_module(f"{__package__}.{file}").FORMAT
