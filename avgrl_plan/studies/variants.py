"""What a study runs on: each of its models or simulators, with each choice of parameters."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import ModelError, quoted
from ..experiments.oracle import Oracle
from ..experiments.simulation import Subject, load_or_simulate
from ..formats.catalogue import ENVIRONMENT_PREFIX
from ..formats.rule_source import RuleSource
from ..incremental.settings import as_typed
from ..language.expressions.syntax import as_text
from ..model.mdp import MDP
from ..model.measure import Objective
from ..parsing.arguments import whole_range
from ..parsing.yaml_tree import Mapping, keywords, mapping, scalar
from .nodes import beside, truth

FLAGS = ("minimize", "rates", "rescale", "transpose", "from_one", "unconstrained")  # among the options of `load`


@dataclass(frozen=True)
class Variant:
    label: str  # of its model
    parameters: dict[str, Any]  # those that the study varies, as they appear in tables
    subject: Subject

    @property
    def objective(self) -> Objective:
        return self.subject.mdp.objective if isinstance(self.subject, Oracle) else "reward"


def read_variants(spec: Path, top: Mapping, entry: Any, earlier: list[Variant]) -> list[Variant]:
    """Those of one entry under `model`. The study's own `parameters` and `options` hold for every entry."""
    own: Any = {"model": entry}
    if not isinstance(entry, str):
        own = keywords(entry, {"model", "label", "parameters", "options"}, "a model")
    if "model" not in own:
        raise ModelError("the entry needs 'model'")
    name = scalar(own["model"], "'model'")
    label = scalar(own.get("label", name), "'label'")
    if any(variant.label == label for variant in earlier):
        raise ModelError(f"two models are both called {quoted(label)}; give one a 'label'")
    source, options = beside(spec, name), _options(top) | _options(own)
    axes = {key: _values(source, key, node) for key, node in (_parameters(top) | _parameters(own)).items()}
    if len(earlier) + math.prod(map(len, axes.values())) > limits.STUDY_MODELS:
        raise ModelError(f"a study may have at most {limits.STUDY_MODELS:,} models, counting each choice of parameters")
    variants = []
    for combination in itertools.product(*axes.values()):
        chosen = dict(zip(axes, combination, strict=True))
        loaded = load_or_simulate(source, chosen, **options)
        subject = Oracle(replace(loaded, typed=None)) if isinstance(loaded, MDP) else loaded  # workers need only floats
        shown = {key: as_typed(as_text(value)) for key, value in chosen.items() if len(axes[key]) > 1}
        variants.append(Variant(label, shown, subject))
    return variants


def _parameters(entry: Any) -> dict[str, Any]:
    return dict(mapping(entry["parameters"], "'parameters'")) if "parameters" in entry else {}


def _options(entry: Any) -> dict[str, Any]:
    if "options" not in entry:
        return {}
    options = keywords(entry["options"], {"reward", "axes", "terminal", "columns", *FLAGS}, "'options', for reading,")
    return {name: truth(node) if name in FLAGS else node for name, node in options.items()}


def _values(source: str | Path, name: str, node: Any) -> list[Any]:
    """A range is an axis of the grid. So is a list, unless the model takes a list as deep there."""
    if isinstance(node, str):
        return whole_range(node.strip()) or [node]
    if not isinstance(node, list) or _depth(node) <= _usual_depth(source, name):
        return [node]
    if not node or len(set(map(as_text, node))) < len(node):
        raise ModelError(f"the parameter {quoted(name)} needs some values, and no two alike")
    return node


def _usual_depth(source: str | Path, name: str) -> float:
    if str(source).startswith(ENVIRONMENT_PREFIX):
        return math.inf  # nothing tells what an environment takes
    rules = RuleSource.of(source)
    return 0 if rules is None else _depth(rules.program({}).constants.get(name))


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
