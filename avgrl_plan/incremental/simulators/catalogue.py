"""The simulators that go by name."""

from __future__ import annotations

from .puck_world import PUCK_WORLD
from .simulator import Simulator

SIMULATORS: dict[str, Simulator] = {}


def register_simulator(simulator: Simulator) -> None:
    SIMULATORS[_key(simulator.name)] = simulator


def find_simulator(name: str) -> Simulator | None:
    return SIMULATORS.get(_key(name))


def _key(name: str) -> str:
    return "".join(letter for letter in name.lower() if letter not in " _-")


register_simulator(PUCK_WORLD)
