"""Exact answers as fractions.

Policy iteration starts from the floating-point policy, so usually one evaluation and one check settle it. The check is
the optimality equations, with no tolerance.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from ..arrays import Array, Indices
from ..bellman.endings import padded, with_endings
from ..draft import Draft
from ..errors import ModelError
from ..graph.moves import Moves
from ..model import MDP
from ..precise.fractions import RationalChain, RationalEvaluator, RationalProblem, to_flint, to_fractions
from ..precise.policy_iteration import optimise
from .solution import Solution


def solve_exactly(mdp: MDP, method: str, policy: Indices) -> ExactSolution:
    """Improve `policy` until it is optimal for the numbers as they were typed."""
    draft = (mdp.exact_draft() if mdp.exact_draft else _as_fractions(mdp)).resolved()
    if not np.array_equal(draft.first_pair, mdp.first_pair):
        raise ModelError("a condition comes out differently in exact arithmetic, so the model has no one exact form")
    moves = Moves.of(draft.first_pair, draft.first_outcome, draft.successor, np.ones(len(draft.successor)))
    reward, duration = draft.reward, np.full(moves.pairs, 1, object) if draft.duration is None else draft.duration
    if draft.endless_reward is not None:
        moves, reward = with_endings(moves, reward, draft.endless_reward)
    numbers = map(to_flint, (padded(draft.weight, moves.size), int(mdp.sign) * reward, padded(duration, moves.pairs)))
    evaluator = RationalEvaluator(RationalProblem(moves, *numbers))
    chain = optimise(evaluator, policy, best_bias=True, indifference=lambda chain: 0)
    evaluations = "1 exact evaluation" if evaluator.evaluated == 1 else f"{evaluator.evaluated} exact evaluations"
    assert draft.start is not None
    return ExactSolution(mdp, chain, draft.start, method, f"verified in rational arithmetic after {evaluations}")


def _as_fractions(mdp: MDP) -> Draft:
    """Each float becomes the simple fraction that rounds to it, or else the decimal that it prints as."""

    def fraction(x: float) -> Fraction:
        return simple if float(simple := Fraction(x).limit_denominator(10**6)) == x else Fraction(repr(x))

    draft = mdp.as_draft()
    if draft.outcome_reward is not None:
        draft = replace(draft, reward=0 * draft.reward)
    names = ("weight", "reward", "start", "outcome_reward", "duration", "outcome_duration", "endless_reward")
    convert = np.frompyfunc(fraction, 1, 1)
    return replace(draft, **{name: convert(array) for name in names if (array := getattr(draft, name)) is not None})


class ExactSolution(Solution):
    """A solution whose arrays hold `Fraction`s. The bounds equal the gain."""

    def __init__(self, mdp: MDP, chain: RationalChain, start: Array, method: str, steps: str) -> None:
        gain = to_fractions(chain.gain)
        super().__init__(mdp, chain.policy, gain, gain, gain, method, steps)
        self._chain, self._start = chain, start

    @cached_property
    def bias(self) -> Array:
        return int(self.mdp.sign) * to_fractions(self._chain.bias[: len(self.gain)])

    @cached_property
    def action_values(self) -> Array:
        values, lowers_gain, _ = self._chain.action_values(self._chain.zero)
        return int(self.mdp.sign) * np.where(lowers_gain, -np.inf, to_fractions(values))[: self.mdp.moves.pairs]

    @property
    def start_gain(self) -> Fraction:
        return sum(self._start * self.gain, Fraction(0))

    @property
    def bounds(self) -> tuple[Fraction, Fraction]:
        return self.start_gain, self.start_gain

    def _bounds_in_words(self) -> str:
        return f"exact; about {float(self.start_gain):.15g}"
