"""Models in YAML or JSON: the listed form, or the rule form if there are `variables`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .. import limits
from ..arrays import Floats
from ..draft import Draft
from ..errors import ModelError, quoted
from ..files import read_bytes
from ..model import MDP
from . import listed
from .source import Source
from .terms import HEADER_KEYS
from .yaml_tree import Complaints, Mapping, Sequence, check_version, keywords, mapping, parse_yaml

RULE_KEYS = HEADER_KEYS | {"parameters", "variables", "where", "let", "actions"}


def read(source: Source) -> MDP:
    data = read_bytes(source.path, limits.YAML_BYTES)
    document = _document(source, data)

    unread, listed_policies, line = [document], document.get("policies"), document.line_of("policies")
    del document  # the tree is many times the size of the text, so only the text is kept
    mdp = source.build(partial(_draft, source, data, unread))
    complaints, policies = Complaints(source.path), {}
    with complaints.at(line):
        for name, entry, line in mapping(listed_policies, "'policies'").entries() if listed_policies else ():
            with complaints.at(line, f"policy {quoted(name)}: "):
                policies[name] = read_policy(mdp, entry, source.path, name)
    complaints.check()
    return replace(mdp, policies=policies)


def _draft(source: Source, data: bytes, unread: list[Mapping], exact: bool) -> Draft:
    document = unread.pop() if unread else _document(source, data)
    if "variables" not in document:
        return listed.listed_draft(source, document, exact)
    from .rules.expansion import rule_draft

    return rule_draft(source, document, exact)


def read_policy(mdp: MDP, entry: Any, path: Path, name: str) -> Floats:
    if not isinstance(entry, Sequence):
        return listed.listed_policy(mdp, entry, str(path), name)
    from .rules.policy import rule_policy

    return rule_policy(mdp, entry)


def _document(source: Source, data: bytes) -> Mapping:
    tree, complaints = parse_yaml(data, source.path), Complaints(source.path)
    with complaints.at(getattr(tree, "line", 1)):
        document = keywords(tree, listed.TOP_KEYS | RULE_KEYS, "a model")
        check_version(document)
        if not {"states", "variables"} & set(document):
            raise ModelError("a model needs 'states' (the listed form) or 'variables' and 'actions' (the rule form)")
        if "states" in document and (foreign := sorted(set(document) - listed.TOP_KEYS)):
            raise ModelError(f"'states' belongs to the listed form and '{foreign[0]}' to the rule form; use one form")
        if "states" in document and source.parameters:
            raise ModelError("a model in the listed form has no parameters to set")
    complaints.check()
    return document
