"""A policy as a few conditions on its variables, where that describes it exactly.

A small decision tree is grown on a sample of the states, and then checked on all. An argument may also count as what
brings a variable, or the sum of them all, up to a level: that is how a base-stock policy is two lines.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..model.mdp import MDP
from ..model.names import Names
from ..model.variable_columns import variables_in
from ..support.arrays import CACHED_ENTRIES, Array, Floats, Indices, Mask
from ..support.words import FLOAT_DIGITS, number

MOST_LINES = 8  # more are no easier to read than a plot
MOST_VARIABLES = 12  # past which a line would not fit on a screen
SAMPLE = 5_000  # states
MOST_ROUNDS = 6  # of growing the tree again, with the states that the last one got wrong

Box = dict[str, tuple[float, float]]  # by column, the least and greatest value of the states within


class _Leaf(NamedTuple):
    tests: tuple[tuple[str, float, bool], ...]  # a column, a value, and whether it is at most that or above it
    label: int


class _Describer:
    """Numbers for states' variables and actions. `level` names what an argument tops up, if anything."""

    def __init__(self, mdp: MDP, codes: Indices, names: Names, level: list[str]) -> None:
        self._mdp, self._codes, self._names, self._level = mdp, codes, names, level
        self.value_names: dict[str, list[Any]] = {}  # of variables whose values are not numbers
        self._labels: dict[tuple[int, float], int] = {}
        self._argument = next(iter(mdp.namespace.argument_labels)) if level else ""
        self._amounts: Array | None = mdp.namespace.argument_labels[self._argument] if level else None

    def columns(self, states: Indices) -> dict[str, Floats]:
        columns = {name: self._as_numbers(name, values) for name, values in variables_in(self._mdp, states).items()}
        if len(self._level) > 1:
            columns[" + ".join(self._level)] = np.sum([columns[name] for name in self._level], axis=0)
        return columns

    def _as_numbers(self, name: str, values: Array) -> Floats:
        if values.dtype.kind not in "Ub":
            return values.astype(float)
        known = self.value_names.setdefault(name, [])
        if not known and self._mdp.namespace is not None:  # in the file's order
            domain = self._mdp.namespace.rules.grid.domains[name]
            known += domain.labels(np.arange(domain.size))
        distinct, first, position = np.unique(values, return_index=True, return_inverse=True)
        known += [value for value in distinct[np.argsort(first)].tolist() if value not in known]
        return np.array(list(map(known.index, distinct.tolist())), float)[position]

    def labels(self, states: Indices, columns: dict[str, Floats]) -> Indices:
        """A label is a code, or an action's first code with the level that it reaches."""
        keys = self._codes[states].astype(complex)
        if self._amounts is not None:
            amount = np.nan_to_num(self._amounts.astype(float))[self._codes[states]]
            first_code = self._mdp.namespace.rules.program.first_code
            own = first_code[np.searchsorted(first_code, self._codes[states], side="right") - 1]
            keys = np.where(amount > 0, -1 - own + 1j * (amount + columns[" + ".join(self._level)]), keys)
        distinct, position = np.unique(keys, return_inverse=True)
        known = [self._labels.setdefault((int(key.real), key.imag), len(self._labels)) for key in distinct.tolist()]
        return np.array(known)[position]

    def action(self, label: int) -> str:
        code, level = list(self._labels)[label]
        if code >= 0:
            return self._names[code]
        name = self._names[-1 - code].partition("(")[0]
        return f"{name}({self._argument}={' - '.join([number(level, FLOAT_DIGITS), *self._level])})"


def thresholds(mdp: MDP, codes: Indices, names: Names, has_arguments: bool, among: Indices | None) -> list[str]:
    """Empty if no few lines describe it, in all states or `among` some."""
    if len(mdp.variables) > MOST_VARIABLES:
        return []
    levels: list[list[str]] = [[], *(_levels(mdp) if has_arguments else ())]
    found = (_lines(_Describer(mdp, codes, names, level), len(codes), among) for level in levels)
    return min(filter(None, found), key=len, default=[])


def _levels(mdp: MDP) -> Iterator[list[str]]:
    arguments = list(mdp.namespace.argument_labels.values())
    if len(arguments) == 1 and not any(isinstance(value, str) for value in arguments[0]):
        numeric = [name for name in mdp.variables if mdp.namespace.ends_of(name) is not None]
        yield from ([name] for name in numeric)
        if len(numeric) > 1:
            yield numeric


