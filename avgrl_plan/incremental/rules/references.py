"""The reference state or pair that some rules measure their values against."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import ModelError, quoted
from ...model.space import Space
from ..rule import Task
from ..settings import Setting

ONE_PAIR = "pair"  # as a reference: the pair that `usual_pair` picks


class Reference(Setting):
    """A state, or one pair as `(state, action)` or "state/action". In a study, "pairs" stands for each pair in turn."""

    def choices(self, text: str, space: Space | None) -> list[tuple[Any, Any]]:
        if text != "pairs" or space is None:
            return [(text, text)]
        return [(f"{state}/{action}", (state, action)) for state in space.states for action in space.actions(state)]


def reference_pairs(task: Task, reference: Any) -> range:
    """Those of a state, or the one that is named. The default is a state that is seldom far away."""
    space = task.space
    if reference is None:
        return space.pairs(_often_visited(task))
    if isinstance(reference, str) and reference not in space.states.positions:
        if reference.lower() == ONE_PAIR:
            pair = usual_pair(task)
            return range(pair, pair + 1)
        splits = [(reference[:i], reference[i + 1 :]) for i, mark in enumerate(reference) if mark == "/"]
        reference = next((split for split in splits if split[0] in space.states.positions), reference)
    is_pair = isinstance(reference, tuple | list) and len(reference) == 2
    if not is_pair or space.states.position_of_value(reference) is not None:
        return space.pairs(space.states.find(reference))
    try:
        pair = space.pair(space.states.find(reference[0]), reference[1])
    except ModelError as error:
        raise ModelError(f"reference: {error}") from None
    return range(pair, pair + 1)


def usual_pair(task: Task) -> int:
    """The default state's pair that stays there least. One that stays can look best for ever while it is held at 0."""
    state = _often_visited(task)
    pairs = task.space.pairs(state)
    if task.mdp is None:
        return pairs[0]
    transitions, staying = task.mdp.transitions, []
    for pair in pairs:
        own = slice(transitions.first_outcome[pair], transitions.first_outcome[pair + 1])
        staying.append(transitions.probability[own][transitions.successor[own] == state].sum())
    return pairs[np.argmin(staying)]


def _often_visited(task: Task) -> int:
    """Of the states that some policy keeps visiting, the most entered; with no model, that with the most actions."""
    if task.mdp is None:
        return int(np.argmax(task.space.action_counts))
    transitions = task.mdp.transitions
    entries = np.bincount(transitions.successor, transitions.probability, transitions.states)
    return int(np.argmax(np.where(task.mdp.graph.end_components.label >= 0, entries, -1)))


def objection_to_reference(task: Task, pair: int) -> str | None:
    """A trajectory leaves a transient reference for good, after which nothing holds the other values."""
    if task.mdp is None or not task.is_trajectory:
        return None
    state = int(task.space.state_of(pair))
    if task.mdp.graph.end_components.label[state] >= 0:
        return None
    return f"needs its reference to be updated for ever, but state {quoted(task.space.states[state])} is transient"
