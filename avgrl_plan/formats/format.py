"""What a format's file defines, and the losses that several formats share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from ..model.mdp import MDP
from ..support.words import listing
from .model_file import ModelFile

Option = Literal["parameters", "reward", "minimize", "axes", "terminal", "rates"]
Loss = Callable[[MDP], str | None]  # says what writing this model leaves out, if anything


class Format(NamedTuple):
    read: Callable[[ModelFile], MDP]
    write: Callable[[MDP, Path], None] | None = None  # refuses, before it writes, a model whose gain would change
    options: tuple[Option, ...] = ()  # those of `load` that mean something here
    losses: tuple[Loss, ...] = ()


def named_policies(mdp: MDP) -> str | None:
    return "the named policies are left out" if mdp.policies else None


def lump_sums_paid_once(mdp: MDP) -> str | None:
    if mdp.paid_once is None:
        return None
    return (
        "the lump sums of actions that never end are left out, which keeps the gain, but not the bias or every choice"
    )


def amounts_by_outcome(mdp: MDP) -> str | None:
    duration = mdp.timing.duration
    if mdp.payments().by_outcome is None and (duration is None or duration.by_outcome is None):
        return None
    return "each action's outcomes now pay their mean, which keeps the gain but not the noise that learners see"


def other_measures(mdp: MDP) -> str | None:
    others = [name for name in mdp.measures if name != mdp.objective_measure]
    return f"the measures other than the objective are left out: {listing(others)}" if others else None


def rules(mdp: MDP) -> str | None:
    return "the rules are written out state by state" if mdp.variables else None


LOST_BY_ALL = (other_measures, rules)
