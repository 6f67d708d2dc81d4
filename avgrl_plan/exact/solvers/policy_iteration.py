"""Howard's policy iteration: evaluate the policy, improve it, and stop when the bounds meet."""

from __future__ import annotations

from ...chains.accuracy import Accuracy
from ...chains.chain_solver import THOROUGH_BUDGET
from ...chains.problem import Problem
from ..certificate import Bounds, improve
from ..history import History
from ..policy_evaluation import PolicyEvaluator
from ..solver import Iterate, Options, Solver


def policy_iteration(problem: Problem, options: Options) -> Iterate:
    policy, values = options.starting_point(problem)
    evaluator = PolicyEvaluator(problem, options.chain_solver_for(problem, THOROUGH_BUDGET))
    history = History(Iterate(policy, values, Bounds.unknown(problem)))
    while not history.finished:
        accuracy = Accuracy.of(problem, policy, options.tolerance)
        evaluated = evaluator.evaluate(policy, values, accuracy)
        if evaluated is None:
            break
        backup, bounds = improve(evaluated.values, evaluated.policy, accuracy, evaluated.margin)
        history.record(evaluated, backup, bounds)
        policy, values = backup.policy, evaluated.values
    return history.best._replace(counts=evaluator.counts, chain_solver=evaluator.chain_solver)


SOLVER = Solver(policy_iteration, stops_at_several_gains=True, goes_on_in_long_floats=True)
