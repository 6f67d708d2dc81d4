"""A Gymnasium environment as one endless task: when an episode ends, the next begins."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any

import numpy as np

from ...errors import ModelError, quoted
from ...support.user_code import digest_of
from ..gym_spaces import bounds_of, has_table, is_finite, is_space
from .world import IS_CUT_SHORT, RESET, TERMINATED, TRUNCATED, Play, World

SEEDS = 2**31  # which every environment takes


def is_environment(given: Any) -> bool:
    return all(hasattr(given, name) for name in ("step", "reset", "action_space", "observation_space"))


class Environment(World):
    """With `make`, each run has an environment of its own, and `env` only tells what they are like."""

    terminal_reward = 0.0  # added to that of a step that terminates

    def __init__(self, env: Any, make: Callable[[], Any] | None = None) -> None:
        if hasattr(env, "num_envs"):
            raise ModelError("a vector environment steps many at once; give a single one, and runs= for many runs")
        if not (is_space(env.action_space) and is_finite(env.action_space)):
            raise ModelError(f"the environment's actions must be discrete, but they are {quoted(env.action_space)}")
        self.env, self._make = None if make else env, make
        spec = getattr(env, "spec", None)
        self.name = getattr(spec, "id", type(getattr(env, "unwrapped", env)).__name__)
        self._arguments = getattr(spec, "kwargs", None), getattr(spec, "max_episode_steps", None)
        self._code = digest_of(type(getattr(env, "unwrapped", env)).step)
        self.actions, observations = env.action_space, env.observation_space
        self.states = observations if is_finite(observations) else None
        self.has_table = has_table(env)
        self.bounds, self.reward_range = bounds_of(observations), None

    def identity(self) -> str:
        return f"{self.name} {self._arguments} {self._code}"

    def paying_at_the_end(self, reward: float) -> Environment:
        other = copy(self)
        other.terminal_reward = reward
        return other

    @contextmanager
    def opened(self) -> Iterator[Any]:
        if self._make is None:
            yield self.env
            return
        env = self._make()
        try:
            yield env
        finally:
            env.close()

    def example(self) -> Any:
        with self.opened() as env:
            return env.reset(seed=0)[0]

    def play(
        self, rng: np.random.Generator, action_of: Sequence[Any], show: Callable[[Any], None], endings: Any
    ) -> Play:
        """A step that terminates leads to the next start. One that is cut short keeps its own observation."""
        with self.opened() as env:
            step, reward = env.step, 0.0
            observation = env.reset(seed=int(rng.integers(SEEDS)))[0]
            while True:
                show(observation)
                if (pair := (yield reward)) == RESET:
                    observation = env.reset()[0]
                    continue
                result = step(action_of[pair])
                if len(result) != 5:
                    raise ModelError("the environment's step must return five things, as in Gymnasium")
                observation, paid, terminated, truncated, _ = result
                try:
                    reward = float(paid)
                except (TypeError, ValueError):
                    raise ModelError(f"the environment's reward must be one number, not {quoted(paid)}") from None
                if terminated:
                    observation, reward = env.reset()[0], reward + self.terminal_reward
                    endings[TERMINATED] += 1
                elif truncated:
                    endings[IS_CUT_SHORT] = 1
                    endings[TRUNCATED] += 1
