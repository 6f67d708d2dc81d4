"""Which choices each cell offers, for a `when` that reads too much of the state to be part of a stage."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...stages.kernels import Menus
from ...support.arrays import INDEX, Indices, Mask
from ...support.distinct import distinct_rows
from ..expressions.arithmetic import compute, value_in
from ..expressions.operations import Operation
from ..expressions.scope import SLICE_ROWS, Scope
from ..reading.grid import Grid
from ..reading.rules import Rules, settled_by_state

MOST_ENTRIES = 400_000_000  # menus times codes: a byte each, and some seconds to fill in


class _Cases(NamedTuple):
    """Cells that agree in all that one condition reads of them."""

    of_cell: Indices
    example: Indices  # by case, a cell
    failed: Mask  # by cell


def cell_scopes(rules: Rules) -> Iterator[tuple[slice, Scope]]:
    """The whole grid, a slice at a time."""
    for start in range(0, rules.grid.size, SLICE_ROWS):
        stop = min(start + SLICE_ROWS, rules.grid.size)
        yield slice(start, stop), rules.scope(np.arange(start, stop), tolerant=True)


def menus_for(gates: list[Operation], rules: Rules, arguments: Grid) -> tuple[Menus, Mask] | None:
    """Also returns the cells in which a gate fails. None if there would be too many menus."""
    all_cases = [_cases(settled_by_state(gate, arguments), rules) for gate in gates]
    example, menu = distinct_rows((cases.of_cell for cases in all_cases), rules.grid.size)
    if len(example) * arguments.size > MOST_ENTRIES:
        return None
    offers, failed = np.ones((len(example), arguments.size), bool), np.zeros(rules.grid.size, bool)
    for gate, cases in zip(gates, all_cases, strict=True):
        holds, fails = _tried(gate, rules, cases.example, arguments)
        offers &= holds[cases.of_cell[example]]
        failed |= cases.failed | fails[cases.of_cell]
    return Menus(menu.astype(INDEX), offers), failed


def _cases(reads: list[Operation], rules: Rules) -> _Cases:
    case, failed = np.zeros(rules.grid.size, INDEX), np.zeros(rules.grid.size, bool)
    examples, found = [], 0
    for cells, scope in cell_scopes(rules):
        compute(reads, scope)
        first, own = distinct_rows((scope[read] for read in reads), scope.size)
        case[cells], failed[cells] = found + own, scope.failed
        examples.append(cells.start + first)
        found += len(first)
    example = np.concatenate(examples)
    compute(reads, scope := rules.scope(example, tolerant=True))
    first, overall = distinct_rows((scope[read] for read in reads), len(example))
    return _Cases(overall.astype(INDEX)[case], example[first], failed)


def _tried(gate: Operation, rules: Rules, cells: Indices, arguments: Grid) -> tuple[Mask, Mask]:
    """Whether the gate holds, by cell and code; and whether it fails, by cell."""
    holds, fails = np.zeros((len(cells), arguments.size), bool), np.zeros(len(cells), bool)
    step = max(1, SLICE_ROWS // arguments.size)
    for start in range(0, len(cells), step):
        own = slice(start, start + step)
        row, code = np.indices(holds[own].shape).reshape(2, -1)
        compute(settled_by_state(gate, arguments), states := rules.scope(cells[own], tolerant=True))
        pairs = arguments.bind(states.rows(row), code)
        holds[own].ravel()[:] = value_in(pairs, gate)
        fails[own] = np.broadcast_to(pairs.failed, len(row)).reshape(holds[own].shape).any(axis=1)
    return holds, fails
