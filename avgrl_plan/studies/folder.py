"""A study's folder: the record of what was asked, and each finished cell in a file of its own."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..errors import ModelError
from ..experiments.oracle import Oracle
from ..experiments.simulation import Subject
from ..incremental.features.listed import ListedFeatures
from ..incremental.rule import Rule
from ..model.policy import Policy
from ..support.files import FORMAT_VERSION, guarding_inputs, read_text, replacing, write_json
from ..support.user_code import digest_of
from .spec import Cell, Spec


class StudyFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._manifest_path = self.path / "study.json"

    def claim(self, spec: Spec) -> None:
        """Start the study here, or confirm that what is here is the same study."""
        manifest = _manifest(spec)
        try:
            if self._manifest_path.exists():
                self._check_same(manifest)
            elif self.path.exists() and any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise ModelError(f"{self.path}: the folder is not empty and holds no study; choose a new one")
            else:
                self.path.mkdir(parents=True, exist_ok=True)
                write_json(self._manifest_path, manifest)
            (self.path / "cells").mkdir(exist_ok=True)
        except OSError as error:
            raise ModelError(f"{self.path}: cannot write: {error.strerror}") from None
        if not (copy := self.path / "spec.yaml").exists():
            with replacing(copy, binary=True) as file:
                file.write(spec.text)

    def _check_same(self, manifest: dict[str, Any]) -> None:
        found = self.manifest()
        if found["fingerprint"] != manifest["fingerprint"]:
            raise ModelError(
                f"{self.path}: the folder holds a different study (model, grid, seed or metrics); choose a new one"
            )
        if found["version"] != __version__ and self.missing():
            raise ModelError(
                f"{self.path}: version {found['version']} began this study; finish it with that, or start anew"
            )

    def manifest(self) -> dict[str, Any]:
        manifest = self._read(self._manifest_path, "fingerprint")
        if manifest.get("format") != FORMAT_VERSION:
            raise ModelError(f"{self._manifest_path}: the study's format needs a newer avgrl-plan")
        return manifest

    def missing(self) -> list[int]:
        return [i for i in range(len(self.manifest()["cells"])) if not self._cell_path(i).exists()]

    def cell(self, index: int) -> dict[str, Any]:
        return self._read(self._cell_path(index), "metrics", "; delete it to run that cell again")

    def save_cell(self, index: int, result: dict[str, Any]) -> None:
        write_json(self._cell_path(index), result)

    def _cell_path(self, index: int) -> Path:
        return self.path / "cells" / f"{index:05}.json"

    def _read(self, path: Path, key: str, advice: str = "") -> dict[str, Any]:
        try:
            with guarding_inputs(is_on=False):  # a study rewrites its own files
                document = json.loads(read_text(path))
            if key in document:
                return document
        except (json.JSONDecodeError, TypeError):
            pass
        raise ModelError(f"{path}: the file is damaged or is not part of a study{advice}")


def _numbers_of(subject: Subject) -> list[Any]:
    """All that a run on it depends on, as far as that can be known."""
    if not isinstance(subject, Oracle):
        return [np.array(subject.identity())]
    mdp = subject.mdp
    if mdp.stages is not None:
        return [np.array(mdp.stages.origin.text())]
    durations = np.ones(mdp.transitions.size) if mdp.duration is None else mdp.outcome_durations()
    return [*mdp.transitions, mdp.outcome_rewards(), durations, mdp.start]


def _numbers_of_settings(spec: Spec) -> list[Any]:
    """Those that the text of the settings does not fix."""
    values = {id(value): value for cell in spec.cells for value in cell.settings.values()}.values()
    numbers = [value.probabilities for value in values if isinstance(value, Policy)]
    for matrix in (value.matrix for value in values if isinstance(value, ListedFeatures)):
        numbers += [matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data]
    for rule in dict.fromkeys(cell.algorithm for cell in spec.cells if isinstance(cell.algorithm, Rule)):
        numbers.append(np.array(digest_of(rule.start, rule.update, rule.act)))
    for subject in (variant.subject for variant in spec.variants):
        for option in subject.options_in_use() if isinstance(subject, Oracle) else ():
            numbers += [option.start, *option.choices, option.stop]
    return numbers


def _described(cell: Cell, is_one_of_several: bool) -> dict[str, Any]:
    described = {
        "method": cell.label,
        "algorithm": getattr(cell.algorithm, "name", cell.algorithm),
        "mode": cell.mode,
        "steps": cell.steps,
        "settings": cell.shown,
        "varied": cell.varied,
    }
    if is_one_of_several:
        variant = cell.variant
        described |= {"model": variant.label, "parameters": variant.parameters, "objective": variant.objective}
    return described


def _manifest(spec: Spec) -> dict[str, Any]:
    cells = [_described(cell, len(spec.variants) > 1) for cell in spec.cells]
    asked = {
        "seed": spec.seed,
        "runs": spec.runs,
        "objective": spec.variants[0].objective,
        "metrics": spec.metrics,
        "curve": spec.curve,
        "cells": cells,
    }
    digest = hashlib.sha256(json.dumps(asked).encode())
    models = [array for variant in spec.variants for array in _numbers_of(variant.subject)]
    for array in models + _numbers_of_settings(spec):
        digest.update(array.tobytes())
    return {
        "format": FORMAT_VERSION,
        "version": __version__,
        "name": spec.name,
        "fingerprint": digest.hexdigest(),
        **asked,
    }
