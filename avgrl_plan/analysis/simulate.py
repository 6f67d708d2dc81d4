"""`simulate`: sample paths of a policy."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError, NotApplicable
from ..incremental.sources.outcomes import Outcomes, draw_outcome, sample
from ..incremental.tables import draw_pair
from ..model.lottery import Lottery
from ..model.mdp import MDP, require_model
from ..parsing.arguments import whole_number
from ..support import progress
from ..support.arrays import EXACT_BELOW, INDEX, Floats, Indices, Mask
from ..support.jit import inline, lean_kernel
from .evaluate import resolved_policy
from .paths import Paths


def simulate(
    mdp: MDP, policy: Any = None, steps: int = 100, runs: int = 1, seed: int = 0, *, start: Any = None
) -> Paths:
    """Follow a policy for so many decisions, from the model's start or from the state `start`.

    `policy` is as for `evaluate`, and by default the optimal one. A time that is given by rates is drawn; any other
    duration is taken as it stands.
    """
    require_model(mdp)
    if mdp.runs_options:
        raise NotApplicable("a model of options keeps only their means; simulate a policy of the model's own actions")
    steps, runs = whole_number("steps", steps, 1, limits.SIMULATED_STEPS), whole_number("runs", runs, 1, limits.RUNS)
    if steps * runs > limits.SIMULATED_STEPS:
        raise ModelError(f"the runs may have at most {limits.SIMULATED_STEPS:,} steps in all")
    if policy is None:
        policy = "optimal"
    followed = resolved_policy(mdp, policy)
    lottery = followed if isinstance(followed, Lottery) else Lottery((1.0,), (followed,))
    chances, outcomes = [one.probabilities for one in lottery.policies], Outcomes.of(mdp)
    starting = np.flatnonzero(mdp.start) if start is None else np.array([mdp.states.position_of_given(start)])
    cumulative = np.cumsum(mdp.start[starting]) if start is None else np.ones(1)
    endless = np.zeros(0, bool) if mdp.timing.endless is None else mdp.timing.endless
    pair, outcome, successor = (np.zeros((runs, steps), INDEX) for _ in range(3))
    reward, stretch = np.zeros((runs, steps)), np.ones((runs, steps))
    for run, own_seed in enumerate(np.random.SeedSequence(whole_number("seed", seed, 0, EXACT_BELOW)).spawn(runs)):
        progress.report("simulating", run / runs)
        rng, timing_rng = map(np.random.default_rng, own_seed.spawn(2))  # apart, so that a longer run only adds steps
        drawn = chances[min(int(np.searchsorted(np.cumsum(lottery.probabilities), rng.random())), len(chances) - 1)]
        state = int(starting[np.searchsorted(cumulative, rng.random() * cumulative[-1], side="right")])
        _walk(outcomes, drawn, endless, state, pair[run], outcome[run], reward[run], successor[run], rng)
        if mdp.timing.exponential is not None:
            stretch[run] = np.where(mdp.takes_random_time[pair[run]], timing_rng.exponential(size=steps), 1)
    reward, duration = _timed(mdp, pair, outcome, mdp.sign * reward, stretch)
    return Paths(mdp, policy if isinstance(policy, str) else "", int(seed), pair, successor, reward, duration)


def _timed(mdp: MDP, pair: Indices, outcome: Indices, paid: Floats, stretch: Floats) -> tuple[Floats, Floats]:
    """The payments and durations, given how many times its mean each step took."""
    if (means := mdp.outcome_durations()) is None and mdp.timing.exponential is None:
        return paid, stretch
    mean = np.ones(paid.shape) if means is None else means[outcome]
    paid += mdp.outcome_rates()[outcome] * mean * (stretch - 1)
    if mdp.paid_once is not None:
        once = mdp.paid_once[pair]
        paid += np.where(np.cumsum(once != 0, axis=1) == 1, once, 0)
    return paid, mean * stretch


@lean_kernel
def _walk(
    outcomes: Outcomes,
    chances: Floats,
    endless: Mask,
    first_state: int,
    pairs: Indices,
    drawn: Indices,
    rewards: Floats,
    successors: Indices,
    rng: Any,
) -> None:
    """An action that never ends goes on, one unit of time a step."""
    state: Any = np.uint32(first_state)
    for step in range(len(pairs)):
        if step and len(endless) and endless[pairs[step - 1]]:
            pairs[step] = pairs[step - 1]
        else:
            pairs[step] = draw_pair(outcomes.first_pair, chances, state, rng)
        drawn[step], rewards[step], state = _outcome(outcomes, outcomes.walk, state, pairs[step], rng)
        successors[step] = state


@inline
def _outcome(outcomes: Outcomes, walk: Any, state: Any, pair: Any, rng: Any) -> tuple[Any, float, Any]:
    """With its reward and successor. In stages, outcomes have no numbers."""
    if walk is None:
        outcome = draw_outcome(outcomes, pair, rng)
        return np.uint32(outcome), outcomes.table[outcome]["reward"], outcomes.table[outcome]["successor"]
    step = sample(outcomes, state, pair, 1.0, rng)
    return np.uint32(0), step.reward, np.uint32(step.next_state)
