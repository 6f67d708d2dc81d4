"""Bounds on the best payoff at stopping, where every policy stops in the end.

A node on no cycle follows from its successors. On cycles, a residual counts for as long as any policy can linger, which
no one knows beforehand; so each step is given a toll or a bonus that outweighs the residual.
"""

from __future__ import annotations

import numpy as np

from ...chains.accuracy import DIGITS, NEGLIGIBLE
from ...chains.problem import Problem
from ...graph.digraph import state_graph, strong_components
from ...graph.transitions import Transitions
from ...support.arrays import EPS, FEW_ROUNDINGS, TINY, Floats, Indices, Mask, grouped, lengths, owners
from ...support.jit import kernel
from ..counts import Counts
from ..total_reward import TotalReward, total_reward

# What is known of a node's gain. SLACK is the width that its bounds may have however small the gain is.
ROWS = 4
GAIN, LOWER, UPPER, SLACK = range(ROWS)
WIDEST = 5 * DIGITS  # of a gain: what its bounds may span with no tolerance, which leaves eight good digits
NARROWEST = 100 * NEGLIGIBLE  # of the smallest gain: what they may span however small the gain is
TOLL = 1e-20  # of the smallest gain: it stays negligible for 1e7 steps and more
PINNED = 1e-3  # of the width allowed: little enough beside nodes whose gain is a thousand times smaller
PINNED_WITH_TOLERANCE = 0.5  # every node is then allowed the same width
SMALLEST_TOLL = 1e-27  # of the largest gain: two floats can confirm no smaller residual


class Stopping:
    """What is known of each node's `worth`, and the `choice` of pairs that earns its lower bound.

    The weights of a pair that does not stop are in proportion to its probabilities, and may sum to as little as 1/2.
    """

    def __init__(
        self, transitions: Transitions, payoffs: Floats, smallest_gain: float, tolerance: float | None
    ) -> None:
        self._transitions, self._payoffs, self._smallest_gain, self._tolerance = (
            transitions,
            payoffs,
            smallest_gain,
            tolerance,
        )
        count, self._label = strong_components(state_graph(transitions))
        self._nodes, self._first_node = grouped(self._label, count)
        self.has_cycles = count < transitions.states
        self.choice, self.worth = transitions.first_pair[:-1].copy(), np.zeros((ROWS, transitions.states))
        self._on_cycles = np.array([np.full(transitions.states, -np.inf), np.full(transitions.states, np.inf)])
        self._learn()

    def narrow_in_floats(self) -> Counts:
        """With a toll on each step, values whose residual is less than it are a lower bound. A bonus gives an upper."""
        toll = max(TOLL * self._smallest_gain, SMALLEST_TOLL * abs(self._payoffs[GAIN]).max(), TINY / EPS)
        least, self.choice, rounds = _with_bonus(Problem.whole(self._transitions, self._payoffs[LOWER]), -toll, None)
        self._learn(least=least)
        if least is not None and not (self.certified.all() and self._tolerance):
            upper = _with_bonus(self._stopping_at(self._pinned()), toll, self.choice)
            self._learn(most=upper.values)
            rounds += upper.rounds
        return Counts(exit_rounds=rounds)

    def narrow_in_long_floats(self) -> Counts:
        from ..precise.certificates import least_payoff, most_payoff

        policy = self.choice
        for pinned in (self._pinned(), np.zeros(self._transitions.states, bool)):
            most, policy, counts = most_payoff(self._stopping_at(pinned), policy)
            policy = np.where(pinned, self.choice, policy)
            self._learn(most=most)
            if not self.certified.all():
                self.choice = policy.copy()
                self._learn(least=least_payoff(Problem.whole(self._transitions, self._payoffs[LOWER]), policy))
            if self.certified.all():
                break
        return counts

    def _pinned(self) -> Mask:
        """The nodes whose bounds are so close that no other node needs them closer."""
        share = PINNED_WITH_TOLERANCE if self._tolerance else PINNED
        return self.worth[UPPER] - self.worth[LOWER] <= share * self._allowed

    def _stopping_at(self, pinned: Mask) -> Problem:
        """The upper payoffs, with `pinned` nodes paid their upper bound at once.

        Those are often where the best gain is all but certain, and where a policy could linger longest.
        """
        transitions, node = self._transitions, owners(self._transitions.first_pair)
        stops = np.repeat(pinned[node], lengths(transitions.first_outcome))
        probability = np.where(stops, 0.0, transitions.probability)
        probability[transitions.first_outcome[:-1][pinned[node]]] = 1
        successor = np.where(stops, transitions.states - 1, transitions.successor)
        payoff = np.where(pinned[node], self.worth[UPPER, node], self._payoffs[UPPER])
        return Problem.whole(
            Transitions.of(transitions.first_pair, transitions.first_outcome, successor, probability), payoff
        )

    def _learn(self, least: Floats | None = None, most: Floats | None = None) -> None:
        """Take in bounds for the nodes on cycles; `least` must be what `choice` earns."""
        if least is not None:
            self._on_cycles[0] = least
        if most is not None:
            self._on_cycles[1] = np.minimum(self._on_cycles[1], most)
        components = (self._nodes, self._first_node, self._label)
        _work_backwards(self._transitions, self._payoffs, *components, self._on_cycles, self.choice, self.worth)
        floor = np.maximum(self.worth[SLACK], NARROWEST * self._smallest_gain)
        self._allowed = self._tolerance or np.maximum(WIDEST * abs(self.worth[GAIN]), floor)
        self.certified = self.worth[UPPER] - self.worth[LOWER] <= self._allowed


