"""The linear program over long-run frequencies of pairs (Puterman, section 8.8), solved by HiGHS.

It settles only the states that the best policy keeps visiting, and only to HiGHS's own tolerance.
Policy iteration from that policy fills in the other states and supplies the certificate.
"""

from __future__ import annotations

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from ...chains.problem import Problem, typical
from ...errors import NotConverged
from ...graph.routing import steered
from ...support import progress
from ...support.arrays import Floats, owners, segment_argmax
from ..counts import Counts
from ..heuristics.first_policy import greedy_policy
from ..solver import Iterate, Options, Solver
from .policy_iteration import policy_iteration

TIME_LIMIT = 60  # seconds; a program that takes longer would seldom end at all
LARGEST_COST = 1e9  # times a typical one: HiGHS loses the others beside more, and policy iteration mends the clipping
POLL_SECONDS = 0.1  # between looks at Ctrl-C


def linear_program(problem: Problem, options: Options) -> Iterate:
    """The program has no use for a starting point."""
    frequency = _best_frequencies(problem)
    busiest = segment_argmax(frequency, problem.transitions.first_pair)
    visited = frequency[busiest] > 0
    policy = np.where(visited, busiest, greedy_policy(problem))
    policy = steered(problem.graph, policy, np.flatnonzero(visited), ~visited)
    return policy_iteration(problem, replace(options, initial_policy=policy)).after(Counts(linear_programs=1))


def _best_frequencies(problem: Problem) -> Floats:
    """Maximise Σ x·r where each state's inflow equals its outflow and Σ x·τ = 1 in each block."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, vstack

    transitions = problem.transitions
    pairs, state, pair_of = (
        np.arange(transitions.pairs),
        owners(transitions.first_pair),
        owners(transitions.first_outcome),
    )
    flow = np.where(transitions.successor != state[pair_of], transitions.probability, 0)
    shape = (transitions.states, transitions.pairs)
    balance = csr_array((flow, (transitions.successor, pair_of)), shape) - csr_array(
        (flow, (state[pair_of], pair_of)), shape
    )
    duration = problem.durations() / problem.durations().mean()
    time = csr_array((duration, (owners(problem.blocks)[state], pairs)))
    scale = typical(problem.reward) or 1.0
    results: list[Any] = []

    def run() -> None:
        totals = np.append(np.zeros(transitions.states), np.diff(problem.blocks))  # frequencies near 1, not 1 / states
        costs = (-problem.reward / scale).clip(-LARGEST_COST, LARGEST_COST)
        results.append(linprog(costs, A_eq=vstack([balance, time]), b_eq=totals, options={"time_limit": TIME_LIMIT}))

    worker = threading.Thread(target=run, daemon=True)  # HiGHS does not look for Ctrl-C, but this thread can
    worker.start()
    while worker.is_alive():
        progress.report("solving the linear program")
        worker.join(POLL_SECONDS)
    if not results or not results[0].success:
        reason = results[0].message if results else "it stopped with an error"
        message = f"HiGHS could not solve the linear program: {reason} Method 'auto' handles such models."
        raise NotConverged(message)
    return results[0].x


SOLVER = Solver(linear_program, goes_on_in_long_floats=True)
