"""The table `env.P` of Gymnasium's toy-text environments."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import yaml

from ..errors import ModelError, missing_extra, quoted, suggestion
from ..incremental.gym_spaces import has_table
from ..model.amounts import Amounts
from ..model.draft import Draft
from ..model.episodes import END, STAY, require_terminal
from ..model.matrices import given_names, start_weights
from ..model.mdp import MDP
from ..model.measure import Measure
from ..model.names import Names, is_integer
from ..model.space import Space
from ..parsing.numerals import parse_number
from ..support.arrays import Floats, offsets, owners
from ..support.factorize import factorize
from .format import Format
from .gymnasium_trial import try_against_table
from .model_file import ModelFile

Outcome = tuple[int, float, float]  # the successor, the probability and the reward


def from_gymnasium(env: Any, terminal: str | None = None, start: Any = None) -> MDP:
    """A model from an environment, or from its table `{state: {action: [(p, next_state, reward, terminated)]}}`.

    The long-run rate depends on what follows termination, so `terminal` must say: "restart" goes to the
    start at once, and "absorb" stays for ever in one more state that pays nothing.
    """
    inner = getattr(env, "unwrapped", env)
    table = inner if isinstance(inner, Mapping) else getattr(inner, "P", None)
    if not isinstance(table, Mapping) or not table:
        raise ModelError("the environment has no table P of its transitions")
    require_terminal(terminal)
    is_own_start, states = start is None, given_names(list(table), len(table), "state")
    if is_own_start:
        start = getattr(inner, "initial_state_distrib", np.arange(len(table)) == 0)
    elif isinstance(start, int | np.integer) and start in table:
        start = str(start)
    start = start_weights(start, states)
    try:
        draft = _draft(table, terminal, start)
    except ModelError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(
            f"P[state][action] must list (probability, next state, reward, terminated): {error!r}"
        ) from None
    mdp = MDP.from_draft(draft)
    if hasattr(env, "step"):
        try_against_table(env, table, dict(zip(table, start, strict=True)) if is_own_start else None)
    return mdp


def _draft(table: Mapping[Any, Any], terminal: str | None, start: Floats) -> Draft:
    index = {state: i for i, state in enumerate(table)}
    after_end = {
        "absorb": [(len(table), 1.0)],
        "restart": [(int(state), start[state]) for state in np.flatnonzero(start)],
    }
    states = list(table)
    action_counts = [len(actions) for actions in table.values()]
    labels = [action for actions in table.values() for action in actions]
    pairs = [
        _outcomes(listed, index, after_end[terminal] if terminal else None)
        for actions in table.values()
        for listed in actions.values()
    ]
    if terminal == "absorb":
        states.append(END)
        action_counts.append(1)
        labels.append(STAY)
        pairs.append([(len(table), 1, 0)])
        start = np.append(start, 0)
    successor, probability, reward = np.array([outcome for outcomes in pairs for outcome in outcomes], float).T
    return Draft(
        _space(given_names(states, len(states), "state"), action_counts, labels),
        offsets(list(map(len, pairs))),
        successor.astype(np.int64),
        probability,
        {"reward": Measure(Amounts(by_outcome=reward))},
        start=start,
    )


def _space(states: Names, action_counts: list[int], actions: list[Any]) -> Space:
    """Actions that are numbers keep them. `STAY` then has the next, unless it can be its state's number 0."""
    first_pair, (distinct, codes) = offsets(action_counts), factorize(actions)
    numbers = [action for action in distinct if action != STAY]
    position = np.arange(len(actions)) - first_pair[owners(first_pair)]
    is_in_place = all(action in (STAY, place) for action, place in zip(actions, position.tolist(), strict=True))
    if (
        STAY in distinct
        and not is_in_place
        and all(isinstance(n, int | np.integer) and 0 <= n < len(actions) for n in numbers)
    ):
        distinct, codes = factorize(actions, range(max(numbers) + 1))
        return Space(first_pair, states, given_names(distinct, len(distinct), "action"), codes, is_from_arrays=True)
    return Space(first_pair, states, given_names(distinct, len(distinct), "action"), codes)


def _outcomes(listed: Any, index: Mapping[Any, int], after_end: list[tuple[int, float]] | None) -> list[Outcome]:
    outcomes = []
    for probability, next_state, reward, terminated, *_ in listed:
        if not terminated:
            outcomes.append((index[next_state], probability, reward))
        elif after_end is not None:
            outcomes += [(state, probability * chance, reward) for state, chance in after_end]
        else:
            raise ModelError(
                "episodes end here, so say what follows: --terminal (terminal= in Python) restart or absorb"
            )
    return outcomes


def read(source: ModelFile) -> MDP:
    env = make_registered(source.path.as_posix(), source.parameters)
    if not has_table(env):
        raise ModelError(f"{source.path}: the environment has no table P of its transitions; 'learn' needs none")
    return replace(from_gymnasium(env, source.terminal), name=source.path.as_posix().partition(":")[2])


def make_registered(address: str, parameters: Mapping[str, Any]) -> Any:
    """An environment such as gym:FrozenLake-v1."""
    name = address.partition(":")[2]
    try:
        import gymnasium
    except ImportError:
        raise missing_extra(f"reading {address}", "gym") from None
    if name not in gymnasium.registry:  # `module:Name` would import the module
        raise ModelError(f"Gymnasium has no environment {quoted(name)}{suggestion(name, gymnasium.registry)}")
    try:
        return gymnasium.make(name, **{key: _argument(value) for key, value in parameters.items()})
    except Exception as error:  # whatever the environment raises
        raise ModelError(f"Gymnasium cannot make {name}: {error}") from None


def _argument(value: Any) -> Any:
    """Text from the command line, as the number, truth value or list that it spells."""
    if not isinstance(value, str):
        return value
    with suppress(ModelError):
        number = parse_number(value)
        return int(number) if is_integer(value) else number
    try:
        return None if value.lower() == "none" else yaml.safe_load(value)
    except (yaml.YAMLError, ValueError, RecursionError):
        return value


FORMAT = Format(read, options=("terminal", "parameters"))
