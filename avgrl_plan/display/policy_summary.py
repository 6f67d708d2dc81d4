"""A policy in a few lines, such as `queue 3..50: serve(speed=4)`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, islice

import numpy as np

from ..model.lottery import Lottery
from ..model.mdp import MDP
from ..model.names import Names
from ..model.policy import Policy
from ..model.variable_columns import variables_in
from ..support.arrays import Array, Floats, Indices
from ..support.words import FLOAT_DIGITS, number
from .thresholds import thresholds

LINES_SHOWN = 24  # half a screen
LINES_COMPARED = 10 * LINES_SHOWN  # enough to tell which variable gives the shorter account
SHORT_ACCOUNT = 2  # lines, which no search could improve on
SAMPLED_STATES = 64
DRAW_DIGITS = 4  # of a probability in a summary


def choice_codes(policy: Policy | Lottery) -> tuple[Indices, Names]:
    """By state, a position among the actions' names. A name for each mix of actions stands between those it mixes."""
    first = policy.policies[0] if isinstance(policy, Lottery) else policy
    names = first.space.action_names
    if isinstance(policy, Lottery):
        by_policy = np.column_stack([own.codes for own in policy.policies])
        codes, mixed = first.codes.astype(np.intp), np.flatnonzero(np.ptp(by_policy, axis=1))
        mixes, mix = np.unique(by_policy[mixed], axis=0, return_inverse=True)
        labels, places = [" / ".join(names.take(own)) for own in mixes], mixes.mean(axis=1)
    elif policy.is_deterministic:
        return policy.codes, names
    else:
        state, code, probability = policy.choices
        codes, mixed = np.zeros(len(policy), np.intp), np.flatnonzero(np.bincount(state) > 1)
        codes[state], mix = code, np.arange(len(mixed))
        labels = [choice_in_words(choice, DRAW_DIGITS) for choice in policy.named(mixed)]
        places = np.bincount(state, code * probability)[mixed]
    codes[mixed] = len(names) + mix.ravel()
    order = np.argsort(np.append(np.arange(len(names)), places), kind="stable")
    return np.argsort(order)[codes], Names.of(Names.of([*names, *labels]).take(order))


def choice_in_words(choice: str | Mapping[str, float], digits: int) -> str:
    if isinstance(choice, str):
        return choice
    return ", ".join(f"{action} {number(100 * chance, digits)}%" for action, chance in choice.items())


def policy_in_lines(mdp: MDP, policy: Policy, visited: Callable[[], Floats | None]) -> list[str]:
    """The shortest account that is found. `visited` gives the frequencies, which are asked for only if needed."""
    if not mdp.variables:
        return []
    codes, names = choice_codes(policy)
    runs = _runs(mdp, codes, names)
    if 0 < len(runs) <= SHORT_ACCOUNT:
        return runs
    arguments = policy.is_deterministic and mdp.namespace is not None
    lines = thresholds(mdp, codes, names, arguments, None)
    if lines and not 0 < len(runs) <= len(lines):
        return lines
    if 0 < len(runs) <= LINES_SHOWN:
        return runs
    if (frequency := visited()) is not None and not frequency.all():
        lines = thresholds(mdp, codes, names, arguments, np.flatnonzero(frequency))
    if lines:
        return [*lines, "(in the states that it keeps visiting)"]
    return [*runs[: LINES_SHOWN - 1], "... (--plot shows the policy)"] if runs else []


def _runs(mdp: MDP, codes: Indices, names: Names) -> list[str]:
    """Runs of one action along a variable; of two that vary, along the one that gives fewer runs."""
    varying = list(islice(varying_variables(mdp), 3))
    if len(varying) not in (1, 2):
        return []
    axes = [Axis(name, mdp.variables[name]) for name in varying]
    choices = [(axes[0], None)] if len(axes) == 1 else [(axes[1], axes[0]), (axes[0], axes[1])]
    return min((_lines(codes, names, along, across) for along, across in choices), key=len)


def varying_variables(mdp: MDP) -> Iterator[str]:
    """Those that are not the same in all states. A sample usually shows it, which spares going over millions."""
    some = variables_in(mdp, np.random.default_rng(0).integers(len(mdp.states), size=SAMPLED_STATES))
    for name, values in some.items():
        if (values != values[0]).any() or (mdp.variables[name] != values[0]).any():
            yield name


class Axis:
    """A variable's distinct values in order, and each state's position among them."""

    def __init__(self, name: str, by_state: Array, labels: Sequence[str] | None = None) -> None:
        self.name, self._labels = name, labels
        self.values, first, self.position = np.unique(by_state, return_index=True, return_inverse=True)
        self.named = by_state.dtype.kind == "U"
        if self.named:
            order = np.argsort(first)
            self.values, self.position = self.values[order], np.argsort(order)[self.position]

    def label(self, position: int) -> str:
        if self._labels is not None:
            return self._labels[position]
        value = self.values[position].item()
        return str(value).lower() if isinstance(value, bool) else number(value, FLOAT_DIGITS)

    def stretch(self, first: int, last: int) -> str:
        if self.named or self.values.dtype == bool or first == last:
            return f"{self.name} {', '.join(map(self.label, range(first, last + 1)))}"
        return f"{self.name} {self.label(first)}..{self.label(last)}"


def _lines(actions: Indices, names: Names, along: Axis, across: Axis | None) -> list[str]:
    row = np.zeros(len(actions), int) if across is None else across.position
    order = np.lexsort((along.position, row))
    row, place, action = row[order], along.position[order], actions[order].astype(int)
    starts = np.flatnonzero(np.append(True, (np.diff(row) != 0) | (np.diff(action) != 0)))
    runs = zip(
        *(x.tolist() for x in (row[starts], place[starts], place[np.append(starts[1:], 0) - 1], action[starts])),
        strict=True,
    )
    rows = ((index, [run[1:] for run in members]) for index, members in groupby(runs, key=lambda run: run[0]))
    lines = []
    for pattern, alike in groupby(rows, key=lambda item: item[1]):
        indices = [index for index, _ in alike]
        prefix = "" if across is None else across.stretch(indices[0], indices[-1]) + ", "
        lines += [f"{prefix}{along.stretch(a, b)}: {names[code]}" for a, b, code in pattern[: LINES_SHOWN + 1]]
        if len(lines) > LINES_COMPARED:
            break
    return lines
