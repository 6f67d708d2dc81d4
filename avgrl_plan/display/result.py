"""What every result can do: print, show in a notebook, and save."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from ..errors import ModelError
from ..support.files import write_csv, write_json
from .report import Report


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

    def save(self, path: str | Path) -> None:
        if result_suffix(path) == ".json":
            write_json(path, self.to_dict())
        else:
            write_csv(path, self.columns())

    def __repr__(self) -> str:
        return self.report().text()

    def _repr_html_(self) -> str:
        return self.report().html()


def result_suffix(path: str | Path) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".json", ".csv"):
        raise ModelError(f"{path}: results are written as .json or .csv")
    return suffix
