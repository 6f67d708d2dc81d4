"""The many ways to give a policy, reduced to one: a probability for each pair."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import limits
from .arrays import Floats, Indices, lengths, owners, segment_sum
from .errors import ModelError, quoted, suggestion
from .matrices import numbers
from .model import MDP
from .names import by_name_or_index


def uniform_weights(mdp: MDP) -> Floats:
    counts = lengths(mdp.first_pair)
    return np.repeat(1 / counts, counts)


def pair_weights(mdp: MDP, policy: Any) -> Floats:
    """`policy` is a name in the model, "uniform", a mapping from states to an action or to probabilities
    of actions, an action for each state (index or name), or probabilities by pair or by state and action."""
    counts = lengths(mdp.first_pair)
    if isinstance(policy, str):
        if policy in mdp.policies:
            return mdp.policies[policy]
        if policy.lower() != "uniform":
            raise ModelError(
                f"unknown policy {quoted(policy)}{suggestion(policy, [*mdp.policies, 'uniform', 'optimal'])}"
            )
        return uniform_weights(mdp)
    if isinstance(source := getattr(policy, "mdp", None), MDP) and getattr(policy, "policy", None) is not None:
        found = np.atleast_2d(policy.policy)[0]  # of several runs, the first
        policy = found if source is mdp else source.choices(found)  # another model may order things differently
    elif callable(policy):
        policy = {state: policy(state) for state in mdp.states}
    elif isinstance(policy, list | tuple) and len(policy) == len(counts) and isinstance(policy[0], str):
        policy = dict(zip(mdp.states, policy, strict=True))
    if isinstance(policy, Mapping):
        return from_choices(mdp, policy)
    table = numbers(policy, "the policy")
    if table.shape == counts.shape and (len(table) < mdp.moves.pairs or np.asarray(policy).dtype.kind in "iu"):
        if len(bad := np.flatnonzero(~((table >= 0) & (table < counts) & (table == np.floor(table))))):
            raise ModelError(f"policy: state {quoted(mdp.states[bad[0]])} has no action number {table[bad[0]]:g}")
        return deterministic(mdp, mdp.first_pair[:-1] + table.astype(np.intp))
    if table.ndim == 2 and len(table) == len(counts) and table.shape[1] >= counts.max():
        state = owners(mdp.first_pair)
        table = table[state, np.arange(len(state)) - mdp.first_pair[state]]
    if table.shape != (mdp.moves.pairs,):
        raise ModelError(
            f"a policy needs an action for each of the {len(counts):,} states or a probability for each of "
            f"the {mdp.moves.pairs:,} pairs, but has shape {table.shape}"
        )
    return _normalised(mdp, table, lambda state: "policy: ")


def deterministic(mdp: MDP, pairs: Indices) -> Floats:
    weights = np.zeros(mdp.moves.pairs)
    weights[pairs] = 1
    return weights


def from_choices(
    mdp: MDP, choices: Mapping[Any, Any], place: Callable[[Any], str] = lambda state: "policy: "
) -> Floats:
    """A state with one action may be left out. `place(state)` starts an error message."""
    counts = lengths(mdp.first_pair)
    weights = np.repeat(counts == 1, counts).astype(float)
    first, codes, known = mdp.first_pair.tolist(), mdp.action_codes().tolist(), mdp.action_names.positions
    for state, choice in choices.items():
        try:
            index = mdp.states.meant(state)
            for action, weight in choice.items() if isinstance(choice, Mapping) else [(choice, 1)]:
                own = codes[first[index] : first[index + 1]]
                if known.get(str(action)) in own:
                    action = by_name_or_index(action, own.index(known[str(action)]), len(own), "action")
                if not (isinstance(action, int | np.integer) and 0 <= action < len(own)):
                    raise ModelError(
                        f"state {quoted(state)} has no action {quoted(action)}{suggestion(action, mdp.actions(index))}"
                    )
                weights[first[index] + action] = weight
        except (ValueError, TypeError) as error:
            raise ModelError(f"{place(state)}{error}") from None
    return _normalised(mdp, weights, place)


def _normalised(mdp: MDP, weights: Floats, place: Callable[[Any], str]) -> Floats:
    total = segment_sum(np.where(weights >= 0, weights, np.nan), mdp.first_pair)
    if len(bad := np.flatnonzero(~(abs(total - 1) <= limits.PROBABILITY_SLACK * (1 + 1e-9)))):
        state, amount = mdp.states[bad[0]], total[bad[0]]
        cause = "a probability is negative" if np.isnan(amount) else f"probabilities sum to {amount:.10g}"
        cause = cause if amount else f"no action is given; it has {', '.join(mdp.actions(state)[:8])}"
        others = f" (and {len(bad) - 1:,} more)" * (len(bad) > 1)
        raise ModelError(f"{place(state)}state {quoted(state)}: {cause}{others}")
    return weights / np.repeat(total, lengths(mdp.first_pair))
