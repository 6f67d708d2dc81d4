"""Large loops on all cores.

Threads take slices from a shared queue and sleep when idle, so a busy machine slows a sweep only by
its share of the cores. Kernels release the GIL.
"""

from __future__ import annotations

import functools
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

SLICE_WORK = 150_000  # outcomes; fewer take less time than waking a thread
SLICES_A_CORE = 8  # so that a thread that is held up leaves its share to the others


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="avgrl-plan")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool but not its threads


def in_slices(function: Callable[..., Any], count: int, work: int, *arguments: Any) -> list[Any]:
    """Call `function(start, stop, *arguments)` on slices of `range(count)`; the results come in any order."""
    slices = min(work // SLICE_WORK, SLICES_A_CORE * cores(), count)
    if slices < 2:
        return [function(0, count, *arguments)]
    waiting = iter(range(slices))

    def drain() -> list[Any]:
        return [function(count * i // slices, count * (i + 1) // slices, *arguments) for i in waiting]

    helpers = [_pool().submit(drain) for _ in range(min(cores(), slices) - 1)]
    try:
        results = drain()
    finally:
        deque(waiting, maxlen=0)  # after Ctrl-C, the helpers take no further slice
    for helper in helpers:
        if not helper.cancel():
            results += helper.result()
    return results
