"""`auto`: the cheapest method that narrows the bounds quickly.

It opens with value iteration, goes on to modified policy iteration, which only sweeps each policy's chain, and ends
with Howard's loop. That has four savings: a better first policy, evaluations only as accurate as the next improvement
needs, shortcuts when improvement is slow, and no more work on blocks that are done.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Indices
from ..bellman.certificate import Answer, Bounds, Goal, improve
from ..bellman.chain_solver import Rung
from ..bellman.problem import Problem
from . import value_iteration
from .blocks import finish_blocks
from .evaluator import Evaluator
from .history import History
from .ledger import Ledger, Terms
from .shortcuts import LookAhead, Momentum, head_for_rewards, myopic_policy

FILL_BUDGET = 24  # operations an outcome; a rough evaluation by Krylov iteration costs about as much
VALUE_ITERATION = Terms(advance=10, per_digit=18, most=30)  # three backups to show a pace that beats swept chains
SWEEPS_ALONE = Terms(advance=20, per_digit=60, most=60)  # a round to show a pace that beats elimination or Krylov
FEW_ACTIONS = 4  # a state; with more, sweeps of one chain are so much cheaper than backups that they always win
BACKUP_OVERHEAD = 2  # sweeps, for the bounds
ROUND_OVERHEAD = 6  # sweeps, for the bounds and for copying out the policy's chain
IDLE_ROUNDS = 3  # after which news is taken to be travelling too slowly
EARLY_ROUNDS = 8  # which settle most models, and in which no threshold is taken to creep


def adaptive(problem: Problem, tolerance: float | None) -> Answer:
    """Returns the best answer so far if the bounds will not close."""
    evaluator = Evaluator(problem, myopic_policy(problem), FILL_BUDGET)
    opening = _value_iteration(problem, tolerance) if evaluator.solver.rung == Rung.SWEEPS else None
    if opening is None:
        head_for_rewards(problem, evaluator.policy, evaluator.router)
        return _iterate(evaluator, tolerance, None)
    if opening.bounds.closed:
        return opening
    evaluator.policy[:], evaluator.values = opening.policy, opening.values
    answer = _iterate(evaluator, tolerance, opening.bounds)
    return answer._replace(steps=f"{opening.steps}, then {answer.steps}")


def _backup_work(problem: Problem) -> float:
    return problem.moves.pairs / problem.moves.states


def _value_iteration(problem: Problem, tolerance: float | None) -> Answer | None:
    """With few actions and quick mixing nothing is faster. None if it came to nothing."""
    if not 1 < _backup_work(problem) <= FEW_ACTIONS:
        return None
    ledger = Ledger(VALUE_ITERATION)
    for answer in value_iteration.answers(problem, tolerance, relative=True):
        ledger.record(answer.bounds.width.max(), _backup_work(problem) + BACKUP_OVERHEAD)
        if ledger.credit < 0:
            break
    return answer if answer.bounds.closed or ledger.has_gained else None


def _iterate(evaluator: Evaluator, tolerance: float | None, bounds: Bounds | None) -> Answer:
    """`bounds` are those of the last backup of the evaluator's values, if there was one."""
    if evaluator.solver.rung == Rung.SWEEPS:
        bounds = _modified_policy_iteration(evaluator, tolerance, bounds)
    if bounds is None or not _is_mostly_closed(evaluator.problem, bounds):
        answer = _policy_iteration(evaluator, tolerance, bounds)
    else:
        answer = evaluator.answer(bounds)
    if answer.bounds.closed or not _is_mostly_closed(evaluator.problem, answer.bounds):
        return answer

    def solve(rest: Problem, policy: Indices) -> Answer:
        successor = Evaluator(rest, policy, FILL_BUDGET, evaluator.used)
        if evaluator.solver.rung > Rung.SWEEPS:
            successor.solver.rung = Rung.DIRECT
        return _iterate(successor, tolerance, None)

    return finish_blocks(answer, answer.bounds.open, solve)


def _is_mostly_closed(problem: Problem, bounds: Bounds) -> bool:
    return 2 * np.diff(problem.blocks)[bounds.open].sum() < problem.moves.states


def _modified_policy_iteration(evaluator: Evaluator, tolerance: float | None, bounds: Bounds | None) -> Bounds | None:
    """Go on while sweeps alone narrow the bounds quickly, even if they cannot evaluate some policy on the way.

    If that comes to nothing it is undone, since half-evaluated policies lead to awkward ones.
    """
    problem, policy, solver = evaluator.problem, evaluator.policy, evaluator.solver
    first_policy, history = policy.copy(), History(problem, policy, bounds)
    ledger = Ledger(SWEEPS_ALONE, history.narrowest.max())
    from_scratch = bounds is None
    while True:
        goal, sweeps = Goal(problem, policy, tolerance), solver.sweeps
        margin = evaluator.sweep(goal, history.leeway, bounds.own_rates if bounds else None)
        bounds = improve(evaluator.values, policy, goal, margin)
        history.record(bounds, evaluator)
        if _is_mostly_closed(problem, bounds):
            return bounds
        ledger.record(bounds.width.max(), solver.sweeps - sweeps + _backup_work(problem) + ROUND_OVERHEAD)
        # The first policy is often a silly one, such as never ordering.
        if history.finished or (ledger.credit < 0 and history.rounds > 1):
            break
    if evaluator.succeeded:
        return bounds
    evaluator.stop_sweeping()
    if from_scratch and not ledger.has_gained:
        policy[:], bounds = first_policy, None
        evaluator.values.reset()
    return bounds


def _policy_iteration(evaluator: Evaluator, tolerance: float | None, bounds: Bounds | None) -> Answer:
    """Stops early once most of the states are in blocks that are done."""
    problem, policy = evaluator.problem, evaluator.policy
    history = History(problem, policy, bounds)
    look_ahead, momentum = LookAhead(evaluator), Momentum(evaluator.router)
    rates = bounds.own_rates if bounds else None  # the policy's own, when the last backup left them
    while not history.finished:
        goal = Goal(problem, policy, tolerance)
        margin = evaluator.evaluate(goal, history.leeway, rates)
        before = policy.copy()
        if history.idle >= IDLE_ROUNDS and not history.stalled and not momentum.leaping:
            look_ahead.sweep(margin)
        bounds = improve(evaluator.values, policy, goal, margin)
        history.record(bounds, evaluator)
        if _is_mostly_closed(problem, bounds):
            return evaluator.answer(bounds)
        if history.idle >= IDLE_ROUNDS:
            evaluator.dissect_if_cheaper()
        elif not history.idle:
            evaluator.solver.krylov_work = 0
        leapt = history.rounds > EARLY_ROUNDS and not history.finished and momentum.leap(before, policy)
        rates = None if leapt or history.stalled else bounds.own_rates
    return history.best._replace(steps=evaluator.steps())
