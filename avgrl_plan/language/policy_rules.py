"""Policies given as rules: in each state, the first rule whose `when` holds says what to `do`."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..errors import ModelError, quoted, suggestion
from ..model.mdp import MDP
from ..model.policy import Policy
from ..parsing.numerals import parse_number
from ..parsing.yaml_tree import QUOTE_HINT, LineError, Mapping, Sequence, keywords, scalar
from ..support.arrays import Indices, lengths, owners
from .interpreter import evaluate, holds
from .namespace import Namespace
from .scope import Scope
from .syntax import identifier, parse


def rule_policy(mdp: MDP, rules: Sequence) -> Policy:
    if (namespace := mdp.namespace) is None:
        raise ModelError("rules need a model with variables; write this policy as 'state: action' entries")
    weights = np.zeros(mdp.transitions.pairs)
    keys = owners(mdp.first_pair).astype(np.int64) * len(mdp.space.action_names) + mdp.space.action_codes()
    waiting = np.arange(mdp.transitions.states)
    for node in rules:
        if node is not rules[-1] and isinstance(node, Mapping) and "when" not in map(str.lower, node):
            raise LineError("a rule with no 'when' matches everywhere, so it must come last", node.line)
        rule, states = keywords(node, {"when", "do"}, "a rule"), waiting
        if "when" in rule:
            states = waiting[
                holds(parse(rule["when"], rule.line_of("when")).require(namespace.names()), namespace.scope(waiting))
            ]
        waiting, line = np.setdiff1d(waiting, states, assume_unique=True), rule.line_of("do")
        try:
            if "do" not in rule:
                raise ModelError("the rule needs 'do'")
            for call, chance in (
                rule["do"].items() if isinstance(rule["do"], Mapping) else [(scalar(rule["do"], "'do'"), "1")]
            ):
                code = _action_codes(namespace, call, namespace.scope(states), line)
                wanted = states * len(mdp.space.action_names) + code
                pairs = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
                if len(absent := states[(code < 0) | (keys[pairs] != wanted)]):
                    raise ModelError(f"{quoted(call)} is not available in state {quoted(mdp.states[absent[0]])}")
                weights[pairs] += parse_number(chance)
        except ModelError as error:
            raise LineError(str(error), line) from None
    if len(undecided := waiting[lengths(mdp.first_pair)[waiting] > 1]):
        raise ModelError(
            f"no rule matches state {quoted(mdp.states[undecided[0]])}; end with a rule that has no 'when'"
        )
    weights[mdp.first_pair[waiting]] = 1
    return Policy.randomised(mdp, weights)


def _action_codes(namespace: Namespace, call: str, scope: Scope, line: int) -> Indices:
    """The action that `serve(speed=2 * queue)` means in each row, or -1."""
    name, _, arguments = (call, "", "") if call in namespace.actions else call.removesuffix(")").partition("(")
    name = name.strip()
    if name not in namespace.actions:
        hint = QUOTE_HINT if call.count("(") != call.count(")") else suggestion(name, namespace.actions)
        raise ModelError(f"unknown action {quoted(name)}{hint}")
    first, grid = namespace.actions[name]
    pieces = re.split(r"(?:^|,)\s*(\w+)\s*=(?!=)", arguments)
    given: dict[str, Any] = dict(zip(map(identifier, pieces[1::2]), pieces[2::2], strict=True))
    if pieces[0].strip() or set(given) != set(grid.domains):
        wanted = ", ".join(f"{key}=..." for key in grid.domains)
        raise ModelError(f"write this action as {name}({wanted})" if wanted else f"write this action as {name}")
    code, possible = np.full(scope.size, first), np.ones(scope.size, bool)
    for key, text in given.items():
        position = grid.domains[key].positions(evaluate(parse(text, line).require(namespace.names()), scope), scope)
        code, possible = code + position * grid.strides[key], possible & (position >= 0)
    return np.where(possible, code, -1)
