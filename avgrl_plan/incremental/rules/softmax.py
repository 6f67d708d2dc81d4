"""A policy that is the softmax of a table of preferences."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...support.jit import inline


@inline
def soften(tables: Any, state: int) -> None:
    """Bring one state's `probability` into line with its `preference`."""
    pairs, top, total = range(tables.first_pair[state], tables.first_pair[state + 1]), -np.inf, 0.0
    for pair in pairs:
        top = max(top, tables.preference[pair])
    for pair in pairs:
        tables.probability[pair] = np.exp(tables.preference[pair] - top)
        total += tables.probability[pair]
    for pair in pairs:
        tables.probability[pair] /= total
