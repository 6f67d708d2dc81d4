"""`classify`: what kind of MDP this is. Each fact is worked out on first use."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Indices, Mask, grouped, owners, segment_argmax
from ..files import FORMAT_VERSION
from ..graph.digraph import closed_components, distances, state_graph
from ..graph.end_components import end_components
from ..model import MDP, require_model
from ..report import Report, Result, listing
from .recurrent import find_proper_trap
from .traps import Traps
from .unichain import SearchExhausted, find_disjoint_traps

CLASSES = {
    "recurrent": "every policy leads from every state to every other",
    "unichain": "every policy has one recurrent class",
    "communicating": "some policy leads from any state to any other",
    "weakly_communicating": "one end component, and perhaps transient states",
}
QUICK_SIZE = 20_000  # transitions up to which a one-line summary runs the searches too


def classify(mdp: MDP) -> Classification:
    require_model(mdp)
    return Classification(mdp)


class Classification(Result):
    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self._graph = state_graph(mdp.moves)
        self._closed = closed_components(self._graph)[1]
        self.communicating = bool((self._closed == 0).all())

    @property
    def weakly_communicating(self) -> bool:
        return self._components[0] == 1

    @property
    def recurrent(self) -> bool:
        return self._proper_trap is None

    @property
    def unichain(self) -> bool | None:
        """None if a bounded search could not decide."""
        return self._two_classes[0]

    @cached_property
    def end_components(self) -> list[list[str]]:
        """The maximal end components, in the order of their first states."""
        members, first = grouped(self._components[1], self._components[0])
        names = self.mdp.states.take(members)
        return [names[first[i] : first[i + 1]] for i in np.argsort(members[first[:-1]])]

    @cached_property
    def transient(self) -> list[str]:
        """The states that every policy leaves for good."""
        return self.mdp.states.take(np.flatnonzero(self._components[1] < 0))

    @cached_property
    def period(self) -> int | None:
        """What the lengths of all cycles are multiples of, if the model is weakly communicating and goes in steps."""
        if not self.weakly_communicating or self.mdp.duration is not None:
            return None
        moves, inside = self.mdp.moves, self._components[1] == 0
        mover = np.repeat(np.arange(moves.states, dtype=np.uint32), np.diff(moves.first_outcome[moves.first_pair]))
        if inside[mover[moves.successor == mover]].any():
            return 1
        level, source = distances(self._graph, [np.argmax(inside)]), owners(self._graph.first)
        slack = (level[source] + 1 - level[self._graph.target])[inside[source]]
        return int(np.gcd.reduce(np.flatnonzero(np.bincount(slack))))

    @cached_property
    def witnesses(self) -> dict[str, dict[str, Any]]:
        """For each class that the model is not in, the evidence."""
        found: dict[str, dict[str, Any]] = {}
        if self._proper_trap is not None:
            avoided = self.mdp.states[np.argmin(self._proper_trap)]
            found["recurrent"] = {"trap": self._staying_policy(self._proper_trap), "avoids": avoided}
        if traps := self._two_classes[1]:
            found["unichain"] = {"traps": [self._staying_policy(trap) for trap in traps]}
        if not self.communicating:
            inside = self._closed == 0
            found["communicating"] = {
                "from": self.mdp.states[np.argmax(inside)],
                "to": self.mdp.states[np.argmin(inside)],
            }
        if not self.weakly_communicating:
            found["weakly_communicating"] = {"end_components": self.end_components[:2]}
        return found

    @property
    def guarantees(self) -> dict[str, str]:
        """Which methods are proven to converge on this model."""
        one_gain = "guaranteed" if self.weakly_communicating else "not guaranteed: the optimal gain can differ by state"
        any_policy = (
            "guaranteed for every policy" if self.unichain else "guaranteed for policies with one recurrent class"
        )
        rvi_q = "guaranteed" if self.recurrent else "guaranteed with the default reference, the mean"
        return {
            "exact solvers": "all certify their answer"
            + "; end components are solved one by one" * (not self.weakly_communicating),
            "differential-q": one_gain,
            "rvi-q": rvi_q if self.weakly_communicating else one_gain,
            "differential-td": any_policy,
        }

    def summary(self) -> str:
        """The classes in a line. On a large model it leaves out those that need a search."""
        if not self.weakly_communicating:
            return f"multichain, with {self._components[0]:,} end components"
        reach = "communicating" if self.communicating else "weakly communicating"
        if self.mdp.moves.size > QUICK_SIZE:
            return reach
        kind = "recurrent" if self.recurrent else f"{reach}, unichain" if self._search(quick=True)[0] else reach
        return kind + f", period {self.period}" * (self.period not in (1, None))

    def to_dict(self) -> dict[str, Any]:
        names = [*CLASSES, "period", "end_components", "transient", "witnesses", "guarantees"]
        return {"format": FORMAT_VERSION} | {name: getattr(self, name) for name in names}

    def columns(self) -> dict[str, list[Any]]:
        number = {state: i for i, members in enumerate(self.end_components) for state in members}
        return {"state": list(self.mdp.states), "end_component": [number.get(state) for state in self.mdp.states]}

    def report(self) -> Report:
        verdicts = {True: "yes", False: "no", None: "undecided"}
        facts = [(name.replace("_", " "), f"{verdicts[getattr(self, name)]}: {self._reason(name)}") for name in CLASSES]
        if self.period is not None:
            facts.append(("period", str(self.period)))
        for i, members in enumerate(self.end_components[:8]):
            facts.append(("end components" * (i == 0), "{" + listing(members) + "}"))
        if len(self.end_components) > 8:
            facts.append(("", f"... ({len(self.end_components):,} in all)"))
        facts += [("transient", listing(self.transient) or "none"), ("", ""), *self.guarantees.items()]
        return Report(self.mdp.heading(), facts)

    def _reason(self, name: str) -> str:
        def in_words(trap: dict[str, str]) -> str:
            choices = [
                f"{action} in {state}" for state, action in list(trap.items())[:50] if len(self.mdp.pairs(state)) > 1
            ]
            return (
                "{"
                + listing(list(trap), 6)
                + "}"
                + f" (taking {', '.join(choices[:3])}{', ...' * (len(choices) > 3)})" * bool(choices)
            )

        if (witness := self.witnesses.get(name)) is None:
            return (
                CLASSES[name]
                if getattr(self, name)
                else "the question is NP-hard, and a bounded search did not settle it"
            )
        if name == "recurrent":
            return f"a policy can stay in {in_words(witness['trap'])} and never reach {witness['avoids']}"
        if name == "unichain":
            return f"one policy can stay in {' and in '.join(map(in_words, witness['traps']))}"
        if name == "communicating":
            return f"no policy leads from {witness['from']} to {witness['to']}"
        first, second = (members[0] for members in witness["end_components"])
        return f"{first} and {second} are in different end components"

    @cached_property
    def _components(self) -> tuple[int, Indices]:
        return (1, self._closed) if self.communicating else end_components(self.mdp.moves)[:2]

    @cached_property
    def _traps(self) -> Traps:
        return Traps(self.mdp.moves)

    @cached_property
    def _proper_trap(self) -> Mask | None:
        return find_proper_trap(self._traps) if self.communicating else self._closed == 0

    @cached_property
    def _two_classes(self) -> tuple[bool | None, tuple[Mask, Mask] | None]:
        return self._search(quick=False)

    def _search(self, quick: bool) -> tuple[bool | None, tuple[Mask, Mask] | None]:
        if not self.weakly_communicating:
            return False, (self._components[1] == 0, self._components[1] == 1)
        try:
            traps = None if self.recurrent else find_disjoint_traps(self._traps, quick)
        except SearchExhausted:
            return None, None
        return traps is None, traps

    def _staying_policy(self, trap: Mask) -> dict[str, str]:
        states = np.flatnonzero(trap)
        pairs = segment_argmax(self._traps.largest(trap)[1], self.mdp.first_pair)[states]
        return dict(zip(self.mdp.states.take(states), self.mdp.actions_of(pairs), strict=True))
