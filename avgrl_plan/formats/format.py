"""What a format's file defines, and the losses that several formats share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from ..model.mdp import MDP
from ..model.measure import RESERVED_NAMES
from ..support.words import listing
from .model_file import ModelFile

BUILT_IN_LABELS = ("init", "deadlock")  # which model checkers add by themselves

Option = Literal[
    "parameters", "reward", "minimize", "axes", "terminal", "rates", "columns", "rescale", "transpose", "from_one"
]
Loss = Callable[[MDP], str | None]  # says what writing this model leaves out, if anything


class Format(NamedTuple):
    read: Callable[[ModelFile], MDP]
    write: Callable[[MDP, Path], None] | None = None  # refuses, before it writes, a model whose gain would change
    options: tuple[Option, ...] = ()  # those of `load` that mean something here
    losses: tuple[Loss, ...] = ()
    holds: tuple[Literal["measures", "variables", "constraints", "options"], ...] = ()  # which most formats cannot

    @property
    def all_losses(self) -> tuple[Loss, ...]:
        usual = {"measures": other_measures, "variables": variables, "options": options}
        return (*self.losses, *(loss for part, loss in usual.items() if part not in self.holds), rules)


def named_policies(mdp: MDP) -> str | None:
    return "the named policies are left out" if mdp.policies or mdp.unfit_policies else None


def options(mdp: MDP) -> str | None:
    return f"the options are left out: {listing(list(mdp.options))}" if mdp.options else None


def unfit_policies(mdp: MDP) -> str | None:
    names = list(mdp.unfit_policies)
    return f"the policies that do not fit the parameters are left out: {listing(names)}" if names else None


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


def other_measure_names(mdp: MDP) -> list[str]:
    return [name for name in mdp.measures if name not in (mdp.objective_measure, *BUILT_IN_LABELS)]


def free_name(measure: str) -> str:
    """For a file in which `reward` or `cost` is the objective."""
    return f"{measure}_measure" if measure in RESERVED_NAMES else measure


def other_measures(mdp: MDP) -> str | None:
    others = other_measure_names(mdp)
    return f"the measures other than the objective are left out: {listing(others)}" if others else None


def rules(mdp: MDP) -> str | None:
    return "the rules are written out state by state" if mdp.namespace is not None else None


def variables(mdp: MDP) -> str | None:
    return "the variables are left out" if mdp.namespace is None and mdp.variables else None
