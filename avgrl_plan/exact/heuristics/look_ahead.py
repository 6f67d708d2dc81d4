"""A backup moves news one state; a Gauss-Seidel pass each way moves it along a whole corridor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...chains.drift import drift
from ...chains.equations import Equations
from ...chains.problem import Problem
from ...chains.refinement import residual_of
from ...chains.values import Values, by_state
from ...graph.digraph import sweep_orders
from ...graph.transitions import Transitions
from ...model.timing import duration_of
from ...support.arrays import Floats, Indices
from ...support.jit import kernel


def looked_ahead(
    problem: Problem, gain: Floats, margin: Floats, orders: Sequence[Indices], values: Floats, policy: Indices
) -> tuple[Floats, Indices]:
    """The values and the policy after a pass in each order. `gain` and `margin` are by state."""
    values, policy = values.copy(), policy.copy()
    for order in orders:
        _gauss_seidel(problem.transitions, problem.reward, problem.duration, gain, margin, order, values, policy)
    return values, policy


class LookAhead:
    """For policy iteration, which keeps to the orders that it finds first."""

    def __init__(self) -> None:
        self._orders: Sequence[Indices] = ()

    def sweep(self, values: Values, policy: Indices, margin: Floats, equations: Equations) -> tuple[Values, Indices]:
        problem = replace(values.problem, reward=values.reward)
        self._orders = self._orders or sweep_orders(problem.graph.forward, equations.chain.reference)
        gain = by_state(residual_of(values, policy, equations)[1], problem.blocks)
        margin = by_state(margin, problem.blocks)
        correction, policy = looked_ahead(problem, gain, margin, self._orders, values.correction, policy)
        return values._replace(correction=correction), policy


@kernel
def _gauss_seidel(
    transitions: Transitions,
    reward: Floats,
    duration: Floats | None,
    gain: Floats,
    margin: Floats,
    order: Indices,
    values: Floats,
    policy: Indices,
) -> None:
    """Raise each value in turn to what its best action is worth, so that news travels a whole path at once."""
    for state in order:
        rise, chosen, current = 0.0, policy[state], 0.0
        for pair in range(transitions.first_pair[state], transitions.first_pair[state + 1]):
            time = duration_of(duration, pair)
            advantage = reward[pair] - gain[state] * time + drift(transitions, pair, values, values[state])
            if pair == policy[state]:
                current = advantage
            if advantage > rise:
                rise, chosen = advantage, np.uint32(pair)
        values[state] += rise
        if rise - max(current, 0.0) > margin[state]:
            policy[state] = chosen
