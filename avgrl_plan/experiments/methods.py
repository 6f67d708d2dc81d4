"""`learn` and `plan`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..errors import Diverged, ModelError, NotApplicable
from ..incremental.catalogue import find_rule
from ..incremental.rule import Rule, draw_pair
from ..incremental.sampling import LEARN, PLAN, World, log_world
from ..incremental.setup import Setup
from ..incremental.spaces import Spaces
from ..model import MDP
from ..policies import pair_weights
from .runs import Runs
from .trial import Feed, Trial
from .yardstick import Yardstick

DEFAULT_STEPS = 2_000_000
SAMPLE_BATCH = 10_000
Sampler = Callable[[Any, Any, np.random.Generator], tuple[float, Any]]


def learn(
    mdp: MDP,
    algorithm: str | Rule = "differential-q",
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
    return finished(
        model_trial(Yardstick(mdp), "learn", algorithm, steps, settings, force).run(runs, seed, workers), force
    )


def plan(
    model: MDP | Sampler,
    algorithm: str | Rule = "differential-q",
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
        return finished(
            model_trial(Yardstick(model), "plan", algorithm, steps, settings, force).run(runs, seed, workers), force
        )
    if not callable(model):
        raise ModelError(
            "the model must be an MDP, as from load(), or a function (state, action, rng) -> (reward, next_state)"
        )
    spaces, rule = Spaces(states, actions), rule_for("plan", algorithm)
    reward_range = settings.pop("reward_range", None)
    own, target, behaviour = split_policies(
        rule, settings, lambda given: pair_weights(spaces.skeleton, spaces.by_name(_given(given)))
    )
    setup = Setup(spaces.skeleton, rule, "plan", own, target, behaviour, has_model=False, reward_range=reward_range)
    refuse(setup.objection(), force)
    return finished(Trial(setup, _sampled(model, spaces, setup, steps), steps, None).run(runs, seed, 1), force)


def _given(policy: Any) -> Any:
    if policy is None:
        raise ModelError("a prediction method needs policy= when there is no model to solve")
    return policy


def rule_for(mode: str, algorithm: str | Rule) -> Rule:
    if mode not in (rule := find_rule(algorithm)).modes:
        raise NotApplicable(f"{rule.name} cannot {mode}; it can {' and '.join(rule.modes)}")
    return rule


def split_policies(
    rule: Rule, settings: Mapping[str, Any], weights: Callable[[Any], Any]
) -> tuple[dict[str, Any], Any, Any]:
    """The rule's own settings, the target policy and the behaviour policy."""
    own = dict(settings)
    policy, american, behaviour = (own.pop(name, None) for name in ("policy", "behavior", "behaviour"))
    behaviour = american if behaviour is None else behaviour
    if rule.kind == "prediction":
        return own, weights(policy), None if behaviour is None else weights(behaviour)
    if policy is not None or behaviour is not None:
        raise ModelError(f"{rule.name} finds its own policy; 'policy' and 'behaviour' are for prediction methods")
    return own, None, None


def refuse(objection: str | None, force: bool) -> None:
    if objection and not force:
        raise NotApplicable(f"{objection} (--force, or force=True, runs it anyway)")


def finished(runs: Runs, force: bool) -> Runs:
    if runs.diverged.any() and not force:
        share = f"{runs.diverged.sum()} of {len(runs.diverged)} runs"
        raise Diverged(f"{runs.algorithm} diverged in {share}; try a smaller alpha or eta", runs)
    return runs


def model_trial(
    yardstick: Yardstick, mode: str, algorithm: str | Rule, steps: int, settings: Mapping[str, Any], force: bool
) -> Trial:
    rule = rule_for(mode, algorithm)
    setup = Setup(yardstick.mdp, rule, mode, *split_policies(rule, settings, yardstick.weights))
    stranded = yardstick.stranded_reference(setup)
    refuse(setup.objection() or yardstick.objection(setup) or stranded, force)
    world = yardstick.world._replace(
        mode=LEARN if mode == "learn" else PLAN, behaviour=setup.behaviour, ratio=setup.ratio
    )
    return Trial(
        setup, lambda rng: iter([(world, int(steps))]), steps, yardstick, doomed=bool(stranded) and rule.name == "rvi-q"
    )


def _sampled(sample: Sampler, spaces: Spaces, setup: Setup, steps: int) -> Feed:
    """Which pairs a planner asks for does not depend on its tables, so Python samples a batch for the compiled loop."""
    mdp = spaces.skeleton
    choices = [(state, action) for state, own in zip(spaces.states, spaces.actions, strict=True) for action in own]

    def feed(rng: np.random.Generator) -> Iterator[tuple[World, int]]:
        size = int(min(SAMPLE_BATCH, steps))
        while True:
            if setup.rule.kind == "control":
                pairs = rng.integers(len(choices), size=size).tolist()
            else:
                pairs = [
                    draw_pair(mdp.first_pair, setup.behaviour, s, rng)
                    for s in rng.integers(mdp.moves.states, size=size)
                ]
            rewards, successors = list[Any](), list[int]()
            for pair in pairs:
                result = sample(choices[pair][0], choices[pair][1], rng)
                if not (
                    isinstance(result, tuple | list)
                    and len(result) == 2
                    and isinstance(result[0], Real | np.bool_)
                    and math.isfinite(result[0])
                ):
                    raise ModelError(
                        f"for {choices[pair]!r} the function returned {result!r}, not (a finite reward, the next state)"
                    )
                rewards.append(result[0])
                successors.append(spaces.index(result[1]))
            setup.largest_sampled = max(setup.largest_sampled, *map(abs, rewards))
            yield log_world(mdp, pairs, successors, rewards, ratio=setup.ratio[pairs] if len(setup.ratio) else ()), size

    return feed
