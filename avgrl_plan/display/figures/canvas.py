"""What all figures share. They are made without pyplot, so they need no display and leave no global state."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ...errors import ModelError
from ...support.files import replacing
from ...support.words import printable, shortened

SUFFIXES = (".png", ".svg", ".pdf")
# The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = [
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#8C564B",
    "#7F7F7F",
    "#9467BD",
    "#BCBD22",
    "#17BECF",
]
GRID_OPACITY = 0.25  # faint enough not to be taken for data
SAVED_DPI, NOTEBOOK_DPI = 160, 110  # sharp in print; about the width of a cell
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.4,
    "svg.fonttype": "none",
    "text.usetex": False,
}


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=NOTEBOOK_DPI)
        return buffer.getvalue()


def plain(text: str, longest: int = 60) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return shortened(printable(text), longest).replace("$", r"\$")


def check_suffix(path: str | Path) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise ModelError(f"{path}: figures are written as {', '.join(SUFFIXES)}")


@contextmanager
def picture(width: float, height: float, path: str | Path | None) -> Iterator[Picture]:
    """A figure to draw on, saved at the end if there is a `path`."""
    if path is not None:
        check_suffix(path)
    with matplotlib.rc_context(STYLE):
        figure = Picture(figsize=(width, height), layout="constrained")
        yield figure
        if path is not None:
            with replacing(path, binary=True) as file:
                figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=SAVED_DPI)