def _with_bonus(stopping: Problem, bonus: float, policy: Indices | None) -> TotalReward:
    """With a bonus on each step, and with the values rounded to its side."""
    rounding = np.sign(bonus) * FEW_ROUNDINGS
    reward = stopping.reward + bonus + rounding * abs(stopping.reward)
    reward[-1] = 0
    total = total_reward(stopping.transitions, reward, abs(bonus), policy)
    if total.values is None:
        return total
    return total._replace(values=total.values + rounding * abs(total.values))


@kernel
def _work_backwards(
    transitions: Transitions,
    payoffs: Floats,
    nodes: Indices,
    first: Indices,
    label: Indices,
    on_cycles: Floats,
    choice: Indices,
    worth: Floats,
) -> None:
    """Fill `worth` from the last strong component to the first.

    That settles a lone node. One on a cycle gets the worst and the best that can follow, narrowed by `on_cycles`.
    """
    value = np.zeros(ROWS)
    for component in range(1, len(first) - 1):
        members = nodes[first[component] : first[component + 1]]
        worst, best, slack = np.inf, -np.inf, np.inf
        for node in members:
            worth[:, node], upper_slack = -np.inf, 0.0
            for pair in range(transitions.first_pair[node], transitions.first_pair[node + 1]):
                outcomes = range(transitions.first_outcome[pair], transitions.first_outcome[pair + 1])
                value[:], size, total = 0.0, 0.0, 0.0
                for k in outcomes:
                    after = transitions.successor[k]
                    total += transitions.probability[k]
                    if label[after] != component:
                        worst = min(worst, payoffs[LOWER, pair] + worth[LOWER, after])
                        best = max(best, payoffs[UPPER, pair] + worth[UPPER, after])
                        slack = min(slack, payoffs[SLACK, pair] + worth[SLACK, after])
                        size += transitions.probability[k] * abs(worth[GAIN, after])
                        for row in range(ROWS):
                            value[row] += transitions.probability[k] * worth[row, after]
                for row in range(ROWS):
                    value[row] = payoffs[row, pair] + value[row] / total
                rounding = (len(outcomes) + 2) * EPS * size / total
                if value[UPPER] + rounding > worth[UPPER, node]:
                    worth[UPPER, node], upper_slack = value[UPPER] + rounding, value[SLACK]
                if len(members) == 1 and value[LOWER] - rounding > worth[LOWER, node]:
                    worth[GAIN, node], worth[LOWER, node] = value[GAIN], value[LOWER] - rounding
                    worth[SLACK, node], choice[node] = value[SLACK], pair
            worth[SLACK, node] = max(worth[SLACK, node], upper_slack)
        for node in members:
            if len(members) > 1:
                worth[LOWER, node], worth[UPPER, node], worth[SLACK, node] = (
                    on_cycles[0, node],
                    on_cycles[1, node],
                    slack,
                )
            worth[LOWER, node], worth[UPPER, node] = max(worth[LOWER, node], worst), min(worth[UPPER, node], best)
            if len(members) > 1:
                worth[GAIN, node] = (worth[LOWER, node] + worth[UPPER, node]) / 2
