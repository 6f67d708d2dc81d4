"""Nearly independent samples out of steps that follow on from one another: each is drawn from the latest many."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...errors import ModelError
from ...support.arrays import INDEX, Floats, Indices
from ...support.jit import inline
from ..rule import Task, Transition
from ..settings import Count

USUAL_MEMORY = 2**15  # transitions: far more than a chain takes to mix, and few enough for the cache
MEMORY_RANGES = {"memory": Count(most=10**8)}  # 1.6 GB
FIRST_STEPS = 1_000  # which are used as they come, since draws from fewer would be no more independent


class Memory(NamedTuple):
    pair: Indices
    reward: Floats
    next_state: Indices
    seen: Indices  # one number


def start_memory(task: Task, size: int | None) -> Memory:
    if size is not None and size > task.lifetime:
        raise ModelError(f"where states cannot be listed, memory may be at most {task.lifetime:,}")
    size = int(min(size or (USUAL_MEMORY if task.is_in_order else 1), task.lifetime))
    return Memory(np.zeros(size, INDEX), np.zeros(size), np.zeros(size, INDEX), np.zeros(1, np.int64))


@inline
def recalled(memory: Memory, step: Transition, rng: Any) -> tuple[Any, float, Any]:
    """Keeps the step, and gives the pair, reward and next state to use in its place."""
    if len(memory.pair) > 1:
        k = memory.seen[0] % len(memory.pair)
        memory.pair[k], memory.reward[k], memory.next_state[k] = step.pair, step.reward, step.next_state
        memory.seen[0] += 1
        if memory.seen[0] > FIRST_STEPS:
            k = int(rng.random() * min(memory.seen[0], len(memory.pair)))
            return memory.pair[k], memory.reward[k], memory.next_state[k]
    return np.uint32(step.pair), step.reward, np.uint32(step.next_state)
