"""What the results of `solve` and `evaluate` have in common: a gain and a bias for each state."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import NotConverged
from ..model import MDP
from ..report import Report, Result, Table, listed, number, records, shown_rows


class ByState(Result):
    mdp: MDP
    gain: Array

    @property
    def bias(self) -> Array:
        raise NotImplementedError

    @property
    def start_gain(self) -> Any:
        """The gain from the model's start."""
        return from_start(self.mdp, self.gain)

    def __getitem__(self, state: str | int) -> dict[str, Any]:
        """One state's results, by name or index."""
        return records(self._columns(np.array([self.mdp.states.meant(state)])))[0]

    def columns(self) -> dict[str, list[Any]]:
        return self._columns(np.arange(len(self.gain)))

    def _columns(self, states: Array) -> dict[str, list[Any]]:
        bias = np.full(len(states), np.nan)
        with suppress(NotConverged):
            bias = self.bias[states]
        return {"state": self.mdp.states.take(states), "gain": listed(self.gain[states]), "bias": listed(bias)}

    def _states_by_name(self) -> dict[str, Any]:
        columns = self.columns()
        return dict(zip(columns.pop("state"), records(columns), strict=True))

    def _report(self, facts: list[tuple[str, str]], text_columns: list[str]) -> Report:
        columns = self._columns(np.array(shown_rows(len(self.gain))))
        notes = []
        if None in columns["bias"]:
            notes.append("The bias is too large for floating point: some states take astronomically long to leave.")
        elif isinstance(columns["bias"][0], float):  # digits below the accuracy of the solve are noise
            noise = 1e-11 * np.median(np.abs(columns["bias"]))
            columns["bias"] = [value if abs(value) > noise else 0.0 for value in columns["bias"]]
        if not self._gain_varies():
            del columns["gain"]
        header = [*text_columns, *(name for name in columns if name not in text_columns)]
        rows = [["-" if row[name] is None else number(row[name], 8) for name in header] for row in records(columns)]
        if len(rows) < len(self.gain):
            notes.append(
                f"{len(rows)} of {len(self.gain):,} states shown; --output FILE or .save(FILE) writes them all."
            )
        title = self.mdp.heading()
        return Report(title, facts, [Table(header, rows, len(text_columns), len(self.gain))], notes)

    def _gain_varies(self) -> bool:
        return number(self.gain.min()) != number(self.gain.max())

    def _gain_in_words(self) -> str:
        unit = "step" if self.mdp.duration is None else "unit of time"
        return f"{number(self.start_gain)}  ({self.mdp.objective} per {unit}{', from the start' * self._gain_varies()})"


def from_start(mdp: MDP, values: Array) -> float:
    starting = mdp.start > 0
    return float(np.clip((mdp.start * values).sum(), values[starting].min(), values[starting].max())) + 0.0
