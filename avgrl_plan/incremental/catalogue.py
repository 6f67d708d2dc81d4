"""The table of rules."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import TypeVar

from ..errors import ModelError, quoted, suggestion
from .rule import Rule
from .simulators.catalogue import register_simulator
from .simulators.simulator import Simulator

Registered = TypeVar("Registered", Rule, Simulator)

# The files in `rules/`, in the order of reports. The first is the default.
_FILES = (
    "differential_q",
    "centered_differential_q",
    "rvi_q",
    "r_learning",
    "singh",
    "gosavi",
    "smdp_differential_q",
    "inter_option_differential_q",
    "intra_option_differential_q",
    "differential_sarsa",
    "n_step_differential_sarsa",
    "differential_dyna_q",
    "discounted_q",
    "actor_critic",
    "politex",
    "ucrl2",
    "psrl",
    "jalali_ferguson",
    "primal_dual",
    "differential_td",
    "centered_differential_td",
    "average_cost_td",
    "differential_td_lambda",
    "lstd",
    "diff_gq1",
    "diff_gq2",
    "gradient_dice",
    "variational_power",
)
RULES: dict[str, Rule] = {}


def register(rule: Registered) -> Registered:
    """Make a rule, or a `Simulator`, available by name in Python, on the command line and in studies."""
    if isinstance(rule, Simulator):
        register_simulator(rule)
        return rule
    if rule.kind not in ("control", "prediction"):
        raise ModelError(f"a rule's kind is 'control' or 'prediction', not {quoted(rule.kind)}")
    RULES[rule.name] = rule
    return rule


def find_rule(algorithm: str | Rule) -> Rule:
    if isinstance(algorithm, Rule):
        return algorithm
    name = str(algorithm)
    if name not in RULES:
        name = name.lower().replace("_", "-").replace(" ", "-").replace("centred", "centered")
    if name not in RULES:
        raise ModelError(f"unknown algorithm {quoted(algorithm)}{suggestion(name, RULES)}")
    return RULES[name]


def suggest_rules(kind: str, suits: Callable[[Rule], bool]) -> str:
    """Advice for a message: the first of the most widely usable rules that suit."""
    suitable = [rule for rule in RULES.values() if rule.kind == kind and suits(rule)]
    return f"use {max(suitable, key=lambda rule: len(rule.modes)).name if suitable else 'evaluate'}"


for _file in _FILES:
    register(import_module(f"{__package__}.rules.{_file}").RULE)
DEFAULT_RULE = next(iter(RULES))
BUILT_IN = frozenset(RULES.values())
