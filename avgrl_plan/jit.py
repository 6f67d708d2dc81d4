"""The one place that calls numba.

A kernel is an ordinary function on arrays. It runs as plain Python until compiling pays, so a small
model waits for neither numba's import nor its compiler. Both ways give the same numbers.
Kernels check no bounds: validate first.
"""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numpy as np

from .errors import ModelError

Function = TypeVar("Function", bound=Callable[..., Any])

LARGE_ARRAY = 30_000
PLAIN_SECONDS = 0.5

_plain_seconds_left = PLAIN_SECONDS
_unregistered: list[Callable[..., Any]] = []
_known: set[Callable[..., Any]] = set()
_lock = threading.Lock()


def inline(function: Function) -> Function:
    """Mark a function that kernels call. It stays callable from Python."""
    if function not in _known:
        _known.add(function)
        _unregistered.append(function)
    return function


def compile_now(function: Function, allocates: bool = True, cache: bool = True) -> Function:
    """The compiled form of `function`. If it never `allocates`, arrays skip reference counting."""
    import numba
    from numba.extending import register_jitable

    with _lock:
        while _unregistered:
            register_jitable(error_model="numpy", forceinline=True)(_unregistered.pop())
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": allocates}
    try:
        return cast(Function, numba.njit(cache=cache, **options)(function))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(**options)(function))


@contextmanager
def compile_errors(what: str) -> Iterator[None]:
    """Turn numba's complaint about a user's function into a `ModelError`."""
    from numba.core.errors import NumbaError

    try:
        yield
    except (NumbaError, RuntimeError) as error:
        raise ModelError(
            f"{what} cannot be compiled (mark its helpers @inline, and create no arrays in it):\n{error}"
        ) from None


def kernel(function: Function, allocates: bool = True) -> Function:
    """Run `function` as Python at first, and compiled once the work is large or has taken long."""
    compiled = functools.cache(lambda: compile_now(function, allocates=allocates))

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        global _plain_seconds_left
        if _plain_seconds_left > 0 and _largest(arguments) > LARGE_ARRAY:
            _plain_seconds_left = 0
        if _plain_seconds_left <= 0:
            try:
                return compiled()(*arguments)
            except SystemError as error:  # how numba passes on a Ctrl-C that arrives while it returns an array
                cause: BaseException = error
                while cause.__cause__:
                    cause = cause.__cause__
                raise cause from None
        started = time.perf_counter()
        with np.errstate(all="ignore"):
            result = function(*arguments)
        _plain_seconds_left -= time.perf_counter() - started
        return result

    return cast(Function, call)


def in_place_kernel(function: Function) -> Function:
    """A kernel that neither creates nor returns an array, and so runs without reference counting."""
    return kernel(function, allocates=False)


def compile_from_now_on() -> None:
    """For work that is about to be timed, or that is known to be long."""
    global _plain_seconds_left
    _plain_seconds_left = 0


def _largest(argument: Any) -> int:
    if isinstance(argument, tuple):
        return max(map(_largest, argument), default=0)
    return getattr(argument, "size", 0)
