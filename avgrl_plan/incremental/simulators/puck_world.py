"""PuckWorld, as Wan, Naik and Sutton (2021) use it: push a puck after a target that jumps now and then.

A state is the puck's position and velocity, the target's position, and the steps since the target moved.
"""

from __future__ import annotations

import math
from typing import Any

from ...support.jit import inline
from .simulator import Simulator

RADIUS = 0.1  # of the puck, in the unit square
PUSH = 0.002
DRAG = 0.95  # the share of its velocity that is left after a step
BOUNCE = -0.5  # and after it hits a wall
USUAL_SPEED = 0.025  # the unit in which velocities are observed
TARGET_STEPS = 100
ACTIONS = ("left", "right", "up", "down")
LEFT, RIGHT, UP, DOWN = range(len(ACTIONS))


def start(rng: Any) -> tuple[float, ...]:
    return rng.random(), rng.random(), 0.0, 0.0, rng.random(), rng.random(), 0.0


def step(state: Any, action: int, rng: Any) -> tuple[float, tuple[float, ...]]:
    x, y, x_speed, y_speed, target_x, target_y, age = state
    x, x_speed = _along_an_axis(x, x_speed, int(action == RIGHT) - int(action == LEFT))
    y, y_speed = _along_an_axis(y, y_speed, int(action == UP) - int(action == DOWN))
    age += 1
    if age == TARGET_STEPS:
        target_x, target_y, age = rng.random(), rng.random(), 0.0
    distance = math.sqrt((x - target_x) ** 2 + (y - target_y) ** 2)
    return RADIUS - distance, (x, y, x_speed, y_speed, target_x, target_y, age)


@inline
def _along_an_axis(position: float, speed: float, pushes: int) -> tuple[float, float]:
    position, speed = position + speed, DRAG * speed + PUSH * pushes
    if RADIUS <= position <= 1 - RADIUS:
        return position, speed
    return min(max(position, RADIUS), 1 - RADIUS), BOUNCE * speed


def observe(state: Any) -> tuple[float, ...]:
    return state[0], state[1], state[2] / USUAL_SPEED, state[3] / USUAL_SPEED, state[4], state[5]


PUCK_WORLD = Simulator(
    step,
    actions=ACTIONS,
    start=start,
    observe=observe,
    bounds=((0, 0, -1, -1, 0, 0), 1),
    reward_range=(RADIUS - math.sqrt(2) * (1 - RADIUS), RADIUS),
    compiled=True,
    name="PuckWorld",
)
