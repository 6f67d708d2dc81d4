"""`evaluate`: what a given policy earns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import INDEX, Array, Floats, owners, segment_sum
from ..bellman.endings import padded
from ..bellman.problem import Problem
from ..errors import NotApplicable, quoted
from ..files import FORMAT_VERSION
from ..formats.policy_file import load_policy
from ..model import MDP, require_model
from ..policies import pair_weights
from ..report import Report, listed, number
from .driver import solve
from .policy_values import PolicyValues
from .state_table import ByState


def evaluate(mdp: MDP, policy: Any, measures: Sequence[str] = ()) -> Evaluation:
    """The gain, bias and long-run frequencies of a policy, and the long-run mean of each expression in `measures`.

    `policy` is a name in the model, "uniform", "optimal", a policy file, a result of `solve` or `learn`, a mapping
    or function from states to actions or to their probabilities, an action for each state, or probabilities by pair.
    """
    require_model(mdp)
    return Evaluation(mdp, resolve_policy(mdp, policy), policy if isinstance(policy, str) else "", measures)


def resolve_policy(mdp: MDP, policy: Any) -> Floats:
    """A probability for each pair."""
    if isinstance(policy, str) and policy not in mdp.policies and policy.lower() != "uniform":
        if policy.lower() == "optimal":
            policy = solve(mdp)
        elif Path(policy).suffix or Path(policy).is_file():
            policy = Path(policy)
    if isinstance(policy, Path):
        return load_policy(mdp, policy)
    return pair_weights(mdp, policy)


def _refuse_mixed_endings(mdp: MDP, weights: Floats) -> None:
    """A loop back to the state would draw again, unless all that is drawn between loops alike."""
    if mdp.endless is None:
        return
    loops = mdp.endless if mdp.endless_reward is None else mdp.endless & (mdp.endless_reward == 0)
    only_loops = segment_sum(weights * ~loops, mdp.first_pair) == 0
    drawn = mdp.endless & (weights > 0) & (weights < 1) & ~only_loops[owners(mdp.first_pair)]
    if drawn.any():
        state = mdp.states[mdp.state_of(np.flatnonzero(drawn))[0]]
        raise NotApplicable(
            f"in state {quoted(state)} the policy draws between an action with no rate, "
            "which never ends, and others; give that action probability 0 or 1, or a rate back to its own state"
        )


class Evaluation(ByState):
    """Arrays by state: `gain`, and on first use `bias` and `frequency`. A cost model reports costs."""

    def __init__(self, mdp: MDP, weights: Floats, policy_name: str = "", measures: Sequence[str] = ()) -> None:
        _refuse_mixed_endings(mdp, weights)
        self.mdp, self.weights, self.policy_name = mdp, weights, policy_name
        problem = Problem.of(mdp)
        moves, weights = problem.moves, padded(weights, problem.moves.pairs)
        reward, duration = (
            segment_sum(weights * x, moves.first_pair) if len(x) else x for x in (problem.reward, problem.duration)
        )
        chain = Problem.whole(moves.mix(weights), reward, duration)
        self._chain = PolicyValues(chain, np.arange(moves.states, dtype=INDEX))
        self.gain = mdp.sign * self._chain.gain[: mdp.moves.states] + 0
        self.measures = {text: self.measure(text) for text in ([measures] if isinstance(measures, str) else measures)}

    @property
    def recurrent_classes(self) -> int:
        lump_sums = self.mdp.endless_reward
        unused_endings = 0 if lump_sums is None else np.count_nonzero((lump_sums != 0) & (self.weights == 0))
        return self._chain.floats.classes - int(unused_endings)

    @cached_property
    def bias(self) -> Floats:
        """Infinite where it is past the range of floats."""
        return self.mdp.sign * self._chain.bias[: len(self.gain)] + 0

    @cached_property
    def _pair_rate(self) -> Floats:
        """How often each pair is chosen, per unit of time."""
        mdp = self.mdp
        visits = self._chain.visit_rates(padded(mdp.start, len(self._chain.policy), 0))
        rate = visits[owners(mdp.first_pair)] * self.weights
        if mdp.endless_reward is not None:
            rate[mdp.endless_reward != 0] = visits[mdp.moves.states :]
        return rate

    @cached_property
    def pair_frequency(self) -> Floats:
        """The long-run share of time spent on each pair, from the model's start."""
        return self._pair_rate if self.mdp.duration is None else self._pair_rate * self.mdp.duration

    @cached_property
    def frequency(self) -> Floats:
        """The long-run share of time spent in each state, from the model's start."""
        return segment_sum(self.pair_frequency, self.mdp.first_pair)

    def measure(self, expression: str) -> float:
        """The long-run mean over time of an expression, such as `queue == size`."""
        from ..formats.rules.measure import long_run_mean

        return long_run_mean(self.mdp, expression, self._pair_rate)

    def to_dict(self) -> dict[str, Any]:
        summary = {
            "format": FORMAT_VERSION,
            "objective": self.mdp.objective,
            "gain": self.start_gain,
            "measures": self.measures,
        }
        return summary | {"recurrent_classes": self.recurrent_classes, "states": self._states_by_name()}

    def report(self) -> Report:
        classes = f"{self.recurrent_classes:,} recurrent class{'es' * (self.recurrent_classes > 1)}"
        facts = [("policy", f"{self.policy_name or 'as given'}, with {classes}"), ("gain", self._gain_in_words())]
        return self._report(
            facts + [("mean", f"{text}: {number(value)}") for text, value in self.measures.items()], ["state"]
        )

    def _columns(self, states: Array) -> dict[str, list[Any]]:
        return super()._columns(states) | {"frequency": listed(self._if_sure(lambda: self.frequency)[0][states])}

    def _caveats(self) -> list[str]:
        return super()._caveats() + self._if_sure(lambda: self.frequency)[1]
