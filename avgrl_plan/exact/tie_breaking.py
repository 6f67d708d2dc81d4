"""Among the policies with the optimal gain, find one that earns most on the way.

These are the second and third steps of multichain policy iteration (Veinott 1966; Puterman, section 10.3):
among the actions that keep the gain, improve the bias; among those that tie there too, the bias of the bias.
The last is what prefers staying put to paying for a move to an equally good class.
"""

from __future__ import annotations

import numpy as np

from .. import progress
from ..arrays import EPS, Floats, Indices, Mask, frozen, owners
from ..bellman.backup import back_up, drifts, gauss_seidel
from ..bellman.certificate import TIE, Answer, typical
from ..bellman.evaluation import ChainEvaluation
from ..bellman.problem import UNIT_DURATIONS, Problem
from ..graph.digraph import closed_components, state_graph, sweep_orders
from ..graph.moves import Moves
from ..jit import kernel

ROUNDS = 200
# Large models have near-ties at every scale, so there the last step would triple the time and change only noise.
LAST_STEP_SIZE = 100_000  # outcomes


def follow(problem: Problem, policy: Indices, reward: Floats | None = None) -> ChainEvaluation:
    """The policy's chain, paying the model's rewards or else `reward` by state."""
    paid = problem.reward[policy] if reward is None else reward
    return ChainEvaluation(Problem.whole(problem.moves.select(policy), paid, problem.time_of(policy)))


def has_ties(answer: Answer) -> bool:
    """Whether `break_ties` could improve on an answer for the whole model, whose bounds are closed."""
    problem, values = answer.values.problem, answer.values
    if problem.moves.size > LAST_STEP_SIZE:  # with one class, the values are the policy's own bias already
        return closed_components(state_graph(problem.moves.select(answer.policy)))[0] > 1
    rates = (values.reward + drifts(problem.moves, values.correction)) / (
        problem.duration if len(problem.duration) else 1
    )
    close = rates >= answer.bounds.own_rates.min() - 100 * answer.bounds.width.max()
    return int(close.sum()) > len(answer.policy)


def break_ties(problem: Problem, policy: Indices) -> tuple[Indices, ChainEvaluation]:
    """A policy with the same gain and the greatest bias, and its evaluation."""
    moves, evaluation = problem.moves, follow(problem, policy)
    gain, noise, state = evaluation.gain, evaluation.gain_noise, owners(moves.first_pair)
    keeps, duration = keeps_gain(moves, gain, noise), problem.durations(np.arange(moves.pairs))
    keeps[policy] = True
    seen = {policy.tobytes()}
    for rounds in range(ROUNDS):
        progress.report(f"breaking ties, round {rounds + 1}")
        excess = np.where(keeps, problem.reward - gain[state] * duration, -np.inf)
        margin = _margin(excess, policy, evaluation.bias) + evaluation.input_noise * duration[policy]
        better = _improved(moves, excess, evaluation.bias, margin, policy, look_ahead=rounds >= 3)
        if last_step := np.array_equal(better, policy) and moves.size <= LAST_STEP_SIZE:
            advantage = excess + drifts(moves, evaluation.bias)
            if np.count_nonzero(tied := advantage >= (advantage[policy] - margin)[state]) > len(policy):
                waiting = np.where(tied, -evaluation.bias[state] * duration, -np.inf)
                second = follow(problem, policy, waiting[policy]).bias
                better = _improved(
                    moves, waiting, second, _margin(waiting, policy, second) + 100 * margin, policy, False
                )
        if better.tobytes() in seen:
            break
        seen.add(better.tobytes())
        candidate = follow(problem, better)
        if (
            losing := (candidate.gain < gain - 10 * noise) & (better != policy)
        ).any():  # too slow a loss to see in a step
            falling = losing & (drifts(moves, gain)[better] < 0)
            keeps[better[falling if falling.any() else losing]] = False
        elif last_step and (candidate.bias <= evaluation.bias + 1000 * margin).all():
            break
        else:
            policy, evaluation = better, candidate
    return policy, evaluation


def _margin(reward: Floats, policy: Indices, values: Floats) -> Floats:
    """By state, an advantage that could come from the error in `values`."""
    return TIE * typical(reward[policy]) + 64 * EPS * (abs(values) + abs(reward[policy]))


def _improved(
    moves: Moves, reward: Floats, values: Floats, margin: Floats, policy: Indices, look_ahead: bool
) -> Indices:
    reward, values, better = frozen(reward), values.copy(), policy.copy()
    for order in sweep_orders(state_graph(moves, reward > -np.inf), [0]) if look_ahead else ():
        gauss_seidel(moves, reward, UNIT_DURATIONS, 0 * values, margin, order, values, better)
    best, own = np.empty((2, moves.states))
    back_up(0, moves.states, moves, reward, UNIT_DURATIONS, values, margin, better, best, own)
    return better


@kernel
def keeps_gain(moves: Moves, gain: Floats, noise: Floats) -> Mask:
    """By pair. Differences are judged before they are weighted, so that a rare loss does not pass for noise."""
    keeps = np.empty(len(moves.first_outcome) - 1, np.bool_)
    for state in range(len(gain)):
        for pair in range(moves.first_pair[state], moves.first_pair[state + 1]):
            change, doubt = 0.0, 0.0
            for k in range(moves.first_outcome[pair], moves.first_outcome[pair + 1]):
                step, unsure = gain[moves.successor[k]] - gain[state], noise[moves.successor[k]] + noise[state]
                if abs(step) > unsure:
                    change += moves.probability[k] * step
                    doubt += moves.probability[k] * unsure
            keeps[pair] = change >= -doubt
    return keeps
