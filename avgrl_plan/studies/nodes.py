"""Small readers for the values in a study's YAML."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..errors import ModelError, quoted, suggestion
from ..formats.catalogue import ENVIRONMENT_PREFIX
from ..parsing.yaml_tree import scalar


def as_list(node: Any) -> list[Any]:
    return node if isinstance(node, list) else [node]


def one_of(node: Any, choices: Any, what: str) -> str:
    if (word := scalar(node, f"a {what}").lower().replace("-", "_")) not in choices:
        raise ModelError(f"unknown {what} {quoted(node)}{suggestion(word, choices)}")
    return word


def truth(node: Any) -> bool:
    return one_of(node, ("true", "false", "yes", "no"), "truth value") in ("true", "yes")


def beside(spec: Path, name: str) -> str | Path:
    """Paths are relative to the spec; any other name is left for `load` to make sense of."""
    return spec.parent / name if Path(name).suffix and not name.startswith(ENVIRONMENT_PREFIX) else name
