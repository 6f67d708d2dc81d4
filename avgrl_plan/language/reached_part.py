"""The part of a rule-form model that one rule policy reaches from the start, built without the rest."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .. import limits
from ..errors import TooLarge
from ..model.choices import Choices
from ..model.draft import Draft
from ..model.mdp import MDP
from ..model.policy import Policy
from ..support.arrays import Indices
from .branching.draws import TooManyRows
from .expanding.expansion import PastTheLimit, draft_of_pairs
from .expanding.namespace import Namespace
from .expanding.rule_space import RuleSpace
from .expanding.state_search import reachable_cells
from .expanding.states import States
from .reading.rules import Rules
from .rule_file import Build


class SomeStates(NamedTuple):
    namespace: Namespace
    space: RuleSpace

    @classmethod
    def of(cls, rules: Rules, cells: Indices) -> SomeStates:
        namespace = Namespace(rules, States(rules.grid, cells))
        return cls(namespace, RuleSpace(namespace))


def reached_part(
    read_rules: Callable[[bool], Rules], policy_on: Callable[[SomeStates], Policy], build: Build
) -> tuple[MDP, Policy]:
    """Each state has only the policy's own actions. `read_rules(exact)` reads the file in floats or in fractions."""
    rules = read_rules(False)

    def choose(cells: Indices) -> tuple[Indices, Indices]:
        state, code, _ = policy_on(SomeStates.of(rules, cells)).choices
        return state, code

    try:
        cells = reachable_cells(rules, lambda rules, cells: None, choose)
        choices = policy_on(SomeStates.of(rules, cells)).choices
        mdp = build(partial(_draft, rules, read_rules, cells, choices))
    except TooManyRows as excess:
        raise excess.in_one_pair() from None
    except PastTheLimit:
        raise TooLarge(f"the policy reaches more than {limits.EXPANDED_TRANSITIONS:,} transitions") from None
    return mdp, Policy(mdp.space, choices=choices)


def _draft(rules: Rules, read_rules: Callable[[bool], Rules], cells: Indices, choices: Choices, exact: bool) -> Draft:
    namespace = SomeStates.of(read_rules(True) if exact else rules, cells).namespace
    return draft_of_pairs(namespace, choices.state, choices.code, by_payment=True)
