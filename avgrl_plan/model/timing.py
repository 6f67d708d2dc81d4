"""How long a model's transitions take."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..support.arrays import Floats, Mask
from ..support.jit import inline
from .amounts import Amounts


@dataclass(frozen=True, eq=False)
class Timing:
    """Here and in every solver and learner, a duration of None means that each step takes one unit of time."""

    duration: Amounts | None = None  # the expected time
    exponential: Mask | None = None  # by pair: given by rates, so that its time is exponentially distributed
    # By pair: given by rates that are all 0, so that nothing follows. It is held as a loop of one unit of time.
    endless: Mask | None = None


@inline
def duration_of(duration: Floats | None, index: Any) -> float:
    """For kernels. numba compiles the two cases apart, so neither pays for the test."""
    if duration is None:
        return 1.0
    return duration[index]
