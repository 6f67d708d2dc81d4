"""UCRL2 (Jaksch, Ortner and Auer 2010): act as if the most favourable plausible model were true.

It acts optimistically, but reports the gain and Q of the model that its counts make likeliest.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...errors import NotApplicable
from ...support.arrays import Floats, Indices, segment_max, segment_sum
from ...support.jit import inline
from ..rule import Rule, Task, Transition
from ..settings import Range

MOST_ENTRIES = 200_000  # pairs times states, all of which each sweep goes through
MOST_SWEEPS = 2_000  # for one episode, in case the optimistic model is periodic
REWARD_RADIUS, TRANSITION_RADIUS = 7 / 2, 14  # the paper's constants, in its inequalities 3 and 4
# Value iteration on the likeliest model goes on from the last checkpoint's values, so it can be brief.
REPORT_SWEEPS, REPORT_PRECISION = 200, 1e-5
REPORT_STEP = 0.75  # of a full one, without which a periodic model never settles


class Tables(NamedTuple):
    first_pair: Indices
    q: Floats
    gain: Floats
    optimistic_q: Floats
    visits: Floats
    episode_ends_at: Floats  # by pair: the count that ends this episode
    paid: Floats  # rewards scaled to [0, 1]
    arrivals: Floats  # by pair and next state
    optimistic: Floats
    likeliest: Floats
    ranking: Indices  # the states, from the least valuable up
    least_reward: float
    reward_span: float
    delta: float


def start(task: Task, delta: float = 0.05) -> Tables:
    if task.pairs * task.states > MOST_ENTRIES:
        raise NotApplicable(f"ucrl2 counts every pair by every state, and is limited to {MOST_ENTRIES:,} such counts")
    least_reward, reward_span = task.reward_range
    return Tables(
        first_pair=task.first_pair,
        q=np.zeros(task.pairs),
        gain=np.zeros(1),
        optimistic_q=np.zeros(task.pairs),
        visits=np.zeros(task.pairs),
        episode_ends_at=np.ones(task.pairs),
        paid=np.zeros(task.pairs),
        arrivals=np.zeros((task.pairs, task.states)),
        optimistic=np.zeros(task.states),
        likeliest=np.zeros(task.states),
        ranking=np.arange(task.states),
        least_reward=least_reward,
        reward_span=reward_span,
        delta=delta,
    )


def act(tables: Tables, state: int, rng: Any) -> Any:
    best = tables.first_pair[state]
    for pair in range(tables.first_pair[state], tables.first_pair[state + 1]):
        best = np.uint32(pair) if tables.optimistic_q[pair] > tables.optimistic_q[best] else best
    return best


def update(tables: Tables, step: Transition, alpha: float) -> None:
    tables.visits[step.pair] += 1
    tables.paid[step.pair] += (step.reward - tables.least_reward) / tables.reward_span
    tables.arrivals[step.pair, step.next_state] += 1
    if tables.visits[step.pair] >= tables.episode_ends_at[step.pair]:
        time = 0.0
        for pair in range(len(tables.q)):
            tables.episode_ends_at[pair] = tables.visits[pair] + max(tables.visits[pair], 1.0)
            time += tables.visits[pair]
        actions = len(tables.q) / len(tables.ranking)
        reward_width = REWARD_RADIUS * np.log(2 * len(tables.q) * time / tables.delta)
        move_width = TRANSITION_RADIUS * len(tables.ranking) * np.log(2 * actions * time / tables.delta)
        _iterate(tables, reward_width, move_width, time**-0.5)


def refresh(tables: Tables) -> None:
    seen = np.maximum(tables.visits, 1)
    values, first = tables.likeliest, tables.first_pair
    for _ in range(REPORT_SWEEPS):
        q = np.where(tables.visits > 0, (tables.paid + tables.arrivals @ values) / seen, values.min())
        rise = segment_max(q, first) - values
        values += REPORT_STEP * (rise - rise[0])
        if np.ptp(rise) < REPORT_PRECISION:
            break
    tables.q[:] = tables.reward_span * q
    tables.gain[0] = tables.least_reward + tables.reward_span * np.average(rise, weights=segment_sum(seen, first))


@inline
def _iterate(tables: Tables, reward_width: float, move_width: float, precision: float) -> None:
    """Extended value iteration. The radii are the square roots of the widths over a pair's count."""
    ranking, values, q = tables.ranking, tables.optimistic, tables.optimistic_q
    for _ in range(MOST_SWEEPS):
        for i in range(1, len(ranking)):  # the order changes little between sweeps
            while i and values[ranking[i]] < values[ranking[i - 1]]:
                ranking[i], ranking[i - 1] = ranking[i - 1], ranking[i]
                i -= 1
        for pair in range(len(q)):
            seen = max(tables.visits[pair], 1.0)
            q[pair] = min(1.0, tables.paid[pair] / seen + np.sqrt(reward_width / seen)) + values[ranking[-1]]
            movable = np.sqrt(move_width / seen) / 2  # probability taken from the worst states and given to the best
            for state in ranking:
                p = tables.arrivals[pair, state] / seen
                q[pair] -= max(p - movable, 0.0) * (values[ranking[-1]] - values[state])
                movable = max(movable - p, 0.0)
        least, most, floor = np.inf, -np.inf, values[ranking[0]]
        for state in range(len(values)):
            best = -np.inf
            for pair in range(tables.first_pair[state], tables.first_pair[state + 1]):
                best = max(best, q[pair])
            least, most = min(least, best - values[state]), max(most, best - values[state])
            values[state] = best - floor
        if most - least < precision:
            break


RULE = Rule(
    "ucrl2",
    "control",
    start,
    update,
    modes=("learn",),
    step_size=None,
    act=act,
    refresh=refresh,
    practical_states=60,
    ranges={"delta": Range(above=0, most=1)},
)
