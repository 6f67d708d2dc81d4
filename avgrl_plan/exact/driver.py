"""`solve`: the table of methods, and what is the same for all of them."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from .. import limits
from ..bellman.certificate import INPUT_ROUNDING, Answer
from ..bellman.float_chain import SAME_GAIN, WarmStart
from ..bellman.problem import Problem
from ..bellman.values import by_state
from ..errors import ModelError, NotConverged, quoted, suggestion
from ..graph.end_components import end_components
from ..model import MDP, require_model
from . import linear_program, value_iteration
from .adaptive import adaptive
from .instants import without_instants
from .last_resorts import is_reachable, persevere
from .multichain import Findings, Method, solve_by_components
from .policy_iteration import howard
from .shortcuts import myopic_policy
from .solution import Solution, in_user_terms
from .tie_breaking import break_ties
from .unichain_policy import SeveralGains

METHODS: dict[str, Method] = {
    "auto": adaptive,
    "vi": value_iteration.plain,
    "rvi": value_iteration.relative,
    "pi": howard,
    "lp": linear_program.linear_program,
}
# These notice by themselves when a model must be taken apart.
POLICY_ITERATIONS = ("auto", "pi")
# These go on in long floats if their bounds will not close, and then with the methods listed.
LAST_RESORTS: dict[str, tuple[Method, ...]] = {"auto": (value_iteration.relative, howard), "pi": (), "lp": ()}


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
            found = _search(without_instants(problem), name, tolerance)
        except NotConverged as error:
            if not exact:
                raise NotConverged(str(error), *in_user_terms(mdp, *_crude_bounds(problem))) from None
            found = None
        if exact or found is None:
            from .rational import solve_exactly

            return solve_exactly(mdp, name, found.policy if found else myopic_policy(problem))
        if not found.certified.all():
            raise _failure(mdp, problem, name, found, tolerance)
        if tolerance is not None:
            return Solution(mdp, found.policy, found.gain, found.lower, found.upper, name, found.steps)
        return _settled(mdp, problem, found, name)


def _search(problem: Problem, name: str, tolerance: float | None) -> Findings:
    """Solve the whole model at once if it has one gain; otherwise, or if its transient states hinder, by parts."""

    def finished(answer: Answer) -> Answer:
        return persevere(answer, tolerance, LAST_RESORTS[name]) if name in LAST_RESORTS else answer

    components = None if name in POLICY_ITERATIONS else end_components(problem.moves)
    answer = None
    if components is None or components.number == 1:
        try:
            answer = METHODS[name](problem, tolerance)
        except SeveralGains as discovery:
            components = discovery.components
    if answer is not None and answer.bounds.certified.all():
        found = _of_whole_model(answer)
    else:
        components = components or end_components(problem.moves)
        if answer is not None and components.number == 1 and components.internal.all():
            found = _of_whole_model(finished(answer))
        else:
            found = solve_by_components(problem, components, lambda *task: finished(METHODS[name](*task)), tolerance)
    return found._replace(certified=found.certified & (found.upper - found.lower <= (tolerance or np.inf)))


def _of_whole_model(answer: Answer) -> Findings:
    bounds, blocks = answer.bounds, answer.values.problem.blocks
    gain, lower, upper, certified = (
        by_state(part, blocks) for part in (bounds.gain, bounds.lower, bounds.upper, bounds.certified)
    )
    start = WarmStart(answer.values, answer.solver) if bounds.closed else None
    return Findings(
        answer.policy, gain, lower, upper, certified, answer.steps, answer.obstacle, not certified.all(), start
    )


def _settled(mdp: MDP, problem: Problem, found: Findings, name: str) -> Solution:
    """Break ties by bias, and widen the bounds for the rounding of the model's own numbers."""
    values, further_steps = break_ties(problem, found.policy, found.start)
    gain, lower, upper = found.gain, found.lower, found.upper
    noise = INPUT_ROUNDING * abs(gain)
    with suppress(NotConverged):  # the certificate stands even if the policy cannot be evaluated
        if values.policy is not found.policy:  # a tie may have cost a little
            lower = np.minimum(lower, values.gain - SAME_GAIN * abs(values.gain))
        gain, noise = values.gain.clip(found.lower, upper), values.input_noise
    lower, upper = lower - noise, upper + noise
    gain = np.where((lower <= 0) & (upper >= 0), 0, gain)
    steps = f"{found.steps}; {further_steps}" if further_steps else found.steps
    return Solution(mdp, values.policy, gain, lower, upper, name, steps, values)


def _crude_bounds(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """No gain lies outside the rates of the pairs."""
    with np.errstate(all="ignore"):
        rates = problem.reward / problem.durations(np.arange(problem.moves.pairs))
    return np.full(problem.moves.states, np.nanmin(rates)), np.full(problem.moves.states, np.nanmax(rates))


def _failure(mdp: MDP, problem: Problem, method: str, found: Findings, tolerance: float | None) -> NotConverged:
    least, most = _crude_bounds(problem)
    lower, upper = in_user_terms(mdp, np.fmax(found.lower, least), np.fmin(found.upper, most))
    worst = int(np.argmax(np.where(found.certified[: len(lower)], -1, upper - lower)))
    known = f"the gain of state {quoted(mdp.states[worst])} is between {float(lower[worst])} and {float(upper[worst])}"
    advice = _advice(method, found, tolerance, np.clip(0, lower, upper))
    return NotConverged(
        f"method '{method}' could not close its bounds: {known} ({found.steps}). {advice}", lower, upper
    )


def _advice(method: str, found: Findings, tolerance: float | None, least_gain: np.ndarray) -> str:
    if not is_reachable(tolerance, least_gain):
        return "The tolerance is finer than floating point can express: loosen it, or ask for exact fractions."
    if found.obstacle:
        other = "" if method == "auto" else "Try method 'auto', which has more ways to go on. "
        return (
            f"Some states take too long to reach for ordinary floats, and {found.obstacle}. {other}"
            "Narrow the ranges of the model's variables, which shortens the longest waits too."
        )
    if found.open_within and method not in LAST_RESORTS:
        return "The model mixes too slowly for this method: use method 'auto' or 'pi'."
    enough = 3 * (found.upper - found.lower).max()  # the components take up to half of a tolerance
    return f"Rounding adds up along the model's longest paths: a tolerance of {enough:.1g} can be met."
