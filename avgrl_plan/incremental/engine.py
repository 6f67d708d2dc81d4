"""The one loop that runs every rule: choose a pair, sample its outcome, update, measure."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..jit import compile_now, inline
from .meter import GAIN_TOTAL, REWARD, STATE, TIME, Meter, measure, next_due
from .rule import Rule, Transition, draw_pair, q_value, v_value
from .sampling import LEARN, REPLAY, World, draw_outcome
from .schedules import Clock, next_step_size

Loop = Callable[[World, Any, Clock, Meter, Any, int, int], None]


@functools.cache
def loop_for(rule: Rule, compiled: bool) -> Loop:
    loop = _loop(rule)
    if not compiled:
        return loop
    # numba's cache notices neither which rule a loop holds nor edits to it, so the name must.
    loop.__qualname__ = f"{rule.name.replace('-', '_')}_{_sources_digest()}"
    return compile_now(loop, allocates=False, cache=rule.built_in)


@functools.cache
def _sources_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


@inline
def _no_action(tables: Any, state: int, rng: Any) -> Any:
    return np.uint32(0)  # never called: it lets the loop compile for rules that do not act


def _loop(rule: Rule) -> Any:
    control = rule.kind == "control"
    update, act = inline(rule.update), inline(rule.act if control and "learn" in rule.modes else _no_action)
    value = inline(rule.value or (q_value if control else v_value))

    def advance(world: World, tables: Any, clock: Clock, meter: Meter, rng: Any, now: int, stop: int) -> None:
        """Take the steps from `now` to `stop`. A call with `now == stop` only measures."""
        state: Any = np.uint32(meter.position[STATE])
        while True:
            if now == next_due(meter):
                for i in range(len(meter.estimates)):
                    meter.estimates[i] = value(tables, meter.truth.state[i], meter.truth.pair[i])
                measure(meter, now, tables.gain[0])
            until = min(stop, next_due(meter))
            reward_total, time_total, gain_total = meter.totals[REWARD], meter.totals[TIME], meter.totals[GAIN_TOTAL]
            for time in range(now, until):
                if world.mode == REPLAY:
                    outcome = weighted = np.uint32(time % len(world.logged_pair))
                    pair = world.logged_pair[outcome]
                    state = world.state_of_pair[pair]
                else:
                    if not control:
                        state = state if world.mode == LEARN else np.uint32(rng.random() * (len(world.first_pair) - 1))
                        pair = draw_pair(world.first_pair, world.behaviour, state, rng)
                    elif world.mode == LEARN:
                        pair = np.uint32(act(tables, state, rng))
                    else:
                        pair = np.uint32(rng.random() * len(world.state_of_pair))
                        state = world.state_of_pair[pair]
                    outcome, weighted = draw_outcome(world, pair, rng), pair
                duration = world.duration[outcome] if len(world.duration) else 1.0
                ratio = 1.0 if control else world.ratio[weighted]
                step = Transition(state, pair, world.reward[outcome], world.successor[outcome], duration, ratio)
                update(tables, step, next_step_size(clock, pair if control else state, time))
                state = step.next_state
                reward_total += step.reward
                time_total += duration
                gain_total += tables.gain[0]
            meter.totals[REWARD], meter.totals[TIME], meter.totals[GAIN_TOTAL] = reward_total, time_total, gain_total
            meter.position[STATE], now = state, until
            if now == stop:
                return

    return advance
