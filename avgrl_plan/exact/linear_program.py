"""The linear program over long-run frequencies of pairs (Puterman, section 8.8), solved by HiGHS.

It settles only the states that the best policy keeps visiting, and only to HiGHS's own tolerance.
Policy iteration from that policy fills in the other states and supplies the certificate.
"""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from .. import progress
from ..arrays import INDEX, Floats, owners, segment_argmax
from ..bellman.certificate import Answer
from ..bellman.problem import Problem, typical
from ..errors import NotConverged
from ..graph.routing import Router
from .policy_iteration import howard
from .shortcuts import myopic_policy

TIME_LIMIT = 60


def linear_program(problem: Problem, tolerance: float | None) -> Answer:
    frequency = _best_frequencies(problem)
    policy = segment_argmax(frequency, problem.moves.first_pair).astype(INDEX)
    visited = frequency[policy] > 0
    policy[~visited] = myopic_policy(problem)[~visited]
    Router(problem.moves).route(policy, np.flatnonzero(visited), ~visited)
    answer = howard(problem, tolerance, policy)
    return answer._replace(steps=f"linear program, completed and certified by {answer.steps}")


def _best_frequencies(problem: Problem) -> Floats:
    """Maximise Σ x·r where each state's inflow equals its outflow and Σ x·τ = 1 in each block."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, vstack

    moves = problem.moves
    pairs, state, pair_of = np.arange(moves.pairs), owners(moves.first_pair), owners(moves.first_outcome)
    flow = np.where(moves.successor != state[pair_of], moves.probability, 0)
    shape = (moves.states, moves.pairs)
    balance = csr_array((flow, (moves.successor, pair_of)), shape) - csr_array((flow, (state[pair_of], pair_of)), shape)
    duration = problem.durations(pairs) / problem.durations(pairs).mean()
    time = csr_array((duration, (owners(problem.blocks)[state], pairs)))
    scale = typical(problem.reward) or 1.0
    results: list[Any] = []

    def run() -> None:
        totals = np.append(np.zeros(moves.states), np.diff(problem.blocks))  # frequencies near 1, not 1 / states
        costs = (-problem.reward / scale).clip(-1e9, 1e9)
        results.append(linprog(costs, A_eq=vstack([balance, time]), b_eq=totals, options={"time_limit": TIME_LIMIT}))

    worker = threading.Thread(target=run, daemon=True)  # HiGHS does not look for Ctrl-C, but this thread can
    worker.start()
    while worker.is_alive():
        progress.report("solving the linear program")
        worker.join(0.1)
    if not results or not results[0].success:
        reason = results[0].message if results else "it stopped with an error"
        message = f"HiGHS could not solve the linear program: {reason} Method 'auto' handles such models."
        raise NotConverged(message)
    return results[0].x
