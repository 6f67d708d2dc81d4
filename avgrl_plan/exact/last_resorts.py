"""What policy iteration does when its bounds will not close: go on in long floats, or try the other methods."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays import Indices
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

    def go_on(solve: Callable[[Problem, Indices], Answer]) -> Answer:
        found = finish_blocks(answer, ~answer.bounds.certified, solve)
        return found._replace(steps=f"{answer.steps}, then {found.steps}")

    try:
        return go_on(lambda rest, policy: solve_blocks(rest, tolerance, policy))
    except NotConverged as error:
        obstacle = str(error)
    for method in others:
        found = go_on(lambda rest, policy, method=method: method(rest, tolerance))  # type: ignore[misc]
        if found.bounds.certified.all():
            return found
    return answer._replace(obstacle=obstacle)
