"""The assumptions of a rule that are broken, as far as that shows without solving the model."""

from __future__ import annotations

import numpy as np

from .catalogue import suggest_rules
from .rule import ON_POLICY, Rule
from .setup import Setup


def objection_to(setup: Setup) -> str | None:
    rule, policies, mdp = setup.rule, setup.policies, setup.mdp
    if mdp is not None and not rule.uses_durations:
        stepped = mdp.underlying if rule.uses_options and mdp.underlying else mdp
        if stepped.duration is not None:
            return ignoring_durations(rule, has_options=mdp.underlying is not None)
    if objection := policies.gap() or _to_leaving_the_policy(setup):
        return objection
    if policies.behaviour is not None and rule.kind == "control" and ON_POLICY not in rule.searches:
        return f"{rule.name} needs all pairs to be drawn alike, so it follows no behaviour"
    if rule.objection is not None:
        task = setup.task(np.random.default_rng(0))
        if need := rule.objection(task, setup.tables(task)):
            return f"{rule.name} {need}"
    return None


def ignoring_durations(rule: Rule, has_options: bool) -> str:
    advice = suggest_rules(rule.kind, lambda other: other.uses_durations and other.uses_options == has_options)
    return f"{rule.name} ignores durations, and this model has them; {advice}"


def _to_leaving_the_policy(setup: Setup) -> str | None:
    rule = setup.rule
    if not rule.on_policy:
        return None
    advice = suggest_rules(rule.kind, lambda other: not other.on_policy)
    if not setup.policies.is_on_policy:
        return f"{rule.name} is on-policy only, but the behaviour policy is not the target; {advice}"
    if setup.mode == "plan" and not setup.is_trajectory:
        return f"{rule.name} is on-policy only, so it needs the search 'on-policy' to plan; or {advice}"
    return None
