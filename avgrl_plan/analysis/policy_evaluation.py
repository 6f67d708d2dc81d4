"""The `Evaluation` of a policy or a lottery that has been read."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..chains.endings import padded
from ..chains.problem import Problem
from ..errors import NotApplicable, quoted
from ..exact.policy_values import PolicyValues
from ..model.choices import drawn_pairs
from ..model.in_fractions import simple_fractions
from ..model.lottery import Lottery
from ..model.mdp import MDP
from ..model.policy import Policy
from ..support.arrays import Floats, owners, segment_sum
from .by_state import as_reported
from .evaluation import Evaluation, ExactEvaluation, LotteryEvaluation
from .unconstrained import exact_model

if TYPE_CHECKING:
    from ..exact.staged.staged_values import StagedValues


def evaluation_of(mdp: MDP, policy: Policy | Lottery, name: str = "") -> Evaluation:
    if isinstance(policy, Lottery):
        parts = [evaluation_of(mdp, own) for own in policy.policies]
        return LotteryEvaluation.of(policy, parts, name)
    values = _values_of(mdp, policy)
    return Evaluation(mdp, policy, name, as_reported(mdp, values.gain, len(mdp.states)), values)


def in_fractions_too(evaluation: Evaluation) -> Evaluation:
    """A policy's probabilities count as the simplest fractions that round to them."""
    from ..exact.precise.rational import evaluate_in_fractions

    if isinstance(evaluation, LotteryEvaluation):
        raise NotApplicable("a lottery is not evaluated exactly, as its probabilities come from floats")
    mdp, exact = evaluation.mdp, exact_model(evaluation.mdp)
    chances = simple_fractions(evaluation.policy.probabilities)
    values = evaluate_in_fractions(exact, chances / segment_sum(chances, mdp.first_pair)[owners(mdp.first_pair)])
    gain = as_reported(mdp, values.gain, len(mdp.states))
    parts = mdp, evaluation.policy, evaluation.policy_name, gain, evaluation._values
    return ExactEvaluation(*parts, exact=values, start=exact.start)


def _values_of(mdp: MDP, policy: Policy) -> PolicyValues | StagedValues:
    if mdp.stages is not None:
        from ..exact.staged.staged_values import StagedValues

        return StagedValues(mdp.stages, policy.choices)
    problem, probabilities = Problem.of(mdp), policy.probabilities
    _refuse_mixed_endings(mdp, probabilities)
    return PolicyValues.of_mixture(problem, padded(probabilities, problem.transitions.pairs))


def _refuse_mixed_endings(mdp: MDP, probabilities: Floats) -> None:
    """A loop back to the state would draw again, unless all that is drawn between loops alike."""
    if (endless := mdp.timing.endless) is None:
        return
    loops = endless if mdp.paid_once is None else endless & (mdp.paid_once == 0)
    only_loops = segment_sum(np.where(loops, 0, probabilities), mdp.first_pair) == 0
    drawn = endless & drawn_pairs(probabilities, mdp.first_pair) & ~only_loops[owners(mdp.first_pair)]
    if drawn.any():
        state, _ = mdp.space.names_of(int(np.argmax(drawn)))
        raise NotApplicable(
            f"in state {quoted(state)} the policy draws between an action with no rate, "
            "which never ends, and others; give that action probability 0 or 1, or a rate back to its own state"
        )
