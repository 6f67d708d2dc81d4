"""One layout for every result: a title, some facts and tables, shown in a terminal or a notebook.

Names from a model are always plain text here, never markup or terminal codes.
"""

from __future__ import annotations

import html
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from .errors import ModelError
from .files import write_csv, write_json
from .garbage import gc_paused

ROWS_SHOWN = 50
GAP = "..."


def number(value: Any, digits: int = 10) -> str:
    if not isinstance(value, float):
        text = fraction_text(value) if isinstance(value, Fraction) else str(value)
        long = len(text) > 70 and re.fullmatch(r"(-?\d+)/(\d+)", text)
        return f"{float(Decimal(long[1]) / Decimal(long[2])):.{digits}g} (long fraction)" if long else text
    return "-" if math.isnan(value) else f"{value + 0.0:.{digits}g}"


def fraction_text(value: Fraction) -> str:
    """`str` refuses integers of more than 4,300 digits; Decimal does not."""
    return f"{Decimal(value.numerator)}" + f"/{Decimal(value.denominator)}" * (value.denominator != 1)


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listing(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(f"({name})" if "," in name else name for name in names[:most])
    return shown + f", ... ({len(names):,} in all)" * (len(names) > most)


def shown_rows(count: int) -> list[int]:
    """Every row of a short table; both ends of a long one."""
    return list(range(count)) if count <= ROWS_SHOWN else [*range(20), *range(count - 5, count)]


@dataclass
class Table:
    header: Sequence[str]
    rows: list[list[str]]
    text_columns: int = 1  # the others hold numbers
    total: int = 0  # if more than len(rows), these are the `shown_rows`

    def all_rows(self) -> list[list[str]]:
        if self.total <= len(self.rows):
            return self.rows
        return [*self.rows[:20], [GAP] * len(self.header), *self.rows[20:]]


@dataclass
class Report:
    title: str
    facts: list[tuple[str, str]] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __rich__(self) -> Any:
        from rich import console, table, text

        def plain(content: str, style: str = "") -> Any:
            return text.Text(printable(content), style)

        facts = table.Table.grid(
            table.Column(style="cyan", no_wrap=True), table.Column(overflow="fold"), padding=(0, 2)
        )
        for label, fact in self.facts:
            facts.add_row(plain(label), plain(fact))
        parts = [plain(self.title, "bold"), *([facts] if self.facts else [])]
        for content in self.tables:
            grid = table.Table(box=None, pad_edge=False)
            for i, heading in enumerate(content.header):
                grid.add_column(
                    plain(heading), justify="left" if i < content.text_columns else "right", overflow="fold"
                )
            for row in content.all_rows():
                grid.add_row(*map(plain, row))
            parts += [plain(""), grid]
        return console.Group(*parts, *([plain("")] if self.notes else []), *(plain(note, "dim") for note in self.notes))

    def text(self) -> str:
        from rich.console import Console

        output = io.StringIO()
        Console(file=output, width=400, force_jupyter=False, color_system=None).print(self)
        return "\n".join(line.rstrip() for line in output.getvalue().splitlines())

    def html(self) -> str:
        def row(cells: Sequence[str], text_columns: int, tag: str = "td") -> str:
            sides = ["left"] * text_columns + ["right"] * len(cells)
            parts = (
                f'<{tag} style="text-align:{side}">{html.escape(c)}</{tag}>'
                for c, side in zip(cells, sides, strict=False)
            )
            return f"<tr>{''.join(parts)}</tr>"

        tables = ["".join(row(fact, 2) for fact in self.facts)]
        for t in self.tables:
            tables.append(row(t.header, t.text_columns, "th") + "".join(row(r, t.text_columns) for r in t.all_rows()))
        body = "".join(f"<table>{rows}</table>" for rows in tables) + "".join(
            f"<p>{html.escape(n)}</p>" for n in self.notes
        )
        return f'<div class="tex2jax_ignore mathjax_ignore"><strong>{html.escape(self.title)}</strong>{body}</div>'


class Result:
    """Something that prints as a report, and saves as JSON or CSV."""

    def report(self) -> Report:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        raise NotImplementedError

    def columns(self) -> dict[str, list[Any]]:
        """The result as a table, ready for `pandas.DataFrame`."""
        raise NotImplementedError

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


def listed(values: Any) -> list[Any]:
    """An array as a list for JSON, with None for what is not a finite number."""
    import numpy as np

    array = np.asarray(values)
    if array.dtype == object:
        return list(map(fraction_text, array))
    array = array + 0 if array.dtype.kind == "f" else array  # no negative zero
    return array.tolist() if np.isfinite(array).all() else [x if math.isfinite(x) else None for x in array.tolist()]


def records(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    with gc_paused():
        return [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=True)]
