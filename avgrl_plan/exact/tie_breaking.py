"""Among the actions that keep the optimal gain, take those that earn most on the way.

This is the second step of multichain policy iteration (Puterman, section 9.2.1).
"""

from __future__ import annotations

import numpy as np

from .. import progress
from ..arrays import Floats, Indices, Mask, frozen, owners
from ..bellman.backup import back_up, gauss_seidel
from ..bellman.evaluation import ChainEvaluation
from ..bellman.problem import UNIT_DURATIONS, Problem
from ..graph.digraph import state_graph, sweep_orders
from ..graph.moves import Moves
from ..jit import kernel

ROUNDS = 200


def follow(problem: Problem, policy: Indices) -> ChainEvaluation:
    duration = problem.durations(policy, UNIT_DURATIONS)
    return ChainEvaluation(Problem.whole(problem.moves.select(policy), problem.reward[policy], duration))


def break_ties(problem: Problem, policy: Indices, settled: bool) -> tuple[Indices, ChainEvaluation]:
    """A policy with the same gain that its own bias cannot improve, and its evaluation.

    A policy that was `settled` on the whole model at once needs nothing more if it has one recurrent class.
    """
    moves, evaluation = problem.moves, follow(problem, policy)
    if settled and evaluation.classes == 1:
        return policy, evaluation
    gain = evaluation.gain
    keeps = keeps_gain(moves, gain)
    keeps[policy] = True
    excess = problem.reward - gain[owners(moves.first_pair)] * problem.durations(np.arange(moves.pairs))
    excess = frozen(np.where(keeps, excess, -np.inf))
    orders: tuple[Indices, ...] = ()
    for rounds in range(ROUNDS):
        progress.report(f"breaking ties, round {rounds + 1}")
        values, better = evaluation.bias.copy(), policy.copy()
        margin = 1e-11 * (abs(values) + abs(excess[policy]) + np.median(abs(values))) + 1e-14 * abs(gain)
        if rounds == 3:
            orders = sweep_orders(state_graph(moves, keeps), np.unique(evaluation.label, return_index=True)[1])
        for order in orders:
            gauss_seidel(moves, excess, UNIT_DURATIONS, 0 * gain, margin, order, values, better)
        rates = np.empty((2, moves.states))
        back_up(0, moves.states, moves, excess, UNIT_DURATIONS, values, margin, better, rates[0], rates[1])
        if np.array_equal(better, policy):
            break
        candidate = follow(problem, better)
        if (candidate.gain < gain - 1e-10 * abs(gain) - 1e-14 * np.median(abs(gain))).any():
            break  # a loss too slow to tell from a tie in one step
        policy, evaluation = better, candidate
    return policy, evaluation


@kernel
def keeps_gain(moves: Moves, gain: Floats) -> Mask:
    """Differences are judged before they are weighted, so that a rare loss does not pass for rounding."""
    keeps = np.empty(len(moves.first_outcome) - 1, np.bool_)
    for state in range(len(gain)):
        for pair in range(moves.first_pair[state], moves.first_pair[state + 1]):
            change, size = 0.0, 0.0
            for k in range(moves.first_outcome[pair], moves.first_outcome[pair + 1]):
                step = gain[moves.successor[k]] - gain[state]
                noise = 1e-12 * (abs(gain[moves.successor[k]]) + abs(gain[state]))
                if abs(step) > noise:
                    change += moves.probability[k] * step
                    size += moves.probability[k] * noise
            keeps[pair] = change >= -size
    return keeps
