"""`solve`: the table of methods, and what is the same for all of them."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from .. import limits
from ..bellman.certificate import INPUT_ROUNDING
from ..bellman.evaluation import ChainEvaluation, crude_input_noise
from ..bellman.problem import Problem
from ..bellman.values import by_state
from ..errors import ModelError, NotConverged, quoted, suggestion
from ..graph.end_components import end_components
from ..model import MDP, require_model
from . import linear_program, value_iteration
from .adaptive import adaptive
from .instants import without_instants
from .multichain import Findings, Method, solve_by_components
from .policy_iteration import howard
from .shortcuts import myopic_policy
from .solution import Solution, in_user_terms
from .tie_breaking import break_ties, follow, has_ties
from .unichain_policy import SeveralGains

METHODS: dict[str, Method] = {
    "auto": adaptive,
    "vi": value_iteration.plain,
    "rvi": value_iteration.relative,
    "pi": howard,
    "lp": linear_program.linear_program,
}
# These notice by themselves when a model must be taken apart, and may go on in fractions if floats fall short.
POLICY_ITERATIONS = ("auto", "pi")
RESCUED_STATES = 300


def solve(mdp: MDP, method: str = "auto", tolerance: float | None = None, exact: bool = False) -> Solution:
    """The optimal gain with bounds that enclose it, and a policy that attains it.

    A `tolerance` is the greatest distance allowed between the bounds. Without one the gain has at least
    eight good digits and no state's action can be improved. `exact` gives fractions.
    Raises `NotConverged` rather than return an answer that it cannot certify.
    """
    require_model(mdp)
    if (name := str(method).lower()) not in METHODS:
        raise ModelError(f"unknown method {quoted(method)}{suggestion(method, METHODS)}")
    if tolerance is not None and not (isinstance(tolerance, int | float | np.number) and 0 < tolerance < np.inf):
        raise ModelError(f"the tolerance must be a positive number, not {tolerance!r}")
    if exact and mdp.moves.states > limits.EXACT_STATES:
        raise ModelError(f"exact solving is limited to {limits.EXACT_STATES:,} states, not {mdp.moves.states:,}")
    problem, tolerance = Problem.of(mdp), None if exact else tolerance
    with np.errstate(all="ignore"):  # an overflow leaves the bounds open, which is reported below
        try:
            found, obstacle = _search(without_instants(problem), name, tolerance), None
        except NotConverged as error:
            lower, upper = _crude_bounds(problem)
            found, obstacle = Findings(myopic_policy(problem), lower, lower, upper, lower > upper, ""), str(error)
        if found.certified.all() and not exact:
            return _solution(mdp, problem, found, name, tolerance)
    reachable = tolerance is None or tolerance > 64 * np.spacing(abs(found.gain).max())
    if exact or (name in POLICY_ITERATIONS and reachable and mdp.moves.states <= RESCUED_STATES):
        from .rational import solve_exactly

        in_fractions = solve_exactly(mdp, name, found.policy, as_typed=exact)
        solution = in_fractions if exact else in_fractions.rounded()
        if tolerance is None or (solution.upper - solution.lower <= tolerance).all():
            return solution
    raise _failure(mdp, problem, name, found, obstacle, reachable)


def _search(problem: Problem, name: str, tolerance: float | None) -> Findings:
    """Solve the whole model at once if it has one gain; otherwise, or if its transient states hinder, by parts."""
    components = None if name in POLICY_ITERATIONS else end_components(problem.moves)
    found = None
    if components is None or components.number == 1:
        try:
            answer = METHODS[name](problem, tolerance)
        except SeveralGains as discovery:
            components = discovery.components
        else:
            bounds = answer.bounds
            parts = (bounds.gain, bounds.lower, bounds.upper, bounds.width <= bounds.required)
            gain, lower, upper, certified = (by_state(part, problem.blocks) for part in parts)
            may_tie = tolerance is None and (not bounds.closed or has_ties(answer))
            found = Findings(answer.policy, gain, lower, upper, certified, answer.steps, may_tie)
    if found is None or not found.certified.all():
        components = components or end_components(problem.moves)
        if found is None or components.number > 1 or not components.internal.all():
            found = solve_by_components(problem, components, METHODS[name], tolerance)
    return found._replace(certified=found.certified & (found.upper - found.lower <= (tolerance or np.inf)))


def _solution(mdp: MDP, problem: Problem, found: Findings, name: str, tolerance: float | None) -> Solution:
    """With no tolerance, break ties by bias, and widen the bounds for the rounding of the model's own numbers."""
    policy, gain, lower, upper = found[:4]
    evaluation: ChainEvaluation | None = None
    if tolerance is None:
        noise = crude_input_noise(problem.reward[policy], problem.time_of(policy), gain)
        with suppress(NotConverged):  # the gain stands even if the bias is beyond floating point
            if found.may_tie:
                policy, evaluation = break_ties(problem, policy)
            if noise is None:
                noise = (evaluation := evaluation or follow(problem, policy)).input_noise
        if evaluation is not None and policy is not found.policy:
            lower = np.minimum(lower, evaluation.gain - (upper - lower))
        noise = INPUT_ROUNDING * abs(gain) if noise is None else noise
        lower, upper = lower - noise, upper + noise
        gain = np.where((lower <= 0) & (upper >= 0), 0, gain)
    return Solution(mdp, policy, gain, lower, upper, name, found.steps, evaluation)


def _crude_bounds(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """No gain lies outside the rates of the pairs."""
    with np.errstate(all="ignore"):
        rates = problem.reward / problem.durations(np.arange(problem.moves.pairs))
    return np.full(problem.moves.states, np.nanmin(rates)), np.full(problem.moves.states, np.nanmax(rates))


def _failure(
    mdp: MDP, problem: Problem, method: str, found: Findings, obstacle: str | None, reachable: bool
) -> NotConverged:
    least, most = _crude_bounds(problem)
    lower, upper = in_user_terms(mdp, np.fmax(found.lower, least), np.fmin(found.upper, most))
    if not reachable:
        advice = "The tolerance is finer than floating point can express: loosen it, or ask for exact fractions."
    elif method != "auto":
        advice = "The model mixes too slowly for this method: use method 'auto'" + (
            "." if method == "pi" else " or 'pi'."
        )
    else:
        advice = (
            "Some states take too long to reach for floating point: loosen the tolerance, or ask for exact fractions."
        )
    worst = int(np.argmax(np.where(found.certified, -1, upper - lower)))
    known = f"the gain of state {quoted(mdp.states[worst])} is between {float(lower[worst])} and {float(upper[worst])}"
    return NotConverged(
        obstacle or f"method '{method}' could not close its bounds: {known} ({found.steps}). {advice}", lower, upper
    )
