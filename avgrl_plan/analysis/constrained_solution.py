"""The result of `solve` with constraints."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..display.price_reports import constrained_report
from ..display.report import Report
from ..display.result import Result
from ..display.steps import steps_in_words
from ..errors import ModelError
from ..exact.counts import Counts
from ..model.lottery import Lottery, stationary
from ..model.mdp import MDP
from ..model.policy import HoldsPolicy, Policy
from ..model.variable_columns import argument_columns, variable_columns
from ..support.columns import json_numbers
from ..support.files import FORMAT_VERSION
from .evaluation import Evaluation
from .policy_evaluation import evaluation_of


class MetConstraint(NamedTuple):
    measure: str
    comparison: str
    limit: float
    value: float
    price: float  # by how much the gain improves for each unit by which the limit is loosened


@dataclass(frozen=True, eq=False, repr=False)
class ConstrainedSolution(Result, HoldsPolicy):
    """The best gain from the model's start within the limits. A cost model reports costs."""

    mdp: MDP
    method: str
    policy: Policy | Lottery
    start_gain: float
    bounds: tuple[float, float]
    tolerance: float | None  # with one, the prices are only near enough to prove the bounds
    constraints: list[MetConstraint]
    solves: int  # of the model with prices
    counts: Counts

    @property
    def is_lottery(self) -> bool:
        return isinstance(self.policy, Lottery)

    def held_policy(self) -> Policy:
        return stationary(self.policy)

    def action(self, state: Any) -> Any:
        """Where the policy draws, a mapping from actions to probabilities."""
        return self.held_policy().action(state)

    @cached_property
    def evaluation(self) -> Evaluation:
        """The policy's own gain, bias and frequency by state."""
        return evaluation_of(self.mdp, self.policy)

    @property
    def measures(self) -> dict[str, float]:
        return self.evaluation.measures

    @property
    def steps(self) -> str:
        return steps_in_words(self.counts)

    def columns(self) -> dict[str, list[Any]]:
        """A row for each action that is taken in a state."""
        if isinstance(self.policy, Lottery):
            raise ModelError("a lottery over policies is not one table; save it as .json")
        state, code, probability = self.policy.choices
        return {
            "state": self.mdp.states.take(state),
            "action": self.mdp.space.action_names.take(code),
            "probability": json_numbers(probability),
            **variable_columns(self.mdp, state),
            **argument_columns(self.mdp, code),
        }

    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "objective": self.mdp.objective,
            "gain": self.start_gain,
            "bounds": list(self.bounds),
            "constraints": [constraint._asdict() for constraint in self.constraints],
            "measures": self.evaluation.measures_in_json(),
            "ends": self.evaluation.ends_in_json(),
            "method": self.method,
            "solves": self.solves,
            "counts": asdict(self.counts),
        }

    def to_dict(self) -> dict[str, Any]:
        if not isinstance(self.policy, Lottery):
            return self.summary() | {"states": _actions(self.policy)}
        parts = zip(*self.policy, strict=True)
        return self.summary() | {"lottery": [{"probability": p, "states": _actions(policy)} for p, policy in parts]}

    def report(self) -> Report:
        return constrained_report(self)

    def plot(self, path: Any = None, **view: Any) -> Any:
        """A matplotlib figure of the policy, and of the share of time in each state. `view` is as for a `Solution`."""
        kind = "lottery" if self.is_lottery else "policy"
        return self.evaluation.plot_as(self.policy, f"optimal {kind} within the limits", path, view)


def _actions(policy: Policy) -> dict[str, Any]:
    return {state: {"action": action} for state, action in policy.to_dict().items()}
