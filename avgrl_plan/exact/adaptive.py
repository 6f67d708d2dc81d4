"""`auto`: policy iteration that watches its own progress.

It is Howard's loop with four savings: a better first policy, evaluations only as accurate as the next
improvement needs, shortcuts when improvement is slow, and no more work on blocks that are done.
"""

from __future__ import annotations

import numpy as np

from ..arrays import INDEX, Indices, offsets
from ..bellman.certificate import Answer, Goal, improve
from ..bellman.problem import Problem
from ..bellman.values import by_state
from .evaluator import Evaluator
from .history import History
from .shortcuts import LookAhead, Momentum, head_for_rewards, myopic_policy


def adaptive(problem: Problem, tolerance: float | None) -> Answer:
    """Returns the best answer so far if the bounds will not close."""
    evaluator = Evaluator(problem, myopic_policy(problem), fill_budget=24)
    head_for_rewards(problem, evaluator.policy, evaluator.router)
    return _iterate(evaluator, tolerance)


def _iterate(evaluator: Evaluator, tolerance: float | None) -> Answer:
    problem, policy = evaluator.problem, evaluator.policy
    history = History(problem, policy)
    look_ahead, momentum = LookAhead(evaluator), Momentum(evaluator.router)
    rates = None  # the policy's own, when the last backup left them
    while not history.finished:
        goal = Goal(problem, policy, tolerance)
        margin = evaluator.evaluate(goal, history.leeway, rates)
        before = policy.copy()
        if history.idle >= 3 and not history.stalled and not momentum.leaping:
            look_ahead.sweep(margin)
        bounds = improve(evaluator.values, policy, goal, margin)
        history.record(bounds, evaluator)
        if 0 < np.diff(problem.blocks)[bounds.open].sum() < len(policy) / 2:
            return _finish_open_blocks(evaluator, evaluator.answer(bounds), tolerance)
        leapt = history.rounds > 8 and not history.finished and momentum.leap(before, policy)
        rates = None if leapt or history.stalled else bounds.own_rates
    return history.best


def _finish_open_blocks(evaluator: Evaluator, answer: Answer, tolerance: float | None) -> Answer:
    problem, is_open = evaluator.problem, answer.bounds.open
    states = np.flatnonzero(by_state(is_open, problem.blocks))
    pairs, first_pair = problem.pairs_of(states, np.ones(problem.moves.pairs, bool))
    rest = problem.restrict(states, offsets(np.diff(problem.blocks)[is_open]), pairs, first_pair)
    policy: Indices = (answer.policy[states] - problem.moves.first_pair[states] + first_pair[:-1]).astype(INDEX)
    finished = _iterate(Evaluator(rest, policy, fill_budget=24, used=evaluator.used), tolerance)
    answer.policy[states] = pairs[finished.policy]
    return answer._replace(bounds=answer.bounds.replacing(is_open, finished.bounds), steps=finished.steps)
