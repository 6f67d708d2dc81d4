"""`load` and `save`: the table of formats."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from importlib import import_module, resources
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ModelError, ModelWarning, quoted, suggestion
from ..files import as_path
from ..garbage import gc_paused
from ..graph.end_components import end_components
from ..model import MDP, require_model
from .source import Source


class Format(NamedTuple):
    suffixes: str
    reader: str  # "module.function" in this package, imported on use
    writer: str | None
    options: str  # those of `load` that mean something here
    loses: str = ""


_CHECKER_LOSSES = "policies endings outcomes state_names odd_action_names durations direction"
FORMATS = [
    Format(".yaml .yml .json", "yaml_model.read", "yaml_writer.write", "parameters"),
    Format(".csv .tsv", "csv_model.read", "csv_model.write", "", "policies endings"),
    Format(".npz", "toolbox.read", "toolbox.write_npz", "minimize axes", "policies endings_if_dense outcomes_if_dense"),
    Format(".mat", "toolbox.read", "toolbox.write_mat", "minimize axes", "policies endings outcomes"),
    Format(".drn", "drn.read", "drn.write", "minimize reward", _CHECKER_LOSSES),
    Format(".tra", "prism_explicit.read", "prism_explicit.write", "minimize reward", f"{_CHECKER_LOSSES} start"),
    Format(".prism .nm .pm .sm .jani", "storm.read", None, "minimize reward parameters"),
]
_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes.split()}


def _function(name: str) -> Callable[..., Any]:
    module, function = name.split(".")
    return getattr(import_module(f"{__package__}.{module}"), function)


def _by_outcome(mdp: MDP) -> bool:
    return mdp.outcome_reward is not None or mdp.outcome_duration is not None


def _starts_unevenly(mdp: MDP) -> bool:
    return len(set(mdp.start[mdp.start > 0])) > 1


def _starts_alike(mdp: MDP) -> bool:
    """Whether the start states have the same optimal gain whatever the rewards."""
    components = end_components(mdp.moves)
    labels = set(components.label[mdp.start > 0].tolist())
    return components.number == 1 or (len(labels) == 1 and labels != {-1})


_AVERAGED = "each action's outcomes now pay their mean, which keeps the gain but not the noise that learners see"
_UNPAID = "the lump sums of actions that never end are left out, which keeps the gain, but not the bias or every choice"
LOSSES: dict[str, tuple[Callable[[MDP], bool], str]] = {
    "policies": (lambda mdp: bool(mdp.policies), "the named policies are left out"),
    "endings": (lambda mdp: mdp.endless_reward is not None, _UNPAID),
    "endings_if_dense": (lambda mdp: mdp.endless_reward is not None and _function("toolbox.is_dense")(mdp), _UNPAID),
    "outcomes": (_by_outcome, _AVERAGED),
    "outcomes_if_dense": (lambda mdp: _by_outcome(mdp) and _function("toolbox.is_dense")(mdp), _AVERAGED),
    "state_names": (lambda mdp: not mdp.states.numbered, "the state names are replaced by numbers"),
    "odd_action_names": (
        lambda mdp: not _function("drn.has_plain_labels")(mdp),
        "the action names are replaced by numbers",
    ),
    "direction": (lambda mdp: mdp.objective == "cost", "the numbers are costs, so ask other tools for the minimum"),
    "start": (_starts_unevenly, "the start states become equally likely, which here keeps the gain"),
}


def bundled(folder: str = "") -> dict[str, Path]:
    """The models that ship with the package, or with `folder="studies"` its studies."""
    home = Path(str(resources.files("avgrl_plan.mdps"))) / folder
    return {path.stem: path for path in sorted(home.glob("*.yaml"))}


def locate(path: str | Path, folder: str = "") -> Path:
    """A file, or else the bundled one of that name."""
    path = as_path(path)
    try:
        if path.exists() and not path.is_dir():
            return path
    except (OSError, ValueError) as error:
        raise ModelError(f"{quoted(path)}: {getattr(error, 'strerror', error)}") from None
    shipped = bundled(folder)
    if not path.suffix and len(path.parts) == 1 and (name := path.name.lower().replace("-", "_")) in shipped:
        return shipped[name]
    if path.is_dir():
        raise ModelError(f"{path}: this is a folder, not a file")
    if path.suffix or len(path.parts) > 1:
        raise ModelError(
            f"{path}: no such file" + f"; for the bundled one, say just {path.stem}" * (path.stem in shipped)
        )
    raise ModelError(f"{path}: no such file, and nothing bundled has that name{suggestion(path.name, shipped)}")


def load(
    path: str | Path,
    parameters: Mapping[str, Any] | None = None,
    *,
    reward: str | None = None,
    minimize: bool = False,
    axes: str | None = None,
    terminal: str | None = None,
) -> MDP:
    """Read a model file, a bundled model such as "twoloop", or an environment such as "gym:FrozenLake-v1".

    `parameters` overrides those of a rule-form model. `reward` picks among a file's rewards, `minimize` makes
    them costs, `axes` gives the order of a toolbox array's axes, and `terminal` says what follows an episode.
    """
    options = {"parameters": parameters, "reward": reward, "minimize": minimize, "axes": axes, "terminal": terminal}
    if is_environment := str(path).startswith("gym:"):
        entry = Format("", "gymnasium_env.make", None, "terminal parameters")
    else:
        path = locate(path)
        entry = _format_of(path) if path.suffix else FORMATS[0]
    if unused := [name for name, value in options.items() if value and name not in entry.options.split()]:
        reason = "; the file itself says reward or cost" if unused[0] == "minimize" else ""
        raise ModelError(f"{path}: the option '{unused[0]}' does not apply to this format{reason}")
    if is_environment:
        return _function(entry.reader)(str(path)[4:], terminal, parameters or {})
    return _function(entry.reader)(Source(Path(path), dict(parameters or {}), reward, minimize, axes))


def save(mdp: MDP, path: str | Path) -> None:
    """Write a model in the format that the suffix names. Whatever it cannot hold is reported as a `ModelWarning`."""
    require_model(mdp)
    entry = _format_of(path := as_path(path))
    if entry.writer is None:
        raise ModelError(f"{path}: {path.suffix} files can be read but not written; Storm and PRISM read .drn and .tra")
    if "durations" in entry.loses and mdp.duration is not None:
        raise ModelError(
            f"{path}: the format has no durations, and the gain would change without them; use .yaml, .csv or .npz"
        )
    if "start" in entry.loses.split() and _starts_unevenly(mdp) and not _starts_alike(mdp):
        raise ModelError(
            f"{path}: the format makes the start states equally likely, and here the gain can depend on the start; "
            "use .drn, .yaml, .csv or .npz"
        )
    with gc_paused():
        _function(entry.writer)(mdp, path)
    lost = [message for name, (applies, message) in LOSSES.items() if name in entry.loses.split() and applies(mdp)]
    for message in lost + ["the rules are written out state by state"] * bool(mdp.variables):
        warnings.warn(f"{path}: {message}", ModelWarning, stacklevel=2)


def _format_of(path: Path) -> Format:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise ModelError(f"{path}: unknown format {quoted(path.suffix)}; the known ones are {' '.join(_BY_SUFFIX)}")
    return _BY_SUFFIX[path.suffix.lower()]
