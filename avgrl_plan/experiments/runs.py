"""The result of `learn`, `plan` and `replay`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..display.report import Report
from ..display.result import Result
from ..display.run_reports import runs_report
from ..errors import ModelError
from ..incremental.metrics import ACCURACY, METRICS, WHAT_FEATURES_ALLOW
from ..model.mdp import MDP
from ..model.measure import Objective
from ..model.policy import HoldsPolicy, Policy
from ..support.arrays import Floats, Indices, Mask, segment_argmax
from ..support.columns import as_json, json_numbers, records
from ..support.files import FORMAT_VERSION
from .accuracy import OPTIMAL
from .approximation import Approximation, FixedPoint
from .oracle import Oracle

MOST_SAVED_CHOICES = 1_000_000  # in all the runs' policies, or weights; past that, JSON holds only the first run's


@dataclass(frozen=True, eq=False, repr=False)
class Runs(Result, HoldsPolicy):
    """Each of `METRICS` is an array by run, NaN where it does not apply. So are the estimates of a run that `diverged`.

    A cost model reports costs. Where a policy is wanted, the runs stand for the first one's.
    """

    mdp: MDP | None  # None for a simulator
    title: str
    objective: Objective
    algorithm: str
    mode: str
    search: str | None  # a planner's
    settings: dict[str, Any]
    seed: int
    checkpoints: Indices
    curves: dict[str, Floats]  # each of `CURVES`, by run and checkpoint; "policy_gain" only if asked for
    exact_gain: float
    yardstick: float  # what errors are relative to
    diverged: Mask
    gain: Floats
    gain_error: Floats
    estimate_settled_at: Floats  # the checkpoint from which it stays close enough
    mean_reward: Floats
    late_reward: Floats
    regret: Floats
    value_error: Floats
    absolute_error: Floats
    mean_value_error: Floats
    mean_absolute_error: Floats
    mean_squared_gain_error: Floats
    largest_value: Floats
    seconds: Floats
    values: Floats  # each run's last table; with no columns if the states cannot be listed
    features: str | None  # in words
    weights: Floats | None  # by run; then by action, if each has its own; and by feature
    policy_weights: Floats | None  # likewise, of a softmax policy's preferences
    approximation: Approximation | None
    policies: tuple[Policy, ...]  # each run's last policy, greedy or randomised; none for prediction
    oracle: Oracle | None
    notes: list[str] = field(default_factory=list)

    @property
    def steps(self) -> int:
        return int(self.checkpoints[-1])

    @property
    def best_value_error(self) -> float | None:
        """For prediction with features, the least `value_error` that any weights have."""
        return None if self.approximation is None else self.approximation.best_error

    @property
    def td_fixed_point(self) -> FixedPoint | None:
        """For prediction with features: its `gain`, `value_error` and `weights`."""
        return None if self.approximation is None else self.approximation.fixed_point

    def what_features_allow(self) -> dict[str, float | None]:
        """Empty unless it is prediction with features on a model."""
        if self.approximation is None:
            return {}
        gain, error, _ = self.td_fixed_point or (None, None, None)
        return dict(zip(WHAT_FEATURES_ALLOW, (self.best_value_error, gain, error), strict=True))

    @cached_property
    def policy(self) -> Indices | None:
        """The `policies` as one array, by run and state. A randomised one gives its likeliest actions."""
        return np.array([np.asarray(_likeliest(policy)) for policy in self.policies]) if self.policies else None

    def held_policy(self) -> Policy:
        if not self.values.shape[1]:
            raise ModelError("the states cannot be listed, so there is no policy; an Agent can act on the weights")
        if not self.policies:
            raise ModelError(f"{self.algorithm} evaluates a policy, so its runs hold none of their own")
        return self.policies[0]

    @cached_property
    def policy_gain(self) -> Floats:
        if not self.policies or self.oracle is None:
            return np.full(len(self.gain), np.nan)
        return np.where(self.diverged, np.nan, list(map(self.oracle.gain_of, self.policies)))

    @cached_property
    def converged(self) -> Mask | None:
        """By run: whether its estimate and its policy's gain are within 1% of the exact gain, if that is known."""
        if self.oracle is None:
            return None
        allowed = ACCURACY * self.yardstick
        converged = self.gain_error <= allowed
        if not self.policies:
            return converged
        for run in np.flatnonzero(converged):  # the others' policies need not be evaluated
            converged[run] = abs(self.oracle.gain_of(self.policies[run]) - self.exact_gain) <= allowed
        return converged

    @property
    def updates_needed(self) -> Floats:
        if self.converged is None:
            return np.full(len(self.gain), np.nan)
        return np.where(self.converged, self.estimate_settled_at, np.nan)

    @property
    def falls_short(self) -> bool:
        """Whether some run is known not to have converged."""
        return self.converged is not None and not self.converged.all()

    @property
    def optimal(self) -> Floats:
        """By run: 1 if its policy has the optimal gain, and otherwise 0, so that the mean is a share."""
        if not self.policies or self.oracle is None:
            return np.full(len(self.gain), np.nan)
        return (abs(self.policy_gain - self.exact_gain) <= OPTIMAL * self.yardstick).astype(float)

    def verdicts(self) -> dict[str, list[Any]]:
        converged = [None] * len(self.gain) if self.converged is None else self.converged.tolist()
        return {"diverged": self.diverged.tolist(), "converged": converged}

    def columns(self) -> dict[str, list[Any]]:
        metrics = {name: json_numbers(getattr(self, name)) for name in (*METRICS, "seconds")}
        return {"run": list(range(len(self.gain)))} | self.verdicts() | metrics

    def to_dict(self) -> dict[str, Any]:
        runs = records(self.columns())
        saved = self.policies if sum(map(len, self.policies)) <= MOST_SAVED_CHOICES else self.policies[:1]
        for run, policy in zip(runs, saved, strict=False):
            run["policy"] = None if run["diverged"] else policy.to_dict()
        for name, weights in (("weights", self.weights), ("policy_weights", self.policy_weights)):
            if weights is not None:
                for run, own in zip(runs, weights if weights.size <= MOST_SAVED_CHOICES else weights[:1], strict=False):
                    run[name] = own.tolist() if np.isfinite(own).all() and not run["diverged"] else None
        return {
            "format": FORMAT_VERSION,
            "algorithm": self.algorithm,
            "mode": self.mode,
            "search": self.search,
            "steps": self.steps,
            "seed": self.seed,
            "settings": as_json(self.settings),
            "features": self.features,
            "notes": self.notes,
            "objective": self.objective,
            "exact_gain": json_numbers([self.exact_gain])[0],
            "accuracy": ACCURACY,
            "optimal_share": json_numbers([self.optimal.mean()])[0],
            **self.what_features_allow(),
            "runs": runs,
        }

    def report(self) -> Report:
        return runs_report(self)

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of the errors, and for a learner its regret, against the updates."""
        from ..display.figures.curves import plot_runs

        return plot_runs(self, path)


def _likeliest(policy: Policy) -> Policy:
    if policy.is_deterministic:
        return policy
    return Policy(policy.space, pairs=segment_argmax(policy.probabilities, policy.space.first_pair))
