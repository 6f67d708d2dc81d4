"""Exploration that fades, for rules whose gain is that of the policy that they follow."""

from __future__ import annotations

from typing import Any

from ...support.jit import inline
from ..tables import explore

FADES = -1.0  # in place of an ε; tables can hold only numbers
FADING = 1000.0  # visits to a state, by which its values have had time to settle


@inline
def fading_greedy(tables: Any, state: int, rng: Any) -> Any:
    """ε-greedy. With `FADES`, ε = 1 / (1 + the state's visits / FADING)."""
    tables.visits[state] += 1
    epsilon = 1 / (1 + tables.visits[state] / FADING) if tables.epsilon == FADES else tables.epsilon
    return explore(tables, state, epsilon, rng)
