"""State reduction (Grassmann, Taksar and Heyman 1985) of one strong component, in any kind of number.

It solves x[s] = b[s] + Σ p·x[s'], given x outside the component. The compiled elimination follows a fixed order, which
is quickest in floats. Here each operation is dear, so the state with the least fill-in goes next (Markowitz 1957).
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable
from typing import Any, NamedTuple

Row = dict[int, Any]  # successor: probability
OUTSIDE = -1  # stands for every successor that is not in the component

DENSE_SHARE = 1 / 3  # were the rest dense already, each of its states would cost this much of the present one

Charge = Callable[[int, float], None]  # is told the operations just done, and the least that are still to come


class Step(NamedTuple):
    """One state's removal, with the transitions that it had by then."""

    state: int
    visits: Any  # for each arrival, before it leaves for another state
    inflow: list[tuple[int, Any]]
    outflow: list[tuple[int, Any]]  # given that it leaves


class Reduction:
    most_fill: float = math.inf  # states that would cause more stay in `core`, for a subclass to solve

    def __init__(self, rows: dict[int, list[tuple[int, Any]]], charge: Charge) -> None:
        """`rows` has the outcomes of each state in the component, which must have a way out."""
        self.leaving: list[tuple[int, int, Any]] = []
        self.steps: list[Step] = []
        self.core: dict[int, Row] = {state: {} for state in rows}
        sources: dict[int, set[int]] = {state: set() for state in (*rows, OUTSIDE)}
        for state, outcomes in rows.items():
            row = self.core[state]
            for successor, p in outcomes:
                if successor not in rows:
                    self.leaving.append((state, successor, p))
                    successor = OUTSIDE
                if successor != state:
                    row[successor] = row[successor] + p if successor in row else p
                    sources[successor].add(state)
        self._remove_cheapest_first(sources, charge)

    def _remove_cheapest_first(self, sources: dict[int, set[int]], charge: Charge) -> None:
        def fill(state: int) -> int:
            return len(sources[state]) * len(self.core[state])

        queue = [(fill(state), state) for state in self.core]
        heapq.heapify(queue)
        while queue:
            promised, state = heapq.heappop(queue)
            cost = fill(state)
            if cost > promised:  # it has gained neighbours since it joined the queue
                heapq.heappush(queue, (cost, state))
            elif cost <= self.most_fill:
                charge(cost, cost * len(queue) * DENSE_SHARE)
                self._remove(state, sources)

    def _remove(self, state: int, sources: dict[int, set[int]]) -> None:
        """Send what flows into `state` on to its successors. Flow that returns to its source is only a delay."""
        own = self.core.pop(state)
        visits = 1 / sum(own.values())
        outflow = [(successor, p * visits) for successor, p in own.items()]
        inflow = [(source, self.core[source].pop(state)) for source in sources[state]]
        for successor in own:
            sources[successor].discard(state)
        for source, arriving in inflow:
            row = self.core[source]
            for successor, p in outflow:
                if successor in row:
                    row[successor] += arriving * p
                elif successor != source:
                    row[successor] = arriving * p
                    sources[successor].add(source)
        self.steps.append(Step(state, visits, inflow, [move for move in outflow if move[0] != OUTSIDE]))

    def solve(self, x: list[Any]) -> None:
        """Replace the component's entries of `x`, which hold b, by the solution."""
        for state, successor, p in self.leaving:
            x[state] += p * x[successor]
        for state, visits, inflow, _ in self.steps:
            x[state] = earned = x[state] * visits
            for source, p in inflow:
                x[source] += p * earned
        self.solve_core(x, transposed=False)
        for state, _, _, outflow in reversed(self.steps):
            for successor, p in outflow:
                x[state] += p * x[successor]

    def count_visits(self, x: list[Any]) -> None:
        """Replace the component's entries of `x`, which hold arrivals, by visits, and add what leaves to the others."""
        for state, _, _, outflow in self.steps:
            for successor, p in outflow:
                x[successor] += p * x[state]
        self.solve_core(x, transposed=True)
        for state, visits, inflow, _ in reversed(self.steps):
            for source, p in inflow:
                x[state] += p * x[source]
            x[state] *= visits
        for state, successor, p in self.leaving:
            x[successor] += p * x[state]

    def solve_core(self, x: list[Any], transposed: bool) -> None:
        """With no limit on fill-in, no core is left."""
