"""`solve`: the table of methods, and what is the same for all of them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..bellman.certificate import Answer
from ..bellman.evaluation import ChainEvaluation
from ..bellman.problem import Problem
from ..bellman.values import by_state
from ..errors import ModelError, NotConverged, quoted, suggestion
from ..graph.end_components import end_components
from ..model import MDP, require_model
from . import linear_program, policy_iteration, value_iteration
from .instants import without_instants
from .multichain import Certified, solve_by_components
from .solution import Solution, in_user_terms
from .tie_breaking import break_ties
from .unichain_policy import SeveralGains


class Method(NamedTuple):
    run: Callable[[Problem, float | None], Answer]
    notices_several_gains: bool  # if so, the model is taken apart only when that turns out to be needed


METHODS = {
    "auto": Method(policy_iteration.adaptive, True),
    "vi": Method(value_iteration.plain, False),
    "rvi": Method(value_iteration.relative, False),
    "pi": Method(policy_iteration.howard, True),
    "lp": Method(linear_program.linear_program, False),
}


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
    if exact:
        from .rational import solve_exactly

        return solve_exactly(
            mdp, name, lambda: _certify(without_instants(Problem.of(mdp)), METHODS[name], None)[0].policy
        )
    problem = Problem.of(mdp)
    try:
        with np.errstate(all="ignore"):  # an overflow leaves the bounds open, which is reported below
            found, settled = _certify(without_instants(problem), METHODS[name], tolerance)
    except NotConverged as error:
        raise NotConverged(str(error), *in_user_terms(mdp, *_crude_bounds(problem))) from None
    policy, gain, lower, upper = found[:4]
    if not found.acceptable or (tolerance is not None and not (upper - lower <= tolerance).all()):
        raise _failure(mdp, problem, name, found, tolerance)
    evaluation: ChainEvaluation | None = None
    if tolerance is None:
        with suppress(NotConverged):  # the gain stands even if the bias is beyond floating point
            policy, evaluation = break_ties(problem, policy, settled)
            if policy is not found.policy:
                lower = np.minimum(lower, evaluation.gain - (upper - lower))
        gain = np.where((lower <= 0) & (upper >= 0), 0, gain)
    return Solution(mdp, policy, gain, lower, upper, name, found.steps, evaluation)


def _certify(problem: Problem, method: Method, tolerance: float | None) -> tuple[Certified, bool]:
    """The answer, and whether it was found on the whole model at once."""
    components = None if method.notices_several_gains else end_components(problem.moves)
    whole = None
    if components is None or components.number == 1:
        try:
            policy, bounds, _, steps = method.run(problem, tolerance)
        except SeveralGains as discovery:
            components = discovery.components
        else:
            gain, lower, upper = (by_state(x, problem.blocks) for x in (bounds.gain, bounds.lower, bounds.upper))
            whole = Certified(policy, gain, lower, upper, bounds.acceptable, steps)
            if whole.acceptable:
                return whole, True
    components = components or end_components(problem.moves)
    if whole is not None and components.internal.all() and components.number == 1:
        return whole, True
    return solve_by_components(problem, components, method.run, tolerance), False


def _crude_bounds(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """No gain lies outside the rates of the pairs."""
    with np.errstate(all="ignore"):
        rates = problem.reward / problem.durations(np.arange(problem.moves.pairs))
    return np.full(problem.moves.states, np.nanmin(rates)), np.full(problem.moves.states, np.nanmax(rates))


def _failure(mdp: MDP, problem: Problem, method: str, found: Certified, tolerance: float | None) -> NotConverged:
    least, most = _crude_bounds(problem)
    lower, upper = in_user_terms(mdp, np.fmax(found.lower, least), np.fmin(found.upper, most))
    worst = int(np.argmax(upper - lower))
    if tolerance is not None and tolerance < 8 * np.spacing(abs(found.gain).max()):
        advice = "The tolerance is finer than floating point can express: loosen it, or ask for exact fractions."
    elif method != "auto":
        advice = "The model mixes too slowly for this method: use method 'auto'" + (
            "." if method == "pi" else " or 'pi'."
        )
    else:
        advice = (
            "Some states take too long to reach for floating point: loosen the tolerance, or ask for exact fractions."
        )
    known = f"the gain of state {quoted(mdp.states[worst])} is between {lower[worst]:.10g} and {upper[worst]:.10g}"
    return NotConverged(
        f"method '{method}' could not close its bounds: {known} ({found.steps}). {advice}", lower, upper
    )
