"""Which states a map shows: one or two variables along its axes, and a value for each of the others."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...errors import ModelError, NotApplicable, quoted, suggestion
from ...model.mdp import MDP
from ...model.variable_columns import variables_in
from ...support.arrays import CACHED_ENTRIES, Array, Floats, Indices
from ...support.words import counted
from ..policy_summary import Axis, varying_variables

MOST_SLICES = 6  # each is a row of panels
MOST_CELLS = 25_000_000  # of an image: 200 MB
LEFT_OUT = 1e-4  # of the time in a slice, which may fall outside what is shown on each side
MARGIN = 2  # values that are shown beyond those, so that one sees how the policy goes on
SHORT_AXIS = 25  # values, which are always shown whole
SAMPLED_STATES = 200_000  # which are enough to choose axes and a slice


class Slice(NamedTuple):
    label: str  # the other variables' values
    states: Indices
    axes: list[Axis]
    is_cut: bool  # whether states that are seldom visited were left out


def slices_of(mdp: MDP, codes: Indices, frequency: Floats | None, along: Any, at: Any, whole: bool) -> list[Slice]:
    """By default the axes are the variables that tell most about the action, and the rest have usual values."""
    if not mdp.variables:
        if along or at:
            raise ModelError("the model has no variables, so its states are shown in a row")
        return [Slice("", np.arange(len(codes)), [Axis("state", np.arange(len(codes)), mdp.states)], False)]
    along = [name.strip() for name in along.split(",")] if isinstance(along, str) else list(along or ())
    at = _checked_values(mdp, along, at or {})
    free = [name for name in varying_variables(mdp) if name not in at]
    sample = _sample(len(codes), frequency)
    columns = variables_in(mdp, sample)
    if not along:
        telling = sorted(free, key=lambda name: _impurity(columns[name], codes[sample]))[:2]
        along = [name for name in free if name in telling] or list(mdp.variables)[:1]
    fixed = [name for name in free if name not in along]
    if math.prod(map(len, at.values())) > MOST_SLICES:
        raise ModelError(f"a map may have at most {MOST_SLICES} slices")
    slices = []
    for values in itertools.product(*at.values()):
        states = _states_with(mdp, dict(zip(at, values, strict=True)))
        chosen = dict(zip(at, values, strict=True)) | _most_usual(mdp, states, fixed, frequency)
        states = _states_with(mdp, chosen) if fixed else states
        slices.append(_cut(mdp, _in_words(chosen), states, along, None if whole else frequency))
    return slices


def _checked_values(mdp: MDP, along: list[str], at: Mapping[str, Any]) -> dict[str, list[Any]]:
    if not isinstance(at, Mapping) or len(along) > 2 or len({*along, *at}) < len(along) + len(at):
        raise ModelError("give one or two variables for the axes, and values for other variables")
    for name in (*along, *at):
        if name not in mdp.variables:
            raise ModelError(f"the model has no variable {quoted(name)}{suggestion(name, mdp.variables)}")
    return {name: list(values) if isinstance(values, list | tuple | range) else [values] for name, values in at.items()}


def _sample(states: int, frequency: Floats | None) -> Indices:
    """As the policy visits them."""
    chances = None if frequency is None else frequency / frequency.sum()
    return np.random.default_rng(0).choice(states, min(SAMPLED_STATES, 100 * states), p=chances)


def _impurity(values: Array, codes: Indices) -> float:
    """Gini's, of the action given this variable."""
    position = np.unique(values, return_inverse=True)[1].astype(np.int64)
    _, first, together = np.unique(position * (int(codes.max()) + 1) + codes, return_index=True, return_counts=True)
    return float(-(together**2 / np.bincount(position)[position[first]]).sum())


def _states_with(mdp: MDP, values: dict[str, Any]) -> Indices:
    found = []
    for start in range(0, len(mdp.states), CACHED_ENTRIES):
        states = np.arange(start, min(start + CACHED_ENTRIES, len(mdp.states)))
        for name, value in values.items():
            states = states[_equals(variables_in(mdp, states, [name])[name], value)]
        found.append(states)
    if not len(states := np.concatenate(found)):
        raise ModelError(f"no state has {_in_words(values)}")
    return states


def _equals(values: Array, value: Any) -> Any:
    """A value may come as text."""
    if values.dtype.kind == "U":
        return values == str(value)
    try:
        return np.isclose(values, float({"true": 1, "false": 0}.get(str(value).lower(), value)), rtol=1e-12, atol=0)
    except (TypeError, ValueError):
        return np.zeros(len(values), bool)


def _most_usual(mdp: MDP, states: Indices, names: list[str], frequency: Floats | None) -> dict[str, Any]:
    """Each variable's median, or commonest name, given those before it. Without frequencies, they are as at the start.

    The commonest number is often 0, where there is nothing to decide.
    """
    chosen = {}
    for name in names:
        weight = (mdp.start if frequency is None else frequency)[states]
        distinct, position = np.unique(variables_in(mdp, states, [name])[name], return_inverse=True)
        shares = np.bincount(position, weight if weight.any() else None)
        usual = np.argmax(shares if distinct.dtype.kind in "Ub" else np.cumsum(shares) >= shares.sum() / 2)
        chosen[name], states = distinct[usual].item(), states[position == usual]
    return chosen


def _in_words(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}" for name, value in values.items()
    )


def _cut(mdp: MDP, label: str, states: Indices, along: list[str], frequency: Floats | None) -> Slice:
    columns, is_shown = variables_in(mdp, states, along), np.ones(len(states), bool)
    for name in along if frequency is not None and frequency[states].any() else ():
        assert frequency is not None
        axis = Axis(name, columns[name])
        if len(axis.values) > SHORT_AXIS:
            shares = np.cumsum(np.bincount(axis.position, frequency[states]))
            first, last = np.searchsorted(shares, np.array([LEFT_OUT, 1 - LEFT_OUT]) * shares[-1])
            is_shown &= (axis.position >= first - MARGIN) & (axis.position <= last + MARGIN)
    axes = [Axis(name, columns[name][is_shown]) for name in along]
    if math.prod(len(axis.values) for axis in axes) > MOST_CELLS:
        raise NotApplicable(f"a map may have at most {counted(MOST_CELLS, 'cell')}")
    return Slice(label, states[is_shown], axes, not is_shown.all())
