"""`learn` and `plan`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..errors import Diverged, ModelError, NotApplicable
from ..incremental.catalogue import DEFAULT_RULE, find_rule
from ..incremental.rule import Rule
from ..incremental.setup import Policies, Setup
from ..incremental.sources.model import ModelSource
from ..incremental.sources.simulator import Simulate, SimulatorSource
from ..incremental.spaces import Spaces
from ..model.mdp import MDP
from ..model.policy import Policy
from .oracle import Oracle
from .runs import Runs
from .trial import Trial

DEFAULT_STEPS = 2_000_000  # a fraction of a second, in which the bundled models are learned to 1%


def learn(
    mdp: MDP,
    algorithm: str | Rule = DEFAULT_RULE,
    *,
    steps: int = DEFAULT_STEPS,
    runs: int = 1,
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
    **settings: Any,
) -> Runs:
    """Run a method along one trajectory of the model, `runs` times, and score it against the exact answer.

    `settings` are the method's own, such as `alpha`, `eta` and `epsilon`. A prediction method evaluates `policy`
    (default: the optimal one) while following `behaviour`. Raises `NotApplicable` if an assumption of the
    method is broken and `Diverged` if a run diverges, unless `force` is set.
    """
    trial = model_trial(Oracle(mdp), "learn", algorithm, steps, settings, force)
    return finished(trial.run(runs, seed, workers), force)


def plan(
    model: MDP | Simulate,
    algorithm: str | Rule = DEFAULT_RULE,
    *,
    steps: int = DEFAULT_STEPS,
    runs: int = 1,
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
    states: Any = None,
    actions: Any = None,
    **settings: Any,
) -> Runs:
    """Like `learn`, but each update draws a pair uniformly and samples its outcome.

    `model` may be a function `(state, action, rng) -> (reward, next_state)`, with `states` and `actions`.
    """
    if isinstance(model, MDP):
        trial = model_trial(Oracle(model), "plan", algorithm, steps, settings, force)
        return finished(trial.run(runs, seed, workers), force)
    if not callable(model):
        raise ModelError(
            "the model must be an MDP, as from load(), or a function (state, action, rng) -> (reward, next_state)"
        )
    trial = _simulator_trial(model, Spaces(states, actions), rule_for("plan", algorithm), steps, settings, force)
    return finished(trial.run(runs, seed, workers=1), force)  # the function may not be safe in threads


def _simulator_trial(
    simulate: Simulate, spaces: Spaces, rule: Rule, steps: int, settings: dict[str, Any], force: bool
) -> Trial:
    def as_given(policy: Any) -> Policy:
        if policy is None:
            raise ModelError("a prediction method needs policy= when there is no model to solve")
        return spaces.policy(policy)

    own, policies = split_policies(rule, settings, as_given)
    reward_range = own.pop("reward_range", None)
    setup = Setup(spaces, rule, "plan", own, policies, reward_range=reward_range)
    refuse(setup.objection(), force)
    return Trial(setup, SimulatorSource(simulate, spaces, policies), steps, oracle=None)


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


def finished(runs: Runs, force: bool) -> Runs:
    if runs.diverged.any() and not force:
        share = f"{runs.diverged.sum()} of {len(runs.diverged)} runs"
        raise Diverged(f"{runs.algorithm} diverged in {share}; try a smaller alpha or eta", runs)
    return runs


def model_trial(
    oracle: Oracle, mode: str, algorithm: str | Rule, steps: int, settings: Mapping[str, Any], force: bool
) -> Trial:
    rule = rule_for(mode, algorithm)
    own, policies = split_policies(rule, settings, oracle.policy)
    setup = Setup(oracle.mdp, rule, mode, own, policies)
    refuse(setup.objection() or oracle.objection(setup), force)
    return Trial(setup, ModelSource(oracle.outcomes, mode == "learn", policies), steps, oracle)
