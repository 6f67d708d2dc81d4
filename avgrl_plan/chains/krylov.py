"""Preconditioned BiCGSTAB (van der Vorst 1992).

scipy's version returns its last iterate, not its best, and its dot products wake BLAS threads that
crawl on a busy machine.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats
from ..support.jit import kernel

Map = Callable[[Floats], Floats]


PROGRESS = 10  # the factor by which the residual must fall for patience to be renewed
BLOWN_UP = 1e100  # a residual whose dot products are about to overflow


class Attempt(NamedTuple):
    solution: Floats
    reached: bool


def bicgstab(operator: Map, precondition: Map, right_side: Floats, patience: int) -> Attempt:
    """Seek x with |right_side − operator(x)| ≤ 1 everywhere; give up after `patience` steps without a tenfold gain."""
    residual = right_side.copy()
    solution = np.zeros(len(residual))
    best, best_size = solution.copy(), float(abs(residual).max())
    milestone, waited = best_size, 0
    while waited < patience:  # a breakdown restarts from the current iterate
        shadow, direction = residual.copy(), residual.copy()
        rho = _dot(shadow, residual)
        while waited < patience:
            waited += 1
            step = precondition(direction)
            image = operator(step)
            alpha = _ratio(rho, _dot(shadow, image))
            if _advance(alpha, step, image, solution, residual) <= 1:
                return Attempt(solution, True)
            step = precondition(residual)
            turn = operator(step)
            omega = _ratio(_dot(turn, residual), _dot(turn, turn))
            size = _advance(omega, step, turn, solution, residual)
            if size <= 1:
                return Attempt(solution, True)
            if not size < BLOWN_UP:
                return Attempt(best, False)
            if size < best_size:
                best[:], best_size = solution, size
            if size < milestone / PROGRESS:
                milestone, waited = size, 0
            previous, rho = rho, _dot(shadow, residual)
            if not (beta := _ratio(rho * alpha, previous * omega)):
                break
            direction -= omega * image
            direction *= beta
            direction += residual
    return Attempt(best, False)


def _dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i", a, b))


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0.0


@kernel
def _advance(length: float, step: Floats, image: Floats, solution: Floats, residual: Floats) -> float:
    size, total = 0.0, 0.0
    for i in range(len(step)):
        solution[i] += length * step[i]
        residual[i] -= length * image[i]
        size = max(size, abs(residual[i]))
        total += residual[i]
    return size if total == total else np.inf
