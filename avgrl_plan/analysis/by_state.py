"""What the results of `solve` and `evaluate` have in common: a gain and a bias for each state."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..display.result import Result
from ..errors import NotConverged
from ..model.mdp import MDP
from ..model.names import MADE_AT_ONCE
from ..model.policy import HoldsPolicy, Policy
from ..model.variable_columns import variable_columns
from ..support import progress
from ..support.arrays import Array, Indices
from ..support.cells import json_records
from ..support.columns import json_numbers, records
from ..support.files import to_json


class ByState(Result, HoldsPolicy):
    mdp: MDP
    policy: Policy
    gain: Array

    @property
    @abstractmethod
    def bias(self) -> Array: ...

    @property
    def start_gain(self) -> Any:
        """The gain from the model's start."""
        return from_start(self.mdp.start, self.gain)

    def held_policy(self) -> Policy:
        return self.policy

    def __getitem__(self, state: Any) -> dict[str, Any]:
        """One state's results, by name or index."""
        return records(self.columns_for(np.array([self.mdp.states.position_of_given(state)])))[0]

    def columns(self) -> dict[str, list[Any]]:
        return self.table_for(np.arange(len(self.gain)))

    def column_parts(self) -> Iterator[dict[str, list[Any]]]:
        return map(self.table_for, self._parts())

    def table_for(self, states: Indices) -> dict[str, list[Any]]:
        """With the states spelled out, which JSON leaves to their names."""
        return self.columns_for(states) | variable_columns(self.mdp, states)

    def _parts(self) -> Iterator[Indices]:
        for start in range(0, len(self.gain), MADE_AT_ONCE):
            progress.report("writing the states", start / len(self.gain))
            yield np.arange(start, min(start + MADE_AT_ONCE, len(self.gain)))

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """`to_dict` without the states."""

    def to_dict(self) -> dict[str, Any]:
        return self.summary() | {"states": _by_name(self.columns_for(np.arange(len(self.gain))))}

    def json_parts(self) -> Iterator[str]:
        yield to_json(self.summary()).removesuffix("}") + ', "states": {'
        for i, columns in enumerate(map(self.columns_for, self._parts())):
            names = columns.pop("state")
            yield (", " if i else "") + ", ".join(json_records(columns, names))
        yield "}}"

    def columns_for(self, states: Indices) -> dict[str, list[Any]]:
        return {
            "state": self.mdp.states.take(states),
            "gain": json_numbers(self.gain[states]),
            "bias": json_numbers(self.if_sure(lambda: self.bias).values[states]),
        }

    def if_sure(self, result: Callable[[], Array]) -> IfSure:
        try:
            return IfSure(result())
        except NotConverged as error:
            return IfSure(np.broadcast_to(np.nan, len(self.gain)), str(error))


def _by_name(columns: dict[str, list[Any]]) -> dict[str, Any]:
    return dict(zip(columns.pop("state"), records(columns), strict=True))


class IfSure(NamedTuple):
    """A result by state; or no numbers, and why."""

    values: Array
    obstacle: str = ""


def from_start(start: Array, values: Array) -> Any:
    if values.dtype == object:
        return sum(start * values, Fraction(0))
    starting = np.flatnonzero(start)
    return (
        float(np.clip((start[starting] * values[starting]).sum(), values[starting].min(), values[starting].max())) + 0.0
    )


def as_reported(mdp: MDP, values: Array, size: int) -> Array:
    """Costs for a cost model, with no negative zero, and without the states or pairs that only solvers see."""
    return _for_each(values[:size], lambda numbers: mdp.sign * numbers + 0)


def negated(values: Array) -> Array:
    return _for_each(values, np.negative)


def _for_each(values: Array, change: Callable[[Array], Array]) -> Array:
    """One number that stands for millions of states stays one number."""
    return np.broadcast_to(change(values[:1]), len(values)) if values.strides == (0,) else change(values)
