"""The exact answer that runs are scored against."""

from __future__ import annotations

import hashlib
from functools import cached_property
from typing import Any

import numpy as np

from ..analysis.evaluate import evaluate
from ..analysis.evaluation import Evaluation
from ..analysis.given_policy import means_optimal, read_given_policy
from ..analysis.option_model import ALL, option_model
from ..analysis.solve import solve
from ..errors import ModelError, NotApplicable, quoted
from ..incremental.recorder import ExactValues
from ..incremental.setup import Setup
from ..incremental.sources.outcomes import Outcomes
from ..model.constraint import HOW_TO_LIFT
from ..model.mdp import MDP, require_model, reward_sample
from ..model.option import Option
from ..model.policy import Policy
from ..support.arrays import segment_argmax

# Gains count as one if they differ by no more than `solve` leaves open: of their size, or of a typical reward.
SAME_SIZE, SAME_NEAR_ZERO = 1e-8, 1e-14


class Oracle:
    """One model's exact answers, each worked out once however many runs ask."""

    def __init__(self, mdp: MDP) -> None:
        require_model(mdp)
        if mdp.constraints:
            raise NotApplicable(f"planners and learners keep no constraints; {HOW_TO_LIFT}")
        self.mdp = mdp
        self._evaluations: dict[bytes, Evaluation] = {}
        self._exact_values: dict[bytes, ExactValues] = {}
        self._gains: dict[bytes, float] = {}
        self._of_options: dict[str, Oracle] = {}

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes.of(self.mdp)

    def of_options(self, options: Any) -> Oracle:
        """That of the semi-Markov model of these options; by default of them all, and the actions."""
        if self.mdp.underlying is not None:
            if options is not None:
                raise ModelError("this is already a model of options, so 'options' cannot choose others")
            return self
        if (key := repr(options)) not in self._of_options:
            self._of_options[key] = Oracle(option_model(self.mdp, ALL if options is None else options))
        return self._of_options[key]

    def options_in_use(self) -> list[Option]:
        return list(self.mdp.options.values()) if self._of_options else []

    @cached_property
    def underlying_outcomes(self) -> Outcomes:
        assert self.mdp.underlying is not None
        return Outcomes.of(self.mdp.underlying)

    @cached_property
    def optimal(self) -> Policy:
        return solve(self.mdp).policy

    def policy(self, given: Any) -> Policy:
        """By default the optimal one."""
        return self.optimal if given is None or means_optimal(self.mdp, given) else read_given_policy(self.mdp, given)

    def sought(self, setup: Setup) -> Policy:
        """The policy whose gain and values a method estimates."""
        return self.optimal if setup.policies.target is None else setup.policies.target

    def evaluation(self, policy: Policy) -> Evaluation:
        if (key := _key(policy)) not in self._evaluations:
            self._evaluations[key] = evaluate(self.mdp, policy)
        return self._evaluations[key]

    def exact_values(self, policy: Policy) -> ExactValues:
        if (key := _key(policy)) not in self._exact_values:
            exact, sign = self.evaluation(policy), self.mdp.sign
            states = np.flatnonzero(exact.frequency)
            pairs = segment_argmax(policy.probabilities, self.mdp.first_pair)[states]
            self._exact_values[key] = ExactValues(
                sign * exact.start_gain, states, pairs, exact.frequency[states], sign * exact.bias[states]
            )
        return self._exact_values[key]

    def gain_of(self, policy: Policy) -> float:
        """Unlike `evaluation`, this keeps only a number for each of many policies."""
        if (key := _key(policy)) not in self._gains:
            self._gains[key] = evaluate(self.mdp, policy).start_gain
        return self._gains[key]

    def objection(self, setup: Setup) -> str | None:
        gain, names = self.evaluation(self.sought(setup)).gain, self.mdp.states
        if np.ptp(gain) <= SAME_SIZE * abs(gain).max() + SAME_NEAR_ZERO * np.median(abs(reward_sample(self.mdp))):
            return None
        low, high = (f"{gain[state]:.6g} in {quoted(names[state])}" for state in (np.argmin(gain), np.argmax(gain)))
        whose = "optimal" if setup.rule.kind == "control" else "policy's"
        return f"{setup.rule.name} estimates one gain, but the {whose} gain differs by state: {low} and {high}"


def _key(policy: Policy) -> bytes:
    return hashlib.sha256((policy.codes if policy.is_deterministic else policy.probabilities).data).digest()
