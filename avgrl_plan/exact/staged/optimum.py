"""The optimal gain of a model in stages, with a policy."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...chains.accuracy import Accuracy
from ...model.choices import Choices
from ...stages.kernels import Margins
from ...stages.stages import Chosen, Stages
from ...support import progress
from ...support.arrays import Indices
from ..certificate import Bounds, bounds_around
from ..counts import Counts
from ..solver import Optimum, Options
from .relaxation import NOISE_SHARE, Relaxed, relax, sweeps_allowed
from .staged_values import BIAS_ACCURACY, StagedValues

# Shares of the width that the bounds may have: for what is left of the sweeps, and for giving way to earlier actions.
SWEPT_SHARE, TIE_SHARE = 0.7, 0.1
TIE_ROOM = 100  # times the last width: the values are known no better, as their errors add up while the chain mixes
LEAPS = (1e3, 1e6)  # sweeps, which cover a one-off cost of that many times what it saves in a step
POLICY_SWEEPS = 4  # times the solver's, since the policy mixes about as fast as the values settled
MOST_TIE_ROUNDS = 20  # policy iteration among tied actions seldom takes five
UNSETTLED_TIES = "the best policies have several recurrent classes, or mix too slowly for stages"


class StagedOptimum(NamedTuple):
    optimum: Optimum  # whose policy holds the codes of actions, not pairs
    values: StagedValues
    is_as_optimal_as_asked: bool


def optimise_in_stages(stages: Stages, options: Options) -> StagedOptimum:
    accuracy = Accuracy.of_rewards(stages.reward_sample, options.tolerance)
    standards = [accuracy]
    if options.optimality == "bias":  # biases can be compared only where the gain has every digit
        standards.append(Accuracy.of_rewards(stages.reward_sample))

    def wanted(gain: float) -> float:
        return SWEPT_SHARE * min(standard.aim(np.abs([gain]))[0] for standard in standards)

    start = np.zeros(stages.states) if options.initial_values is None else options.initial_values
    relaxed = relax(stages.back_up, start, wanted, stages, sweeps_allowed(stages), "solving in stages", LEAPS)
    required = min(standard.required(np.abs([relaxed.gain]))[0] for standard in standards)
    noise = max(relaxed.width, NOISE_SHARE * relaxed.error)
    margin = min(TIE_ROOM * noise, TIE_SHARE * required) / stages.most_choices
    progress.report("choosing the actions")
    chosen = stages.choose(relaxed.values, Margins(margin))
    policy, tie_rounds = _Policy.of(stages, chosen, relaxed), 0
    is_done = bool(_bounds(relaxed, policy, accuracy).certified.all())
    if is_done and options.optimality == "bias":
        is_done = policy.values.mixing_sweeps is not None
        if is_done and chosen.has_ties:
            policy, tie_rounds, is_done = _break_ties(policy, relaxed, margin)
        if not is_done:
            policy.values.withhold_bias(UNSETTLED_TIES)
    bounds = _bounds(relaxed, policy, accuracy)
    may_be_zero = options.tolerance is None and bounds.lower[0] <= 0 <= bounds.upper[0]
    optimum = Optimum(
        policy.codes,
        gain=np.broadcast_to(0.0 if may_be_zero else bounds.gain, stages.states),
        lower=np.broadcast_to(bounds.lower, stages.states),
        upper=np.broadcast_to(bounds.upper, stages.states),
        certified=np.broadcast_to(bounds.certified, stages.states),
        counts=Counts(staged_sweeps=relaxed.sweeps, tie_rounds=tie_rounds),
        solver_fell_short=not relaxed.is_settled,
    )
    return StagedOptimum(optimum, policy.values, is_done)


class _Policy(NamedTuple):
    codes: Indices
    least: float  # of its own rates
    most: float
    values: StagedValues

    @classmethod
    def of(cls, stages: Stages, chosen: Chosen, relaxed: Relaxed) -> _Policy:
        rates = chosen.values.real - relaxed.values
        values = StagedValues(stages, Choices.of_codes(chosen.codes), relaxed.values, POLICY_SWEEPS * relaxed.sweeps)
        return cls(chosen.codes, rates.min(), rates.max(), values)


def _bounds(relaxed: Relaxed, policy: _Policy, accuracy: Accuracy) -> Bounds:
    """The upper one is from the values of an earlier sweep, which is as good: any values give bounds."""
    error = max(relaxed.error, policy.values.stages.rounding(abs(relaxed.values).max() + abs(relaxed.gain)))
    least, most = np.array([policy.least]), np.array([relaxed.most])
    return bounds_around((least + min(policy.most, relaxed.most)) / 2, 0.0, least, most, error, error, accuracy)


def _break_ties(policy: _Policy, relaxed: Relaxed, margin: float) -> tuple[_Policy, int, bool]:
    """Among the actions that tie for these values, improve the bias: policy iteration on a reward of minus the values.

    The two kinds of value go through the stages together, as the parts of complex numbers.
    Also returns the further policies that were tried, and whether the last is the best.
    """
    stages, values = policy.values.stages, relaxed.values
    for rounds in range(MOST_TIE_ROUNDS):
        if policy.values.mixing_sweeps is None or (second := policy.values.second_order(values)) is None:
            break
        progress.report("breaking ties")
        noise = max(BIAS_ACCURACY * policy.values.reward_spread, second.width)
        chosen = stages.choose(values + 1j * second.values, Margins(margin, noise / stages.most_choices))
        advantage = chosen.values.imag - values - second.values - second.most
        if advantage.max() <= noise:
            return policy, rounds, True
        policy = _Policy.of(stages, chosen, relaxed)
    return policy, rounds, False
