"""`replay`: run a method over logged transitions."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import ModelError
from ..incremental.catalogue import DEFAULT_RULE
from ..incremental.defaults import RECORDED_STEPS
from ..incremental.objections import objection_to
from ..incremental.policies import Policies
from ..incremental.rule import Rule
from ..incremental.setup import Setup
from ..incremental.sources.log import LogSource
from ..incremental.sources.rows import Rows
from ..model.policy import Policy
from ..parsing.arguments import whole_number
from ..support.arrays import Floats, owners, segment_sum
from .given_features import listed_features
from .log import Log, LoggedRows
from .log_file import read_log
from .oracle import Oracle
from .preparation import refuse, rule_for, split_policies, unless_diverged
from .runs import Runs
from .trial import Trial


def replay(
    log: Log | str | Path,
    algorithm: str | Rule = DEFAULT_RULE,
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
    if not isinstance(log, Log):
        log = read_log(log)
    rule, mdp = rule_for("replay", algorithm), log.model
    oracle = Oracle(mdp)
    own, policies = split_policies(rule, settings, partial(_policy, log, oracle, rule), log.logged_policy)
    rows = log.read_rows()
    ratios = _ratios(log, rows, policies)
    features = listed_features(mdp, own.pop("features", None))
    setup = Setup(mdp, rule, "replay", own, policies, ratios=ratios, features=features)
    refuse(objection_to(setup) or oracle.objection(setup), force)
    if passes is None:
        passes = math.ceil(RECORDED_STEPS / log.rows) if rule.step_size else 1
    steps = log.rows * whole_number("passes", passes, 1, limits.PASSES)
    recorded = Rows.of(owners(mdp.first_pair), rows.pair, mdp.sign * rows.reward, rows.successor, rows.duration, ratios)
    runs = Trial(
        setup, LogSource(recorded), steps, oracle, sampled=segment_sum(log.visits, mdp.first_pair) / log.rows
    ).run(1, seed)
    return unless_diverged(replace(runs, notes=runs.notes + log.gaps()), rule, force)


def _policy(log: Log, oracle: Oracle, rule: Rule, given: Any) -> Policy:
    if given is None:
        raise ModelError(
            f"{rule.name} evaluates a policy: give --policy (policy=) as a file, 'uniform', 'optimal' or 'logged'"
        )
    if isinstance(given, str) and given == "logged":
        return log.logged_policy
    try:
        return oracle.policy(given)
    except ModelError as error:
        raise ModelError(f"{error} (only the states and actions that {log.path} covers are known)") from None


def _ratios(log: Log, rows: LoggedRows, policies: Policies) -> Floats | None:
    """By row, for prediction."""
    if policies.target is None or policies.ratio is None:
        if policies.behaviour is not None:
            raise ModelError(f"{log.path} says which actions were taken, so a control method takes no 'behaviour'")
        return None
    if rows.probability is None:
        return policies.ratio[rows.pair]
    if policies.behaviour is not log.logged_policy:
        raise ModelError(f"{log.path} gives the behaviour probabilities, so 'behaviour' cannot")
    return policies.target.probabilities[rows.pair] / rows.probability