def _lines(describer: _Describer, count: int, among: Indices | None) -> list[str]:
    size = count if among is None else len(among)
    rows = np.arange(size) if size <= SAMPLE else np.unique(np.random.default_rng(0).integers(size, size=SAMPLE))
    for _ in range(MOST_ROUNDS):
        states = rows if among is None else among[rows]
        columns = describer.columns(states)
        if (leaves := _grown(columns, describer.labels(states, columns))) is None:
            return []
        wrong, boxes = _checked(describer, leaves, size, among)
        if not len(wrong):
            return [_line(describer, leaf, box) for leaf, box in zip(leaves, boxes, strict=True)]
        rows = np.union1d(rows, wrong[:: max(len(wrong) // SAMPLE, 1)])
    return []


def _grown(columns: dict[str, Floats], labels: Indices) -> list[_Leaf] | None:
    if len(np.unique(labels)) > MOST_LINES:
        return None
    leaves: list[_Leaf] = []
    waiting: list[tuple[Any, Indices]] = [((), np.arange(len(labels)))]
    while waiting:
        tests, rows = waiting.pop()
        if (labels[rows] == labels[rows[0]]).all():
            leaves.append(_Leaf(tests, int(labels[rows[0]])))
            continue
        impurity, name, value = min(
            (_purest_cut(name, own[rows], labels[rows]) for name, own in columns.items()), key=lambda cut: cut[0]
        )
        if len(leaves) + len(waiting) + 2 > MOST_LINES or impurity == np.inf:
            return None
        is_below = columns[name][rows] <= value
        waiting += [((*tests, (name, value, side)), rows[is_below == side]) for side in (False, True)]
    return leaves


def _purest_cut(name: str, values: Floats, labels: Indices) -> tuple[float, str, float]:
    """By Gini's impurity."""
    distinct, position = np.unique(values, return_inverse=True)
    if len(distinct) == 1:
        return np.inf, name, 0.0
    counts = np.zeros((len(distinct), labels.max() + 1))
    np.add.at(counts, (position, labels), 1)
    below = counts.cumsum(axis=0)[:-1]
    impurity = sum(
        side.sum(axis=1) - (side**2).sum(axis=1) / side.sum(axis=1) for side in (below, counts.sum(axis=0) - below)
    )
    return float(np.min(impurity)), name, float(distinct[np.argmin(impurity)])


def _within(leaf: _Leaf, columns: dict[str, Floats]) -> Mask:
    is_within = np.ones(len(next(iter(columns.values()))), bool)
    for name, value, is_below in leaf.tests:
        is_within &= (columns[name] <= value) == is_below
    return is_within


def _checked(describer: _Describer, leaves: list[_Leaf], size: int, among: Indices | None) -> tuple[Indices, list[Box]]:
    """The rows that the leaves get wrong, and the values that each leaf holds of the columns that it tests."""
    wrong, boxes = [], [dict.fromkeys((test[0] for test in leaf.tests), (np.inf, -np.inf)) for leaf in leaves]
    for start in range(0, size, CACHED_ENTRIES):
        rows = np.arange(start, min(start + CACHED_ENTRIES, size))
        states = rows if among is None else among[rows]
        columns = describer.columns(states)
        labels = describer.labels(states, columns)
        for leaf, box in zip(leaves, boxes, strict=True):
            is_within = _within(leaf, columns)
            wrong.append(rows[is_within & (labels != leaf.label)])
            for name, (low, high) in box.items():
                values = columns[name][is_within]
                box[name] = values.min(initial=low), values.max(initial=high)
    return np.concatenate(wrong), boxes


def _line(describer: _Describer, leaf: _Leaf, box: Box) -> str:
    conditions = []
    for name, (low, high) in box.items():
        if name in describer.value_names:
            values = describer.value_names[name][int(low) : int(high) + 1]
            conditions.append(
                f"{name} {' or '.join(str(value).lower() if isinstance(value, bool) else value for value in values)}"
            )
        else:
            ends = dict.fromkeys(number(float(end), FLOAT_DIGITS) for end in (low, high))
            conditions.append(f"{name} {'..'.join(ends)}")
    return f"{', '.join(conditions) or 'always'}: {describer.action(leaf.label)}"
