"""Calling a Python generator from a compiled loop, in about a tenth of a microsecond."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Generator

_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64)


def call_back(address: int, argument: int) -> float:
    """Send a number to the `Callback` that has this address, and return what it yields. Kernels may call this."""
    return _FUNCTION(address)(argument)


class Callback:
    """An exception cannot pass through the loop. So it is kept for `check`, and from then on the answer is NaN."""

    def __init__(self, generator: Generator[float, int, None]) -> None:
        self._error: BaseException | None = None
        self._guarded = self._guard(generator)
        next(self._guarded)
        self.check()
        self._function = _FUNCTION(self._guarded.send)
        self.address = ctypes.cast(self._function, ctypes.c_void_p).value or 0

    def _guard(self, generator: Generator[float, int, None]) -> Generator[float, int, None]:
        """A call resumes inside the `try`, so that even a Ctrl-C that arrives with it is caught."""
        try:
            yield from generator
        except GeneratorExit:
            raise
        except BaseException as error:
            self._error = error
        while True:
            yield math.nan

    def check(self) -> None:
        if self._error is not None:
            raise self._error

    def close(self) -> None:
        self._guarded.close()
