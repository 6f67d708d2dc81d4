"""Howard's policy iteration: evaluate the policy, improve it, and stop when the bounds meet."""

from __future__ import annotations

from ..arrays import Indices
from ..bellman.certificate import Answer, Goal, improve
from ..bellman.problem import Problem
from .evaluator import Evaluator
from .history import History
from .shortcuts import myopic_policy


def howard(problem: Problem, tolerance: float | None, policy: Indices | None = None) -> Answer:
    """Returns the best answer so far if the bounds will not close."""
    policy = myopic_policy(problem) if policy is None else policy
    evaluator, history = Evaluator(problem, policy, fill_budget=250), History(problem, policy)
    while not history.finished:
        goal = Goal(problem, policy, tolerance)
        margin = evaluator.evaluate(goal)
        history.record(improve(evaluator.values, policy, goal, margin), evaluator)
    return history.best._replace(steps=evaluator.steps())
