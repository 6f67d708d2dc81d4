"""A rule-form file that has been parsed but not built, for questions that need less than its whole model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import limits
from ..language.reached_part import SomeStates, reached_part
from ..language.reading.program import REACHABLE, Program
from ..language.reading.rules import Rules
from ..model.mdp import MDP
from ..model.policy import Policy
from ..parsing import yaml_tree
from ..parsing.mentions import mentions
from ..support.files import read_bytes
from .bundled import locate
from .catalogue import ENVIRONMENT_PREFIX, FORMATS
from .model_file import ModelFile
from .yaml_model import document_of, with_declarations

_BESIDE_THE_MODEL = ("name", "description", "policies", "parameters")


class RuleSource:
    def __init__(self, path: Path, document: yaml_tree.Mapping) -> None:
        self.path, self._document = path, document

    @classmethod
    def of(cls, name: str | Path) -> RuleSource | None:
        """None for a model of any other kind."""
        if str(name).startswith(ENVIRONMENT_PREFIX):
            return None
        path = locate(name)
        if path.suffix.lower() not in ("", *FORMATS["yaml_model"]):
            return None
        data = read_bytes(path, limits.YAML_BYTES)
        if b"variables" not in data.replace(b"\0", b"").lower():  # which spares parsing a long list of states twice
            return None
        document = document_of(ModelFile(path), data)
        return cls(path, document) if "variables" in document else None

    def _entries(self, key: str) -> Mapping[str, Any]:
        node = self._document.get(key)
        return node if isinstance(node, Mapping) else {}

    @property
    def parameters(self) -> Mapping[str, Any]:
        """As they are written."""
        return self._entries("parameters")

    @property
    def policies(self) -> Mapping[str, Any]:
        return self._entries("policies")

    def is_used_by_the_model(self, parameter: str) -> bool:
        """Or by its other parameters; and not just by its policies."""
        parts = [node for key, node in self._document.items() if key not in _BESIDE_THE_MODEL]
        return mentions([parts, list(self.parameters.values())], parameter)

    @cached_property
    def _unlimited(self) -> yaml_tree.Mapping:
        """With a `where`, since a grid that is only chosen from may be far larger."""
        if "where" in self._document:
            return self._document
        document = yaml_tree.Mapping(self._document, where=REACHABLE)
        document.line, document.lines = self._document.line, [*self._document.lines, self._document.line]
        return document

    def program(self, parameters: Mapping[str, Any], exact: bool = False) -> Program:
        return Program(self.path, self._unlimited, dict(parameters), exact)

    def most_pairs(self, parameters: Mapping[str, Any]) -> int:
        program = self.program(parameters)
        return program.grid.size * int(program.first_code[-1])

    def reached_by(
        self, policy_on: Callable[[SomeStates], Policy], parameters: Mapping[str, Any]
    ) -> tuple[MDP, Policy]:
        source, errors = ModelFile(self.path, parameters), yaml_tree.ErrorList(self.path)
        with errors.at(self._document.line_of("actions")):
            mdp, policy = reached_part(lambda exact: Rules(self.program(parameters, exact)), policy_on, source.build)
        errors.check()
        for key in filter(self._document.get, ("measures", "constraints")):
            mdp = with_declarations(mdp, key, self._document[key], self._document.line_of(key), errors)
            errors.check()
        return mdp, policy
