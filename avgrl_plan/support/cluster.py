"""Jobs on a Dask cluster, which answers the same call as threads do."""

from __future__ import annotations

import logging
import operator
import pickle
import queue
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from .. import __version__
from ..errors import Error, ModelError, missing_extra
from . import progress

CONNECTING_SECONDS = 10  # a scheduler that is up answers at once
LOOKING_SECONDS = 2  # between looks at the cluster, while no job finishes
REPLACING_SECONDS = 30  # for which a lost worker is waited for; a nanny restarts one in a few
PACKAGE = "avgrl-plan"

_log = logging.getLogger(__name__)  # whose warnings show at once, on standard error


class Cluster:
    """A Dask scheduler. Its workers run whatever they are sent, and so does this process: it must be trusted."""

    def __init__(self, address: str, advice: str = "") -> None:
        """`advice` ends the message if the cluster fails."""
        self.address, self._advice = address, advice

    def run(self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        try:
            import cloudpickle
            from distributed import KilledWorker
        except ImportError:
            raise missing_extra("running on a cluster", "cluster") from None
        with self._client() as client:
            self._await_a_worker(client, patience=float("inf"))
            # All that is ours goes as bytes, so that the scheduler needs no package. As a task, unlike scattered
            # data, the shared part survives the death of every worker that holds it.
            runner = partial(_run_job, __version__, function, shared)
            sent = client.submit(cloudpickle.loads, cloudpickle.dumps(runner), pure=False)
            futures = [client.submit(operator.call, sent, cloudpickle.dumps(job), pure=False) for job in jobs]
            finished: queue.SimpleQueue[int] = queue.SimpleQueue()
            for i, future in enumerate(futures):
                future.add_done_callback(lambda _, i=i: finished.put(i))
            for _ in jobs:
                i = self._next_finished(client, finished)
                try:
                    result = futures[i].result()
                except (ImportError, AttributeError, pickle.UnpicklingError) as error:
                    raise self._failure(
                        f"a worker cannot load the job ({error}); install {PACKAGE} {__version__} on each"
                    ) from None
                except KilledWorker:
                    raise self._failure("several workers died on one job, perhaps for want of memory") from None
                except (OSError, CancelledError):
                    raise self._lost() from None
                futures[i] = None
                yield i, result

    @contextmanager
    def _client(self) -> Iterator[Any]:
        from distributed import Client

        with _without_dasks_logs(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            try:
                client = Client(self.address, timeout=CONNECTING_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise ModelError(f"cannot reach a Dask scheduler at {self.address}: {error}") from None
            try:
                yield client
            finally:
                with suppress(OSError):
                    client.close()

    def _next_finished(self, client: Any, finished: queue.SimpleQueue[int]) -> int:
        while True:
            with suppress(queue.Empty):
                return finished.get(timeout=LOOKING_SECONDS)
            self._await_a_worker(client, REPLACING_SECONDS)

    def _await_a_worker(self, client: Any, patience: float) -> None:
        started, has_said = time.monotonic(), False
        while not self._workers(client):
            waited = time.monotonic() - started
            if waited > patience:
                raise self._failure(f"it has had no worker for {patience:g} seconds")
            if waited > LOOKING_SECONDS and not has_said:
                _log.warning("The cluster at %s has no worker; waiting for one.", self.address)
                has_said = True
            progress.report("waiting for a worker")
            time.sleep(LOOKING_SECONDS / 10)

    def _workers(self, client: Any) -> int:
        try:
            return len(client.nthreads())
        except Exception:  # a client that has lost its scheduler raises many kinds
            raise self._lost() from None

    def _lost(self) -> Error:
        return self._failure("its scheduler was lost")

    def _failure(self, cause: str) -> Error:
        return Error(f"the cluster at {self.address} failed: {cause}{self._advice}")


@contextmanager
def _without_dasks_logs() -> Iterator[None]:
    """They hold tracebacks of the failures that are explained here."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado.application")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _run_job(wanted: str, function: Callable[[Any, Any], Any], shared: Any, job: bytes) -> Any:
    if wanted != __version__:
        raise ModelError(f"a worker has {PACKAGE} {__version__}, but the work was sent from {wanted}")
    return function(shared, pickle.loads(job))
