"""The one loop that runs every rule on every source: draw a transition, update, measure."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..model import timing
from ..stages import walk
from ..support.jit import compile_now, inline
from .recorder import GAIN_TOTAL, REWARD, STATE, TIME, Recorder, measure, next_due
from .rule import Rule
from .schedules import StepSizes, next_step_size
from .sources.source import Draw
from .tables import q_value, v_value

Loop = Callable[[Any, Any, StepSizes, Recorder, Any, int, int], None]
DIGEST_LENGTH = 12  # hexadecimal digits; it is part of a file's name


@functools.cache
def loop_for(rule: Rule, draw: Draw, compiled: bool) -> Loop:
    loop = _loop(rule, draw)
    if not compiled:
        return loop
    # numba's cache notices neither which functions a loop holds nor edits to them, so the name must.
    loop.__qualname__ = f"{rule.name.replace('-', '_')}_{draw.__name__}_{_sources_digest()}"
    return compile_now(loop, allocates=False, cache=rule.built_in)


@functools.cache
def _sources_digest() -> str:
    sources = [
        *sorted(Path(__file__).parent.rglob("*.py")),
        Path(timing.__file__),
        Path(walk.__file__),
    ]  # all that a loop inlines
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:DIGEST_LENGTH]


@inline
def _no_action(tables: Any, state: int, rng: Any) -> Any:
    return np.uint32(0)  # never called: it lets the loop compile for rules that do not act


def _loop(rule: Rule, draw: Draw) -> Any:
    is_control = rule.kind == "control"
    update = inline(rule.update)
    act = inline(rule.act if is_control and "learn" in rule.modes else _no_action)
    value = inline(rule.value or (q_value if is_control else v_value))

    def advance(data: Any, tables: Any, sizes: StepSizes, recorder: Recorder, rng: Any, now: int, stop: int) -> None:
        """Take the steps from `now` to `stop`. A call with `now == stop` only measures."""
        state: Any = np.uint32(recorder.position[STATE])
        totals = recorder.totals
        while True:
            if now == next_due(recorder):
                for i in range(len(recorder.estimates)):
                    recorder.estimates[i] = value(tables, recorder.exact.state[i], recorder.exact.pair[i])
                measure(recorder, now, tables.gain[0])
            until = min(stop, next_due(recorder))
            reward_total, time_total, gain_total = totals[REWARD], totals[TIME], totals[GAIN_TOTAL]
            for time in range(now, until):
                chosen = np.uint32(act(tables, state, rng)) if data.rule_chooses else np.uint32(0)
                step = draw(data, state, chosen, time, rng)
                update(tables, step, next_step_size(sizes, step.pair if is_control else step.state, time))
                state = step.next_state
                reward_total += step.reward
                time_total += step.duration
                gain_total += tables.gain[0]
            totals[REWARD], totals[TIME], totals[GAIN_TOTAL] = reward_total, time_total, gain_total
            recorder.position[STATE], now = state, until
            if now == stop:
                return

    return advance
