"""Which cells of the grid are states, and where the process starts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from ... import limits
from ...errors import ModelError
from ...graph.digraph import Digraph, distances
from ...parsing.yaml_tree import LineError
from ...support import progress
from ...support.arrays import INDEX, Array, Indices, frozen, offsets
from ..branching.branches import Branches
from ..branching.draws import TooManyRows
from ..reading.rules import Rules
from .allowed_cells import allowed_cells, meets_where
from .pair_outcomes import Slice
from .pieces import Expander, Piece
from .states import States

SAMPLED_CELLS = 10_000  # of a grid that is past the limit, to see at once whether `where` leaves too many
CLEAR_SAMPLE = 20  # allowed cells, from which their share is known well enough to refuse at twice the limit
LONG_SEARCH = 5_000_000  # transitions, which take as long as finding stages
ROUND_TRANSITIONS = 10_000  # take about as long as the Python in one round of the search


# From some cells, all that they can reach, found without expanding them; or None if that cannot be done.
Shortcut = Callable[[Rules, Indices], Indices | None]
# For some cells in order, the pairs to follow: each one's position among the cells, and its code.
Chooser = Callable[[Indices], tuple[Indices, Indices]]


def find_states(rules: Rules, shortcut: Shortcut) -> States:
    if rules.program.only_reachable:
        try:
            return States(rules.grid, reachable_cells(rules, shortcut))
        except TooManyRows as excess:
            raise excess.in_one_pair() from None
    if rules.where is None:
        return States(rules.grid)
    if rules.grid.size > limits.STATES:
        allowed = meets_where(rules, np.random.default_rng(0).integers(rules.grid.size, size=SAMPLED_CELLS))
        if allowed.sum() >= CLEAR_SAMPLE:
            _require_few_enough(allowed.mean() * rules.grid.size / 2)
    slices, count = [], 0
    for cells in allowed_cells(rules):
        slices.append(cells)
        _require_few_enough(count := count + len(cells))
    if not count:
        raise _no_state()
    return States(rules.grid, np.concatenate(slices))


def start_of(rules: Rules, states: States, first_cell: int) -> tuple[Indices, Array]:
    """The states in which the process can start, and their probabilities."""
    document, cells = rules.program.document, np.array([first_cell])
    if "start" not in document:
        return states.of_cells(cells), rules.program.root.column(True)
    try:
        scope = rules.scope(cells)
        scope.shown.clear()
        outcomes = Slice(rules, states, cells).outcomes(rules.start(), Branches.whole(scope), np.zeros(1, np.intp))
    except (ModelError, TooManyRows) as error:
        cause = error if isinstance(error, ModelError) else error.in_one_pair()
        raise LineError(f"start: {cause}", getattr(error, "line", None) or document.line_of("start")) from None
    return outcomes.successor, outcomes.weight


def first_allowed_cell(rules: Rules) -> int:
    """A variable that `start` leaves out is as in this cell."""
    if rules.where is None:
        return 0
    for cells in allowed_cells(rules):
        if len(cells):
            return int(cells[0])
    raise _no_state()


def _no_state() -> ModelError:
    return ModelError("'where' leaves no state")


def _require_few_enough(states: float) -> None:
    if states > limits.STATES:
        raise ModelError(f"'where' leaves more than {limits.STATES:,} states, which is the limit")


def reachable_cells(rules: Rules, shortcut: Shortcut, choose: Chooser | None = None) -> Indices:
    """Breadth first. A cell that `where` rules out is not entered; expanding the model then names the way to it."""
    every_cell = States(rules.grid)
    search = _Search(rules, Expander(rules, every_cell, by_payment=False), choose)
    start, _ = start_of(rules, every_cell, first_allowed_cell(rules))
    frontier, steps = search.enter(start, start)
    has_tried_shortcut = False
    while len(frontier):
        if search.transitions > LONG_SEARCH and not has_tried_shortcut:
            if (cells := shortcut(rules, search.seen.all())) is not None:
                return cells
            has_tried_shortcut = True
        progress.report(f"finding the reachable states: {search.seen.count:,} so far")
        now = search.cells_a_round
        found, found_steps = search.advance(frontier[:now], steps[:now])
        frontier, steps = np.append(frontier[now:], found), np.append(steps[now:], found_steps)
    return search.seen.all()


class _Search:
    """Along a queue the frontier is one cell, for thousands of rounds. So a small one is *extended* by guesses:
    the cells that would follow if the step that led to each of its cells were taken again and again."""

    def __init__(self, rules: Rules, expander: Expander, choose: Chooser | None) -> None:
        self._rules, self._expander, self._choose = rules, expander, choose
        self.seen = _CellSet()
        self.transitions = 0  # of the cells that have been left
        self._cells_left = 0
        self._reach = 0  # of the guesses, in steps

    @property
    def _transitions_a_cell(self) -> float:
        return max(self.transitions / max(self._cells_left, 1), 1)

    @property
    def cells_a_round(self) -> int:
        """So that no round takes the search far past `LONG_SEARCH`."""
        return max(1, int(LONG_SEARCH / self._transitions_a_cell)) if self._cells_left else 1

    def enter(self, sources: Indices, targets: Indices) -> tuple[Indices, Indices]:
        """The targets that are new, each with the step that led to it."""
        targets, first = np.unique(targets, return_index=True)
        new = np.flatnonzero(~self.seen.holds(targets))
        new = new[meets_where(self._rules, targets[new])]
        self.seen.add(targets[new])
        _require_few_enough(self.seen.count)
        return targets[new], targets[new] - sources[first[new]]

    def advance(self, frontier: Indices, steps: Indices) -> tuple[Indices, Indices]:
        room = int(ROUND_TRANSITIONS / self._transitions_a_cell) // len(frontier)
        reach = min(self._reach, room)
        if reach:
            with suppress(ModelError, TooManyRows):  # a guess may be a cell in which the rules make no sense
                advanced = self._advance_with_guesses(frontier, steps, reach)
                self._reach = 2 * reach
                return advanced
        self._reach = 1
        self._cells_left += len(frontier)
        return self.enter(*self._edges(frontier))

    def _advance_with_guesses(self, frontier: Indices, steps: Indices, reach: int) -> tuple[Indices, Indices]:
        guesses = np.unique(frontier[:, None] + steps[:, None] * np.arange(1, reach + 1))
        guesses = guesses[(guesses >= 0) & (guesses < self._rules.grid.size)]
        guesses = guesses[~self.seen.holds(guesses) & meets_where(self._rules, guesses)]
        cells = np.union1d(frontier, guesses)
        sources, targets = self._edges(cells, counted=False)
        source = np.searchsorted(cells, sources)
        target = np.searchsorted(cells, targets).clip(max=len(cells) - 1)
        inner = cells[target] == targets
        first = offsets(np.bincount(source[inner], minlength=len(cells)))
        graph = Digraph(frozen(first), frozen(target[inner], INDEX))
        reached = distances(graph, np.searchsorted(cells, frontier)) >= 0
        self.seen.add(np.intersect1d(cells[reached], guesses))
        self._cells_left += int(reached.sum())
        self._count(int(reached[source].sum()))
        return self.enter(sources[reached[source]], targets[reached[source]])

    def _edges(self, cells: Indices, counted: bool = True) -> tuple[Indices, Indices]:
        sources, targets = [cells[:0]], [cells[:0]]
        for row, _, expanded in self._pieces(cells):
            source, target = cells[row[expanded.outcomes.pair]], expanded.outcomes.successor
            if counted:  # then one way to each target is all that is needed
                self._count(len(target))
                target, first = np.unique(target, return_index=True)
                source = source[first]
            sources.append(source)
            targets.append(target)
        return np.concatenate(sources), np.concatenate(targets)

    def _pieces(self, cells: Indices) -> Iterator[Piece]:
        if self._choose is None:
            return self._expander.of_cells(cells)
        order = np.argsort(cells)
        rows, codes = self._choose(cells[order])
        pieces = self._expander.of_pairs(cells[order][rows], codes)
        return (piece._replace(row=order[rows[piece.row]]) for piece in pieces)

    def _count(self, transitions: int) -> None:
        self.transitions += transitions
        if self.transitions > limits.EXPANDED_TRANSITIONS:
            raise ModelError(
                f"the reachable states have more than {limits.EXPANDED_TRANSITIONS:,} transitions, which is the limit"
            )


class _CellSet:
    """Sorted runs of falling length, so that adding a few cells does not mean sorting them all."""

    def __init__(self) -> None:
        self._runs: list[Indices] = []
        self.count = 0

    def add(self, cells: Indices) -> None:
        """They must be sorted, and new."""
        self.count += len(cells)
        while self._runs and len(self._runs[-1]) <= 2 * len(cells):
            cells = np.sort(np.append(self._runs.pop(), cells), kind="stable")
        if len(cells):
            self._runs.append(cells)

    def holds(self, cells: Indices) -> Array:
        found = np.zeros(len(cells), bool)
        for run in self._runs:
            found |= run[np.searchsorted(run, cells).clip(max=len(run) - 1)] == cells
        return found

    def all(self) -> Indices:
        return np.sort(np.concatenate([np.zeros(0, np.int64), *self._runs]), kind="stable")
