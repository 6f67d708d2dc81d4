"""A user's function, with the values that it reads from around it.

numba compiles those values in as constants. So a function is compiled from a copy, and from a new one when they change.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from os.path import dirname
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .jit import inline, is_inline

_PACKAGE = __name__.partition(".")[0]
_PLAIN = (bool, int, float, complex, str, type(None), np.generic)
_copies: dict[tuple[Any, str], Callable[..., Any]] = {}


def as_it_is_now(function: Callable[..., Any], callers: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """Ready to be compiled, along with its helpers."""
    if not isinstance(function, FunctionType) or _is_ours(function) or function in callers:
        return inline(function)
    if (key := (function, digest_of(function))) not in _copies:
        values = {
            name: as_it_is_now(value, (*callers, function)) if _is_helper(value, function) else value
            for name, value in _values_around(function).items()
        }
        free = function.__code__.co_freevars
        cells = tuple(CellType(values[name]) if name in values else CellType() for name in free)
        names = function.__globals__ | {name: value for name, value in values.items() if name not in free}
        _copies[key] = inline(FunctionType(function.__code__, names, function.__name__, function.__defaults__, cells))
    return _copies[key]


def digest_of(*functions: Any) -> str:
    """Of their code, and of the numbers, texts and arrays that it reads. It is the same in another process."""
    return hashlib.sha256(repr([_outline(function, None, ()) for function in functions]).encode()).hexdigest()


def foreign_part(whole: Any) -> Any:
    """The first thing within tuples that compiled code cannot share with Python, if there is one."""
    if isinstance(whole, tuple):
        return next((part for part in map(foreign_part, whole) if part is not None), None)
    is_array = isinstance(whole, np.ndarray) and whole.dtype != object
    return None if is_array or isinstance(whole, (*_PLAIN, np.random.Generator)) else whole


def _outline(value: Any, reader: FunctionType | None, callers: tuple[Any, ...]) -> Any:
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple):
        return [_outline(item, reader, callers) for item in value]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _outline(value.co_consts, reader, callers)
    if isinstance(value, ModuleType) and reader is not None:  # as in `settings.RATE`
        read = (vars(value).get(name) for name in _names_in(reader.__code__))
        return [_outline(item, reader, callers) for item in read if not isinstance(item, ModuleType)]
    if isinstance(value, FunctionType) and value not in callers and (reader is None or _is_helper(value, reader)):
        parts = value.__code__, value.__defaults__, *_values_around(value).values()
        return _outline(parts, value, (*callers, value))
    return getattr(value, "__qualname__", type(value).__name__)


def _values_around(function: FunctionType) -> dict[str, Any]:
    names, values = _names_in(function.__code__), function.__globals__
    around = {name: values[name] for name in names if name in values}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            around[name] = cell.cell_contents
    return around


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _is_helper(value: Any, caller: FunctionType) -> bool:
    """A function from the caller's own folder, or one that is marked `inline`."""
    if not isinstance(value, FunctionType) or _is_ours(value):
        return False
    return is_inline(value) or dirname(value.__code__.co_filename) == dirname(caller.__code__.co_filename)


def _is_ours(function: FunctionType) -> bool:
    return (function.__module__ or "").partition(".")[0] == _PACKAGE
