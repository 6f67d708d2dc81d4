"""A file that travels with a job to another machine."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Any


class Shipped:
    """It is unpickled as the path of a copy."""

    def __init__(self, path: str | Path) -> None:
        self._name, self._data = Path(path).name, Path(path).read_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self._name, self._data)


@cache
def _unpacked(name: str, data: bytes) -> Path:
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, name)
    path.write_bytes(data)
    return path
