"""What the results of `solve` and `evaluate` have in common: a gain and a bias for each state."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array
from ..bellman.certificate import TIE
from ..bellman.problem import typical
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
        bias = self._bias_if_sure()[0][states]
        return {"state": self.mdp.states.take(states), "gain": listed(self.gain[states]), "bias": listed(bias)}

    def _if_sure(self, result: Callable[[], Array]) -> tuple[Array, list[str]]:
        """A result by state; or no numbers, and a note that says why."""
        try:
            return result(), []
        except NotConverged as error:
            reason = str(error)
            return np.full(len(self.gain), np.nan), [f"{reason[0].upper()}{reason[1:]}."]

    def _bias_if_sure(self) -> tuple[Array, list[str]]:
        return self._if_sure(lambda: self.bias)

    def _caveats(self) -> list[str]:
        bias, notes = self._bias_if_sure()
        if bias.dtype != object and (count := np.count_nonzero(np.isinf(bias))):
            notes.append(
                f"The bias is too large for floating point in {count:,} of the states: "
                "they take astronomically long to leave."
            )
        return notes

    def _states_by_name(self) -> dict[str, Any]:
        columns = self.columns()
        return dict(zip(columns.pop("state"), records(columns), strict=True))

    def _report(self, facts: list[tuple[str, str]], text_columns: list[str]) -> Report:
        columns = self._columns(np.array(shown_rows(len(self.gain))))
        notes, sizes = self._caveats(), [abs(x) for x in columns["bias"] if isinstance(x, float)]
        noise = TIE * min(typical(self.mdp.reward), typical(np.array(sizes)))  # below the accuracy of the solve
        columns["bias"] = [0.0 if isinstance(x, float) and abs(x) <= noise else x for x in columns["bias"]]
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
