"""The optimal gain of a model in stages, with a policy."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...chains.accuracy import Accuracy
from ...model.choices import Choices
from ...stages.kernels import Margins
from ...stages.stages import Stages
from ...support import progress
from ...support.arrays import Floats, Indices
from ..certificate import Bounds, bounds_around
from ..counts import Counts
from ..solver import Optimum, Options
from .relaxation import Relaxed, relax, sweeps_allowed
from .staged_values import BIAS_ACCURACY, StagedValues

# Shares of the width that the bounds may have: for what is left of the sweeps, and for giving way to earlier actions.
SWEPT_SHARE, TIE_SHARE = 0.7, 0.1
TIE_ROOM = 100  # times the last width: the values are known no better, as their errors add up while the chain mixes
MOST_TIE_ROUNDS = 20  # policy iteration among tied actions seldom takes five
UNSETTLED_TIES = "the best policies have several recurrent classes, or mix too slowly for stages"


class StagedOptimum(NamedTuple):
    optimum: Optimum  # whose policy holds the codes of actions, not pairs
    values: StagedValues
    is_as_optimal_as_asked: bool


def optimise_in_stages(stages: Stages, options: Options) -> StagedOptimum:
    sample = stages.reward_sample
    accuracy = Accuracy(options.tolerance, sample, float(np.median(sample)))
    finest = accuracy if options.optimality == "gain" else Accuracy(None, sample, float(np.median(sample)))

    def wanted(gain: float) -> float:
        return SWEPT_SHARE * min(accuracy.aim(np.abs([gain]))[0], finest.aim(np.abs([gain]))[0])

    start = np.zeros(stages.states) if options.initial_values is None else options.initial_values
    relaxed = relax(stages.back_up, start, wanted, stages, sweeps_allowed(stages), "solving in stages")
    required = min(aim.required(np.abs([relaxed.gain]))[0] for aim in (accuracy, finest))
    margin = min(TIE_ROOM * max(relaxed.width, relaxed.error), TIE_SHARE * required) / stages.most_choices
    progress.report("choosing the actions")
    backed_up, codes, has_ties = stages.choose(relaxed.values, Margins(margin))
    assert codes is not None
    found = _Policy.of(stages, codes, backed_up - relaxed.values, relaxed.values)
    is_done, tie_rounds = bool(_bounds(relaxed, found, accuracy).certified.all()), 0
    if is_done and options.optimality == "bias":
        is_done = found.values.mixing_sweeps is not None
        if is_done and has_ties:
            found, tie_rounds, is_done = _break_ties(found, relaxed.values, margin)
        if not is_done:
            found.values.withhold_bias(UNSETTLED_TIES)
    bounds = _bounds(relaxed, found, accuracy)
    may_be_zero = options.tolerance is None and bounds.lower[0] <= 0 <= bounds.upper[0]
    gain = 0.0 if may_be_zero else bounds.gain
    optimum = Optimum(
        found.codes,
        gain=np.broadcast_to(gain, stages.states),
        lower=np.broadcast_to(bounds.lower, stages.states),
        upper=np.broadcast_to(bounds.upper, stages.states),
        certified=np.broadcast_to(bounds.certified, stages.states),
        counts=Counts(staged_sweeps=relaxed.sweeps, tie_rounds=tie_rounds),
        solver_fell_short=not relaxed.is_settled,
    )
    return StagedOptimum(optimum, found.values, is_done)


class _Policy(NamedTuple):
    codes: Indices
    least: float  # of its own rates
    most: float
    values: StagedValues

    @classmethod
    def of(cls, stages: Stages, codes: Indices, rates: Floats, values: Floats) -> _Policy:
        choices = Choices(np.arange(len(codes), dtype=codes.dtype), codes, np.broadcast_to(1.0, len(codes)))
        return cls(codes, rates.min(), rates.max(), StagedValues(stages, choices, values))


def _bounds(relaxed: Relaxed, policy: _Policy, accuracy: Accuracy) -> Bounds:
    """The upper one is from the values of the sweep before, which is as good: any values give bounds."""
    least, most = np.array([policy.least]), np.array([max(relaxed.most, policy.most)])
    return bounds_around((least + policy.most) / 2, 0.0, least, most, relaxed.error, relaxed.error, accuracy)


def _break_ties(policy: _Policy, values: Floats, margin: float) -> tuple[_Policy, int, bool]:
    """Among the actions that tie for these values, improve the bias: policy iteration on a reward of minus the values.

    The two kinds of value go through the stages together, as the parts of complex numbers.
    Also returns the further policies that were tried, and whether the last is the best.
    """
    stages = policy.values.stages
    for rounds in range(MOST_TIE_ROUNDS):
        if policy.values.mixing_sweeps is None or (second := policy.values.second_order(values)) is None:
            break
        progress.report("breaking ties")
        noise = BIAS_ACCURACY * policy.values.reward_scale
        backed_up, codes, _ = stages.choose(values + 1j * second.values, Margins(margin, noise / stages.most_choices))
        assert codes is not None
        advantage = backed_up.imag - values - second.values - second.most
        if advantage.max() <= 2 * noise:
            return policy, rounds, True
        policy = _Policy.of(stages, codes, backed_up.real - values, values)
    return policy, rounds, False
