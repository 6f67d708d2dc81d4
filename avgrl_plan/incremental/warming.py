"""Compiling loops before they are needed, on two cores if there are many.

numba compiles on one thread, so a second process does its share and leaves the code in numba's cache.
"""

from __future__ import annotations

import functools
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from ..support import progress
from ..support.garbage import gc_paused
from ..support.jit import obstacle_to_compiling, types_of
from ..support.parallel import cores
from ..support.user_code import as_it_is_now, foreign_part
from .catalogue import RULES
from .engine import Loop, compiled_loop, plain_loop
from .rule import Rule
from .sources.source import Stepper

FEWEST_TO_SHARE = 6  # loops, which take about as long to compile as the second process takes to start


class LoopCall(NamedTuple):
    """All that decides a loop's compiled code."""

    rule: Rule
    stepper: Stepper
    types: tuple[Any, ...]

    @classmethod
    def like(cls, rule: Rule, stepper: Stepper, arguments: tuple[Any, ...]) -> LoopCall:
        return cls(rule, stepper, types_of(arguments))

    def compile(self) -> bool:
        """One of the package's own. Returns whether it was not in the cache."""
        progress.report(f"compiling {self.rule.name}")
        loop: Any = compiled_loop(self.rule, self.stepper)
        misses = loop.stats.cache_misses.total()
        loop.compile(self.types)
        return loop.stats.cache_misses.total() > misses


def fastest_loop(rule: Rule, stepper: Stepper, arguments: tuple[Any, ...]) -> tuple[Loop, str | None]:
    """A user's code may create arrays, or be more than numba can compile. The loop is then Python, with the reason."""
    if rule.built_in and stepper.is_built_in:
        LoopCall.like(rule, stepper, arguments).compile()
        return compiled_loop(rule, stepper), None
    if (foreign := foreign_part(arguments)) is not None:
        return plain_loop(rule, stepper), f"its tables hold a {type(foreign).__name__}"
    as_they_are = (part and as_it_is_now(part) for part in (rule.update, rule.act, rule.value))
    loop, obstacle = _users_loop(LoopCall.like(_with_parts(rule, *as_they_are), stepper, arguments))
    return loop or plain_loop(rule, stepper), obstacle


@functools.cache
def _with_parts(rule: Rule, update: Any, act: Any, value: Any) -> Rule:
    return replace(rule, update=update, act=act, value=value)


@functools.cache
def _users_loop(call: LoopCall) -> tuple[Loop | None, str | None]:
    progress.report(f"compiling {call.rule.name}")
    for allocates in (False, True):
        loop = compiled_loop(call.rule, call.stepper, allocates)
        if (obstacle := obstacle_to_compiling(loop, call.types)) is None:
            return loop, None
    return None, obstacle


@contextmanager
def compiling_ahead(shared: list[LoopCall], workers: int | None) -> Iterator[None]:
    """The other process starts from the last loop. This one runs the block, and then starts from the first."""
    if min(workers or cores(), cores()) == 1 or len(shared) < FEWEST_TO_SHARE or not shared[0].compile():
        yield
        return
    with tempfile.TemporaryFile() as wanted:
        pickle.dump([(call.rule.name, call.stepper, call.types) for call in reversed(shared)], wanted)
        wanted.seek(0)
        silent: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        helper = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=wanted, **silent)
    try:
        yield
        with gc_paused():
            for call in shared:
                call.compile()
    finally:
        helper.kill()
        helper.wait()


if __name__ == "__main__":
    with gc_paused():
        for name, stepper, types in pickle.load(sys.stdin.buffer):
            LoopCall(RULES[name], stepper, types).compile()
