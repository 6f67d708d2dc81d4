"""Tables of millions of rows, read by polars (the `tables` extra) and offered as a `Table`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, Indices
from ..files import decode, read_bytes
from .table import Table, decimal_mark, find_layout, read_table

LARGE_FILE = 20_000_000  # bytes


def read_large_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> Table:
    """Without polars, or for a small file, this is `read_table`, at about a million rows a second."""
    if not (os.path.isfile(path) and os.path.getsize(path) >= LARGE_FILE and find_spec("polars")):
        return read_table(path, required, optional)
    import polars

    data = read_bytes(path)
    top = decode(data[: data.rfind(b"\n", 0, 1_000_000) + 1], path).replace("\r\n", "\n").split("\n")
    layout = find_layout(top, path, required, optional)
    schema = {str(i): polars.String for i in range(layout.width)}
    try:
        frame = polars.read_csv(
            data, has_header=False, separator=layout.separator, skip_lines=layout.header_line, schema=schema
        )
    except polars.exceptions.PolarsError:
        return read_table(path, required, optional)  # which names the line at fault
    frame = frame.select(polars.col(str(i)).fill_null("").alias(name) for name, i in layout.columns.items())
    filled = frame.select(polars.any_horizontal(polars.all().str.strip_chars() != "")).to_series()
    cells: Any = (frame if filled.all() else frame.filter(filled)).to_dict()
    table = _PolarsTable(path, layout.separator, cells, np.flatnonzero(filled.to_numpy()) + layout.header_line + 1)
    table.mark = decimal_mark("\n".join(top[layout.header_line :]), layout.separator)
    return table


class _PolarsTable(Table):
    mark: str | None = None

    def distinct(self, column: str) -> tuple[list[str], Indices]:
        import polars

        series: Any = self._cells[column]
        texts = series.unique(maintain_order=True)
        return texts.to_list(), series.cast(polars.Enum(texts)).to_physical().to_numpy()

    def _plain_numbers(self, column: str) -> Array | None:
        series: Any = self._cells[column]
        if not (mark := self.mark):
            return None
        if mark == ",":
            series = series.str.replace_many([".", ","], ["?", "."])
        values = series.cast(float, strict=False).to_numpy()
        return values if np.isfinite(values).all() else None
