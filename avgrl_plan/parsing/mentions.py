"""Where a name stands for a value in the expressions of a text or of a YAML tree, before any is compiled."""

from __future__ import annotations

import re
from collections.abc import Mapping
from copy import copy
from typing import Any

from . import yaml_tree

_BEFORE = r"""(?<![\w'"])(?:(?<!\.)|(?<=\.\.))"""  # after dots only as the top of a range
_AFTER = r"""(?![\w'"]|\s*\(|\s*=(?!=))"""  # neither a function nor an argument's name, as in `order(units=3)`


def _word(name: str) -> re.Pattern[str]:
    return re.compile(_BEFORE + re.escape(name) + _AFTER)


def mentions(node: Any, name: str) -> bool:
    if isinstance(node, Mapping):
        return mentions([*node, *node.values()], name)
    if isinstance(node, list | tuple):
        return any(mentions(item, name) for item in node)
    return isinstance(node, str) and _word(name).search(node) is not None


def with_values(node: Any, values: Mapping[str, str]) -> Any:
    """A text, or a tree of them, with these names written out."""
    if isinstance(node, str):
        for name, value in values.items():
            node = _word(name).sub(f"({value})".replace("\\", "\\\\"), node)
        return node
    if not isinstance(node, yaml_tree.Mapping | yaml_tree.Sequence):
        return node
    changed = copy(node)
    changed.clear()
    if isinstance(changed, yaml_tree.Mapping) and isinstance(node, yaml_tree.Mapping):
        changed.update({with_values(key, values): with_values(item, values) for key, item in node.items()})
    elif isinstance(changed, yaml_tree.Sequence):
        changed.extend(with_values(item, values) for item in node)
    return changed
