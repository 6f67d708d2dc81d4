"""A study as written in YAML: models, methods with grids of settings, and what to measure."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import ModelError, NotApplicable, quoted
from ..experiments.oracle import Oracle
from ..experiments.simulation import trial_on
from ..experiments.trial import Trial
from ..formats.bundled import locate
from ..incremental.catalogue import BUILT_IN, find_rule
from ..incremental.metrics import CURVES, EARNED, METRICS, WITHOUT_A_MODEL
from ..incremental.rule import Rule
from ..parsing.arguments import whole_number
from ..parsing.numerals import parse_number
from ..parsing.yaml_tree import ErrorList, Mapping, check_version, keywords, mapping, parse_yaml, scalar
from ..support.arrays import EXACT_BELOW
from ..support.files import read_bytes
from .choices import Choices
from .nodes import as_list, one_of, truth
from .variants import Variant, read_variants

_SETTING_GROUPS = ("settings", "grid")
_MODEL_KEYS = {"model", "models", "parameters", "options"}
_RUN_KEYS = {"mode", "steps", "force", "runs", "seed", "metrics", "curve", "methods", *_SETTING_GROUPS}
_TOP = {"format", "name", "description", *_MODEL_KEYS, *_RUN_KEYS}


@dataclass(frozen=True)
class Cell:
    """One method with one choice of settings, on one variant."""

    variant: Variant
    label: str
    algorithm: str | Rule  # a name if every installation has it
    mode: str
    steps: int
    force: bool
    shown: dict[str, Any]  # the settings as they appear in tables
    settings: dict[str, Any]
    varied: tuple[str, ...]

    def trial(self) -> Trial:
        return trial_on(self.variant.subject, self.mode, self.algorithm, self.steps, self.settings, self.force)


class Spec:
    def __init__(self, path: str | Path) -> None:
        self.path = locate(path, "studies")
        self.text = read_bytes(self.path, limits.YAML_BYTES)
        errors, tree = ErrorList(self.path), parse_yaml(self.text, self.path)
        with errors.at(getattr(tree, "line", 1)):
            top = keywords(tree, _TOP, "a study")
            check_version(top)
            if "model" in top and "models" in top:
                raise ModelError("give 'model' or 'models', not both")
            model_key = "models" if "models" in top else "model"
            for key in (model_key, "methods"):
                if not top.get(key):
                    raise ModelError(f"a study needs '{key}'")
            self.name = scalar(top.get("name", self.path.stem), "'name'")
        errors.check()
        self.variants: list[Variant] = []
        for entry in as_list(top[model_key]):
            with errors.at(getattr(entry, "line", top.line_of(model_key)), "model: "):
                self.variants += read_variants(self.path, top, entry, self.variants)
        self._read_measuring(top, errors)
        errors.check()
        self.cells: list[Cell] = []
        for variant in self.variants:
            self._read_methods(top, variant, errors)
            errors.check()

    def _read_measuring(self, top: Mapping, errors: ErrorList) -> None:
        metrics = ["gain_error", "policy_gain"]
        curve = "gain_error"
        if not all(isinstance(variant.subject, Oracle) for variant in self.variants):
            metrics, curve = ["mean_reward", "late_reward", "gain"], "recent_reward"
        with errors.at(top.line_of("runs")):
            self.runs = whole_number("runs", parse_number(top.get("runs", "30")), 1, limits.RUNS)
        with errors.at(top.line_of("seed")):
            self.seed = whole_number("seed", parse_number(top.get("seed", "0")), 0, EXACT_BELOW)
        with errors.at(top.line_of("metrics")):
            self.metrics = [one_of(name, METRICS, "metric") for name in as_list(top.get("metrics") or metrics)]
        with errors.at(top.line_of("curve")):
            self.curve = one_of(top.get("curve", curve), CURVES, "curve")

    def _read_methods(self, top: Mapping, variant: Variant, errors: ErrorList) -> None:
        choices, labels = Choices(self.path, variant.subject), set[str]()
        context = f"on {variant.label}: " if len(self.variants) > 1 else ""
        for entry in as_list(top["methods"]):
            line = getattr(entry, "line", top.line_of("methods"))
            with errors.at(line, context):
                try:
                    cells = self._cells(top, entry, variant, choices)
                except NotApplicable as error:
                    raise NotApplicable(f"{self.path}:{line}: {context}{error}") from None
                if cells[0].label in labels:
                    raise ModelError(f"two methods are both called {quoted(cells[0].label)}; give one a 'label'")
                labels.add(cells[0].label)
                self.cells += cells

    def _cells(self, top: Mapping, entry: Any, variant: Variant, choices: Choices) -> list[Cell]:
        own: dict[str, Any] = {"algorithm": entry} if isinstance(entry, str) else _lower_case(entry, "a method")
        if "algorithm" not in own:
            raise ModelError("a method needs 'algorithm'")
        rule = find_rule(scalar(own.pop("algorithm"), "'algorithm'"))
        label = scalar(own.pop("label", rule.name), "'label'")
        mode = one_of(own.pop("mode", top.get("mode", "learn")), ("learn", "plan"), "mode")
        steps = whole_number("steps", parse_number(own.pop("steps", top.get("steps", "100000"))), 1, limits.STEPS)
        force = truth(own.pop("force", top.get("force", "false")))
        nodes = _listed_settings(top) | _listed_settings(own)
        nodes |= {name: node for name, node in own.items() if name not in _SETTING_GROUPS}
        axes = {name: choices.of(rule, name, node) for name, node in nodes.items()}
        cell_count = len(self.cells) + math.prod(map(len, axes.values()))
        if cell_count > limits.STUDY_CELLS or cell_count * self.runs > limits.STUDY_RUNS:
            raise ModelError(
                f"a study may have at most {limits.STUDY_CELLS:,} cells and {limits.STUDY_RUNS:,} runs in all"
            )
        varied = tuple(name for name, values in axes.items() if len(values) > 1)
        algorithm, cells = rule.name if rule in BUILT_IN else rule, []
        for combination in itertools.product(*axes.values()):
            chosen = dict(zip(axes, combination, strict=True))
            shown = {name: text for name, (text, _) in chosen.items()}
            settings = {name: value for name, (_, value) in chosen.items()}
            cells.append(Cell(variant, label, algorithm, mode, steps, force, shown, settings, varied))
            self._require_measurable(cells[-1].trial())  # which also shows bad settings before any work
        return cells

    def _require_measurable(self, trial: Trial) -> None:
        if trial.setup.mode == "plan" and self.metrics[0] in EARNED:
            raise ModelError(f"a planner earns nothing, so {self.metrics[0]} cannot be the first metric")
        for name in (self.metrics[0], self.curve):
            if trial.oracle is None and name not in WITHOUT_A_MODEL:
                raise ModelError(f"{name} needs the exact answer, and a simulator has none; use gain, or a reward")
        if self.curve == "policy_gain" and trial.setup.rule.kind != "control":
            raise ModelError(f"{trial.setup.rule.name} finds no policy, so the curve cannot be policy_gain")


def _lower_case(node: Any, what: str) -> dict[str, Any]:
    return {key.lower(): value for key, value in mapping(node, what).items()}


def _listed_settings(entry: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for group in _SETTING_GROUPS:
        if group in entry:
            settings |= _lower_case(entry[group], f"'{group}'")
    return settings
