"""Write a model in the listed form, as YAML or JSON."""

from __future__ import annotations

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..errors import ModelError
from ..model.amounts import Amounts
from ..model.in_fractions import in_fractions
from ..model.mdp import MDP
from ..model.measure import Measure
from ..model.option import Option
from ..model.policy import Policy
from ..parsing.numerals import numerals
from ..support.arrays import Array
from ..support.files import FORMAT_VERSION, replacing
from .format import free_name, other_measure_names

EXACT_SIZE = 100_000  # transitions up to which typed fractions are written as fractions
_PLAIN = re.compile(r"\w[\w.=()-]*")
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
LEAST_BYTES = 8  # for a transition, as in `12: 0.5, `


def write_listed(mdp: MDP, path: Path) -> None:
    fits = mdp.transitions.size * LEAST_BYTES <= limits.YAML_BYTES
    text = _Writer(mdp, as_json=path.suffix.lower() == ".json").document().encode() if fits else b""
    if not 0 < len(text) <= limits.YAML_BYTES:
        raise ModelError(f"{path}: the file would be past the {limits.YAML_BYTES:,} bytes that can be read; write .npz")
    with replacing(path, binary=True) as file:
        file.write(text)


def _as_typed(mdp: MDP) -> MDP:
    """With the fractions that were typed, if it is small and has them."""
    if mdp.typed is not None and mdp.transitions.size <= EXACT_SIZE:
        with suppress(ModelError):  # an irrational number or an endless draw
            return in_fractions(mdp)
    return mdp


class _Quantity(NamedTuple):
    """One key of an action, with its numbers as text."""

    key: str | tuple[str, str]  # a pair for an entry of `counts` or `count_rates`
    by_pair: list[str]
    by_outcome: list[str]  # empty if no pair's outcomes differ
    default: str


def _entry(values: Mapping[Any, str]) -> str:
    """An action or an outcome."""
    plain, nested = {}, defaultdict[str, dict[str, str]](dict)
    for key, value in values.items():
        if isinstance(key, str):
            plain[key] = value
        else:
            nested[key[0]][key[1]] = value
    plain |= {key: _flow(inner, inner.values()) for key, inner in nested.items()}
    return _flow(plain, plain.values())


def _flow(keys: Iterable[str], values: Iterable[str]) -> str:
    return "{" + ", ".join(map("{}: {}".format, keys, values)) + "}"


