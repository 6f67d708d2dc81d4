"""Models in YAML or JSON: the listed form, or the rule form if there are `variables`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import ModelError, quoted
from ..language.reading.keywords import HEADER_KEYS
from ..model.draft import Draft
from ..model.mdp import MDP
from ..model.policy import Policy
from ..parsing.yaml_tree import ErrorList, Mapping, Sequence, check_version, keywords, mapping, parse_yaml
from ..support.files import read_bytes
from . import listed
from .format import Format, unfit_policies
from .model_file import ModelFile
from .yaml_writer import write_listed

RULE_KEYS = HEADER_KEYS | {"parameters", "variables", "where", "let", "actions"}


def read(source: ModelFile) -> MDP:
    data = read_bytes(source.path, limits.YAML_BYTES)
    document = document_of(source, data)

    listed_policies, line = document.get("policies"), document.line_of("policies")
    options, options_line = document.get("options"), document.line_of("options")
    declared = [(key, document[key], document.line_of(key)) for key in ("measures", "constraints") if document.get(key)]
    if "variables" in document:
        from ..language.rule_file import RuleFile
        from ..language.rule_model import rule_model

        source.refuse("rescale", "the rule form, in which an expression can do that")
        mdp = rule_model(RuleFile(source.path, document, dict(source.parameters), replace(source, rescale=None).build))
    else:
        unread = [document]
        del document  # the tree is many times the size of the text, so only the text is kept
        mdp = source.build(partial(_listed_draft, source, data, unread))
    errors, policies, unfit = ErrorList(source.path), {}, {}
    for key, node, its_line in declared:
        mdp = with_declarations(mdp, key, node, its_line, errors)
    with errors.at(line):
        for name, entry, line in mapping(listed_policies, "'policies'").entries() if listed_policies else ():
            # One that was written for other parameters is an error only when it is used.
            own = ErrorList(source.path) if source.parameters else errors
            with own.at(line, f"policy {quoted(name)}: "):
                policies[name] = read_policy(mdp, entry, source.path, name)
            try:
                if own is not errors:
                    own.check()
            except ModelError as error:
                unfit[name] = str(error)
    errors.check()
    mdp = replace(mdp, policies=policies, unfit_policies=unfit)
    return _with_options(mdp, options, options_line, source) if options else mdp


def _with_options(mdp: MDP, node: Any, line: int, source: ModelFile) -> MDP:
    from .option_entries import read_options

    errors = ErrorList(source.path)
    with errors.at(line):
        options = read_options(mdp, node, source.path)
    errors.check()
    # As with policies, one that was written for other parameters is an error only when it is used.
    is_checked_now = not source.parameters and mdp.stages is None
    return replace(mdp, options=dict(options) if is_checked_now else options)


def with_declarations(mdp: MDP, key: str, node: Any, line: int, errors: ErrorList) -> MDP:
    from ..language.constraint_text import with_constraints
    from ..language.declarations import with_measure

    with errors.at(line, f"{key}: "):
        if key == "constraints":
            return with_constraints(mdp, node, line)
        for name, text, its_line in mapping(node, "it").entries():
            with errors.at(its_line, f"measure {quoted(name)}: "):
                mdp = with_measure(mdp, name, text, its_line)
            errors.check()  # what comes later may use it
    return mdp


def _listed_draft(source: ModelFile, data: bytes, unread: list[Mapping], exact: bool) -> Draft:
    return listed.listed_draft(source, unread.pop() if unread else document_of(source, data), exact)


def read_policy(mdp: MDP, entry: Any, path: Path, name: str) -> Policy:
    if not isinstance(entry, Sequence):
        return listed.listed_policy(mdp, entry, str(path), name)
    from ..language.policy_rules import rule_policy

    return rule_policy(mdp, entry)


def document_of(source: ModelFile, data: bytes) -> Mapping:
    tree, errors = parse_yaml(data, source.path), ErrorList(source.path)
    with errors.at(getattr(tree, "line", 1)):
        document = keywords(tree, listed.TOP_KEYS | RULE_KEYS, "a model")
        check_version(document)
        if not {"states", "variables"} & set(document):
            raise ModelError("a model needs 'states' (the listed form) or 'variables' and 'actions' (the rule form)")
        if "states" in document and (foreign := sorted(set(document) - listed.TOP_KEYS)):
            raise ModelError(f"'states' belongs to the listed form and '{foreign[0]}' to the rule form; use one form")
        if "states" in document and source.parameters:
            raise ModelError("a model in the listed form has no parameters to set")
    errors.check()
    return document


FORMAT = Format(
    read,
    write_listed,
    options=("parameters", "rescale"),
    losses=(unfit_policies,),
    holds=("measures", "constraints", "options"),
)
