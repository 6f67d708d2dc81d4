"""Among the policies with the optimal gain, find one that earns most on the way.

These are the second and third steps of multichain policy iteration (Veinott 1966; Puterman, section 10.3):
among the actions that keep the gain, improve the bias; among those that tie there too, the bias of the bias.
The last is what prefers staying put to paying for a move to an equally good class.
"""

from __future__ import annotations

from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from .. import progress
from ..arrays import Floats, Indices, frozen, lengths, owner_of, owners, segment_max, segment_sum
from ..bellman.advantages import Advantages, advantages, is_uncontested
from ..bellman.backup import back_up, gauss_seidel
from ..bellman.certificate import TIE, Goal
from ..bellman.float_chain import AIM, FloatChain, WarmStart, least_kept_gain
from ..bellman.problem import UNIT_DURATIONS, Problem
from ..errors import NotConverged
from ..graph.digraph import state_graph, sweep_orders
from ..graph.end_components import able_to_recur
from ..graph.moves import Moves
from ..graph.routing import spread_switches
from .policy_values import PolicyValues

MOST_ROUNDS = 200
PLAIN_ROUNDS = 3  # most models need no more; the others have corridors, along which news must be carried
# Large models have near-ties at every scale, so there the last step would triple the time and change only noise.
LAST_STEP_SIZE = 100_000  # outcomes
FAINT = 10  # times the residual: an advantage that is seldom mere noise
STICKY = 1e-9  # a chance of leaving so small that an action's whole effect can pass for a tie
SAME_BIAS = 10 * AIM  # of a typical reward: a difference that ties within the error of the bias can make


class Verdict(Enum):
    """What floats could show of a policy that attains the gain."""

    UNSURE = auto()
    UNIMPROVABLE = auto()  # no action is better by the policy's own bias
    BEST = auto()  # nor has another policy a greater bias, if the model is small enough to ask


class Ties(NamedTuple):
    pairs: Indices  # the policy's own among them
    faint: Indices  # those that seem a little better, which over a long wait may add up


def break_ties(problem: Problem, policy: Indices, start: WarmStart | None) -> tuple[PolicyValues, str]:
    """A policy with the same gain that no action improves, and what it took beyond floats.

    If even long floats are too dear, the policy still attains the gain, but its bias may be withheld.
    """
    values, verdict = _in_floats(PolicyValues(problem, policy, start))
    if verdict is Verdict.BEST:
        return values, ""
    from ..precise.long_values import LongValues

    indifference = min(Goal(problem, policy, None).tie * problem.shortest_duration[0], TIE * values.floats.scale)
    try:
        best = LongValues.with_best_bias(problem, values.policy, indifference)
    except NotConverged as error:
        if verdict is Verdict.UNSURE:
            values.withhold_bias(f"ordinary floats cannot rank the actions that attain the gain, and {error}")
        return values, ""
    return PolicyValues(problem, best.policy, long=best), f"ties broken by {best.evaluator.summary()}"


class _Trail:
    """The policies tried so far, all of which attain the gain."""

    def __init__(self, first: PolicyValues, least_gain: Floats) -> None:
        self.latest, self._least_gain, self._seen = first, least_gain, {first.policy.tobytes()}

    @property
    def is_long(self) -> bool:
        return len(self._seen) > PLAIN_ROUNDS

    def has_seen(self, policy: Indices) -> bool:
        return policy.tobytes() in self._seen

    def move_to(self, policy: Indices) -> bool:
        """False if the trail goes round in circles, or if the gain falls, by a loss too slow to see in one step."""
        if self.has_seen(policy) or len(self._seen) >= MOST_ROUNDS:
            return False
        self._seen.add(policy.tobytes())
        progress.report(f"breaking ties, round {len(self._seen)}")
        following = PolicyValues(self.latest.problem, policy, self.latest.floats.warm_start())
        if following.floats.gain is None or (following.floats.gain < self._least_gain).any():
            return False
        self.latest = following
        return True


