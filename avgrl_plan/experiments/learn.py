"""`learn` and `plan`."""

from __future__ import annotations

from typing import Any

from ..incremental.catalogue import DEFAULT_RULE
from ..incremental.rule import Rule
from .preparation import unless_diverged
from .runs import Runs
from .simulation import subject_of, trial_on


def learn(
    mdp: Any,
    algorithm: str | Rule = DEFAULT_RULE,
    *,
    steps: int | None = None,
    runs: int = 1,
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
    states: Any = None,
    actions: Any = None,
    start: Any = None,
    policy_curve: bool = False,
    **settings: Any,
) -> Runs:
    """Run a method along one trajectory of the model, `runs` times, and score it against the exact answer.

    In place of a model, give a Gymnasium environment, a `Simulator` or its name, or a function
    `(state, action, rng) -> (reward, next_state)` with `actions` and `states` or `start`.

    `settings` are the method's own, such as `alpha`, `eta` and `epsilon`. `features` is an array with a row for each
    state, a function, `Tiles`, or expressions. A prediction method evaluates `policy` (default: the optimal one), and
    any off-policy method may follow a `behaviour`. By default `steps` grows with the model. `policy_curve` evaluates
    the policy exactly at each checkpoint. Raises `NotApplicable` if an assumption of the method is broken and
    `Diverged` if a run diverges, unless `force` is set.
    """
    subject = subject_of(mdp, states=states, actions=actions, start=start)
    trial = trial_on(subject, "learn", algorithm, steps, settings, force)
    return unless_diverged(trial.run(runs, seed, workers, policy_curve), trial.setup.rule, force)


def plan(
    model: Any,
    algorithm: str | Rule = DEFAULT_RULE,
    *,
    steps: int | None = None,
    runs: int = 1,
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
    states: Any = None,
    actions: Any = None,
    policy_curve: bool = False,
    **settings: Any,
) -> Runs:
    """Like `learn`, but `search` picks each pair to sample: "uniform", "sweep", "on-policy" or "prioritised".

    `sampling` weighs the states in a uniform search. `model` may be a function
    `(state, action, rng) -> (reward, next_state)`, with `states` and `actions`.
    """
    trial = trial_on(subject_of(model, states=states, actions=actions), "plan", algorithm, steps, settings, force)
    return unless_diverged(trial.run(runs, seed, workers, policy_curve), trial.setup.rule, force)
