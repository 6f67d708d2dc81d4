"""The second estimator of the centered methods: the long-run mean of the first one's values."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...support.arrays import Floats
from ...support.jit import inline
from ..settings import POSITIVE

CENTERING_RANGES = {"beta": POSITIVE, "kappa": POSITIVE}


class Centering(NamedTuple):
    auxiliary: Floats
    offset: Floats
    beta: float  # 0: follow the first estimator's step size
    kappa: float


def start_centering(entries: int, beta: float | None, kappa: float | None) -> Centering:
    return Centering(np.zeros(entries), np.zeros(1), beta or 0.0, kappa or 1 / entries)


@inline
def center(centering: Centering, value: float, entry: int, next_entry: int, alpha: float, ratio: float) -> None:
    """A step of Differential TD in which `value` plays the reward, so that the offset plays the gain."""
    error = value - centering.offset[0] + centering.auxiliary[next_entry] - centering.auxiliary[entry]
    change = (centering.beta or alpha) * ratio * error
    centering.auxiliary[entry] += change
    centering.offset[0] += centering.kappa * change
