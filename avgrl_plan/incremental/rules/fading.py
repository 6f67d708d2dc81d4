"""Exploration that fades, for rules whose gain is that of the policy that they follow."""

from __future__ import annotations

from typing import Any

from ...jit import inline
from ..rule import explore

FADING = 1000.0  # visits to a state


@inline
def fading_greedy(tables: Any, state: int, rng: Any) -> Any:
    """ε-greedy. A negative `tables.epsilon` means ε = 1 / (1 + the state's visits / FADING)."""
    tables.visits[state] += 1
    epsilon = tables.epsilon if tables.epsilon >= 0 else 1 / (1 + tables.visits[state] / FADING)
    return explore(tables, state, epsilon, rng)
