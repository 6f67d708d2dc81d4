"""Exact answers as fractions: multichain policy iteration in rational arithmetic (Puterman, section 9.2).

It starts from the floating-point policy, so usually one evaluation and one check settle it. The check is the
pair of optimality equations, with no tolerance.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from .. import limits, progress
from ..arrays import INDEX, Array, Indices, grouped, owners
from ..draft import Draft
from ..errors import ModelError, NotConverged
from ..graph.digraph import closed_components, state_graph, strong_components
from ..graph.moves import Moves
from ..model import MDP
from .solution import Solution


def solve_exactly(mdp: MDP, method: str, first_policy: Callable[[], Indices]) -> Solution:
    if mdp.moves.states > limits.EXACT_STATES:
        raise ModelError(
            f"exact solving is limited to {limits.EXACT_STATES:,} states, and the model has {mdp.moves.states:,}"
        )
    draft = (mdp.exact_draft() if mdp.exact_draft else _as_fractions(mdp)).resolved()
    if not np.array_equal(draft.first_pair, mdp.first_pair):
        raise ModelError("a condition comes out differently in exact arithmetic, so the model has no one exact form")
    model = _Rational(draft, int(mdp.sign))
    try:
        with np.errstate(all="ignore"):
            policy = first_policy().tolist()
    except NotConverged:
        policy = mdp.first_pair[:-1].tolist()
    rounds = 0
    while True:
        rounds += 1
        progress.report(f"exact policy iteration, round {rounds}")
        gain, bias = model.evaluate(policy)
        if not model.improve(policy, gain, bias):
            break
    steps = f"verified in rational arithmetic after {rounds} exact evaluation{'s' * (rounds > 1)}"
    return ExactSolution(mdp, model, np.array(policy, INDEX), gain, bias, draft.start, method, steps)


def _as_fractions(mdp: MDP) -> Draft:
    """Each float becomes the simple fraction that rounds to it, or else the decimal that it prints as."""

    def fraction(x: float) -> Fraction:
        return simple if float(simple := Fraction(x).limit_denominator(10**6)) == x else Fraction(repr(x))

    draft = mdp.as_draft()
    if draft.outcome_reward is not None:
        draft = replace(draft, reward=0 * draft.reward)
    names = ("weight", "reward", "start", "outcome_reward", "duration", "outcome_duration")
    convert = np.frompyfunc(fraction, 1, 1)
    return replace(draft, **{name: convert(array) for name in names if (array := getattr(draft, name)) is not None})


def _to_flint(values: Any) -> list[Any]:
    return [fmpq(x.numerator, x.denominator) for x in values]


def _to_fractions(values: Any) -> Array:
    return np.array([Fraction(int(x.p), int(x.q)) for x in values], object)


class _Rational:
    def __init__(self, draft: Draft, sign: int) -> None:
        self.moves = Moves.of(draft.first_pair, draft.first_outcome, draft.successor, np.ones(len(draft.successor)))
        self.reward = _to_flint(sign * draft.reward)
        self.duration = [fmpq(1)] * len(self.reward) if draft.duration is None else _to_flint(draft.duration)
        outcomes, first = (
            list(zip(draft.successor.tolist(), _to_flint(draft.weight), strict=True)),
            draft.first_outcome.tolist(),
        )
        self.rows = [outcomes[a:b] for a, b in zip(first, first[1:], strict=False)]

    def mean(self, pair: int, values: list[Any]) -> Any:
        return sum((p * values[successor] for successor, p in self.rows[pair]), fmpq(0))

    def worth(self, pair: int, gain: Any, bias: list[Any]) -> Any:
        return self.reward[pair] - gain * self.duration[pair] + self.mean(pair, bias)

    def evaluate(self, policy: list[int]) -> tuple[list[Any], list[Any]]:
        """Solve one strong component after another, each after those that it leads to."""
        graph = state_graph(self.moves.select(np.array(policy)))
        count, label = strong_components(graph)
        closed = closed_components(graph)[1] >= 0
        members, first = grouped(label, count)
        gain, bias = [fmpq(0)] * len(policy), [fmpq(0)] * len(policy)
        for states in (members[a:b].tolist() for a, b in zip(first, first[1:], strict=False)):
            place, pairs = {state: i for i, state in enumerate(states)}, [policy[state] for state in states]
            matrix = fmpq_mat(len(states), len(states))
            for i, pair in enumerate(pairs):
                matrix[i, i] = 1
                for successor, p in self.rows[pair]:
                    if successor in place:
                        matrix[i, place[successor]] -= p
            if closed[states[0]]:
                own_gain, own_bias = self._solve_class(matrix, pairs)
            else:
                own_gain = _solve(matrix, [self.mean(pair, gain) for pair in pairs])
                own_bias = _solve(matrix, [self.worth(pair, g, bias) for pair, g in zip(pairs, own_gain, strict=True)])
            for state, g, h in zip(states, own_gain, own_bias, strict=True):
                gain[state], bias[state] = g, h
        return gain, bias

    def _solve_class(self, matrix: Any, pairs: list[int]) -> tuple[list[Any], list[Any]]:
        """The first state's value is 0, so its column is free to carry the gain."""
        duration = [self.duration[pair] for pair in pairs]
        for i, time in enumerate(duration):
            matrix[i, 0] = time
        gain, *values = _solve(matrix, [self.reward[pair] for pair in pairs])
        visits = _solve(matrix.transpose(), [fmpq(i == 0) for i in range(len(pairs))])
        mean = sum((v * time * h for v, time, h in zip(visits[1:], duration[1:], values, strict=True)), fmpq(0))
        return [gain] * len(pairs), [h - mean for h in (fmpq(0), *values)]

    def improve(self, policy: list[int], gain: list[Any], bias: list[Any]) -> bool:
        """Switch to actions that raise the gain or, if none does, to those that raise the bias."""
        first, one_gain = self.moves.first_pair.tolist(), len(set(gain)) == 1
        reach = [gain[0] if one_gain else self.mean(pair, gain) for pair in range(len(self.rows))]
        for by_bias in (False, True):
            before = list(policy)
            for state in range(len(policy)):
                pairs = [policy[state], *range(first[state], first[state + 1])]  # on a tie, max keeps the first
                if not by_bias:
                    policy[state] = max(pairs, key=reach.__getitem__)
                elif len(pairs) > 2:
                    rivals = (pair for pair in pairs if pair != policy[state] and reach[pair] == gain[state])
                    worth = {policy[state]: bias[state]} | {
                        pair: self.worth(pair, gain[state], bias) for pair in rivals
                    }
                    policy[state] = max(worth, key=worth.__getitem__)
            if policy != before:
                return True
        return False