def _in_floats(first: PolicyValues) -> tuple[PolicyValues, Verdict]:
    if first.floats.gain is None or first.floats.gain_noise is None:
        return first, Verdict.UNSURE
    trail = _Trail(first, least_kept_gain(first.floats.gain, first.floats.gain_noise))
    if (ties := _improve_bias(trail)) is None:
        return trail.latest, Verdict.UNSURE
    best = trail.latest
    if best.problem.moves.size > LAST_STEP_SIZE:
        return best, Verdict.BEST
    faint_tried = False
    while (detour := _improved_by_second_bias(trail.latest, ties.pairs, trail.is_long)) is not None:
        if trail.has_seen(detour) and not faint_tried:
            detour, faint_tried = _following_faint(trail.latest, ties), True
        if trail.has_seen(detour):  # nothing changed, or only among policies that tie
            return best, Verdict.UNIMPROVABLE if _has_sticky_rival(trail.latest, ties) else Verdict.BEST
        if not trail.move_to(detour) or (ties := _improve_bias(trail)) is None:
            break
        if _has_greater_bias(trail.latest.floats, best.floats):
            best, faint_tried = trail.latest, False
    return best, Verdict.UNIMPROVABLE


def _improve_bias(trail: _Trail) -> Ties | None:
    """Go on until no action is better. None if floats cannot tell."""
    while True:
        problem, policy, chain = trail.latest.problem, trail.latest.policy, trail.latest.floats
        if (relative := chain.relative_values) is None:
            return None
        if is_uncontested(problem, policy, chain, relative):
            return Ties(policy, policy[:0])
        if (found := advantages(problem, policy, chain, relative)) is None:
            return None
        better = _improved(problem.moves, found, policy, trail.is_long)
        if np.array_equal(better, policy):
            faint = found.tied & (found.amount > FAINT * found.residual)
            ties = Ties(np.flatnonzero(found.tied), np.flatnonzero(faint))
            return None if found.hide_ties(chain.scale) else ties
        if not trail.move_to(better):
            return None


def _following_faint(values: PolicyValues, ties: Ties) -> Indices:
    moves, policy = values.problem.moves, values.policy.copy()
    policy[owner_of(moves.first_pair, ties.faint)] = ties.faint
    return spread_switches(moves, ties.pairs, values.policy, policy)


def _has_sticky_rival(values: PolicyValues, ties: Ties) -> bool:
    rivals, moves = np.setdiff1d(ties.pairs, values.policy), values.problem.moves
    if not len(rivals):
        return False
    rows = moves.select(rivals)
    moving = rows.successor != np.repeat(owner_of(moves.first_pair, rivals), lengths(rows.first_outcome))
    leaving = segment_sum(rows.probability * moving, rows.first_outcome)
    return bool(((leaving > 0) & (leaving < STICKY)).any())


def _has_greater_bias(chain: FloatChain, other: FloatChain) -> bool:
    if chain.bias is None or other.bias is None:
        return True
    margin = chain.bias.error + other.bias.error + SAME_BIAS * chain.scale
    rise = chain.bias.values - other.bias.values
    return bool((rise > margin).any() and (rise >= -margin).all())


def _improved_by_second_bias(values: PolicyValues, tied: Indices, look_ahead: bool) -> Indices | None:
    """A tied action changes the bias only by changing the recurrent classes, so only those that can recur compete."""
    problem, policy, moves = values.problem, values.policy, values.problem.moves
    if len(tied) == len(policy):
        return policy
    competing = able_to_recur(moves, tied)
    competing[policy] = True
    if np.count_nonzero(competing) == len(policy):
        return policy
    if (bias := values.floats.bias) is None:
        return None
    paid = -bias.values[owners(moves.first_pair)] * problem.durations(np.arange(moves.pairs))
    waiting = replace(problem, reward=frozen(paid))
    chain = FloatChain(waiting.chain(policy))
    if chain.relative_values is None or (found := advantages(waiting, policy, chain, chain.relative_values)) is None:
        return None
    amount, margin = np.where(competing, found.amount, -np.inf), found.margin + SAME_BIAS * values.floats.scale
    return _improved(moves, found._replace(amount=amount, margin=margin), policy, look_ahead)


def _improved(moves: Moves, found: Advantages, policy: Indices, look_ahead: bool) -> Indices:
    surplus = frozen(np.where(found.tied, 0, found.amount))
    if not (surplus > 0).any():
        return policy
    better, none = policy.copy(), np.zeros(moves.states)
    best, own = np.empty((2, moves.states))
    if look_ahead:
        rise, margin = none.copy(), segment_max(found.margin, moves.first_pair)
        for order in sweep_orders(state_graph(moves, surplus > -np.inf), [0]):
            gauss_seidel(moves, surplus, UNIT_DURATIONS, none, margin, order, rise, better)
        back_up(0, moves.states, moves, surplus, UNIT_DURATIONS, rise, margin, better, best, own)
    if np.array_equal(better, policy):
        back_up(0, moves.states, moves, surplus, UNIT_DURATIONS, none, none, better, best, own)
    return better
