"""Find a table's header, under any title, and with it the separator and the columns."""

from __future__ import annotations

import csv
import difflib
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import ModelError, ModelWarning, quoted

HEADER_SEARCH = 50  # lines; more than any title takes
LONGEST_HEADER = 10_000  # characters; a file with no line breaks is not worth parsing four times
SEPARATORS = ",;\t|"
MISSPELLING = 0.8  # the likeness to an optional column at which an unknown one is taken for a slip
SYNONYMS = {
    "state": "s from fromstate currentstate",
    "action": "a",
    "next_state": "nextstate next to tostate snext successor",
    "probability": "p prob",
    "reward": "r rewards",
    "cost": "costs",
    "behaviour_probability": "behaviourprobability behaviorprobability behaviourprob behaviorprob behaviour behavior "
    "propensity probability prob p b",
}


class Header(NamedTuple):
    separator: str
    line: int  # from 1
    width: int
    columns: dict[str, int]


def find_header(lines: Sequence[str], path: Path, required: Sequence[str], optional: Sequence[str]) -> Header:
    """It is the first line that names every required column."""
    known = {word: name for name in (*required, *optional) for word in (name, *SYNONYMS.get(name, "").split())}
    nearest_line, fewest_missing = 1, list(required)
    for line, text in enumerate(lines[:HEADER_SEARCH], 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([text[:LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), [])
            names = [known.get(_bare(cell)) for cell in cells]
            missing = [name for name in required if name not in names]
            if not missing:
                _check_columns(cells, names, optional, path, line)
                return Header(separator, line, len(cells), {name: i for i, name in enumerate(names) if name})
            if len(missing) < len(fewest_missing):
                nearest_line, fewest_missing = line, missing
    raise ModelError(
        f"{path}:{nearest_line}: the header has no column for {', '.join(fewest_missing)}; "
        f"it needs {', '.join(required)}"
    )


def _bare(heading: str) -> str:
    """Without letter case, punctuation, or a unit in brackets."""
    return re.sub(r"\(.*\)|[\W_]", "", heading.lower())


def _check_columns(cells: list[str], names: list[str | None], optional: Sequence[str], path: Path, line: int) -> None:
    for cell, name in zip(cells, names, strict=True):
        if name and names.count(name) > 1:
            raise ModelError(f"{path}:{line}: two columns give the {name}")
        if name or not _bare(cell):
            continue
        for near in difflib.get_close_matches(_bare(cell), optional, 1, MISSPELLING):
            if near not in names:
                raise ModelError(f"{path}:{line}: unknown column {quoted(cell)}; did you mean '{near}'?")
        warnings.warn(f"{path}: the column {quoted(cell)} is not used", ModelWarning, stacklevel=2)
