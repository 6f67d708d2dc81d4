"""Run one method several times on one source of transitions."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import progress
from ..errors import ModelError
from ..incremental.engine import Loop, loop_for
from ..incremental.meter import Truth, checkpoints, new_meter
from ..incremental.sampling import World
from ..incremental.setup import Setup
from ..jit import compile_errors
from .executors import Threads, check_wanted
from .runs import Run, Runs
from .yardstick import Yardstick

BURST_SECONDS = 0.05  # between looks at Ctrl-C
PLAIN_STEPS = 20_000  # fewer than this in all take less time in Python than loading the compiled loop

# Given a run's generator, yields worlds, each with the number of steps that it is good for.
Feed = Callable[[np.random.Generator], Iterator[tuple[World, int]]]


def whole_number(name: str, value: Any, least: int, most: float) -> int:
    if not (isinstance(value, int | float | np.number) and least <= value <= most and value == int(value)):
        raise ModelError(f"{name} must be a whole number from {least} to {most:,.0f}, not {value!r}")
    return int(value)


@dataclass
class Trial:
    setup: Setup
    feed: Feed
    steps: int
    yardstick: Yardstick | None
    doomed: bool = False  # known to diverge

    def __post_init__(self) -> None:
        self.steps = whole_number("steps", self.steps, 1, 1e15)
        self.setup.start(np.random.default_rng(0), self.steps)  # so that bad settings show before any work
        self.marks = checkpoints(self.steps)
        self.truth = self.yardstick.answer(self.setup)[1] if self.yardstick else Truth.unknown()
        self._starts = np.cumsum(self.setup.mdp.start)

    def run(self, runs: int, seed: int, workers: int | None = None) -> Runs:
        """Run i draws from the i-th child of the seed, whichever thread takes it."""
        runs = whole_number("runs", runs, 1, 100_000)
        seeds = np.random.SeedSequence(whole_number("seed", seed, 0, 2**63)).spawn(runs)
        loop = self._warm_loop(compiled=runs * self.steps > PLAIN_STEPS)
        self._done, self._total = 0, runs * self.steps
        finished = dict(Threads(workers).run(self._one_run, loop, seeds))
        return Runs(self.setup, seed, self.marks, [finished[i] for i in range(runs)], self.yardstick, self.doomed)

    def _warm_loop(self, compiled: bool) -> Loop:
        """Compile before the clock starts."""
        loop = loop_for(self.setup.rule, compiled)
        if compiled and not getattr(loop, "signatures", None):
            progress.report(f"compiling {self.setup.rule.name}")
            rng = np.random.default_rng(0)
            with compile_errors(f"the rule {self.setup.rule.name}"):
                loop(
                    next(self.feed(rng))[0],
                    *self.setup.start(rng, self.steps),
                    new_meter(self.truth, self.marks, 0),
                    rng,
                    0,
                    0,
                )
        return loop

    def _one_run(self, loop: Loop, seed: np.random.SeedSequence) -> Run:
        began, rng, rule = time.perf_counter(), np.random.default_rng(seed), self.setup.rule
        tables, clock = self.setup.start(rng, self.steps)
        meter = new_meter(
            self.truth, self.marks, np.searchsorted(self._starts, rng.random() * self._starts[-1], side="right")
        )
        now, burst = 0, 100_000
        with np.errstate(all="ignore"):
            for world, length in self.feed(rng):
                end = min(now + length, self.steps)
                while now < end and abs(tables.gain[0]) < 1e200:
                    check_wanted()
                    stop, started = min(now + burst, end, self._next_refresh(now)), time.perf_counter()
                    loop(world, tables, clock, meter, rng, now, stop)
                    if stop - now == burst:
                        burst = int(np.clip(burst * BURST_SECONDS / (time.perf_counter() - started), 100, 20 * burst))
                    if rule.refresh and stop in self.marks:
                        rule.refresh(tables)
                    self._done, now = self._done + stop - now, stop
                    progress.report(rule.name, self._done / self._total)
                if now < end or now == self.steps:
                    break
            if now == self.steps:
                loop(world, tables, clock, meter, rng, now, now)
            policy = self.setup.greedy_policy(tables) if rule.kind == "control" else None
            return Run(
                meter.curves,
                meter.mean_errors,
                rule.table(tables),
                policy,
                time.perf_counter() - began,
            )

    def _next_refresh(self, now: int) -> int:
        return (
            int(self.marks[np.searchsorted(self.marks, now, side="right")]) if self.setup.rule.refresh else self.steps
        )
