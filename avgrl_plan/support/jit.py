"""The one place that calls numba.

A kernel is an ordinary function on arrays. It runs as plain Python until its own arrays show that compiling pays, so a
small model waits for neither numba's import nor its compiler. Both ways give the same numbers.
Kernels check no bounds: validate first.
"""

from __future__ import annotations

import functools
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numpy as np

from .callbacks import call_back

Function = TypeVar("Function", bound=Callable[..., Any])

# A call's work is counted as the entries of its largest array, each of which takes plain Python about a microsecond.
LARGE_ARRAY = 30_000  # a model this large calls enough kernels to repay importing numba
FIRST_KERNEL_PRICE = 150_000  # the few busiest kernels together then take as long as that import, half a second
FURTHER_KERNEL_PRICE = 1_000  # once numba is imported, loading one more kernel takes milliseconds
USUAL_PASSES = 100  # of an iteration, with the cost of its longer steps

# Nothing calls a kernel through a C pointer, and a wrapper for that is a tenth of the time to compile.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}

_forced: ContextVar[bool | None] = ContextVar("compiling", default=None)
_unregistered: list[Callable[..., Any]] = []
_known: set[Callable[..., Any]] = set()
_compiled_functions: list[Callable[..., Any]] = []
_lock = threading.Lock()


def inline(function: Function) -> Function:
    """Mark a function that kernels call. It stays callable from Python."""
    if function not in _known:
        _known.add(function)
        _unregistered.append(function)
    return function


def is_inline(function: Callable[..., Any]) -> bool:
    return function in _known


def as_tuple(array: Any, like: tuple[Any, ...]) -> tuple[Any, ...]:
    """Kernels need `like`, a tuple of the same length."""
    return tuple(array.tolist())


def prefetch(array: Any, index: Any) -> None:
    """Start to load an entry into the processor's cache, without waiting for it. Any index is safe."""


@functools.cache
def _teach_intrinsics() -> None:
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import lower_builtin, overload, type_callable
    from numba.np.unsafe.ndarray import to_fixed_tuple

    @overload(as_tuple)
    def of_known_length(array, like):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        length = len(like)
        return lambda array, like: to_fixed_tuple(array, length)

    type_callable(prefetch)(lambda context: lambda array, index: types.none)

    @lower_builtin(prefetch, types.Array, types.Integer)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        index = context.cast(builder, arguments[1], signature.args[1], types.intp)
        address = builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t)
        to_read, into_every_level, as_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, to_read, into_every_level, as_data])
        return context.get_dummy_value()

    type_callable(call_back)(lambda context: lambda address, argument: types.float64)

    @lower_builtin(call_back, types.Integer, types.Integer)
    def emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.IntType(64)])
        argument = context.cast(builder, arguments[1], signature.args[1], types.int64)
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [argument])


def compile_now(function: Function, allocates: bool = True, cache: bool = True) -> Function:
    """The compiled form of `function`. If it never `allocates`, arrays skip reference counting."""
    import numba
    from numba.extending import register_jitable

    with _lock:
        _teach_intrinsics()
        _compiled_functions.append(function)
        while _unregistered:
            register_jitable(forceinline=True, **OPTIONS)(_unregistered.pop())
    options: dict[str, Any] = {"nogil": True, **OPTIONS}
    if not allocates:
        # A private option, as no public one stops reference counting. A learner's loop hands its arrays to helpers
        # at each step: on Access-Control, counting makes Differential Q 2.0 times as slow, and RVI Q 2.7 times.
        options["_nrt"] = False
    try:
        compiled = numba.njit(cache=cache, **options)(function)
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(**options)(function))
    compiled._cache.save_overload = _if_there_is_room(compiled._cache.save_overload)  # numba has no public way
    return cast(Function, compiled)


def _if_there_is_room(save: Callable[..., None]) -> Callable[..., None]:
    """A full disk only means compiling again next time."""

    def try_to_save(*arguments: Any) -> None:
        with suppress(OSError):
            save(*arguments)

    return try_to_save


def compiled_so_far() -> int:
    """How many functions. Work that is timed while this rises has waited for the compiler."""
    return len(_compiled_functions)


def types_of(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    import numba

    return tuple(map(numba.typeof, arguments))


def obstacle_to_compiling(compiled: Any, types: tuple[Any, ...]) -> str | None:
    """Compile a function that holds a user's code. If numba cannot, return its reason, in short."""
    try:
        compiled.compile(types)
    except Exception as error:  # numba raises many kinds
        return _gist(str(error))
    return None


def _gist(complaint: str) -> str:
    """The innermost cause, and the first place that is named after it."""
    lines = [line.strip() for line in re.sub(r"\x1b\[[\d;]*m", "", complaint).splitlines() if line.strip()]
    starts = [i + 1 for i, line in enumerate(lines[:-1]) if "Failed in nopython mode" in line]
    rest = lines[starts[-1] if starts else 0 :] or ["no reason is given"]
    place = next((line.rstrip(":") for line in rest if line.startswith('File "')), None)
    return rest[0] if place is None else f"{rest[0]} ({place})"


@contextmanager
def compiling(always: bool) -> Iterator[None]:
    """Inside the block kernels are always compiled, as work that is being timed needs; or never."""
    token = _forced.set(always)
    try:
        yield
    finally:
        _forced.reset(token)


class Kernel:
    """Runs a function as Python until its calls add up to the price of compiling it."""

    def __init__(self, function: Callable[..., Any], passes: float = 1, allocates: bool = True) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._passes = passes
        self._allocates = allocates
        self._plain_work = 0.0
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        compiled = _forced.get()
        if compiled is None:
            compiled = self._compiled is not None or self._repays_compiling(_largest(arguments))
        if compiled:
            return self._run_compiled(arguments)
        self._plain_work += self._passes * _largest(arguments)
        with np.errstate(all="ignore"):
            return self._function(*arguments)

    def _repays_compiling(self, entries: int) -> bool:
        price = FURTHER_KERNEL_PRICE if "numba" in sys.modules else FIRST_KERNEL_PRICE
        return entries > LARGE_ARRAY or self._plain_work + self._passes * max(entries, 1) > price

    def _run_compiled(self, arguments: tuple[Any, ...]) -> Any:
        if self._compiled is None:
            self._compiled = compile_now(self._function, self._allocates)
        try:
            return self._compiled(*arguments)
        except SystemError as error:  # how numba passes on a Ctrl-C that arrives while it returns an array
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            raise cause from None


def _largest(argument: Any) -> int:
    if isinstance(argument, tuple):
        return max(map(_largest, argument), default=0)
    return getattr(argument, "size", 0)


def kernel(function: Function) -> Function:
    return cast(Function, Kernel(function))


def iterating_kernel(function: Function) -> Function:
    """One that goes over its arrays again and again."""
    return cast(Function, Kernel(function, USUAL_PASSES))


def lean_kernel(function: Function) -> Function:
    """One that creates no arrays, and hands its own to helpers too often to count the references."""
    return cast(Function, Kernel(function, allocates=False))


def heavy_kernel(function: Function) -> Function:
    """One whose work is far more than its arrays show, so that it is compiled at once."""
    return cast(Function, Kernel(function, passes=np.inf))