def _solve(matrix: Any, right_side: list[Any]) -> list[Any]:
    return matrix.solve(fmpq_mat(len(right_side), 1, right_side)).entries()


class ExactSolution(Solution):
    """A solution whose arrays hold `Fraction`s. The bounds equal the gain."""

    def __init__(
        self,
        mdp: MDP,
        model: _Rational,
        pairs: Indices,
        gain: list[Any],
        bias: list[Any],
        start: Any,
        method: str,
        steps: str,
    ) -> None:
        exact_gain = _to_fractions(gain)
        super().__init__(mdp, pairs, exact_gain, exact_gain, exact_gain, method, steps)
        self._model, self._gain, self._bias, self._start = model, gain, bias, start

    @cached_property
    def bias(self) -> Array:
        return int(self.mdp.sign) * _to_fractions(self._bias)

    @cached_property
    def action_values(self) -> Array:
        model, states = self._model, owners(self.mdp.first_pair).tolist()
        values = _to_fractions(model.worth(pair, self._gain[state], self._bias) for pair, state in enumerate(states))
        values[[model.mean(pair, self._gain) < self._gain[state] for pair, state in enumerate(states)]] = -np.inf
        return int(self.mdp.sign) * values

    @property
    def start_gain(self) -> Fraction:
        return sum(self._start * self.gain, Fraction(0))

    @property
    def bounds(self) -> tuple[Fraction, Fraction]:
        return self.start_gain, self.start_gain

    def _bounds_in_words(self) -> str:
        return f"exact; about {float(self.start_gain):.15g}"
