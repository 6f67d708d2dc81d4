"""What `learn`, `plan`, `replay` and `compare` do before and after their runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..errors import Diverged, ModelError, NotApplicable
from ..incremental.catalogue import find_rule
from ..incremental.rule import Rule
from ..incremental.setup import Policies, Setup
from ..incremental.sources.model import ModelSource
from ..model.policy import Policy
from .oracle import Oracle
from .runs import Runs
from .trial import Trial


def rule_for(mode: str, algorithm: str | Rule) -> Rule:
    if mode not in (rule := find_rule(algorithm)).modes:
        raise NotApplicable(f"{rule.name} cannot {mode}; it can {' and '.join(rule.modes)}")
    return rule


POLICY_SETTINGS = ("policy", "behaviour", "behavior")


def split_policies(
    rule: Rule, settings: Mapping[str, Any], resolve: Callable[[Any], Policy], usual_behaviour: Policy | None = None
) -> tuple[dict[str, Any], Policies | None]:
    """The rule's own settings, and for prediction its policies. Unless another is given, it follows its target."""
    own = dict(settings)
    policy, behaviour, american = (own.pop(name, None) for name in POLICY_SETTINGS)
    if behaviour is None:
        behaviour = american
    if rule.kind == "control":
        if policy is not None or behaviour is not None:
            raise ModelError(f"{rule.name} finds its own policy; 'policy' and 'behaviour' are for prediction methods")
        return own, None
    target = resolve(policy)
    if behaviour is not None:
        return own, Policies(target, resolve(behaviour))
    return own, Policies(target, target if usual_behaviour is None else usual_behaviour)


def refuse(objection: str | None, force: bool) -> None:
    if objection and not force:
        raise NotApplicable(f"{objection} (--force, or force=True, runs it anyway)")


def unless_diverged(runs: Runs, rule: Rule, force: bool) -> Runs:
    if runs.diverged.any() and not force:
        share = f"{runs.diverged.sum()} of {len(runs.diverged)} runs"
        raise Diverged(f"{runs.algorithm} diverged in {share}; {rule.divergence_advice}", runs)
    return runs


def model_trial(
    oracle: Oracle, mode: str, algorithm: str | Rule, steps: int, settings: Mapping[str, Any], force: bool
) -> Trial:
    rule = rule_for(mode, algorithm)
    own, policies = split_policies(rule, settings, oracle.policy)
    setup = Setup(oracle.mdp, rule, mode, own, policies)
    refuse(setup.objection() or oracle.objection(setup), force)
    return Trial(setup, ModelSource(oracle.outcomes, mode == "learn", policies), steps, oracle)
