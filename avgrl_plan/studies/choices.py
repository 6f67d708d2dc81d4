"""The values that a setting has in a study, each as it is shown and as it is used."""

from __future__ import annotations

from itertools import accumulate
from pathlib import Path
from typing import Any

from ..errors import ModelError
from ..experiments.given_features import listed_features
from ..experiments.oracle import Oracle
from ..experiments.preparation import POLICY_SETTINGS
from ..experiments.simulation import Subject
from ..formats.listed import typed_choices
from ..formats.yaml_model import read_policy
from ..incremental.features.tiles import Tiles
from ..incremental.rule import Rule
from ..incremental.settings import Setting
from ..language.expressions.syntax import as_text
from ..parsing.numerals import parse_number
from ..parsing.yaml_tree import Mapping, keywords, scalar
from .nodes import as_list, beside

NO_FEATURES = "none"
Choice = tuple[Any, Any]


class Choices:
    def __init__(self, spec: Path, subject: Subject) -> None:
        self._spec, self._subject = spec, subject
        self._features: dict[str, Any] = {}  # by description, so that methods share them

    def of(self, rule: Rule, name: str, node: Any) -> list[Choice]:
        if node == []:
            raise ModelError(f"{name} has no values")
        if name in POLICY_SETTINGS:
            return [self._policy(rule, name, item) for item in as_list(node)]
        if name == "features":
            is_axis = isinstance(node, list) and any(map(_is_whole_set, node))
            return list(map(self._feature_set, node if is_axis else [node]))
        if name == "reward_range":
            return [(as_text(node), _numbers(node))]
        if name == "sampling":
            return list(map(_sampling, as_list(node)))
        space = self._subject.mdp.space if isinstance(self._subject, Oracle) else None
        setting = rule.setting(name) or Setting()
        return [choice for item in as_list(node) for choice in setting.choices(scalar(item, name), space)]

    def _policy(self, rule: Rule, name: str, item: Any) -> Choice:
        """It is read now, as a worker may not see its file. One over options, or a simulator's, cannot be yet."""
        if not isinstance(self._subject, Oracle) or rule.uses_options:
            return (item, item) if isinstance(item, str) else (_in_words(item), _nested_choices(item))
        mdp = self._subject.mdp
        if not isinstance(item, str):
            return f"line {item.line}", read_policy(mdp, item, self._spec, name)
        return item, self._subject.policy(item if item in mdp.policies else beside(self._spec, item))

    def _feature_set(self, node: Any) -> Choice:
        if _is_none(node):
            return NO_FEATURES, None
        if (shown := _in_words(node)) not in self._features:
            given = _tiles(node) if isinstance(node, Mapping) else list(map(as_text, as_list(node)))
            subject = self._subject
            self._features[shown] = listed_features(subject.mdp, given) if isinstance(subject, Oracle) else given
        return shown, self._features[shown]


def _is_whole_set(node: Any) -> bool:
    """Of features, and not just one of them. A text is, if it has a comma outside all brackets."""
    if not isinstance(node, str) or _is_none(node):
        return True
    depths = accumulate((letter in "([") - (letter in ")]") for letter in node)
    return any(letter == "," and not depth for letter, depth in zip(node, depths, strict=True))


def _is_none(node: Any) -> bool:
    return isinstance(node, str) and node.lower() == NO_FEATURES


def _tiles(node: Mapping) -> Tiles:
    given = keywords(node, {"low", "high", "tiles", "tilings", "over"}, "tiles")
    return Tiles(**{key: value if key == "over" else _numbers(value) for key, value in given.items()})


def _sampling(node: Any) -> Choice:
    if not isinstance(node, Mapping):
        return as_text(node), as_text(node)
    return _in_words(node), {state: _numbers(weight) for state, weight in node.items()}


def _numbers(node: Any) -> Any:
    return list(map(_numbers, node)) if isinstance(node, list) else parse_number(scalar(node, "a number"))


def _nested_choices(node: Any) -> Any:
    """A probability for each action, or a choice for each state."""
    if not isinstance(node, Mapping):
        raise ModelError("here a policy is a name, or 'key: value' entries")
    try:
        return typed_choices(node)
    except ModelError:
        return {state: typed_choices(choice) for state, choice in node.items()}


def _in_words(node: Any) -> str:
    if isinstance(node, Mapping):
        return ", ".join(f"{key} {_in_words(value)}" for key, value in node.items())
    return ", ".join(map(_in_words, node)) if isinstance(node, list) else node
