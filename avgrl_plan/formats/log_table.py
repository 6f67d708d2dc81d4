"""Tables of millions of rows, read by polars (the `logs` extra) and offered as a `Table`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, Indices
from ..errors import ModelError, missing_extra
from ..files import decode, read_bytes
from .table import HEADER_SEARCH, Table, find_layout, read_table

LARGE_FILE = 20_000_000  # bytes


def read_large_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> Table:
    if len(data := read_bytes(path)) < LARGE_FILE:
        return read_table(path, required, optional)
    try:
        import polars
    except ImportError:
        raise missing_extra(f"reading a log as large as {path}", "logs") from None
    top = data[:1_000_000].split(b"\n")[:-1][:HEADER_SEARCH]
    layout = find_layout(decode(b"\n".join(top), path).split("\n"), path, required, optional)
    schema = {str(i): polars.String for i in range(layout.width)}
    try:
        frame = polars.read_csv(
            data, has_header=False, separator=layout.separator, skip_lines=layout.header_line, schema=schema
        )
    except polars.exceptions.PolarsError as error:
        decode(data, path)
        reason = str(error).partition("\n")[0]
        raise ModelError(f"{path}: the rows do not fit the header on line {layout.header_line}: {reason}") from None
    frame = frame.select(polars.col(str(i)).fill_null("").alias(name) for name, i in layout.columns.items())
    filled = frame.select(polars.any_horizontal(polars.all().str.strip_chars() != "")).to_series()
    cells: Any = (frame if filled.all() else frame.filter(filled)).to_dict()
    return _PolarsTable(path, layout.separator, cells, np.flatnonzero(filled.to_numpy()) + layout.header_line + 1)


class _PolarsTable(Table):
    def distinct(self, column: str) -> tuple[list[str], Indices]:
        import polars

        series: Any = self._cells[column]
        texts = series.unique(maintain_order=True)
        return texts.to_list(), series.cast(polars.Enum(texts)).to_physical().to_numpy()

    def _plain_numbers(self, column: str) -> Array | None:
        series: Any = self._cells[column]
        values = series.cast(float, strict=False).to_numpy()
        return values if np.isfinite(values).all() else None
