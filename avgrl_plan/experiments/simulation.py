"""Trials on simulators: step functions, Gymnasium environments, and those that go by name."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from ..errors import ModelError, ModelWarning, NotApplicable
from ..formats.catalogue import ENVIRONMENT_PREFIX, load
from ..formats.gymnasium_env import from_gymnasium, make_registered
from ..incremental.declared_space import DeclaredSpace
from ..incremental.defaults import ENVIRONMENT_STEPS, RECORDED_STEPS
from ..incremental.features.observed import ObservedFeatures
from ..incremental.gym_spaces import is_finite, is_space, size_of
from ..incremental.objections import objection_to
from ..incremental.observed_space import ObservedSpace
from ..incremental.rule import SWEEP, UNIFORM, Rule
from ..incremental.settings import ANY_NUMBER
from ..incremental.setup import Setup
from ..incremental.simulators.catalogue import find_simulator
from ..incremental.simulators.environment import Environment, is_environment
from ..incremental.simulators.simulator import Simulator
from ..incremental.simulators.world import World
from ..incremental.sources.live import LiveTrajectory
from ..incremental.sources.sampled_function import SampledFunction
from ..model.episodes import require_terminal
from ..model.mdp import MDP, require_model
from ..model.policy import Policy
from .given_features import listed_features
from .oracle import Oracle
from .preparation import chosen_options, model_setup, model_trial, refuse, rule_for, sampling_shares, split_policies
from .trial import Trial

MOST_LISTED = 100_000  # members of a space; the features of more are found only as they are met

Subject = Oracle | World  # what a method can be run on


def load_or_simulate(name: str | Path, parameters: Mapping[str, Any] | None = None, **options: Any) -> MDP | World:
    """As `load`; but a simulator's name, or that of an environment with no table, gives a simulator."""
    world = None if Path(name).is_file() else _named(str(name), parameters or {})
    if world is None or (isinstance(world, Environment) and world.has_table):
        return load(name, parameters, **options)
    _require_restart(options.pop("terminal", None))
    for option in filter(options.get, options):
        raise ModelError(f"{name}: the option '{option}' does not apply to a simulator")
    return world


def _named(name: str, parameters: Mapping[str, Any]) -> World | None:
    if name.startswith(ENVIRONMENT_PREFIX):
        env = make_registered(name, parameters)
        import gymnasium

        try:
            return Environment(env, partial(gymnasium.make, env.spec))
        finally:
            env.close()
    if (simulator := find_simulator(name)) is not None and parameters:
        raise ModelError(f"{name} has no parameters to set")
    return simulator


def subject_of(given: Any, **declared: Any) -> Subject:
    """`declared` are the `states`, `actions` and `start` that go with a step function."""
    if callable(given) and not is_environment(given):
        return Simulator(given, **declared)
    for name in (name for name, value in declared.items() if value is not None):
        raise ModelError(f"{name}= goes only with a step function")
    if is_environment(given):
        return Environment(given)
    if isinstance(given, World):
        return given
    if isinstance(given, str) and (world := _named(given, {})) is not None:
        return world
    require_model(given)
    return Oracle(given)


def trial_on(
    subject: Subject, mode: str, algorithm: str | Rule, steps: int | None, settings: Mapping[str, Any], force: bool
) -> Trial:
    if isinstance(subject, Oracle):
        return model_trial(subject, mode, algorithm, steps, settings, force)
    rule, own = rule_for(mode, algorithm), dict(settings)
    world = _with_endings(subject, own.pop("terminal", None), own.pop("terminal_reward", None))
    if mode == "plan" and (not isinstance(world, Simulator) or world.states is None):
        raise NotApplicable(f"a planner samples any state that it likes, which {world.name} cannot do; use learn")
    model: DeclaredSpace | ObservedSpace
    if (oracle := _oracle_of(world)) is not None and not rule.uses_options:
        own.pop("reward_range", None)  # which the table tells
        setup, model = model_setup(oracle, mode, rule, own, force)[0], DeclaredSpace(world.states, world.actions)
    else:
        setup, model = world_setup(world, mode, rule, own)
        refuse(objection_to(setup), force)
    if mode == "learn":
        source = LiveTrajectory(world, model, setup)
        return Trial(setup, source, _steps(world, source, setup) if steps is None else steps, oracle, world.name)
    if setup.search not in (UNIFORM, SWEEP):
        raise NotApplicable(f"the {setup.search} search needs a model; MDP.from_function builds one")
    assert isinstance(world, Simulator) and isinstance(model, DeclaredSpace)
    sampled = SampledFunction(world.step, model, setup)
    return Trial(setup, sampled, RECORDED_STEPS if steps is None else steps, None, world.name)


