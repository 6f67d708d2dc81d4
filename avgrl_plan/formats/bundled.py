"""The models and studies that ship with the package, and finding a file or one of those."""

from __future__ import annotations

from importlib import resources
from pathlib import Path

from ..errors import ModelError, quoted, suggestion
from ..support.files import as_path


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
    if path.stem in shipped:
        raise ModelError(f"{path}: no such file; for the bundled one, say just {path.stem}")
    if path.suffix or len(path.parts) > 1:
        raise ModelError(f"{path}: no such file")
    if not folder and _is_simulator(path.name):
        raise ModelError(f"{path} is a simulator, which has no table; give its name to 'learn', or in a study")
    raise ModelError(f"{path}: no such file, and nothing bundled has that name{suggestion(path.name, shipped)}")


def _is_simulator(name: str) -> bool:
    from ..incremental.simulators.catalogue import find_simulator  # reading a model needs no learner

    return find_simulator(name) is not None
