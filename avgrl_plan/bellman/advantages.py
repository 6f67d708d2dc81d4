"""How each action compares with a policy's own, by the policy's gain and bias in floats."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import EPS, Floats, Indices, Mask, frozen, owners, segment_max
from ..graph.moves import Moves
from ..jit import kernel
from ..parallel import in_slices
from .backup import drifts
from .certificate import TIE
from .compensated import shape_rewards
from .float_chain import PROMISED, SURE, Estimate, FloatChain, is_sure
from .problem import Problem, typical


class Advantages(NamedTuple):
    """By pair."""

    amount: Floats  # r − gain·τ + drift, which is 0 for the policy's own; −inf if it lowers the gain
    doubt: Floats  # the most by which that is off
    margin: Floats  # an amount that counts as a tie
    residual: float  # how far the policy's own pairs were from 0

    @property
    def tied(self) -> Mask:
        return abs(self.amount) <= self.margin

    def hide_ties(self, scale: float) -> bool:
        """Whether an apparent tie could be a difference that matters."""
        return bool((self.tied & (self.doubt > SURE * scale)).any())


def advantages(problem: Problem, policy: Indices, chain: FloatChain, values: Estimate) -> Advantages | None:
    """`values` are the policy's bias, give or take a constant."""
    if chain.gain is None or chain.gain_noise is None or chain.input_noise is None:
        return None
    moves, state = problem.moves, owners(problem.moves.first_pair)
    amount = np.empty(moves.pairs)
    arguments = (problem.reward, problem.duration, chain.gain, values.high, values.low, amount)
    in_slices(shape_rewards, moves.states, 4 * moves.size, moves, *arguments)
    own = amount[policy]
    amount -= own[state]  # the gain's last digit shifts a state's actions alike
    doubt = 2 * values.error[state] + drifts(moves, values.error)
    if chain.classes > 1:
        amount[~keeps_gain(moves, chain.gain, chain.gain_noise)] = -np.inf
    amount[policy] = doubt[policy] = 0
    unresolved = (chain.input_noise + EPS * abs(chain.gain))[state] * problem.durations(np.arange(moves.pairs))
    return Advantages(frozen(amount), doubt, _too_small_to_matter(chain) + unresolved + doubt, float(abs(own).max()))


def is_uncontested(problem: Problem, policy: Indices, chain: FloatChain, values: Estimate) -> bool:
    """Whether every other action is so much worse that one plain backup shows it."""
    assert chain.gain is not None
    moves, gain = problem.moves, np.repeat(chain.gain, np.diff(problem.moves.first_pair))
    charge = gain * problem.duration if len(problem.duration) else gain
    rounding = 4 * (problem.longest_row + 4) * EPS * (abs(values.high).max() + abs(charge).max())
    margin = _too_small_to_matter(chain) + 2 * values.error.max() + rounding
    amount = drifts(moves, values.high)
    amount += problem.reward
    amount -= charge
    own, amount[policy] = amount[policy], -np.inf
    return bool((segment_max(amount, moves.first_pair) < own - 2 * margin).all())


def _too_small_to_matter(chain: FloatChain) -> float:
    assert chain.gain is not None
    excess = chain.chain.reward - chain.gain * chain.chain.durations(np.arange(len(chain.gain)))
    return TIE * min(typical(excess), chain.scale)


def action_values(problem: Problem, policy: Indices, chain: FloatChain) -> tuple[Floats, Mask] | None:
    """By pair, r − gain·τ + Σ p·bias and whether that ties with the bias; or None if they are not sure."""
    bias = chain.bias
    if bias is None or (found := advantages(problem, policy, chain, bias)) is None:
        return None
    state, keeps = owners(problem.moves.first_pair), found.amount > -np.inf
    values = bias.high[state] + (bias.low[state] + found.amount)
    error = found.margin + bias.error[state] + EPS * abs(found.amount)
    sure = is_sure(values[keeps], error[keeps], chain.scale, PROMISED)  # three values' errors meet in each
    return (values, found.tied) if sure else None


@kernel
def keeps_gain(moves: Moves, gain: Floats, noise: Floats) -> Mask:
    """By pair. Each step is judged before it is weighted, so that a rare loss does not pass for noise."""
    keeps = np.empty(len(moves.first_outcome) - 1, np.bool_)
    for state in range(len(gain)):
        for pair in range(moves.first_pair[state], moves.first_pair[state + 1]):
            change = 0.0
            for k in range(moves.first_outcome[pair], moves.first_outcome[pair + 1]):
                successor = moves.successor[k]
                step = gain[successor] - gain[state]
                change += moves.probability[k] * (step + min(abs(step), noise[successor] + noise[state]))
            keeps[pair] = change >= 0
    return keeps
