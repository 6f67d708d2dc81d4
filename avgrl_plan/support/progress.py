"""How long computations say where they are. Nothing is shown unless a caller is watching."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def report(activity: str, fraction: float | None = None) -> None:
    if watcher := _watcher.get():
        watcher(activity, fraction)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    """Call `watcher(activity, fraction done or None)` for each report inside the block."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def within(task: str, done: int, total: int) -> Iterator[None]:
    """Show the reports inside the block as progress on one of `total` tasks."""
    outer = _watcher.get()
    with watching(
        outer and (lambda activity, fraction: outer(f"{task}: {activity}", (done + (fraction or 0)) / total))
    ):
        yield
