"""The time that is spent at the ends of the variables' ranges, which tells whether a cut-off matters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..model.mdp import MDP
from ..support.arrays import CACHED_ENTRIES, Floats

FEWEST_VALUES = 4  # of a range that may be a cut-off, and not just a switch, if its top is no parameter


class Ends(NamedTuple):
    low: float
    high: float
    at_low: float  # the share of time
    at_high: float


def ranged_variables(mdp: MDP) -> dict[str, tuple[float, float]]:
    """Those of a rule-form model that are numbers, with their ends."""
    if mdp.namespace is None:
        return {}
    domains, parameter_at_top = mdp.namespace.rules.grid.domains, mdp.namespace.parameter_at_top
    wide = (name for name, domain in domains.items() if domain.size >= FEWEST_VALUES or parameter_at_top(name))
    return {name: ends for name in wide if (ends := mdp.namespace.ends_of(name)) is not None}


def time_at_ends(mdp: MDP, frequency: Floats) -> dict[str, Ends]:
    found, visited = {}, np.flatnonzero(frequency)
    for name, ends in ranged_variables(mdp).items():
        shares = np.zeros(2)
        for start in range(0, len(visited), CACHED_ENTRIES):
            states = visited[start : start + CACHED_ENTRIES]
            shares += (mdp.namespace.values_of(name, states) == np.array(ends)[:, None]) @ frequency[states]
        found[name] = Ends(*ends, *shares.tolist())
    return found
