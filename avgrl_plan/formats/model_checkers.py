"""What the formats of Storm and PRISM have in common: labels for actions, and no names for states."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..errors import ModelError
from ..model.amounts import Amounts
from ..model.mdp import MDP
from ..model.measure import Measure
from ..model.names import Names
from ..model.space import Space
from ..support.arrays import Array, Indices, owners
from ..support.factorize import factorize
from .format import amounts_by_outcome, lump_sums_paid_once, named_policies


def refuse_durations(mdp: MDP, path: Path) -> None:
    if mdp.duration is not None:
        raise ModelError(
            f"{path}: the format has no durations, and the gain would change without them; use .yaml, .csv or .npz"
        )


def labelled_space(first_pair: Indices, states: Names, labels: list[str]) -> Space:
    """For pairs whose labels may be empty or repeat within a state: those get the action's number."""
    names, codes = factorize(labels)
    if names == [""]:
        return Space.with_numbered_actions(first_pair, states)
    labels = list(labels)
    state = owners(first_pair).astype(np.int64)
    position = np.arange(len(state)) - first_pair[state]
    while True:
        _, inverse, uses = np.unique(state * len(names) + codes, return_inverse=True, return_counts=True)
        unclear = uses[inverse] > 1
        if "" in names:
            unclear |= codes == names.index("")
        if not unclear.any():
            return Space(first_pair, states, Names.of(names), codes)
        for pair in np.flatnonzero(unclear).tolist():
            labels[pair] = f"{labels[pair]}#{position[pair]}".removeprefix("#")
        names, codes = factorize(labels)


def state_measure(state_reward: Array, lump_sum: Amounts, is_continuous: bool) -> Measure:
    """A state's reward, given here by pair, is a rate in continuous time, and otherwise paid at each step."""
    if is_continuous:
        return Measure(lump_sum, rate=Amounts(state_reward))
    return Measure(lump_sum.plus(Amounts(state_reward)))


def _state_names(mdp: MDP) -> str | None:
    return None if mdp.states.numbered else "the state names are replaced by numbers"


def _direction(mdp: MDP) -> str | None:
    return "the numbers are costs, so ask other tools for the minimum" if mdp.objective == "cost" else None


CHECKER_LOSSES = (named_policies, lump_sums_paid_once, amounts_by_outcome, _state_names, _direction)
