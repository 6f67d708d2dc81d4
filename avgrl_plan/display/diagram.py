"""A small model as a graph: states, their actions, and where those lead."""

from __future__ import annotations

import re
from typing import Any

import networkx

from ..model.mdp import MDP
from ..support.arrays import owners
from ..support.words import number

REWARD_DIGITS, SHORT_DIGITS = 5, 3  # labels must be small; times and probabilities seldom need more
SHADES = ["#DCEBF7", "#FCE6D2", "#DAF1E6", "#F5E0EC", "#FBF3CF", "#E6E1F4"]
BEST, OTHER = "#C8401B", "#80868C"


def diagram_of(mdp: MDP, optimal: set[int]) -> Any:
    """States are the nodes ("s", i) and pairs the nodes ("a", i)."""
    graph, transitions, components = networkx.DiGraph(), mdp.transitions.merged(), mdp.graph.end_components
    for state, name in enumerate(mdp.states):
        graph.add_node(
            ("s", state),
            lines=re.split(r",(?=[^,]*=)", name) if mdp.variables else [name],
            component=int(components.label[state]),
        )
    names = mdp.space.actions_of()
    for pair, state in enumerate(owners(mdp.first_pair).tolist()):
        facts = []
        if mdp.reward[pair]:
            facts.append(f"{mdp.objective} {number(float(mdp.reward[pair]), REWARD_DIGITS)}")
        if mdp.duration is not None:
            facts.append(f"time {number(float(mdp.duration[pair]), SHORT_DIGITS)}")
        if mdp.paid_once is not None and mdp.paid_once[pair]:
            facts.append(f"once {number(float(mdp.paid_once[pair]), SHORT_DIGITS)}")
        component = int(components.label[state]) if components.internal[pair] else -1
        graph.add_node(("a", pair), lines=[names[pair], *facts], component=component, best=pair in optimal)
        graph.add_edge(("s", state), ("a", pair), label="", best=pair in optimal)
        for k in range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1]):
            p = float(transitions.probability[k])
            graph.add_edge(
                ("a", pair),
                ("s", int(transitions.successor[k])),
                label=number(p, SHORT_DIGITS) if p < 1 else "",
                best=pair in optimal,
            )
    return graph
