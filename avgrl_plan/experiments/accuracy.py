"""When a run counts as having reached the exact answer."""

from __future__ import annotations

import numpy as np

from ..incremental.setup import Setup
from ..model.mdp import reward_sample
from ..support.arrays import Floats, Indices, Mask

OPTIMAL = 1e-6  # of the exact gain: a policy that loses less differs from the best only where no run could tell
ZERO_GAIN = 1e-9  # of a typical reward. Errors are then relative to that reward, as nothing is within 1% of 0.


def yardstick(exact_gain: float, setup: Setup) -> float:
    """What errors are relative to."""
    if setup.mdp is None or setup.reward_range is None:
        return abs(exact_gain)
    sizes = abs(reward_sample(setup.mdp))
    typical = np.quantile(sizes[sizes > 0], 0.5, method="lower") if sizes.any() else max(map(abs, setup.reward_range))
    return abs(exact_gain) if abs(exact_gain) > ZERO_GAIN * typical else float(typical) or 1.0


def first_step_within(estimates: Floats, steps: Indices, exact_gain: float, allowed: float) -> Floats:
    """By run, the checkpoint from which its estimate stays within `allowed`; NaN if it ends outside."""
    within: Mask = abs(estimates - exact_gain) <= allowed
    staying = np.logical_and.accumulate(within[:, ::-1], axis=1).sum(axis=1)
    return np.append(steps, np.nan)[len(steps) - staying]
