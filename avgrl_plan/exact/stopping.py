"""Bounds on the best payoff at stopping, where every policy stops in the end.

A node on no cycle follows from its successors. On cycles, a residual counts for as long as any policy can linger, which
no one knows beforehand; so each step is given a toll or a bonus that outweighs the residual.
"""

from __future__ import annotations

import numpy as np

from ..arrays import EPS, Floats, Indices, Mask, grouped, lengths, owners
from ..bellman.certificate import DIGITS, NEGLIGIBLE
from ..bellman.chain_solver import TINY
from ..bellman.problem import Problem
from ..graph.digraph import state_graph, strong_components
from ..graph.moves import Moves
from ..jit import kernel
from .total_reward import total_reward

# What is known of a node's gain. SLACK is the width that its bounds may have however small the gain is.
GAIN, LOWER, UPPER, SLACK = range(4)
WIDEST = 5 * DIGITS  # of a gain: what its bounds may span with no tolerance, which leaves eight good digits
NARROWEST = 100 * NEGLIGIBLE  # of the smallest gain: what they may span however small the gain is
VALUE_ROUNDING = 4 * EPS  # for a few roundings of one number
TOLL = 1e-20  # of the smallest gain: it stays negligible for 1e7 steps and more
PINNED = 1e-3  # of the width allowed: little enough beside nodes whose gain is a thousand times smaller
PINNED_WITH_TOLERANCE = 0.5  # every node is then allowed the same width
SMALLEST_TOLL = 1e-27  # of the largest gain: two floats can confirm no smaller residual


class Stopping:
    """What is known of each node's `worth`, and the `choice` of pairs that earns its lower bound.

    The weights of a pair that does not stop are in proportion to its probabilities, and may sum to as little as 1/2.
    """

    def __init__(self, moves: Moves, payoffs: Floats, smallest_gain: float, tolerance: float | None) -> None:
        self._moves, self._payoffs, self._smallest_gain, self._tolerance = moves, payoffs, smallest_gain, tolerance
        count, self._label = strong_components(state_graph(moves))
        self._nodes, self._first_node = grouped(self._label, count)
        self.has_cycles = count < moves.states
        self.choice, self.worth = moves.first_pair[:-1].copy(), np.zeros((4, moves.states))
        self._on_cycles = np.array([np.full(moves.states, -np.inf), np.full(moves.states, np.inf)])
        self._learn()

    def narrow_in_floats(self) -> None:
        """With a toll on each step, values whose residual is less than it are a lower bound. A bonus gives an upper."""
        toll = max(TOLL * self._smallest_gain, SMALLEST_TOLL * abs(self._payoffs[GAIN]).max(), TINY / EPS)
        least, self.choice = _with_bonus(Problem.whole(self._moves, self._payoffs[LOWER]), -toll, None)
        self._learn(least=least)
        if least is not None and not (self.certified.all() and self._tolerance):
            self._learn(most=_with_bonus(self._stopping_at(self._pinned()), toll, self.choice)[0])

    def narrow_in_long_floats(self) -> str:
        from ..precise.certificates import least_payoff, most_payoff

        policy = self.choice
        for pinned in (self._pinned(), np.zeros(self._moves.states, bool)):
            most, policy, steps = most_payoff(self._stopping_at(pinned), policy)
            policy = np.where(pinned, self.choice, policy)
            self._learn(most=most)
            if not self.certified.all():
                self.choice = policy.copy()
                self._learn(least=least_payoff(Problem.whole(self._moves, self._payoffs[LOWER]), policy))
            if self.certified.all():
                break
        return steps

    def _pinned(self) -> Mask:
        """The nodes whose bounds are so close that no other node needs them closer."""
        share = PINNED_WITH_TOLERANCE if self._tolerance else PINNED
        return self.worth[UPPER] - self.worth[LOWER] <= share * self._allowed

    def _stopping_at(self, pinned: Mask) -> Problem:
        """The upper payoffs, with `pinned` nodes paid their upper bound at once.

        Those are often where the best gain is all but certain, and where a policy could linger longest.
        """
        moves, node = self._moves, owners(self._moves.first_pair)
        stops = np.repeat(pinned[node], lengths(moves.first_outcome))
        probability = np.where(stops, 0.0, moves.probability)
        probability[moves.first_outcome[:-1][pinned[node]]] = 1
        successor = np.where(stops, moves.states - 1, moves.successor)
        payoff = np.where(pinned[node], self.worth[UPPER, node], self._payoffs[UPPER])
        return Problem.whole(Moves.of(moves.first_pair, moves.first_outcome, successor, probability), payoff)

    def _learn(self, least: Floats | None = None, most: Floats | None = None) -> None:
        """Take in bounds for the nodes on cycles; `least` must be what `choice` earns."""
        if least is not None:
            self._on_cycles[0] = least
        if most is not None:
            self._on_cycles[1] = np.minimum(self._on_cycles[1], most)
        components = (self._nodes, self._first_node, self._label)
        _work_backwards(self._moves, self._payoffs, *components, self._on_cycles, self.choice, self.worth)
        floor = np.maximum(self.worth[SLACK], NARROWEST * self._smallest_gain)
        self._allowed = self._tolerance or np.maximum(WIDEST * abs(self.worth[GAIN]), floor)
        self.certified = self.worth[UPPER] - self.worth[LOWER] <= self._allowed


def _with_bonus(stopping: Problem, bonus: float, policy: Indices | None) -> tuple[Floats | None, Indices]:
    """The values with a bonus on each step, rounded to its side, and the policy."""
    side = np.sign(bonus)
    reward = stopping.reward + bonus + side * VALUE_ROUNDING * abs(stopping.reward)
    reward[-1] = 0
    values, policy = total_reward(stopping.moves, reward, abs(bonus), policy)
    return None if values is None else values + side * VALUE_ROUNDING * abs(values), policy


@kernel
def _work_backwards(
    moves: Moves,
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
    value = np.zeros(4)
    for component in range(1, len(first) - 1):
        members = nodes[first[component] : first[component + 1]]
        worst, best, slack = np.inf, -np.inf, np.inf
        for node in members:
            worth[:, node], upper_slack = -np.inf, 0.0
            for pair in range(moves.first_pair[node], moves.first_pair[node + 1]):
                outcomes = range(moves.first_outcome[pair], moves.first_outcome[pair + 1])
                value[:], size, total = 0.0, 0.0, 0.0
                for k in outcomes:
                    after = moves.successor[k]
                    total += moves.probability[k]
                    if label[after] != component:
                        worst = min(worst, payoffs[LOWER, pair] + worth[LOWER, after])
                        best = max(best, payoffs[UPPER, pair] + worth[UPPER, after])
                        slack = min(slack, payoffs[SLACK, pair] + worth[SLACK, after])
                        size += moves.probability[k] * abs(worth[GAIN, after])
                        for row in range(4):
                            value[row] += moves.probability[k] * worth[row, after]
                for row in range(4):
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
