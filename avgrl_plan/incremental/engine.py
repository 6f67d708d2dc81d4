"""The one loop that runs every rule on every source: draw a transition, update, measure."""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..model import timing
from ..stages import walk
from ..support import jit
from ..support.jit import compile_now, inline
from .features.linear import nearly_greedy, q_estimate, v_estimate
from .rates import Rates, next_rate
from .recorder import ESTIMATES, GAIN, GAIN_TOTAL, REWARD, STATE, TAKEN, TIME, Camera
from .rule import Rule
from .sources.source import Stepper
from .tables import any_pair, epsilon_greedy, q_value, v_value

Loop = Callable[[Any, Any, Rates, Rates | None, Camera, Any, int, int], None]
DIGEST_LENGTH = 12  # hexadecimal digits; it is part of a file's name


@functools.cache
def compiled_loop(rule: Rule, stepper: Stepper, allocates: bool = False) -> Loop:
    loop = named_for_the_cache(plain_loop(rule, stepper), rule, stepper.draw.__name__)
    return compile_now(loop, allocates, cache=rule.built_in and stepper.is_built_in)


def named_for_the_cache(function: Any, rule: Rule, purpose: str) -> Any:
    """numba's cache notices neither which functions a loop holds nor edits to them, so the name must."""
    function.__qualname__ = re.sub(r"\W", "_", f"{rule.name}_{purpose}_{_sources_digest()}", flags=re.ASCII)
    return function


@functools.cache
def _sources_digest() -> str:
    sources = [
        *sorted(Path(__file__).parent.rglob("*.py")),
        Path(timing.__file__),
        Path(walk.__file__),
        Path(jit.__file__),
        Path(limits.__file__),
    ]  # all that a loop inlines
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:DIGEST_LENGTH]


@functools.cache
def chooser(rule: Rule) -> Callable[[Any, Any, float, Any], Any]:
    """The function `(tables, state, epsilon, rng)` that gives a control method's next pair."""

    def greedy(tables: Any, state: Any, epsilon: float, rng: Any) -> Any:
        return epsilon_greedy(tables.first_pair, tables.q, state, epsilon, rng)

    def greedy_by_features(tables: Any, state: Any, epsilon: float, rng: Any) -> Any:
        return nearly_greedy(tables.features, tables.first_pair, tables.q, state, epsilon, rng)

    if rule.act is None:
        return inline(greedy_by_features if rule.takes_features else greedy)
    act = inline(rule.act)

    def own(tables: Any, state: Any, epsilon: float, rng: Any) -> Any:
        if epsilon and rng.random() < epsilon:
            return any_pair(tables.first_pair, state, rng.random())
        return np.uint32(act(tables, state, rng))

    return inline(own)


def plain_loop(rule: Rule, stepper: Stepper) -> Any:
    is_control = rule.kind == "control"
    of_pair, of_state = (q_estimate, v_estimate) if rule.takes_features else (q_value, v_value)
    update, choose = inline(rule.update), chooser(rule)
    value = inline(rule.value or (of_pair if is_control else of_state))
    draw, resume, needs_choice = inline(stepper.draw), inline(stepper.resume), inline(stepper.needs_choice)

    def advance(
        data: Any, tables: Any, sizes: Rates, epsilons: Rates | None, camera: Camera, rng: Any, now: int, stop: int
    ) -> None:
        """Take the steps from `now` to `stop`. A call with `now == stop` only takes a snapshot.

        `epsilons` is None unless the rule chooses the actions, and numba then leaves the choosing out.
        """
        state: Any = np.uint32(camera.position[STATE])
        pair: Any = np.uint32(0)
        totals, taken = camera.totals, camera.position[TAKEN]
        reward_total, time_total, gain_total = totals[REWARD], totals[TIME], totals[GAIN_TOTAL]
        while True:
            if now == camera.due[taken]:
                row = camera.snapshots[taken]
                row[REWARD], row[TIME], row[GAIN_TOTAL] = reward_total, time_total, gain_total
                row[GAIN] = tables.gain[0]
                for i in range(len(camera.state)):
                    row[ESTIMATES + i] = value(tables, camera.state[i], camera.pair[i])
                taken += 1
            until = stop if stop < camera.due[taken] else camera.due[taken]
            for time in range(now, until):
                if epsilons is not None:
                    epsilon = next_rate(epsilons, state, time)
                    if needs_choice(data):
                        pair = choose(tables, state, epsilon, rng)
                step = draw(data, state, pair, rng)
                update(tables, step, next_rate(sizes, step.pair if is_control else step.state, time))
                state = resume(data, step, rng)
                reward_total += step.reward
                time_total += step.duration
                gain_total += tables.gain[0]
            now = until
            if now == stop:
                break
        totals[REWARD], totals[TIME], totals[GAIN_TOTAL] = reward_total, time_total, gain_total
        camera.position[STATE], camera.position[TAKEN] = state, taken

    return advance
