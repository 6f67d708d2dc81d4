"""A question about a model's file: its optimum, or what some policies earn, for one choice of parameters.

A parameter that the model lacks is *free*. It may stand in the texts of the question: the reward, the constraints, the
measures and the policies.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import ModelError, quoted
from ..formats.catalogue import ENVIRONMENT_PREFIX, load, with_objective
from ..formats.policy_file import unwrapped, written_policy
from ..model.mdp import MDP
from ..parsing import yaml_tree
from ..parsing.mentions import mentions, with_values
from .given_policy import always_doing, is_call

if TYPE_CHECKING:
    from ..formats.rule_source import RuleSource

SMALL_MODEL = 200_000  # pairs, which are built in about the time that a search for the reached ones takes
_WITHOUT_THE_WHOLE = ("reward", "minimize", "any_reward", "unconstrained")  # the options that a reached part obeys
_RULE_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Question:
    path: str | Path
    reading: Mapping[str, Any]  # the options of `load`, and `options` for `option_model`
    policies: Sequence[Any] = ()
    subject_to: Sequence[str] = ()
    measures: Sequence[str] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def _rules(self) -> RuleSource | None:
        from ..formats.rule_source import RuleSource  # which brings the whole language, of no use to most listed models

        return RuleSource.of(self.path)

    @cached_property
    def _written(self) -> list[Any]:
        """By policy: the rules in its file, if it is such a file; or else as it was given."""
        return list(map(self._rules_in_file, self.policies))

    def _rules_in_file(self, policy: Any) -> Any:
        is_own = self._rules is not None and isinstance(policy, str) and policy in self._rules.policies
        if is_own or not isinstance(policy, str | Path) or Path(policy).suffix.lower() not in _RULE_SUFFIXES:
            return policy
        entry, _ = unwrapped(yaml_tree.read_yaml(policy), "", ())
        return entry if isinstance(entry, yaml_tree.Sequence) else policy

    def with_parameters(self, parameters: Mapping[str, Any]) -> Question:
        other = replace(self, parameters={**self.parameters, **parameters})
        vars(other).update(_rules=self._rules, _written=self._written)  # so that no file is read again
        return other

    def _is_free(self, name: str) -> bool:
        if self._rules is not None:
            is_declared = name in self._rules.parameters
        else:
            is_declared = str(self.path).startswith(ENVIRONMENT_PREFIX) or _is_constant_in(self.path, name)
        texts = [self.reading.get("reward"), self.subject_to, self.measures]
        return not is_declared and mentions([texts, self._written], name)

    @cached_property
    def _free(self) -> dict[str, str]:
        if not self.parameters:
            return {}
        from ..language.expressions.syntax import as_text

        return {name: as_text(value) for name, value in self.parameters.items() if self._is_free(name)}

    @property
    def _own(self) -> dict[str, Any]:
        return {name: value for name, value in self.parameters.items() if name not in self._free}

    def changes_the_optimum(self, name: str) -> bool:
        if mentions([self.reading.get("reward"), self.subject_to], name):
            return True
        return not self._is_free(name) and (self._rules is None or self._rules.is_used_by_the_model(name))

    def filled_in(self, texts: Sequence[str]) -> list[str]:
        return [with_values(text, self._free) for text in texts]

    @cached_property
    def model(self) -> MDP:
        reading = dict(self.reading)
        options, reading["reward"] = reading.pop("options", None), with_values(reading.get("reward"), self._free)
        mdp = load(self.path, self._own, **reading)
        if options is None:
            return mdp
        from .option_model import option_model

        return option_model(mdp, options)

    @property
    def has_model(self) -> bool:
        """Whether it has been built."""
        return "model" in vars(self)

    def is_large(self) -> bool:
        return self._rules is not None and self._rules.most_pairs(self._own) > SMALL_MODEL

    def policy_on(self, mdp: MDP, index: int) -> Any:
        """As `evaluate` takes it."""
        given, written = self.policies[index], self._written[index]
        if written is given:
            return with_values(given, self._free) if isinstance(given, str) and "(" in given else given
        return written_policy(mdp, with_values(written, self._free), Path(given).stem, Path(given))

    def reached_by(self, index: int) -> tuple[MDP, Any] | None:
        """What a policy reaches, and the policy on that. None unless both it and the model are given by rules."""
        others = (value for name, value in self.reading.items() if name not in _WITHOUT_THE_WHOLE)
        if self._rules is None or any(others) or (policy_on := self._rule_policy(self._rules, index)) is None:
            return None
        mdp, policy = self._rules.reached_by(policy_on, self._own)
        if (reward := with_values(self.reading.get("reward"), self._free)) is not None:
            mdp = with_objective(mdp, reward, bool(self.reading.get("minimize")))
        elif self.reading.get("minimize"):
            return None  # which the whole model's reader explains
        return mdp.unconstrained() if self.reading.get("unconstrained") else mdp, policy

    def _rule_policy(self, source: RuleSource, index: int) -> Any:
        given, written = self.policies[index], self._written[index]
        if written is not given:
            return partial(written_policy, entry=with_values(written, self._free), name="", path=Path(given))
        if not isinstance(given, str) or os.path.isfile(given):
            return None
        if isinstance(own := source.policies.get(given), yaml_tree.Sequence):
            return partial(written_policy, entry=own, name=given, path=source.path, about=f"policy {quoted(given)}: ")
        if own is None and is_call(source.program(self._own), given):
            return partial(_one_action, given, always_doing(with_values(given, self._free)))
        return None


def _one_action(text: str, rules: Any, states: Any) -> Any:
    from ..language.policy_rules import rule_policy

    try:
        return rule_policy(states, rules)
    except ModelError as error:
        raise yaml_tree.CollectedErrors(f"policy {quoted(text)}: {error}") from None


def _is_constant_in(path: str | Path, name: str) -> bool:
    """Of a model in the PRISM language or in JANI."""
    from ..formats.catalogue import FORMATS
    from ..support.files import read_text

    return Path(path).suffix.lower() in FORMATS["storm"] and mentions(
        read_text(Path(path)).replace('"', " ").replace("=", " "), name
    )
