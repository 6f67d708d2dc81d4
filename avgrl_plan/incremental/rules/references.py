"""The reference state or pair that some rules measure their values against."""

from __future__ import annotations

from typing import Any

from ...errors import ModelError, quoted, suggestion
from ...model import MDP


def reference_pairs(mdp: MDP, reference: Any) -> range:
    """The pairs of a state, or the one pair `(state, action)` or "state/action"."""
    if isinstance(reference, str) and reference not in mdp.states.positions:
        splits = [(reference[:i], reference[i + 1 :]) for i, mark in enumerate(reference) if mark == "/"]
        reference = next((split for split in splits if split[0] in mdp.states.positions), reference)
    if not (isinstance(reference, tuple | list) and len(reference) == 2):
        return mdp.pairs(reference)
    state, action = reference
    pairs, names = mdp.pairs(state), mdp.actions(state)
    if action not in (*names, *range(len(pairs))):
        raise ModelError(f"reference: state {quoted(state)} has no action {quoted(action)}{suggestion(action, names)}")
    index = names.index(action) if isinstance(action, str) else action
    return pairs[index : index + 1]
