"""Where independent jobs run. Threads here and a Dask cluster answer the same call."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from itertools import islice
from typing import Any, Protocol

from ..errors import ModelError
from .parallel import cores

MOST_THREADS = 256  # more would only take memory
QUEUED_JOBS = 4  # for each thread: none waits for work, and a huge study is not queued all at once

_abandoned: ContextVar[tuple[threading.Event, ...]] = ContextVar("abandoned", default=())


class Abandoned(Exception):
    pass


def check_wanted() -> None:
    """Long jobs call this now and then, so that Ctrl-C stops the threads too."""
    if any(event.is_set() for event in _abandoned.get()):
        raise Abandoned


class Executor(Protocol):
    def run(self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Yield `(i, function(shared, jobs[i]))` as the jobs finish."""


class Threads:
    def __init__(self, workers: int | None = None) -> None:
        if workers is not None and workers < 1:
            raise ModelError(f"workers must be at least 1, not {workers}")
        self.workers = min(workers or cores(), MOST_THREADS)

    def run(self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        if min(self.workers, len(jobs)) <= 1:
            yield from ((i, function(shared, job)) for i, job in enumerate(jobs))
            return
        abandoned = threading.Event()

        def work(i: int) -> tuple[int, Any]:
            _abandoned.set((*_abandoned.get(), abandoned))
            return i, function(shared, jobs[i])

        waiting = iter(range(len(jobs)))
        running: set[Future[Any]] = set()
        with ThreadPoolExecutor(self.workers) as pool:
            try:
                while True:
                    for i in islice(waiting, QUEUED_JOBS * self.workers - len(running)):
                        running.add(pool.submit(copy_context().run, work, i))
                    if not running:
                        break
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    yield from (future.result() for future in done)
            finally:
                abandoned.set()
                pool.shutdown(cancel_futures=True)
