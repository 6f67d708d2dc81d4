"""Exact answers as fractions: multichain policy iteration in rational arithmetic (Puterman, section 9.2).

It starts from the floating-point policy, so usually one evaluation and one check settle it. The check is the
optimality equations, with no tolerance.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from .. import progress
from ..arrays import INDEX, Array, Indices, grouped, owners
from ..bellman.certificate import INPUT_ROUNDING
from ..draft import Draft
from ..errors import ModelError
from ..graph.digraph import closed_components, state_graph, strong_components
from ..graph.moves import Moves
from ..model import MDP
from .solution import Solution


def solve_exactly(mdp: MDP, method: str, policy: Indices, as_typed: bool = True) -> ExactSolution:
    """Improve `policy` until it is optimal. Without `as_typed`, the model is taken as it is stored."""
    draft = (mdp.exact_draft() if as_typed and mdp.exact_draft else _as_fractions(mdp)).resolved()
    if not np.array_equal(draft.first_pair, mdp.first_pair):
        raise ModelError("a condition comes out differently in exact arithmetic, so the model has no one exact form")
    model, pairs = _Rational(draft, int(mdp.sign)), policy.tolist()
    for rounds in count(1):
        progress.report(f"exact policy iteration, round {rounds}")
        gain, bias = model.evaluate(pairs, [model.reward[pair] for pair in pairs])
        if not model.improve(pairs, gain, bias):
            break
    steps = f"verified in rational arithmetic after {rounds} exact evaluation{'s' * (rounds > 1)}"
    return ExactSolution(mdp, model, np.array(pairs, INDEX), gain, bias, draft.start, method, steps)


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

    def evaluate(self, policy: list[int], reward: list[Any]) -> tuple[list[Any], list[Any]]:
        """The gain and bias for `reward` by state. Each strong component is solved after those that it leads to."""
        graph = state_graph(self.moves.select(np.array(policy)))
        components, label = strong_components(graph)
        closed = closed_components(graph)[1] >= 0
        members, first = grouped(label, components)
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
                own_gain, own_bias = self._solve_class(matrix, pairs, [reward[state] for state in states])
            else:
                own_gain = _solve(matrix, [self.mean(pair, gain) for pair in pairs])
                rows = zip(states, pairs, own_gain, strict=True)
                own_bias = _solve(matrix, [reward[s] - g * self.duration[a] + self.mean(a, bias) for s, a, g in rows])
            for state, g, h in zip(states, own_gain, own_bias, strict=True):
                gain[state], bias[state] = g, h
        return gain, bias

    def _solve_class(self, matrix: Any, pairs: list[int], reward: list[Any]) -> tuple[list[Any], list[Any]]:
        """The first state's value is 0, so its column is free to carry the gain."""
        duration = [self.duration[pair] for pair in pairs]
        for i, time in enumerate(duration):
            matrix[i, 0] = time
        gain, *values = _solve(matrix, reward)
        visits = _solve(matrix.transpose(), [fmpq(i == 0) for i in range(len(pairs))])
        mean = sum((v * time * h for v, time, h in zip(visits[1:], duration[1:], values, strict=True)), fmpq(0))
        return [gain] * len(pairs), [h - mean for h in (fmpq(0), *values)]

    def improve(self, policy: list[int], gain: list[Any], bias: list[Any]) -> bool:
        """Switch to actions that raise the gain; failing that the bias; failing that the bias of the bias."""
        first = self.moves.first_pair.tolist()
        rivals = {
            state: [a for a in range(first[state], first[state + 1]) if a != own] for state, own in enumerate(policy)
        }

        def contest(level: list[Any], score: Callable[[int, int], Any]) -> bool:
            """The policy scores `level`. Rivals that score less drop out, and the best that scores more takes over."""
            switched = False
            for state, pairs in rivals.items():
                scores = {pair: score(state, pair) for pair in pairs}
                rivals[state] = [pair for pair in pairs if scores[pair] == level[state]]
                if pairs and scores[best := max(pairs, key=scores.__getitem__)] > level[state]:
                    policy[state], switched = best, True
            return switched

        if len(set(gain)) > 1 and contest(gain, lambda state, pair: self.mean(pair, gain)):
            return True
        if contest(bias, lambda state, pair: self.worth(pair, gain[state], bias)):
            return True
        if not any(rivals.values()):
            return False
        second = self.evaluate(policy, [-h * self.duration[pair] for h, pair in zip(bias, policy, strict=True)])[1]
        return contest(second, lambda state, pair: self.mean(pair, second) - bias[state] * self.duration[pair])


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

    def rounded(self) -> Solution:
        """The same answer in floats."""
        gain = np.array(_to_fractions(self._gain), float)
        earned = self._model.evaluate(self._pairs.tolist(), [abs(self._model.reward[pair]) for pair in self._pairs])[0]
        noise = INPUT_ROUNDING * np.array(_to_fractions(earned), float)
        steps = f"floating point fell short, so {self.steps}"
        solution = Solution(self.mdp, self._pairs, gain, gain - noise, gain + noise, self.method, steps)
        with suppress(OverflowError):
            vars(solution).update(bias=np.array(self.bias, float), action_values=np.array(self.action_values, float))
        return solution
