"""What every result can do: print, show in a notebook, and save."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import ModelError
from ..support.files import to_json, write_csv, write_parts
from .report import Report

RESULT_SUFFIXES = (".json", ".csv")
SOLUTION_SUFFIXES = (*RESULT_SUFFIXES, ".npz")


class Result(ABC):
    """A record that prints as a report, and saves as JSON or CSV."""

    @abstractmethod
    def report(self) -> Report: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    def columns(self) -> dict[str, list[Any]]:
        """The result as a table, ready for `pandas.DataFrame`."""
        return {name: [value] for name, value in self.to_dict().items()}

    def json_parts(self) -> Iterator[str]:
        """`to_dict` as text. This and the next let a large result be written without being held whole."""
        yield to_json(self.to_dict())

    def column_parts(self) -> Iterator[dict[str, list[Any]]]:
        yield self.columns()

    def save(self, path: str | Path) -> None:
        if result_suffix(path) == ".json":
            write_parts(path, self.json_parts())
        else:
            write_csv(path, self.column_parts())

    def __repr__(self) -> str:
        return self.report().text()

    def _repr_html_(self) -> str:
        return self.report().html()


def result_suffix(path: str | Path, known: Sequence[str] = RESULT_SUFFIXES) -> str:
    if (suffix := Path(path).suffix.lower()) not in known:
        raise ModelError(f"{path}: this result is written as {' or '.join(known)}")
    return suffix
