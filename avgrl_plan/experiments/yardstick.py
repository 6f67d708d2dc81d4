"""The exact answer that runs are scored against."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats, Indices, segment_argmax
from ..errors import quoted
from ..exact.driver import solve
from ..exact.evaluate import Evaluation, evaluate, resolve_policy
from ..graph.end_components import end_components
from ..incremental.meter import Truth
from ..incremental.rules.references import reference_pairs
from ..incremental.sampling import LEARN, World, model_world
from ..incremental.setup import Setup
from ..model import MDP, require_model
from ..policies import pair_weights


class Yardstick:
    """One model's exact answers, each worked out once however many runs ask."""

    def __init__(self, mdp: MDP) -> None:
        require_model(mdp)
        self.mdp = mdp
        self._evaluations: dict[bytes, Evaluation] = {}
        self._truths: dict[bytes, Truth] = {}
        self._gains: dict[bytes, float] = {}

    @cached_property
    def world(self) -> World:
        return model_world(self.mdp, LEARN)

    @cached_property
    def optimal(self) -> Floats:
        return pair_weights(self.mdp, solve(self.mdp).policy)

    def weights(self, policy: Any) -> Floats:
        is_optimal = policy is None or (
            isinstance(policy, str) and policy == "optimal" and policy not in self.mdp.policies
        )
        return self.optimal if is_optimal else resolve_policy(self.mdp, policy)

    def evaluation(self, weights: Floats) -> Evaluation:
        if (key := weights.tobytes()) not in self._evaluations:
            self._evaluations[key] = evaluate(self.mdp, weights)
        return self._evaluations[key]

    def answer(self, setup: Setup) -> tuple[Evaluation, Truth]:
        weights = self.optimal if setup.rule.kind == "control" else setup.target
        exact, sign = self.evaluation(weights), self.mdp.sign
        if (key := weights.tobytes()) not in self._truths:
            states = np.flatnonzero(exact.frequency)
            pairs = segment_argmax(weights, self.mdp.first_pair)[states]
            self._truths[key] = Truth(
                sign * exact.start_gain, states, pairs, exact.frequency[states], sign * exact.bias[states]
            )
        return exact, self._truths[key]

    def gain_of(self, policy: Indices) -> float:
        if (key := policy.tobytes()) not in self._gains:
            self._gains[key] = evaluate(self.mdp, policy).start_gain
        return self._gains[key]

    def objection(self, setup: Setup) -> str | None:
        gain, names = self.answer(setup)[0].gain, self.mdp.states
        if np.ptp(gain) <= 1e-8 * abs(gain).max() + 1e-14 * np.median(abs(self.mdp.reward)):
            return None
        low, high = (f"{gain[s]:.6g} in {quoted(names[s])}" for s in (np.argmin(gain), np.argmax(gain)))
        whose = "optimal" if setup.rule.kind == "control" else "policy's"
        return f"{setup.rule.name} estimates one gain, but the {whose} gain differs by state: {low} and {high}"

    def stranded_reference(self, setup: Setup) -> str | None:
        """A trajectory leaves a transient reference for good, after which the other values drift without end."""
        reference = setup.settings.get("reference")
        if setup.mode != "learn" or reference is None or str(reference).lower() in ("mean", "max"):
            return None
        state = self.mdp.state_of(reference_pairs(self.mdp, reference)[0])
        if self._lasting[state]:
            return None
        name = quoted(self.mdp.states[state])
        return f"{setup.rule.name} needs its reference to be updated for ever, but state {name} is transient"

    @cached_property
    def _lasting(self) -> Any:
        return end_components(self.mdp.moves).label >= 0
