"""The long-run variance of the reward: that of the total up to a time T, divided by T.

With X = reward − gain·duration for one decision, and h the bias of the state that follows, it is the mean of
X² + 2Xh for each unit of time. It is also the mean of the squared *surprise*, X + h less the bias of the state that
was left. The first loses its digits where large payments offset each other, and the second where the bias is huge.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..language.branching.branches import added
from ..language.expanding.pieces import Expander
from ..model.choices import Choices
from ..model.mdp import MDP
from ..support import progress
from ..support.arrays import Floats, Indices, lengths, offsets, owners, ranges, segment_slices

ONE_GAIN_WITHIN = 1e-7  # of the size of the rewards: gains that differ by less may be one
ONLY_ROUNDING = 1e-7  # of the sizes of the terms, as the bias is no more accurate


class _Outcomes(NamedTuple):
    choice: Indices
    chance: Floats
    successor: Indices
    excess: Floats  # the mean of X
    spread: Floats | float  # its variance, which an exponential time gives it


def long_run_variance(mdp: MDP, choices: Choices, rate: Floats, gain: Floats, bias: Floats) -> float:
    """`rate` is how often each choice is made. It is infinite if chance decides between unequal gains."""
    made = np.flatnonzero(rate)
    state, code, rate = choices.state[made], choices.code[made], rate[made]
    gains, squares = gain[state], 0.0
    by_products, by_surprises = np.zeros(2), np.zeros(2)  # each a sum and its error
    outcomes = _from_table if mdp.stages is None else _from_rules
    with np.errstate(all="ignore"):
        for choice, chance, successor, excess, spread in outcomes(mdp, state, code, float(gains[0])):
            weight, before, after = rate[choice] * chance, bias[state[choice]], bias[successor]
            square, carried = excess**2 + spread, 2 * excess * after
            squares += float(weight @ square)
            by_products += weight @ (square + carried), ONLY_ROUNDING * (weight @ (square + abs(carried)))
            surprise, doubt = excess + after - before, ONLY_ROUNDING * (abs(excess) + abs(after) + abs(before))
            by_surprises += weight @ (surprise**2 + spread), weight @ (doubt * (2 * abs(surprise) + doubt))
    if np.ptp(gains) > ONE_GAIN_WITHIN * max(abs(gains).max(), np.sqrt(squares / rate.sum())):
        return np.inf
    total, error = by_surprises if by_surprises[1] < by_products[1] else by_products
    return 0.0 if abs(total) <= error < np.inf else float(total)


def _from_table(mdp: MDP, state: Indices, code: Indices, gain: float) -> Iterator[_Outcomes]:
    transitions, pairs = mdp.transitions, mdp.space.pairs_taking(state, code)
    paid, duration, rate = mdp.outcome_rewards(), mdp.outcome_durations(), mdp.outcome_rates()
    counts = lengths(transitions.first_outcome)[pairs]
    for some, _, _ in segment_slices(offsets(counts)):
        outcomes, first = ranges(transitions.first_outcome[pairs[some]], counts[some])
        choice = some.start + owners(first)
        time: Floats | float = 1.0 if duration is None else duration[outcomes]
        spread = np.where(mdp.takes_random_time[pairs[choice]], ((rate[outcomes] - gain) * time) ** 2, 0)
        chance, successor = transitions.probability[outcomes], transitions.successor[outcomes]
        yield _Outcomes(choice, chance, successor, paid[outcomes] - gain * time, spread)


def _from_rules(mdp: MDP, state: Indices, code: Indices, gain: float) -> Iterator[_Outcomes]:
    """In a model in stages, each step takes one unit of time."""
    states = mdp.namespace.states
    for row, _, (outcomes, _, rate, _) in Expander(mdp.namespace.rules, states).of_pairs(states.cells_of(state), code):
        progress.report("finding the variance", row[0] / len(state))
        by_outcome = added(outcomes.lump_sum, outcomes.reward_rate)
        paid = rate[outcomes.pair] + (0 if by_outcome is None else by_outcome)
        yield _Outcomes(row[outcomes.pair], outcomes.weight, outcomes.successor, paid - gain, 0.0)
