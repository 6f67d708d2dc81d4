"""Measures that are defined by expressions."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from ..errors import quoted
from ..model.mdp import MDP
from ..model.measure import RESERVED_NAMES
from ..parsing.yaml_tree import LineError
from ..support.frozen_mapping import extended
from .expression_amounts import expression_measure
from .expressions.syntax import as_text, identifier
from .quantity import Quantity


def with_measure(mdp: MDP, name: str, node: Any, line: int | None = None) -> MDP:
    """With a measure that results report."""
    name, text = identifier(name, line), as_text(node).strip()
    if name in mdp.measures or name in RESERVED_NAMES:
        raise LineError(f"the name {quoted(name)} is already in use", line)
    if mdp.namespace is not None and name != text:
        mdp.namespace.rules.program.require_free(name)
    return replace(_defining(mdp, name, text, line), reported=(*mdp.reported, name))


def with_expression(mdp: MDP, text: str, line: int | None = None) -> MDP:
    """With a measure whose name is that text, if it has none."""
    return mdp if isinstance(text, str) and text in mdp.measures else _defining(mdp, text, text, line)


def _defining(mdp: MDP, name: str, text: str, line: int | None) -> MDP:
    if mdp.underlying is not None:
        mdp = replace(mdp, underlying=_defining(mdp.underlying, name, text, line))
    else:
        Quantity(mdp, text, line)  # so that a mistake shows now, and not when it is first used
    measures = extended(mdp.measures, {name: partial(expression_measure, mdp, text)})
    return replace(mdp, measures=measures, definitions={**mdp.definitions, name: text})
