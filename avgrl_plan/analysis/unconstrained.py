"""The long-run optimum with no limits: on the table, in stages or in fractions."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from .. import limits
from ..chains.endings import solver_states
from ..chains.problem import Problem
from ..errors import ModelError, NotApplicable, NotConverged, TooLarge, quoted, suggestion
from ..exact.catalogue import SOLVERS
from ..exact.counts import Counts
from ..exact.driver import optimise
from ..exact.heuristics.first_policy import greedy_policy
from ..exact.policy_values import PolicyValues
from ..exact.solver import Optimum, Options
from ..model.in_fractions import LARGEST_SIMPLE_DENOMINATOR, in_fractions
from ..model.mdp import MDP
from ..model.policy import Policy
from .failure import failure, failure_in_stages, failure_without_bounds
from .solution import Solution

if TYPE_CHECKING:
    from ..stages.stages import Stages


def checked_method(method: str) -> str:
    if (name := str(method).lower()) not in SOLVERS:
        raise ModelError(f"unknown method {quoted(method)}{suggestion(method, SOLVERS)}")
    return name


def solve_with(mdp: MDP, method: str, options: Options, exact: bool = False) -> Solution:
    """For callers that have their options already. A starting point is in terms of `Problem.of(mdp)`."""
    name = checked_method(method)
    if exact:
        return _solve_exactly(mdp, name, options)
    if mdp.stages is None or not SOLVERS[name].takes_stages:
        return _solve_expanded(mdp, name, options)
    return _solve_in_stages(mdp, mdp.stages, name, options)


def _solve_in_stages(mdp: MDP, stages: Stages, method: str, options: Options) -> Solution:
    from ..exact.staged.optimum import optimise_in_stages

    optimum, values, is_as_optimal_as_asked = optimise_in_stages(stages, options)
    if not is_as_optimal_as_asked and stages.origin.fits():
        try:
            return _solve_expanded(mdp, method, options, optimum.counts)
        except TooLarge:  # the estimate was wrong, and now that this is known the stages get more sweeps
            return _solve_in_stages(mdp, stages, method, options)
    if not optimum.certified.all():
        raise failure_in_stages(mdp, method, optimum, stages.origin.transitions())
    return Solution.of(mdp, method, Policy(mdp.space, codes=optimum.policy), optimum, values, mdp.start)


def _solve_expanded(mdp: MDP, method: str, options: Options, earlier: Counts | None = None) -> Solution:
    problem = Problem.of(mdp)
    try:
        optimum = optimise(problem, SOLVERS[method], options)
    except NotConverged as error:
        raise failure_without_bounds(mdp, problem, str(error)) from None
    if earlier is not None:
        optimum = optimum._replace(counts=earlier + optimum.counts)
    if not optimum.certified.all():
        raise failure(mdp, problem, method, optimum, options.tolerance)
    values = optimum.values or PolicyValues(problem, optimum.policy)
    return Solution.of(mdp, method, _policy_of(mdp, optimum), optimum, values, mdp.start)


def _policy_of(mdp: MDP, optimum: Optimum) -> Policy:
    return Policy(mdp.space, pairs=optimum.policy[: len(mdp.states)])


def resumed(options: Options, earlier: Solution, mdp: MDP) -> Options:
    """Start from an earlier solution, if its model has as many states and actions. Their names are not compared."""
    optimum = earlier.optimum
    if len(optimum.policy) != solver_states(mdp):
        return options
    if mdp.stages is not None or earlier.mdp.stages is not None:
        return replace(options, initial_values=earlier.relative_values)
    if not np.array_equal(earlier.mdp.first_pair, mdp.first_pair):
        return options
    return options.resuming(optimum)


def _solve_exactly(mdp: MDP, method: str, options: Options) -> Solution:
    """Floats find a policy, which fractions then confirm or improve."""
    exact = exact_model(mdp)
    from ..exact.precise.rational import solve_in_fractions

    problem = Problem.of(mdp)
    try:
        in_floats = optimise(problem, SOLVERS[method], replace(options, tolerance=None, optimality="gain"))
        policy, counts, warm_start = in_floats.policy, in_floats.counts, in_floats.warm_start
    except NotConverged:
        policy, counts, warm_start = greedy_policy(problem), Counts(), None
    values, exact_counts = solve_in_fractions(exact, policy)
    gain, certified = values.gain, np.ones(len(values.gain), bool)
    optimum = Optimum(values.policy, gain, gain, gain, certified, counts + exact_counts, warm_start=warm_start)
    return Solution.of(mdp, method, _policy_of(mdp, optimum), optimum, values, exact.start)


def exact_model(mdp: MDP) -> MDP:
    if len(mdp.states) > limits.EXACT_STATES:
        raise TooLarge(f"exact solving is limited to {limits.EXACT_STATES:,} states, not {len(mdp.states):,}")
    _require_exact_objective(exact := in_fractions(mdp))
    return exact


def _require_exact_objective(exact: MDP) -> None:
    """An expression is worked out in floats, and only a simple fraction can be told from its float."""
    if exact.objective_measure not in exact.definitions:
        return
    measure = exact.measures[exact.objective_measure]
    numbers = np.append(measure.rate.mean(exact.transitions), measure.lump_sum.mean(exact.transitions))
    if max(Fraction(number).denominator for number in numbers) > LARGEST_SIMPLE_DENOMINATOR:
        raise NotApplicable(f"{quoted(exact.objective_measure)} is not known exactly; write it under 'counts'")
