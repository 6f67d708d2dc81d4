"""The table `env.P` of Gymnasium's toy-text environments."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import ModelError, missing_extra, quoted
from ..model.amounts import Amounts
from ..model.draft import Draft
from ..model.matrices import start_weights
from ..model.mdp import MDP
from ..model.measure import Measure
from ..model.names import Names
from ..model.space import Space
from ..support.arrays import Floats, offsets
from ..support.factorize import factorize
from .format import Format
from .model_file import ModelFile

END = "terminated"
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
    if terminal not in (None, "restart", "absorb"):
        raise ModelError(f"terminal must be 'restart' or 'absorb', not {quoted(terminal)}")
    if start is None:
        start = getattr(inner, "initial_state_distrib", 0)
    start = start_weights(start, Names.of(list(map(str, table))))
    try:
        draft = _draft(table, terminal, start)
    except ModelError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(
            f"P[state][action] must list (probability, next state, reward, terminated): {error!r}"
        ) from None
    return MDP.from_draft(draft)


def _draft(table: Mapping[Any, Any], terminal: str | None, start: Floats) -> Draft:
    index = {state: i for i, state in enumerate(table)}
    after_end = {
        "absorb": [(len(table), 1.0)],
        "restart": [(int(state), start[state]) for state in np.flatnonzero(start)],
    }
    states = list(map(str, table))
    action_counts = [len(actions) for actions in table.values()]
    labels = [str(action) for actions in table.values() for action in actions]
    pairs = [
        _outcomes(listed, index, after_end[terminal] if terminal else None)
        for actions in table.values()
        for listed in actions.values()
    ]
    if terminal == "absorb":
        states.append(END)
        action_counts.append(1)
        labels.append("stay")
        pairs.append([(len(table), 1, 0)])
        start = np.append(start, 0)
    successor, probability, reward = np.array([outcome for outcomes in pairs for outcome in outcomes], float).T
    action_names, codes = factorize(labels)
    return Draft(
        Space(offsets(action_counts), Names.of(states), Names.of(action_names), codes),
        offsets(list(map(len, pairs))),
        successor.astype(np.int64),
        probability,
        {"reward": Measure(Amounts(by_outcome=reward))},
        start=start,
    )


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
    """A registered environment, such as gym:FrozenLake-v1."""
    name = source.path.as_posix().partition(":")[2]
    try:
        import gymnasium
    except ImportError:
        raise missing_extra(f"reading {source.path}", "gym") from None
    if name not in gymnasium.registry:  # `module:Name` would import the module
        raise ModelError(f"Gymnasium has no environment {quoted(name)}")
    truth = {"true": True, "false": False}
    arguments = {key: truth.get(str(value).lower(), value) for key, value in source.parameters.items()}
    try:
        env = gymnasium.make(name, **arguments)
    except Exception as error:  # whatever the environment raises
        raise ModelError(f"Gymnasium cannot make {name}: {error}") from None
    return replace(from_gymnasium(env, source.terminal), name=name)


FORMAT = Format(read, options=("terminal", "parameters"))
