"""Solve each maximal end component, then choose which to leave."""

from __future__ import annotations

import numpy as np

from ...chains.problem import Problem
from ...chains.values import by_state
from ...graph.routing import steered
from ...support.arrays import INDEX, Indices, grouped, owner_of, ranks, segment_max
from ..counts import Counts
from ..heuristics.first_policy import greedy_policy
from ..solver import Optimum, Options, Solve
from .exits import choose_exits
from .stopping import GAIN, LOWER, UPPER


def solve_by_components(problem: Problem, solve: Solve, options: Options) -> Optimum:
    components = problem.graph.end_components
    states, blocks = grouped(components.label, components.number)
    pairs, first_pair = problem.pairs_of(states, components.internal)
    inner = problem.restrict(states, blocks, pairs, first_pair)
    within = solve(inner, _restricted(options, problem, inner, states, pairs))

    node = components.label.copy()
    transient = np.flatnonzero(node < 0)
    node[transient] = components.number + np.arange(len(transient))
    exits = choose_exits(problem, components, node, within.bounds, options.tolerance)

    exit_pairs = exits.pair[exits.pair >= 0]
    exit_states = owner_of(problem.transitions.first_pair, exit_pairs)
    inner_policy = within.policy
    if (is_exit := np.isin(states, exit_states, kind="table")).any():
        is_left = by_state(segment_max(is_exit, blocks), blocks)
        inner_policy = steered(inner.graph, inner_policy, np.flatnonzero(is_exit), is_left & ~is_exit)
    policy = np.empty(problem.transitions.states, INDEX)
    policy[states] = pairs[inner_policy]
    policy[exit_states] = exit_pairs
    return Optimum(
        policy,
        gain=exits.worth[GAIN][node],
        lower=exits.worth[LOWER][node],
        upper=exits.worth[UPPER][node],
        certified=exits.certified[node],
        counts=Counts(end_components=components.number) + within.counts + exits.counts,
        obstacle=within.obstacle or exits.obstacle,
        solver_fell_short=not within.bounds.certified.all(),
    )


def _restricted(options: Options, problem: Problem, inner: Problem, states: Indices, pairs: Indices) -> Options:
    """The starting point, for the `inner` problem on those states and pairs. An action that leaves is replaced."""
    values = None if options.initial_values is None else options.initial_values[states]
    policy = None
    if options.initial_policy is not None:
        given = options.initial_policy[states]
        stays = problem.graph.end_components.internal[given]
        policy = np.where(stays, ranks(pairs, problem.transitions.pairs)[given], greedy_policy(inner, values))
    return Options(options.tolerance, initial_policy=policy, initial_values=values)
