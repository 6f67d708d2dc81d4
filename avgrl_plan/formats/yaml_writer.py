"""Write a model in the listed form, as YAML or JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..draft import Draft
from ..errors import ModelError
from ..files import FORMAT_VERSION, replacing
from ..model import MDP
from .numerals import numerals

EXACT_SIZE = 100_000  # transitions up to which typed fractions are written as fractions
_PLAIN = re.compile(r"\w[\w.=()-]*")
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def write(mdp: MDP, path: Path) -> None:
    with replacing(path) as file:
        file.write(_Writer(mdp, as_json=path.suffix.lower() == ".json").document())


def typed_numbers(mdp: MDP) -> Draft:
    """The model as a resolved draft: with the fractions that were typed, if it is small and has them."""
    if mdp.exact_draft is not None and mdp.moves.size <= EXACT_SIZE:
        with suppress(ModelError):  # an irrational number or an endless draw
            return mdp.exact_draft().resolved()
    return mdp.as_draft()


def _flow(keys: Iterable[str], values: Iterable[str]) -> str:
    return "{" + ", ".join(map("{}: {}".format, keys, values)) + "}"


class _Writer:
    """One line an action. PyYAML's emitter would take thirty times as long."""

    def __init__(self, mdp: MDP, as_json: bool) -> None:
        self.mdp, self.as_json, self.model = mdp, as_json, typed_numbers(mdp)
        self.states, distinct = list(map(self.name, mdp.states)), list(map(self.name, mdp.action_names))
        self.actions = [distinct[code] for code in mdp.action_codes().tolist()]
        first = mdp.first_pair.tolist()
        self.pairs_by_state = list(map(slice, first, first[1:]))

    def document(self) -> str:
        mdp, start, bodies = self.mdp, self.model.start, self._action_bodies()
        assert start is not None
        starting = [self.states[state] for state in np.flatnonzero(start)]
        parts = {"format": str(FORMAT_VERSION)}
        parts |= {key: self.name(text) for key in ("name", "description") if (text := getattr(mdp, key))}
        parts["start"] = starting[0] if len(starting) == 1 else _flow(starting, self.numbers(start[start != 0]))
        parts["states"] = self.block(
            self.states, (self.block(self.actions[s], bodies[s], 2) for s in self.pairs_by_state), 1
        )
        if mdp.policies:
            parts["policies"] = self.block(map(self.name, mdp.policies), map(self._policy, mdp.policies.values()), 1)
        return self.block(map(self.name, parts), parts.values(), 0).lstrip("\n") + "\n"

    def name(self, text: str) -> str:
        if not self.as_json and _PLAIN.fullmatch(text):
            return text
        return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))

    def numbers(self, values: Array | None) -> list[str]:
        texts = [] if values is None else numerals(values)
        return [f'"{text}"' if "/" in text else text for text in texts] if self.as_json else texts

    def block(self, keys: Iterable[str], values: Iterable[str], depth: int) -> str:
        lines = [
            f"{'  ' * depth}{key}:{' ' * (not value[0].isspace())}{value}"
            for key, value in zip(keys, values, strict=True)
        ]
        return "{\n" + ",\n".join(lines) + "}" if self.as_json else "\n" + "\n".join(lines)

    def _policy(self, weights: Array) -> str:
        texts = numerals(weights)
        drawn = (
            {a: p for a, p in zip(self.actions[s], texts[s], strict=True) if p != "0"} for s in self.pairs_by_state
        )
        return self.block(self.states, (_flow(p, p.values()) if len(p) > 1 else next(iter(p)) for p in drawn), 2)

    def _action_bodies(self) -> list[str]:
        model = self.model
        to, p = [self.states[s] for s in model.successor.tolist()], self.numbers(model.weight)
        to_key, reward_key, rewards = self.name("to"), self.name(model.objective), self.numbers(model.reward)
        quantities = [
            (reward_key, rewards, self.numbers(model.outcome_reward), "0"),
            (self.name("duration"), self.numbers(model.duration), self.numbers(model.outcome_duration), "1"),
        ]
        lump_sums = self.numbers(model.endless_reward)
        first, bodies = model.first_outcome.tolist(), []
        for pair, own in enumerate(map(slice, first, first[1:])):
            shared, separate = {}, {}
            for key, by_pair, by_outcome, default in quantities:
                if len(set(by_outcome[own])) > 1:
                    separate[key] = by_outcome[own]
                elif by_pair and (text := by_outcome[own.start] if by_outcome else by_pair[pair]) != default:
                    shared[key] = text
            if pair == 0 and reward_key not in shared | separate:
                shared[reward_key] = "0"  # so that even a model with no payments says whether they are costs
            if model.endless is not None and model.endless[pair]:
                shared = {self.name(f"{model.objective}_rate"): rewards[pair]}
                if lump_sums and lump_sums[pair] != "0":
                    shared[reward_key] = lump_sums[pair]
            elif separate or len(set(to[own])) < own.stop - own.start:
                columns = {to_key: to[own], self.name("p"): p[own], **separate}
                shared[self.name("outcomes")] = (
                    f"[{', '.join(_flow(columns, row) for row in zip(*columns.values(), strict=True))}]"
                )
            else:
                shared[to_key] = _flow(to[own], p[own]) if own.stop - own.start > 1 else to[own.start]
            bodies.append(_flow(shared, shared.values()))
        return bodies
