"""What `learn`, `plan`, `replay` and `compare` do before and after their runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import limits
from ..errors import Diverged, ModelError, NotApplicable
from ..incremental.catalogue import find_rule, suggest_rules
from ..incremental.declared_space import DeclaredSpace
from ..incremental.objections import objection_to
from ..incremental.policies import Policies
from ..incremental.rule import PRIORITISED, Rule
from ..incremental.setup import Setup
from ..incremental.sources.blind_search import BlindSearch
from ..incremental.sources.option_steps import OptionSteps
from ..incremental.sources.prioritised_search import PrioritisedSearch
from ..incremental.sources.source import TransitionSource
from ..incremental.sources.trajectory import Trajectory
from ..language.state_values import value_by_state
from ..model.mdp import MDP
from ..model.policy import Policy
from ..model.real_arrays import real_array
from ..support.arrays import Floats
from .given_features import listed_features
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
) -> tuple[dict[str, Any], Policies]:
    """The rule's other settings, and its policies. Unless another is given, a prediction method follows its target."""
    own = dict(settings)
    policy, behaviour, american = (own.pop(name, None) for name in POLICY_SETTINGS)
    if behaviour is None:
        behaviour = american
    followed = None if behaviour is None else resolve(behaviour)
    if rule.kind == "control":
        if policy is not None:
            raise ModelError(f"{rule.name} finds its own policy; 'policy' is for prediction methods")
        return own, Policies(None, followed)
    target = resolve(policy)
    if followed is None:
        followed = target if usual_behaviour is None else usual_behaviour
    return own, Policies(target, followed)


def refuse(objection: str | None, force: bool) -> None:
    if objection and not force:
        raise NotApplicable(f"{objection} (--force, or force=True, runs it anyway)")


def unless_diverged(runs: Runs, rule: Rule, force: bool) -> Runs:
    if runs.diverged.any() and not force:
        share = f"{runs.diverged.sum()} of {len(runs.diverged)} runs"
        raise Diverged(f"{runs.algorithm} diverged in {share}; {rule.divergence_advice}", runs)
    return runs


def model_trial(
    oracle: Oracle, mode: str, algorithm: str | Rule, steps: int | None, settings: Mapping[str, Any], force: bool
) -> Trial:
    setup, oracle = model_setup(oracle, mode, rule_for(mode, algorithm), settings, force)
    return Trial(setup, _source(oracle, setup), setup.default_steps() if steps is None else steps, oracle)


def model_setup(
    oracle: Oracle, mode: str, rule: Rule, settings: Mapping[str, Any], force: bool
) -> tuple[Setup, Oracle]:
    """And the oracle that it is scored against, which for a rule with options is that of their model."""
    settings = dict(settings)
    options = chosen_options(rule, settings)
    if rule.uses_options:
        oracle = oracle.of_options(options)
    own, policies = split_policies(rule, settings, oracle.policy)
    features = listed_features(oracle.mdp, own.pop("features", None))
    sampling = sampling_shares(oracle.mdp, own.pop("sampling", None))
    setup = Setup(oracle.mdp, rule, mode, own, policies, features=features, sampling=sampling)
    refuse(objection_to(setup) or oracle.objection(setup), force)
    return setup, oracle


def chosen_options(rule: Rule, settings: dict[str, Any]) -> Any:
    """Taken out of the settings."""
    if "options" in rule.settings:
        return None
    if (options := settings.pop("options", None)) is not None and not rule.uses_options:
        advice = suggest_rules("control", lambda other: other.uses_options)
        raise NotApplicable(f"{rule.name} takes one action at a time, and has no use for options; {advice}")
    return options


def sampling_shares(model: MDP | DeclaredSpace, given: Any) -> Floats | None:
    """By state, from weights: an array, a mapping from states, or an expression."""
    if given is None:
        return None
    states = model.space.states
    if isinstance(given, str) and isinstance(model, MDP):
        weights = value_by_state(model, given)
    elif isinstance(given, Mapping):
        weights = np.zeros(len(states))
        find = states.position_of_given if isinstance(model, MDP) else model.index
        weights[list(map(find, given))] = real_array(list(given.values()), "sampling")
    else:
        weights = real_array(given, "sampling")
    if weights.shape != (len(states),) or not ((weights > 0) & (weights <= limits.MAGNITUDE)).all():
        raise ModelError(f"sampling needs a weight above 0 for each of the {len(states):,} states")
    return weights / weights.sum()


def _source(oracle: Oracle, setup: Setup) -> TransitionSource:
    if setup.options is not None:
        return OptionSteps(oracle.underlying_outcomes, setup)
    if setup.is_trajectory:
        return Trajectory(oracle.outcomes, setup.policies)
    if setup.search == PRIORITISED:
        return PrioritisedSearch(oracle.outcomes, setup)
    return BlindSearch(oracle.outcomes, setup)
