"""Models in the PRISM language and in JANI, built by Storm (the `storm` extra) and handed over as DRN."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import missing_extra
from ..model.draft import Draft
from ..model.mdp import MDP
from ..support.files import read_bytes
from .drn import drn_draft
from .format import Format
from .model_file import ModelFile

ROUND_TRIP_DIGITS = 17  # with which every float reads back as itself


def read(source: ModelFile) -> MDP:
    read_bytes(source.path)  # for its message about a missing or unreadable file
    return source.build(partial(_draft, source))


def _draft(source: ModelFile, exact: bool) -> Draft:
    try:
        import stormpy.io
    except ImportError:
        raise missing_extra(f"reading {source.path}", "storm") from None
    constants = ",".join(f"{name}={str(value).lower()}" for name, value in source.parameters.items())
    try:
        if source.path.suffix.lower() == ".jani":
            program = stormpy.parse_jani_model(source.path)[0]
        else:
            program = stormpy.parse_prism_program(source.path, prism_compatibility=True)
        options = stormpy.BuilderOptions()
        for wanted in ("all_reward_models", "state_valuations", "choice_labels"):
            getattr(options, f"set_build_{wanted}")(True)
        build = stormpy.build_model[stormpy.Rational if exact else float]
        model = build(stormpy.instantiate_constants(program, constants)[0], options=options)
        export = stormpy.io.DirectEncodingExporterOptions()
        export.output_precision = ROUND_TRIP_DIGITS
        with tempfile.TemporaryDirectory() as folder:
            stormpy.io.export_to_drn(model, Path(folder, "model.drn"), options=export)
            text = Path(folder, "model.drn").read_text("utf-8")
    except Exception as error:  # Storm has many exception types
        raise source.error(f"Storm cannot build the model: {error}".strip()) from None
    return replace(drn_draft(source, text, exact), place=lambda pair: source.place())


FORMAT = Format(read, options=("minimize", "reward", "parameters"))
