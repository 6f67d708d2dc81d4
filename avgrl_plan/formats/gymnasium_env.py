"""The table `env.P` of Gymnasium's toy-text environments."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import offsets
from ..draft import Draft
from ..errors import ModelError, missing_extra, quoted
from ..matrices import start_weights
from ..model import MDP
from ..names import Names
from .source import factorize

PREFIX = "gym:"
END = "terminated"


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
    index, names = {state: i for i, state in enumerate(table)}, [str(state) for state in table]
    given = start_weights(getattr(inner, "initial_state_distrib", 0) if start is None else start, Names.of(names))
    assert given is not None
    after_end = [(len(names), 1.0)] if terminal == "absorb" else [(s, given[s]) for s in np.flatnonzero(given)]
    actions, pairs = [], []
    try:
        for state in table:
            for action, outcomes in table[state].items():
                if terminal is None and any(outcome[3] for outcome in outcomes):
                    raise ModelError(
                        "episodes end here, so say what follows: --terminal (terminal= in Python) restart or absorb"
                    )
                actions.append(str(action))
                pairs.append(
                    [
                        (s, p * q, r)
                        for p, to, r, ends, *_ in outcomes
                        for s, q in (after_end if ends else [(index[to], 1)])
                    ]
                )
        counts = [len(table[state]) for state in table]
        if terminal == "absorb":
            names, counts, actions, pairs = (
                [*names, END],
                [*counts, 1],
                [*actions, "stay"],
                [*pairs, [(len(names), 1, 0)]],
            )
            given = np.append(given, 0)
        successor, weight, reward = np.array([row for rows in pairs for row in rows], float).T
    except ModelError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(
            f"P[state][action] must list (probability, next state, reward, terminated): {error!r}"
        ) from None
    action_names, codes = factorize(actions)
    arrays = (offsets(counts), offsets(list(map(len, pairs))), successor.astype(np.int64), weight, np.zeros(len(pairs)))
    return MDP.from_draft(
        Draft(*arrays, Names.of(names), Names.of(action_names), codes, start=given, outcome_reward=reward)
    )


def make(name: str, terminal: str | None, parameters: Mapping[str, Any]) -> MDP:
    """A registered environment, such as FrozenLake-v1."""
    try:
        import gymnasium
    except ImportError:
        raise missing_extra(f"reading {PREFIX}{name}", "gym") from None
    if name not in gymnasium.registry:  # `module:Name` would import the module
        raise ModelError(f"Gymnasium has no environment {quoted(name)}")
    truth = {"true": True, "false": False}
    try:
        env = gymnasium.make(name, **{key: truth.get(str(value).lower(), value) for key, value in parameters.items()})
    except Exception as error:  # whatever the environment raises
        raise ModelError(f"Gymnasium cannot make {name}: {error}") from None
    return replace(from_gymnasium(env, terminal), name=name)
