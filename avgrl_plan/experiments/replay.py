"""`replay`: run a method over logged transitions."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from ..arrays import Floats
from ..errors import ModelError
from ..incremental.rule import Rule
from ..incremental.sampling import log_world
from ..incremental.setup import Setup
from .logs import Log, read_log
from .methods import DEFAULT_STEPS, finished, refuse, rule_for, split_policies
from .runs import Runs
from .trial import Trial, whole_number
from .yardstick import Yardstick


def replay(
    log: Log | str | Path,
    algorithm: str | Rule = "differential-q",
    *,
    passes: int | None = None,
    seed: int = 0,
    force: bool = False,
    **settings: Any,
) -> Runs:
    """Run a method through a log in order, `passes` times: by default enough for two million updates.

    A prediction method estimates the gain of `policy`. The behaviour probabilities are the log's own column or,
    without one, its frequencies. Errors are measured against the model fitted to the log.
    """
    log, rule = log if isinstance(log, Log) else read_log(log), rule_for("replay", algorithm)
    mdp, yardstick = log.model, Yardstick(log.model)

    def weights(policy: Any) -> Floats:
        if policy is None:
            raise ModelError(
                f"{rule.name} evaluates a policy: give --policy (policy=) as a file, 'uniform', 'optimal' or 'logged'"
            )
        try:
            return log.behaviour if isinstance(policy, str) and policy == "logged" else yardstick.weights(policy)
        except ModelError as error:
            raise ModelError(f"{error} (only the states and actions that {log.path} covers are known)") from None

    own, target, behaviour = split_policies(rule, settings, weights)
    if behaviour is not None and log.probability is not None:
        raise ModelError(f"{log.path} gives the behaviour probabilities, so 'behaviour' cannot")
    setup = Setup(
        mdp, rule, "replay", own, target, log.behaviour if behaviour is None and target is not None else behaviour
    )
    refuse(setup.objection() or yardstick.objection(setup), force)
    ratio: Any = ()
    if target is not None:
        ratio = setup.ratio[log.pair] if log.probability is None else target[log.pair] / log.probability
        setup.largest_ratio = max(1.0, float(ratio.max()))
    setup.largest_sampled = float(abs(log.reward).max())
    world = log_world(
        mdp, log.pair, log.successor, mdp.sign * log.reward, () if log.duration is None else log.duration, ratio
    )
    usual = math.ceil(DEFAULT_STEPS / log.rows) if rule.step_size else 1
    steps = log.rows * whole_number("passes", usual if passes is None else passes, 1, 1e7)
    runs = Trial(setup, lambda rng: iter([(world, steps)]), steps, yardstick).run(1, seed)
    runs.notes += log.gaps()
    return finished(runs, force)
