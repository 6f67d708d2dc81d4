"""The result of `solve`."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import EPS, Array, Floats, Indices
from ..bellman.problem import Problem
from ..files import FORMAT_VERSION
from ..model import MDP
from ..pictures.policy_runs import policy_runs
from ..report import Report, fraction_text
from ..structure.classes import classify
from .policy_values import PolicyValues
from .state_table import ByState, from_start


def in_user_terms(mdp: MDP, lower: Array, upper: Array) -> tuple[Array, Array]:
    lower, upper = lower[: mdp.moves.states], upper[: mdp.moves.states]
    return (lower, upper) if mdp.objective == "reward" else (-upper, -lower)


class Solution(ByState):
    """Arrays by state: `gain`, the bounds `lower` and `upper`, `policy` and `bias`. A cost model reports costs."""

    def __init__(
        self,
        mdp: MDP,
        pairs: Indices,
        gain: Array,
        lower: Array,
        upper: Array,
        method: str,
        steps: str,
        values: PolicyValues | None = None,
    ) -> None:
        self.mdp, self.method, self.steps = mdp, method, steps
        self.gain = int(mdp.sign) * gain[: mdp.moves.states] + 0
        self.lower, self.upper = in_user_terms(mdp, lower, upper)
        self._pairs, self._solver_policy, self._known_values = pairs[: mdp.moves.states], pairs, values
        self.policy = self._pairs.astype(np.intp) - mdp.first_pair[:-1]

    @cached_property
    def _values(self) -> PolicyValues:
        return self._known_values or PolicyValues(Problem.of(self.mdp), self._solver_policy)

    @cached_property
    def bias(self) -> Array:
        """The policy's own bias, computed on first use. It is infinite where it is past the range of floats."""
        return int(self.mdp.sign) * self._values.bias[: len(self.gain)] + 0

    @cached_property
    def action_values(self) -> Floats:
        """By pair: r − gain·τ + Σ p·bias, which is the bias where the action is best.

        An action that lowers the gain is infinitely worse.
        """
        return self.mdp.sign * self._values.action_values[: self.mdp.moves.pairs] + 0

    @property
    def bounds(self) -> tuple[Any, Any]:
        """Bounds on the optimal gain from the model's start."""
        bounds = []
        for values, side in ((self.lower, -1), (self.upper, 1)):
            mixed = np.ptp(values[self.mdp.start > 0]) > 0
            bounds.append(from_start(self.mdp, values) + side * mixed * 8 * EPS * from_start(self.mdp, abs(values)))
        return float(bounds[0]), float(bounds[1])

    def action(self, state: str | int) -> str:
        """The name of the policy's action in a state."""
        return self._actions(np.array([self.mdp.states.meant(state)]))[0]

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of the policy and the bias, also saved to `path` if given."""
        from ..pictures.policy_map import plot_policy

        bias = self._bias_if_sure()[0]
        if bias.dtype == object:
            bias = np.where(abs(bias) < np.finfo(float).max, bias, np.inf).astype(float)
        return plot_policy(self.mdp, self.mdp.action_codes(self._pairs), bias, self.start_gain, path)

    def to_dict(self) -> dict[str, Any]:
        plain = [x if isinstance(x, float) else fraction_text(x) for x in (self.start_gain, *self.bounds)]
        summary = {"objective": self.mdp.objective, "gain": plain[0], "bounds": plain[1:], "method": self.method}
        return {"format": FORMAT_VERSION, **summary, "steps": self.steps, "states": self._states_by_name()}

    def report(self) -> Report:
        facts = [("class", classify(self.mdp).summary()), ("gain", self._gain_in_words())]
        report = self._report(
            [*facts, ("bounds", self._bounds_in_words()), ("method", f"{self.method}: {self.steps}")],
            ["state", "action"],
        )
        if runs := policy_runs(self.mdp, self.mdp.action_codes(self._pairs)):
            report.facts += [("policy" * (i == 0), line) for i, line in enumerate(runs)]
        return report

    def _bounds_in_words(self) -> str:
        return " to ".join(map(repr, self.bounds))

    def _actions(self, states: Indices) -> list[str]:
        return self.mdp.actions_of(self._pairs[states].astype(np.intp))

    def _columns(self, states: Array) -> dict[str, list[Any]]:
        return super()._columns(states) | {"action": self._actions(states)}
