"""The result of `simulate`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..display.path_report import paths_report
from ..display.report import Report
from ..display.result import Result
from ..model.mdp import MDP
from ..model.names import MADE_AT_ONCE
from ..model.variable_columns import argument_columns, variable_columns
from ..support import progress
from ..support.arrays import Floats, Indices
from ..support.cells import json_records
from ..support.columns import json_numbers, records
from ..support.files import FORMAT_VERSION, to_json


@dataclass(frozen=True, eq=False, repr=False)
class Paths(Result):
    """Arrays by run and step. States and pairs are numbered as in the model. A cost model's `reward` is a cost."""

    mdp: MDP
    policy_name: str
    seed: int
    pair: Indices
    next_state: Indices
    reward: Floats
    duration: Floats

    @cached_property
    def state(self) -> Indices:
        return np.column_stack([self.mdp.space.state_of(self.pair[:, 0]), self.next_state[:, :-1]])

    @cached_property
    def time(self) -> Floats:
        """At which each step begins."""
        return np.column_stack([np.zeros(len(self.pair)), np.cumsum(self.duration[:, :-1], axis=1)])

    @property
    def mean_reward(self) -> Floats:
        """By run, for each unit of time."""
        with np.errstate(all="ignore"):
            return self.reward.sum(axis=1) / self.duration.sum(axis=1)

    @property
    def is_timed(self) -> bool:
        """Whether a step may take other than one unit of time."""
        return self.mdp.stages is None and (self.mdp.duration is not None or self.mdp.timing.exponential is not None)

    def columns_for(self, rows: Indices) -> dict[str, list[Any]]:
        mdp, at = self.mdp, np.divmod(rows, self.pair.shape[1])
        codes = mdp.space.action_codes(self.pair[at])
        table: dict[str, list[Any]] = {"run": at[0].tolist(), "step": at[1].tolist()}
        if self.is_timed:
            table["time"] = json_numbers(self.time[at])
        table |= {"state": mdp.states.take(self.state[at]), "action": mdp.space.action_names.take(codes)}
        table[mdp.objective] = json_numbers(self.reward[at])
        if self.is_timed:
            table["duration"] = json_numbers(self.duration[at])
        table["next_state"] = mdp.states.take(self.next_state[at])
        return table | variable_columns(mdp, self.state[at]) | argument_columns(mdp, codes)

    def columns(self) -> dict[str, list[Any]]:
        """A row for each step."""
        return self.columns_for(np.arange(self.pair.size))

    def column_parts(self) -> Iterator[dict[str, list[Any]]]:
        for start in range(0, self.pair.size, MADE_AT_ONCE):
            progress.report("writing the steps", start / self.pair.size)
            yield self.columns_for(np.arange(start, min(start + MADE_AT_ONCE, self.pair.size)))

    def summary(self) -> dict[str, Any]:
        about = {"format": FORMAT_VERSION, "objective": self.mdp.objective, "seed": self.seed}
        return about | {"mean_reward": json_numbers(self.mean_reward)}

    def to_dict(self) -> dict[str, Any]:
        return self.summary() | {"steps": records(self.columns())}

    def json_parts(self) -> Iterator[str]:
        yield to_json(self.summary()).removesuffix("}") + ', "steps": ['
        for i, columns in enumerate(self.column_parts()):
            yield (", " if i else "") + ", ".join(json_records(columns))
        yield "]}"

    def report(self) -> Report:
        return paths_report(self)

    def plot(self, path: Any = None) -> Any:
        """A matplotlib figure of the variables, the action and the mean reward so far, against time."""
        from ..display.figures.paths import plot_paths

        return plot_paths(self, path)
