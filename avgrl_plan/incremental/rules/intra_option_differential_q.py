"""Intra-option Differential Q (Wan, Naik and Sutton 2021): each step teaches every option that might have taken it.

An *entry* is an option in a state. The pairs come first, and then the places where an option can only pass through.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import INDEX, Floats, Indices, offsets
from ...support.jit import inline
from ..option_runs import OptionStep, OptionTables, is_one_action
from ..rule import WITHOUT_VALUES, Rule, Task
from ..tables import greatest
from . import differential_q


class Takers(NamedTuple):
    """The entries that may take each of the model's own pairs."""

    first: Indices
    entry: Indices
    option: Indices
    chance: Floats


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats  # by entry
    gain: Floats
    eta: float
    options: OptionTables
    entry_of: Indices  # by option and state
    takers: Takers


def start(task: Task, eta: float | None = None) -> Tables:
    options = task.options
    assert options is not None
    entry_of, entries = _number_entries(options)
    eta = 1 / entries if eta is None else eta
    return Tables(task.first_pair, np.zeros(entries), np.zeros(1), eta, options, entry_of, _takers(options, entry_of))


def _number_entries(options: OptionTables) -> tuple[Indices, int]:
    option, action = np.nonzero(options.policy)
    is_passing, entry_of = np.zeros(options.stop.shape, bool), np.zeros(options.stop.shape, INDEX)
    is_passing[option, options.state_of_action[action]] = True
    pairs = len(options.option_of_pair)
    is_passing[options.option_of_pair, options.state_of_pair] = False
    entry_of[options.option_of_pair, options.state_of_pair] = np.arange(pairs)
    entry_of[is_passing] = pairs + np.arange(is_passing.sum())
    return entry_of, pairs + int(is_passing.sum())


def _takers(options: OptionTables, entry_of: Indices) -> Takers:
    option, action = np.nonzero(options.policy)
    one_step = np.flatnonzero(is_one_action(options, options.option_of_pair))
    entry = np.append(entry_of[option, options.state_of_action[action]], one_step)
    chance = np.append(options.policy[option, action], np.ones(len(one_step)))
    option = np.append(option, options.option_of_pair[one_step])
    action = np.append(action, options.action_of_pair[one_step])
    order = np.argsort(action, kind="stable")
    first = offsets(np.bincount(action, minlength=len(options.state_of_action)))
    return Takers(first, entry[order].astype(INDEX), option[order].astype(INDEX), chance[order])


def update(tables: Tables, step: OptionStep, alpha: float) -> None:
    takers, q, total = tables.takers, tables.q, 0.0
    best = greatest(tables.first_pair, q, step.next_state)
    for k in range(takers.first[step.action], takers.first[step.action + 1]):
        option, entry = takers.option[k], takers.entry[k]
        if takers.chance[k] < 1 and not _is_covered(tables.options, option, step):
            continue
        stop = tables.options.stop[option, step.next_state]
        onward = best if stop == 1 else stop * best + (1 - stop) * q[tables.entry_of[option, step.next_state]]
        change = alpha * takers.chance[k] / step.chance * (step.reward + onward - q[entry] - tables.gain[0])
        q[entry] += change
        total += change
    tables.gain[0] += tables.eta * total


@inline
def _is_covered(options: OptionTables, option: Any, step: OptionStep) -> bool:
    """Whether the running option may do all that this one may. If not, no ratio makes up for what it leaves out."""
    running = options.option_of_pair[step.pair]
    if is_one_action(options, running):
        return False
    for action in range(options.first_action[step.state], options.first_action[step.state + 1]):
        if options.policy[option, action] and not options.policy[running, action]:
            return False
    return True


RULE = Rule(
    "intra-option-differential-q",
    "control",
    start,
    update,
    modes=("learn", "plan"),
    searches=WITHOUT_VALUES,
    uses_options=True,
    has_one_clock=True,
    largest_ratio=lambda options: 1 / options.policy[options.policy > 0].min(initial=1),
    values=lambda tables: tables.q[: tables.first_pair[-1]],
    ranges=differential_q.RANGES,
)
