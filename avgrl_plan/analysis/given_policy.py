"""A policy as a user may give it, files included."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ..model.lottery import Lottery, stationary
from ..model.mdp import MDP
from ..model.policy import Policy
from ..model.policy_input import as_policy
from ..parsing.yaml_tree import Mapping, Sequence


def means_optimal(mdp: MDP, given: Any) -> bool:
    """A model's own policy of that name comes first."""
    return isinstance(given, str) and given.lower() == "optimal" and not _is_own(mdp, given)


def _is_own(mdp: MDP, name: str) -> bool:
    return name in mdp.policies or name in mdp.unfit_policies


def read_given_policy(mdp: MDP, given: Any) -> Policy:
    """Anything but "optimal", which needs a solver."""
    return stationary(read_policy_or_lottery(mdp, given))


def read_policy_or_lottery(mdp: MDP, given: Any) -> Policy | Lottery:
    if isinstance(given, str) and _is_one_action(mdp, given):
        from ..language.policy_rules import rule_policy

        return rule_policy(mdp, always_doing(given))
    if _is_file(mdp, given):
        from ..formats.policy_file import load_policy  # solving needs no file format

        return load_policy(mdp, Path(given))
    return given.on(mdp) if isinstance(given, Lottery) else as_policy(mdp, given)


def always_doing(call: str) -> Any:
    """The rules of a policy that is one action, whose arguments may be expressions."""
    return Sequence([Mapping.of({"do": call}, 1)])


def _is_one_action(mdp: MDP, text: str) -> bool:
    if _is_own(mdp, text) or text.lower() == "uniform" or os.path.isfile(text):
        return False
    return (
        text in mdp.space.action_names.positions
        if mdp.namespace is None
        else is_call(mdp.namespace.rules.program, text)
    )


def is_call(program: Any, text: str) -> bool:
    name, bracket, _ = text.partition("(")
    return bool(bracket and text.rstrip().endswith(")")) or any(action.name == name for action in program.actions)


def _is_file(mdp: MDP, given: Any) -> bool:
    if isinstance(given, str) and not _is_own(mdp, given) and given.lower() != "uniform":
        return bool(Path(given).suffix) or Path(given).is_file()
    return isinstance(given, Path)
