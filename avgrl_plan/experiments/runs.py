"""The result of `learn`, `plan` and `replay`: arrays by run."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Indices
from ..files import FORMAT_VERSION
from ..incremental import meter
from ..incremental.setup import Setup
from ..report import Report, Result, Table, listed, number, records, shown_rows
from .yardstick import Yardstick

# Each metric is an attribute of `Runs`.
METRICS = {
    "gain": "gain estimate",
    "gain_error": "error of the gain estimate",
    "policy_gain": "exact gain of the greedy policy",
    "mean_reward": "mean {objective} earned",
    "late_reward": "mean {objective} in the second half",
    "regret": "regret",
    "value_error": "offset-free RMSVE at the end",
    "absolute_error": "RMSVE at the end",
    "mean_value_error": "offset-free RMSVE, mean over the run",
    "mean_absolute_error": "RMSVE, mean over the run",
    "mean_squared_gain_error": "squared gain error, mean over the run",
    "largest_value": "largest value at the end",
}
CURVES = {
    "gain": "gain estimate",
    "gain_error": "error of the gain estimate",
    "mean_reward": "mean {objective} so far",
    "recent_reward": "{objective} rate",
    "regret": "regret",
    "value_error": "offset-free RMSVE",
    "absolute_error": "RMSVE",
    "largest_value": "largest value",
}
HEADLINE = ("gain", "policy_gain", "mean_reward", "value_error")


class Run(NamedTuple):
    curves: Floats
    mean_errors: Floats
    table: Floats
    policy: Indices | None
    seconds: float


def mean_and_error(values: Floats) -> tuple[Any, Any]:
    """The mean over runs (the first axis), and its standard error."""
    with np.errstate(all="ignore"):
        mean = values.mean(axis=0)
        return mean, np.sqrt(((values - mean) ** 2).sum(axis=0) / (len(values) * (len(values) - 1)))


def with_error(values: Floats, digits: int = 5) -> str:
    mean, error = mean_and_error(values)
    return number(float(mean), digits) + (f" ± {number(float(error), 2)}" if error > 1e-9 * abs(mean) else "")


class Runs(Result):
    """Each of `METRICS` is an array by run, NaN where it does not apply. So are the estimates of a run that `diverged`.

    `curves` maps each of `CURVES` to an array by run and by step in `checkpoints`. `values` and `policy` hold
    each run's last table and greedy policy. A cost model reports costs.
    """

    def __init__(
        self, setup: Setup, seed: int, marks: Indices, runs: list[Run], yardstick: Yardstick | None, doomed: bool
    ) -> None:
        self.mdp, self.algorithm, self.mode, self.settings = setup.mdp, setup.rule.name, setup.mode, setup.settings
        self.seed, self.steps, self.checkpoints = int(seed), int(marks[-1]), marks
        self.exact_gain = yardstick.answer(setup)[0].start_gain if yardstick else np.nan
        self.seconds = np.array([run.seconds for run in runs])
        self.values = self.mdp.sign * np.array([run.table for run in runs])
        self.policy = None if runs[0].policy is None else np.array([run.policy for run in runs])
        self.notes: list[str] = []
        self._yardstick = yardstick
        recorded = np.array([run.curves for run in runs])
        self.diverged = doomed | _blew_up(recorded[:, -1], self.values, setup)
        with np.errstate(all="ignore"):
            self.curves = self._curves(recorded)
            half = int(np.searchsorted(marks, self.steps // 2))
            late = recorded[:, -1] - recorded[:, half]
            averaged = self.mdp.sign * late[:, meter.GAIN_TOTAL] / (self.steps - marks[half])
            self.gain = self._unless_diverged(averaged if setup.averages else self.curves["gain"][:, -1])
            self.late_reward = self.mdp.sign * late[:, meter.REWARD] / late[:, meter.TIME]
        self.late_reward *= 1 if self.mode == "learn" else np.nan
        self.gain_error = abs(self.gain - self.exact_gain)
        self.mean_reward, self.regret = self.curves["mean_reward"][:, -1], self.curves["regret"][:, -1]
        self.value_error = self._unless_diverged(self.curves["value_error"][:, -1])
        self.absolute_error = self._unless_diverged(self.curves["absolute_error"][:, -1])
        self.largest_value = self.curves["largest_value"][:, -1]
        errors = np.array([run.mean_errors for run in runs]).T
        self.mean_value_error, self.mean_absolute_error, self.mean_squared_gain_error = map(
            self._unless_diverged, errors
        )

    def _unless_diverged(self, values: Floats) -> Floats:
        return np.where(self.diverged, np.nan, values)

    def _curves(self, recorded: Floats) -> dict[str, Floats]:
        sign, time = self.mdp.sign, recorded[..., meter.TIME]
        earned = sign * recorded[..., meter.REWARD] * (1 if self.mode == "learn" else np.nan)  # only a trajectory earns
        earlier = (
            np.searchsorted(self.checkpoints, self.checkpoints - max(self.steps // 100, 1), side="right").clip(1) - 1
        )
        return {
            "gain": sign * recorded[..., meter.GAIN],
            "gain_error": abs(sign * recorded[..., meter.GAIN] - self.exact_gain),
            "mean_reward": earned / time,
            "recent_reward": (earned - earned[:, earlier]) / (time - time[:, earlier]),
            "regret": sign * (self.exact_gain * time - earned),
            "value_error": recorded[..., meter.VALUE_ERROR],
            "absolute_error": recorded[..., meter.ABSOLUTE_ERROR],
            "largest_value": recorded[..., meter.LARGEST],
        }

    @cached_property
    def policy_gain(self) -> Floats:
        if self.policy is None or self._yardstick is None:
            return np.full(len(self.gain), np.nan)
        return self._unless_diverged(np.array([self._yardstick.gain_of(policy) for policy in self.policy]))

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of the errors, and for a learner its regret, against the updates."""
        from .figures import plot_runs

        return plot_runs(self, path)

    def columns(self) -> dict[str, list[Any]]:
        metrics = {name: listed(getattr(self, name)) for name in (*METRICS, "seconds")}
        return {"run": list(range(len(self.gain))), "diverged": self.diverged.tolist()} | metrics

    def to_dict(self) -> dict[str, Any]:
        about = {name: getattr(self, name) for name in ("algorithm", "mode", "steps", "seed", "settings", "notes")}
        runs = records(self.columns())
        for run, policy in zip(runs, () if self.policy is None else self.policy, strict=False):
            if run["run"] == 0 or self.mdp.moves.states * len(runs) <= 1_000_000:
                run["policy"] = None if run["diverged"] else self.mdp.choices(policy)
        return {
            "format": FORMAT_VERSION,
            **about,
            "objective": self.mdp.objective,
            "exact_gain": listed([self.exact_gain])[0],
            "runs": runs,
        }

    def report(self) -> Report:
        runs, fine = len(self.gain), ~self.diverged
        settings = "".join(
            f", {name} {value:g}" if isinstance(value, float) else f", {name} {value}"
            for name, value in self.settings.items()
        )
        facts = [
            ("method", f"{self.algorithm} ({self.mode}){settings}"),
            ("runs", f"{runs:,} of {self.steps:,} steps, seed {self.seed}"),
        ]
        if not np.isnan(self.exact_gain):
            facts.append(("exact gain" if self.mode != "replay" else "fitted model's gain", number(self.exact_gain)))
        if not fine.all():
            facts.append(("diverged", f"{self.diverged.sum()} of {runs} runs"))
        for name in HEADLINE:
            if not np.isnan(values := getattr(self, name)[fine]).all():
                facts.append((name.replace("_", " ").replace("reward", self.mdp.objective), with_error(values)))
        tables = []
        if self.mode == "replay" and self.policy is not None and fine[0]:
            actions, states = list(self.mdp.choices(self.policy[0]).values()), self.mdp.states
            tables.append(
                Table(
                    ["state", "greedy action"],
                    [[states[s], actions[s]] for s in shown_rows(len(states))],
                    2,
                    len(states),
                )
            )
        return Report(self.mdp.title, facts, tables, self.notes + ["± is the standard error over runs."] * (runs > 1))


def _blew_up(last: Floats, values: Floats, setup: Setup) -> Any:
    """A gain lies among the reward rates, so an estimate a hundred times the largest is not on its way to one."""
    mdp = setup.mdp
    largest = max(map(abs, (*(setup.reward_range or ()), setup.largest_sampled))) or 1.0
    fastest = largest if mdp.duration is None else largest / min(mdp.duration[mdp.duration > 0].min(), 1)
    return ~(
        (abs(last[:, meter.GAIN]) <= 100 * fastest)
        & (abs(values).max(axis=1) <= 1e6 * (largest + 1) * mdp.moves.states)
    )