class _Writer:
    """One line an action. PyYAML's emitter would take thirty times as long."""

    def __init__(self, mdp: MDP, as_json: bool) -> None:
        self.mdp, self.as_json = _as_typed(mdp), as_json
        self.states, distinct = list(map(self.name, mdp.states)), list(map(self.name, mdp.space.action_names))
        self.actions = [distinct[code] for code in mdp.space.action_codes().tolist()]
        first = mdp.first_pair.tolist()
        self.pairs_by_state = list(map(slice, first, first[1:]))

    def document(self) -> str:
        mdp, start, bodies = self.mdp, self.mdp.start, self._action_bodies()
        starting = [self.states[state] for state in np.flatnonzero(start)]
        parts = {"format": str(FORMAT_VERSION)}
        if mdp.name:
            parts["name"] = self.name(mdp.name)
        if mdp.description:
            parts["description"] = self.name(mdp.description)
        parts["start"] = starting[0] if len(starting) == 1 else _flow(starting, self.numbers(start[start != 0]))
        parts["states"] = self.block(
            self.states, (self.block(self.actions[s], bodies[s], 2) for s in self.pairs_by_state), 1
        )
        if mdp.constraints:
            texts = (f"{free_name(name)} {sign} {limit!r}" for name, sign, limit in mdp.constraints)
            parts["constraints"] = f"[{', '.join(map(self.name, texts))}]"
        if mdp.policies:
            parts["policies"] = self.block(map(self.name, mdp.policies), map(self._policy, mdp.policies.values()), 1)
        if mdp.options:
            parts["options"] = self.block(map(self.name, mdp.options), map(self._option, mdp.options.values()), 1)
        return self.block(map(self.name, parts), parts.values(), 0).lstrip("\n") + "\n"

    def name(self, text: str) -> str:
        if not self.as_json and _PLAIN.fullmatch(text):
            return text
        return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))

    def numbers(self, values: Array) -> list[str]:
        texts = numerals(values)
        return [f'"{text}"' if "/" in text else text for text in texts] if self.as_json else texts

    def block(self, keys: Iterable[str], values: Iterable[str], depth: int) -> str:
        indent = "  " * depth
        lines = [
            f"{indent}{key}:{value}" if value[0] == "\n" else f"{indent}{key}: {value}"
            for key, value in zip(keys, values, strict=True)
        ]
        if self.as_json:
            return "{\n" + ",\n".join(lines) + "}"
        return "\n" + "\n".join(lines)

    def _policy(self, policy: Policy) -> str:
        return self._choices(policy.probabilities, 2)

    def _choices(self, probabilities: Array, depth: int) -> str:
        """From those by pair, for the states that have any."""
        texts, choices = numerals(probabilities), {}
        for state, own in zip(self.states, self.pairs_by_state, strict=True):
            if drawn := {action: p for action, p in zip(self.actions[own], texts[own], strict=True) if p != "0"}:
                choices[state] = _flow(drawn, drawn.values()) if len(drawn) > 1 else next(iter(drawn))
        return self.block(choices, choices.values(), depth)

    def _option(self, option: Option) -> str:
        stopping = np.flatnonzero(option.stop)
        parts = {
            "start": f"[{', '.join(self.states[state] for state in np.flatnonzero(option.start))}]",
            "policy": self._choices(option.mixing(self.mdp.space).sum(axis=0), 3),
            "stop": _flow([self.states[state] for state in stopping], self.numbers(option.stop[stopping])),
        }
        return self.block(map(self.name, parts), parts.values(), 2)

    def _quantities(self) -> list[_Quantity]:
        mdp, limited = self.mdp, [constraint.measure for constraint in self.mdp.constraints]
        keys = self.name(mdp.objective), self.name(f"{mdp.objective}_rate")
        quantities = self._of_measure(mdp.measures[mdp.objective_measure], *keys)
        if mdp.timing.duration is not None:
            quantities.append(self._quantity(self.name("duration"), mdp.timing.duration, "1"))
        for name in dict.fromkeys([*other_measure_names(mdp), *limited]):
            own = self.name(free_name(name))
            quantities += self._of_measure(
                mdp.measures[name], (self.name("counts"), own), (self.name("count_rates"), own)
            )
        return quantities

    def _of_measure(self, measure: Measure, lump_sum_key: Any, rate_key: Any) -> list[_Quantity]:
        lump_sum, rate = measure.lump_sum, measure.rate
        if rate.by_outcome is not None:  # the listed form has only one rate an action
            drawn = Measure(rate=Amounts(by_outcome=rate.by_outcome))
            lump_sum = lump_sum.plus(drawn.payments(self.mdp.transitions, self.mdp.timing))
            rate = Amounts(rate.by_pair)
        quantities = [] if rate.is_zero else [self._quantity(rate_key, rate, "0")]
        return (
            quantities
            if quantities and lump_sum.is_zero
            else [self._quantity(lump_sum_key, lump_sum, "0"), *quantities]
        )

    def _quantity(self, key: Any, amounts: Amounts, default: str) -> _Quantity:
        transitions = self.mdp.transitions
        by_outcome = [] if amounts.by_outcome is None else self.numbers(amounts.each_outcome(transitions))
        return _Quantity(key, self.numbers(amounts.mean(transitions)), by_outcome, default)

    def _action_bodies(self) -> list[str]:
        mdp, transitions, endless = self.mdp, self.mdp.transitions, self.mdp.timing.endless
        to, p = [self.states[state] for state in transitions.successor.tolist()], self.numbers(transitions.probability)
        to_key, p_key, outcomes_key = self.name("to"), self.name("p"), self.name("outcomes")
        reward_key, rate_key = self.name(mdp.objective), self.name(f"{mdp.objective}_rate")
        quantities, bodies = self._quantities(), []
        declaring = {key for key, *_ in quantities if isinstance(key, tuple)}  # so that one that is always 0 is kept
        for pair, own in enumerate(itertools.starmap(slice, itertools.pairwise(transitions.first_outcome.tolist()))):
            shared, separate = {}, {}
            for key, by_pair, by_outcome, default in quantities:
                if len(set(by_outcome[own])) > 1:
                    separate[key] = by_outcome[own]
                elif by_pair[pair] != default or (pair == 0 and key in declaring):
                    shared[key] = by_pair[pair]
            if pair == 0 and not {reward_key, rate_key} & {*shared, *separate}:
                shared[reward_key] = "0"  # so that even a model with no payments says whether they are costs
            if endless is not None and endless[pair]:
                shared.setdefault(rate_key, "0")
            elif separate or len(set(to[own])) < own.stop - own.start:
                columns = {to_key: to[own], p_key: p[own], **separate}
                outcomes = (_entry(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True))
                shared[outcomes_key] = f"[{', '.join(outcomes)}]"
            elif own.stop - own.start > 1:
                shared[to_key] = _flow(to[own], p[own])
            else:
                shared[to_key] = to[own.start]
            bodies.append(_entry(shared))
        return bodies
