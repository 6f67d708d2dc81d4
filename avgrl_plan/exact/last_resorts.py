"""What policy iteration does when its bounds will not close: go on in long floats, or try the other methods."""

from __future__ import annotations

import numpy as np

from ..bellman.certificate import Answer
from ..bellman.problem import Problem
from ..errors import NotConverged
from .blocks import finish_blocks
from .multichain import Method

FINEST_TOLERANCE = 64  # units in the last place of the gain


def is_reachable(tolerance: float | None, gain: np.ndarray) -> bool:
    """Whether two floats can enclose the gain so closely."""
    return tolerance is None or not tolerance <= FINEST_TOLERANCE * np.spacing(abs(gain).max())


def persevere(answer: Answer, tolerance: float | None, others: tuple[Method, ...]) -> Answer:
    """Returns `answer` with an `obstacle` if nothing helps."""
    if answer.bounds.certified.all():
        return answer
    surely = np.fmax(np.fmax(answer.bounds.lower, -answer.bounds.upper), 0)
    if not is_reachable(tolerance, surely):
        return answer
    from ..precise.certificates import solve_blocks

    def in_long_floats(rest: Problem, policy: np.ndarray) -> Answer:
        found = solve_blocks(rest, tolerance, policy)
        return found._replace(steps=f"{answer.steps}, then {found.steps}")

    try:
        return finish_blocks(answer, ~answer.bounds.certified, in_long_floats)
    except NotConverged as error:
        obstacle = str(error)
    for method in others:
        other = method(answer.values.problem, tolerance)
        if other.bounds.certified.all():
            return other._replace(steps=f"{answer.steps}, then {other.steps}")
    return answer._replace(obstacle=obstacle)
