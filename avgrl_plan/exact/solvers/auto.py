"""`auto`: the cheapest method that narrows the bounds quickly.

It opens with value iteration, goes on to modified policy iteration, which only sweeps each policy's chain, and ends
with Howard's loop, to which it adds the guesses in `heuristics/`. Blocks that are done get no more work.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ...chains.accuracy import Accuracy
from ...chains.chain_solver import ROUGH_BUDGET, ChainSolver
from ...chains.equations import LinearMethod
from ...chains.problem import Problem
from ...chains.values import Values
from ...support.arrays import Indices
from ..blocks import finish_blocks
from ..certificate import Bounds, improve
from ..heuristics.early_dissection import dissection_is_cheaper, krylov_work
from ..heuristics.first_policy import headed_for_rewards
from ..heuristics.look_ahead import LookAhead
from ..heuristics.momentum import Momentum
from ..heuristics.rough_evaluation import allowed_residual, likely_width
from ..heuristics.work_budget import Allowance, WorkBudget
from ..history import History
from ..policy_evaluation import PolicyEvaluator
from ..solver import Iterate, Options, Solver
from .policy_iteration import policy_iteration
from .relative_value_iteration import relative_value_iteration
from .value_iteration import iterates

VALUE_ITERATION = Allowance(advance=10, per_digit=18, most=30)  # three backups to show a pace that beats swept chains
SWEEPS_ALONE = Allowance(advance=20, per_digit=60, most=60)  # a round to show a pace that beats elimination or Krylov
FEW_ACTIONS = 4  # a state; with more, sweeps of one chain are so much cheaper than backups that they always win
BOUNDS_OVERHEAD = 2  # sweeps that take as long as finding the bounds
ROUND_OVERHEAD = 6  # sweeps, for the bounds and for copying out the policy's chain
IDLE_ROUNDS = 3  # after which news is taken to be travelling too slowly
EARLY_ROUNDS = 8  # which settle most models, and in which no threshold is taken to creep


def auto(problem: Problem, options: Options) -> Iterate:
    solver = options.chain_solver_for(problem, ROUGH_BUDGET)
    opening = _value_iteration(problem, options) if solver.method == LinearMethod.SWEEPS else None
    if opening is not None and opening.bounds.closed:
        return opening
    if opening is not None:
        return _from(opening, solver, options.tolerance).after(opening.counts)
    policy, values = options.starting_point(problem)
    if not options.has_start:
        policy = headed_for_rewards(problem, policy)
    return _from(Iterate(policy, values, Bounds.unknown(problem)), solver, options.tolerance, options.has_start)


def _backup_work(problem: Problem) -> float:
    """In sweeps of one chain."""
    return problem.transitions.pairs / problem.transitions.states


def _value_iteration(problem: Problem, options: Options) -> Iterate | None:
    """With few actions and quick mixing nothing is faster. None if it came to nothing."""
    would_waste_a_policy = options.initial_policy is not None and options.initial_values is None
    if would_waste_a_policy or not 1 < _backup_work(problem) <= FEW_ACTIONS:
        return None
    budget = WorkBudget(VALUE_ITERATION)
    for iterate in iterates(problem, options, relative=True):
        budget.record(iterate.bounds.width.max(), _backup_work(problem) + BOUNDS_OVERHEAD)
        if budget.credit < 0:
            break
    return iterate if iterate.bounds.closed or budget.has_gained else None


def _from(start: Iterate, solver: ChainSolver, tolerance: float | None, is_informed: bool = False) -> Iterate:
    """Policy iteration of both kinds. The counts are of that alone."""
    problem, iterate = start.values.problem, start
    evaluator = PolicyEvaluator(problem, solver)
    if solver.method == LinearMethod.SWEEPS:
        iterate = _modified_policy_iteration(evaluator, iterate, tolerance, is_informed)
    if not _is_mostly_closed(problem, iterate.bounds):
        iterate = _rough_policy_iteration(evaluator, iterate, tolerance, is_informed)
    iterate = iterate._replace(counts=evaluator.counts, chain_solver=solver)
    if iterate.bounds.closed or not _is_mostly_closed(problem, iterate.bounds):
        return iterate

    def solve_rest(rest: Problem, policy: Indices) -> Iterate:
        its_solver = ChainSolver(rest, ROUGH_BUDGET)
        if solver.method != LinearMethod.SWEEPS:
            its_solver.method = LinearMethod.ELIMINATION
        return _from(Iterate(policy, Values.zero(rest), Bounds.unknown(rest)), its_solver, tolerance)

    return finish_blocks(iterate, iterate.bounds.open, solve_rest)


def _is_mostly_closed(problem: Problem, bounds: Bounds) -> bool:
    return np.diff(problem.blocks)[bounds.open].sum() < problem.transitions.states / 2


def _history_from(start: Iterate, is_informed: bool) -> History:
    """A rough evaluation would throw away what a given policy knows, so that one counts as settled."""
    if start.rates is not None:
        return History(start)
    width = likely_width(start.values.problem, start.policy)
    return History(start, width, switching_share=0.0 if is_informed else 1.0)


def _modified_policy_iteration(
    evaluator: PolicyEvaluator, start: Iterate, tolerance: float | None, is_informed: bool
) -> Iterate:
    """Go on while sweeps alone narrow the bounds quickly, even if they cannot evaluate some policy on the way.

    If that comes to nothing it is undone, since half-evaluated policies lead to awkward ones.
    """
    problem, iterate = evaluator.problem, start
    history = _history_from(start, is_informed)
    budget = WorkBudget(SWEEPS_ALONE, history.narrowest.max())
    while True:
        accuracy = Accuracy(problem, iterate.policy, tolerance)
        allowed = allowed_residual(history, eliminated=False)
        evaluated = evaluator.sweep(iterate.policy, iterate.values, accuracy, allowed, iterate.rates)
        backup, bounds = improve(evaluated.values, evaluated.policy, accuracy, evaluated.margin)
        history.record(evaluated, backup, bounds)
        iterate = Iterate(backup.policy, evaluated.values, bounds, rates=backup.own_rates)
        if _is_mostly_closed(problem, bounds):
            return iterate
        budget.record(bounds.width.max(), evaluated.sweeps + _backup_work(problem) + ROUND_OVERHEAD)
        # The first policy is often a silly one, such as never ordering.
        if history.finished or (budget.credit < 0 and history.rounds > 1):
            break
    if evaluated.succeeded:
        return iterate
    evaluator.stop_sweeping()
    return start if start.rates is None and not budget.has_gained else iterate


def _rough_policy_iteration(
    evaluator: PolicyEvaluator, start: Iterate, tolerance: float | None, is_informed: bool
) -> Iterate:
    """Stops early once most of the states are in blocks that are done."""
    problem, history = evaluator.problem, _history_from(start, is_informed)
    policy, values, rates = start.policy, start.values, start.rates
    look_ahead, momentum = LookAhead(), Momentum(problem.graph)
    useful_work = 0  # of Krylov iteration: what was done by the time that the bounds last halved
    while not history.finished:
        accuracy = Accuracy(problem, policy, tolerance)
        evaluated = evaluator.evaluate(policy, values, accuracy, partial(allowed_residual, history), rates)
        if evaluated is None:
            break
        policy, values = evaluated.policy, evaluated.values
        if history.idle_rounds >= IDLE_ROUNDS and not history.stalled_rounds and not momentum.is_leaping:
            assert evaluator.equations is not None
            values, policy = look_ahead.sweep(values, policy, evaluated.margin, evaluator.equations)
        backup, bounds = improve(values, policy, accuracy, evaluated.margin)
        history.record(evaluated._replace(values=values), backup, bounds)
        if _is_mostly_closed(problem, bounds):
            return Iterate(backup.policy, values, bounds)

        if not history.idle_rounds or evaluator.solver.method == LinearMethod.DISSECTION:
            useful_work = krylov_work(evaluator)
        if history.idle_rounds >= IDLE_ROUNDS and dissection_is_cheaper(
            evaluator, krylov_work(evaluator) - useful_work
        ):
            evaluator.solver.method = LinearMethod.DISSECTION
        policy = backup.policy
        if history.rounds > EARLY_ROUNDS:
            policy = momentum.next_policy(evaluated.policy, backup.policy)
        rates = backup.own_rates if policy is backup.policy and not history.stalled_rounds else None
    return history.best


SOLVER = Solver(
    auto,
    stops_at_several_gains=True,
    goes_on_in_long_floats=True,
    fallbacks=(relative_value_iteration, policy_iteration),
)
