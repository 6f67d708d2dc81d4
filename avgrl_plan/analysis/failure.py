"""Why `solve` could not certify an answer, and what to try."""

from __future__ import annotations

import numpy as np

from ..chains.problem import Problem, as_rates
from ..display.steps import steps_in_words
from ..errors import NotConverged, quoted
from ..exact.catalogue import SOLVERS
from ..exact.last_resorts import is_reachable
from ..exact.solver import Optimum, Solver
from ..model.mdp import MDP
from ..support.arrays import Floats
from .solution import in_user_terms

TOLERANCE_ROOM = 3  # times the width reached; the end components take up to half of a tolerance


def failure_without_bounds(mdp: MDP, problem: Problem, cause: str) -> NotConverged:
    return NotConverged(cause, *in_user_terms(mdp, *_crude_bounds(problem)))


def failure(mdp: MDP, problem: Problem, method: str, optimum: Optimum, tolerance: float | None) -> NotConverged:
    least, most = _crude_bounds(problem)
    lower, upper = in_user_terms(mdp, np.fmax(optimum.lower, least), np.fmin(optimum.upper, most))
    worst = int(np.argmax(np.where(optimum.certified[: len(lower)], -1, upper - lower)))
    known = f"the gain of state {quoted(mdp.states[worst])} is between {float(lower[worst])} and {float(upper[worst])}"
    advice = _advice(SOLVERS[method], optimum, tolerance, np.clip(0, lower, upper))
    message = f"method '{method}' could not close its bounds: {known} ({steps_in_words(optimum.counts)}). {advice}"
    return NotConverged(message, lower, upper)


def failure_in_stages(mdp: MDP, method: str, optimum: Optimum, transitions: float) -> NotConverged:
    lower, upper = in_user_terms(mdp, optimum.lower, optimum.upper)
    if optimum.solver_fell_short:
        advice = (
            "The model has several gains, or mixes too slowly for stages, and at about "
            f"{transitions:.2g} transitions it is too large to expand. "
            "Narrow its variables' ranges."
        )
    else:
        enough = TOLERANCE_ROOM * (upper[0] - lower[0])
        advice = f"Rounding allows no more in stages: a tolerance of {enough:.1g} can be met."
    known = f"every state's gain is between {float(lower[0])} and {float(upper[0])} ({steps_in_words(optimum.counts)})"
    return NotConverged(f"method '{method}' could not close its bounds: {known}. {advice}", lower, upper)


def _crude_bounds(problem: Problem) -> tuple[Floats, Floats]:
    """No gain lies outside the rates of the pairs."""
    with np.errstate(all="ignore"):
        rates = as_rates(problem.reward, problem.duration)
    states = problem.transitions.states
    return np.full(states, np.nanmin(rates)), np.full(states, np.nanmax(rates))


def _advice(solver: Solver, optimum: Optimum, tolerance: float | None, least_gain: Floats) -> str:
    if not is_reachable(tolerance, least_gain):
        return "The tolerance is finer than floating point can express: loosen it, or ask for exact fractions."
    if optimum.obstacle:
        other = "" if solver.fallbacks else "Try method 'auto', which has more ways to go on. "
        return (
            f"Some states take too long to reach for ordinary floats, and {optimum.obstacle}. {other}"
            "Narrow the ranges of the model's variables, which shortens the longest waits too."
        )
    if optimum.solver_fell_short and not solver.goes_on_in_long_floats:
        return "The model mixes too slowly for this method: use method 'auto' or 'pi'."
    enough = TOLERANCE_ROOM * (optimum.upper - optimum.lower).max()
    return f"Rounding adds up along the model's longest paths: a tolerance of {enough:.1g} can be met."