class Described(Protocol):
    """What a `World` tells of itself. So does a user's own loop."""

    name: str
    states: Any
    actions: Any
    bounds: tuple[Any, Any]
    reward_range: tuple[float, float] | None

    def example(self) -> Any: ...


def world_setup(
    world: Described, mode: str, rule: Rule, settings: Mapping[str, Any]
) -> tuple[Setup, DeclaredSpace | ObservedSpace]:
    settings = dict(settings)
    chosen_options(rule, settings)
    given, reward_range = settings.pop("features", None), settings.pop("reward_range", None)
    setup = partial(
        Setup, rule=rule, mode=mode, reward_range=world.reward_range if reward_range is None else reward_range
    )
    if lists_states(world.states, given):
        declared = DeclaredSpace(world.states, world.actions)
        own, policies = split_policies(rule, settings, partial(_policy, declared))
        features, sampling = listed_features(declared, given), sampling_shares(declared, own.pop("sampling", None))
        return setup(declared, settings=own, policies=policies, features=features, sampling=sampling), declared
    if given is None:
        raise ModelError(
            f"the states of {world.name} cannot be listed, so a learner needs features: "
            "give features=Tiles(...) or a function, or --tiles"
        )
    observed = ObservedSpace(world.actions, world.bounds)
    own, policies = split_policies(rule, settings, partial(_policy, observed))
    of_observations = ObservedFeatures(observed, given, policies, world.example())
    return setup(observed, settings=own, policies=policies, features=of_observations), observed


def lists_states(states: Any, features: Any) -> bool:
    if not is_space(states):
        return states is not None
    return is_finite(states) and not (callable(features) and size_of(states) > MOST_LISTED)


def _policy(model: DeclaredSpace | ObservedSpace, given: Any) -> Policy:
    if given is None:
        raise ModelError("a prediction method needs policy= when there is no model to solve")
    return model.policy(given)


def _steps(world: World, source: LiveTrajectory, setup: Setup) -> int:
    if isinstance(world, Environment):
        return ENVIRONMENT_STEPS
    return RECORDED_STEPS if source.calls_python else setup.default_steps()


def _with_endings(world: World, terminal: str | None, reward: float | None) -> World:
    _require_restart(terminal)
    if reward is None:
        return world
    if not isinstance(world, Environment):
        raise ModelError(f"{world.name} has no episodes, so it takes no terminal_reward")
    return world.paying_at_the_end(ANY_NUMBER.checked("terminal_reward", reward))


def _require_restart(terminal: str | None) -> None:
    require_terminal(terminal)
    if terminal == "absorb":
        raise ModelError("a learner could learn nothing after it was absorbed, so an environment always restarts")


def _oracle_of(world: World) -> Oracle | None:
    """An environment is scored against its own table, if it has one that its steps agree with."""
    if not isinstance(world, Environment) or not world.has_table or world.states is None or world.terminal_reward:
        return None
    with world.opened() as env, warnings.catch_warnings():
        warnings.simplefilter("ignore", ModelWarning)  # of a time limit, which a learner sees past
        try:
            mdp = from_gymnasium(env, "restart")
        except ModelError:
            return None
    declared = DeclaredSpace(world.states, world.actions).space
    is_alike = mdp.states == declared.states and mdp.space.actions_of() == declared.actions_of()
    return Oracle(replace(mdp, name=world.name)) if is_alike else None
