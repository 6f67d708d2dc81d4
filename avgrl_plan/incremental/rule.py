"""What a rule is given, and what it must provide."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from ..arrays import Floats, Indices
from ..errors import ModelError
from ..graph.end_components import end_components
from ..jit import inline
from ..model import MDP
from .schedules import StepSize


class Transition(NamedTuple):
    state: Any
    pair: Any
    reward: float
    next_state: Any
    duration: float = 1.0
    ratio: float = 1.0  # target probability of the action over behaviour probability


@dataclass(frozen=True)
class Task:
    """What a rule may know before it starts. Only planners may look at the moves of `mdp`."""

    mdp: MDP
    rng: np.random.Generator
    target: Floats  # for prediction: the policy's probability of each pair
    off_policy: bool
    known_range: tuple[float, float] | None  # of the rewards
    outcomes: int  # at most this many distinct (pair, next state) can occur

    @property
    def first_pair(self) -> Indices:
        return self.mdp.moves.first_pair

    @property
    def states(self) -> int:
        return self.mdp.moves.states

    @property
    def pairs(self) -> int:
        return self.mdp.moves.pairs

    @property
    def lasting_pairs(self) -> range:
        """The pairs of a good reference state: of those that some policy keeps visiting, the most entered."""
        moves = self.mdp.moves
        entries = np.bincount(moves.successor, moves.probability, moves.states)
        return self.mdp.pairs(int(np.argmax(np.where(end_components(moves).label >= 0, entries, -1))))

    @property
    def reward_range(self) -> tuple[float, float]:
        """The least reward, and how far the greatest is above it."""
        if self.known_range is None:
            raise ModelError("this method scales rewards, so it needs reward_range=(least, greatest)")
        return self.known_range[0], (self.known_range[1] - self.known_range[0]) or 1.0


@inline
def best_value(tables: Any, state: int) -> float:
    """max Q(state, ·)."""
    best = -np.inf
    for pair in range(tables.first_pair[state], tables.first_pair[state + 1]):
        best = tables.q[pair] if tables.q[pair] > best else best
    return best


@inline
def greedy_pair(tables: Any, state: int, chance: float) -> int:
    """A pair with the greatest Q. `chance`, in [0, 1), picks among ties."""
    best, found, ties = best_value(tables, state), tables.first_pair[state], 0
    for pair in range(tables.first_pair[state], tables.first_pair[state + 1]):
        found = np.uint32(pair) if tables.q[pair] == best else found
        ties += int(tables.q[pair] == best)
    if ties > 1:
        skip = int(chance * ties)
        for pair in range(tables.first_pair[state], tables.first_pair[state + 1]):
            found = np.uint32(pair) if tables.q[pair] == best and skip >= 0 else found
            skip -= int(tables.q[pair] == best)
    return found


@inline
def explore(tables: Any, state: int, epsilon: float, rng: Any) -> Any:
    """Any action with probability `epsilon`, otherwise a greedy one; a single draw serves for both."""
    chance, first = rng.random(), tables.first_pair[state]
    if chance < epsilon:
        return np.uint32(first + int(chance / epsilon * (tables.first_pair[state + 1] - first)))
    return greedy_pair(tables, state, (chance - epsilon) / (1 - epsilon))


@inline
def epsilon_greedy(tables: Any, state: int, rng: Any) -> Any:
    return explore(tables, state, tables.epsilon, rng)


@inline
def draw_pair(first_pair: Indices, probability: Floats, state: int, rng: Any) -> int:
    """A pair of `state`, with the given probabilities."""
    chance, found = rng.random(), first_pair[state]
    for pair in range(first_pair[state], first_pair[state + 1]):
        found = np.uint32(pair) if chance >= 0 and probability[pair] > 0 else found
        chance -= probability[pair]
    return found


@inline
def q_value(tables: Any, state: int, pair: int) -> float:
    return tables.q[pair]


@inline
def v_value(tables: Any, state: int, pair: int) -> float:
    return tables.v[state]


@inline
def no_value(tables: Any, state: int, pair: int) -> float:
    return np.nan


@dataclass(frozen=True)
class Rule:
    """An incremental method.

    `start(task, **settings)` returns its tables: a NamedTuple with `gain`, an array of one number, and `q` and
    `first_pair` for control or `v` for prediction. `update(tables, step, alpha)` changes them in place.
    `update`, `act` and `value` are compiled, and may not create arrays.
    """

    name: str
    kind: Literal["control", "prediction"]
    start: Callable[..., Any]
    update: Callable[[Any, Transition, float], None]
    modes: tuple[str, ...] = ("learn", "plan", "replay")
    step_size: StepSize | None = field(default_factory=StepSize)  # None if it has no use for one
    act: Callable[[Any, int, Any], Any] = epsilon_greedy  # control only
    value: Callable[[Any, int, int], float] | None = (
        None  # its estimate of a state's bias, given the policy's pair there
    )
    values: Callable[[Any], Floats] | None = None  # the table to report
    preferences: Callable[[Any], Floats] = lambda tables: tables.q  # by pair; the reported policy takes the greatest
    refresh: Callable[[Any], None] | None = None  # plain Python that brings a batch method's estimates up to date
    uses_durations: bool = False
    on_policy: bool = False
    needs_model: bool = False
    practical_states: int | None = None  # past this it is slow, and `compare` leaves it out unless asked

    @property
    def settings(self) -> list[str]:
        return list(inspect.signature(self.start).parameters)[1:]

    @property
    def built_in(self) -> bool:
        parts = (self.update, self.act, self.value or self.act)
        return all(part.__module__.startswith(f"{__package__}.") for part in parts)

    def table(self, tables: Any) -> Floats:
        return np.array(self.values(tables) if self.values else tables.q if self.kind == "control" else tables.v)
