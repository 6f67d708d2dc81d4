"""One layout for every result: a title, some facts and tables, shown in a terminal or a notebook.

Names from a model are always plain text here, never markup or terminal codes.
"""

from __future__ import annotations

import html
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..support.words import printable

ROWS_SHOWN = 50  # a longer table is cut to its first and last rows
FIRST_ROWS, LAST_ROWS = 20, 5  # which fit on a screen under the facts
TEXT_WIDTH = 400  # columns, so that plain text is not wrapped
GAP = "..."


def shown_rows(count: int) -> list[int]:
    """Every row of a short table; both ends of a long one."""
    return list(range(count)) if count <= ROWS_SHOWN else [*range(FIRST_ROWS), *range(count - LAST_ROWS, count)]


def under_one_label(label: str, lines: Sequence[str]) -> list[tuple[str, str]]:
    """Facts, of which only the first shows the label."""
    return [(label if i == 0 else "", line) for i, line in enumerate(lines)]


@dataclass
class ReportTable:
    header: Sequence[str]
    rows: list[list[str]]
    text_columns: int = 1  # the others hold numbers
    total: int = 0  # if more than len(rows), these are the `shown_rows`

    def all_rows(self) -> list[list[str]]:
        if self.total <= len(self.rows):
            return self.rows
        return [*self.rows[:FIRST_ROWS], [GAP] * len(self.header), *self.rows[FIRST_ROWS:]]


@dataclass
class Report:
    title: str
    facts: list[tuple[str, str]] = field(default_factory=list)
    tables: list[ReportTable] = field(default_factory=list)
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
        parts = [plain(self.title, "bold")]
        if self.facts:
            parts.append(facts)
        for content in self.tables:
            grid = table.Table(box=None, pad_edge=False)
            for i, heading in enumerate(content.header):
                grid.add_column(
                    plain(heading), justify="left" if i < content.text_columns else "right", overflow="fold"
                )
            for row in content.all_rows():
                grid.add_row(*map(plain, row))
            parts += [plain(""), grid]
        if self.notes:
            parts += [plain(""), *(plain(note, "dim") for note in self.notes)]
        return console.Group(*parts)

    def text(self) -> str:
        from rich.console import Console

        output = io.StringIO()
        Console(file=output, width=TEXT_WIDTH, force_jupyter=False, color_system=None).print(self)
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
