"""Families of MDPs for benchmarks. Each function returns the arguments of `MDP.from_pairs`."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats


class Arrays(NamedTuple):
    first_pair: Any
    P: Any
    r: Any


def tabulate(where: Any, chance: Any, pay: Any) -> Arrays:
    """`where` and `chance` broadcast to [state, action, outcome], and `pay` to [state, action]."""
    where, chance, _ = np.broadcast_arrays(where, chance, np.asarray(pay)[..., None])
    states, actions, width = where.shape
    P = sparse.csr_array(
        (chance.astype(float).ravel(), where.flatten(), np.arange(states * actions + 1) * width),
        (states * actions, states),
    )
    P.sum_duplicates()
    P.eliminate_zeros()
    return Arrays(np.arange(states + 1) * actions, P, np.broadcast_to(pay, (states, actions)).astype(float).ravel())


def shuffled(model: Arrays) -> Arrays:
    """The same model with its states renumbered at random; state 0 stays first."""
    states, actions = model.P.shape[1], model.first_pair[1]
    order = np.append(0, 1 + np.random.default_rng(1).permutation(states - 1))
    rows = np.add.outer(order * actions, np.arange(actions)).ravel()
    P = model.P[rows][:, order]
    P.sort_indices()
    return Arrays(model.first_pair, P, model.r[rows])


def _at_random(rng: Any, where: Any, worth: Callable[[Any], Any] = lambda rng: 1) -> Arrays:
    chance = rng.dirichlet([1.0] * where.shape[2], where.shape[:2])
    return tabulate(where, chance, worth(rng) * rng.random(where.shape[:2]))


def garnet(states: int, actions: int = 8, outcomes: int = 8) -> Arrays:
    """Uniformly random successors. Quick to mix, hopeless to factor."""
    rng = np.random.default_rng(0)
    return _at_random(rng, rng.integers(0, states, (states, actions, outcomes)))


def queue(places: int, arrival: float = 0.3, holding: float | None = None) -> Arrays:
    """One queue with five service speeds."""
    waiting, speed = np.arange(places + 1), np.linspace(0.2, 0.6, 5)
    where = (waiting[:, None, None] + [1, -1, 0]).clip(0, places)
    chance = np.array([[arrival, mu, 1 - arrival - mu] for mu in speed])
    return tabulate(where, chance, -np.add.outer(waiting * (holding or 1 / places), 10 * speed**2))


def tandem(places: int, stations: int) -> Arrays:
    """Queues in series, each with a slow and a fast speed. A full first queue costs extra."""
    grid = np.array(list(itertools.product(range(places + 1), repeat=stations)))
    jumps = np.vstack(
        [np.eye(stations + 1, stations, dtype=int) - np.eye(stations + 1, stations, -1, dtype=int), [0] * stations]
    )
    after = grid[:, None] + jumps
    after = np.where(((after >= 0) & (after <= places)).all(axis=2, keepdims=True), after, grid[:, None])
    where = np.ravel_multi_index(tuple(np.moveaxis(after, 2, 0)), [places + 1] * stations)
    settings = np.array(list(itertools.product([0, 1], repeat=stations)))
    clocks = np.insert(0.9 + 0.6 * settings, 0, 1, axis=1)
    chance = np.column_stack([clocks, 0.6 * (1 - settings).sum(axis=1)]) / (1 + 1.5 * stations)
    congestion = grid.sum(axis=1) / places + 20 * (grid[:, 0] == places)
    return tabulate(where[:, None], chance, -np.add.outer(congestion, settings.sum(axis=1)))


def inventory(shelf: int) -> Arrays:
    """Lost sales, a fixed cost for each order, 60 order sizes and Poisson demand of mean 20."""
    demand, units = np.arange(60), np.arange(0, 120, 2)
    chance = stats.poisson(20).pmf(demand) / stats.poisson(20).cdf(59)
    on_hand = np.add.outer(np.arange(shelf + 1), units).clip(max=shelf)
    remaining = np.subtract.outer(on_hand, demand).clip(min=0)
    return tabulate(remaining, chance, 3.95 * on_hand - 4 * remaining @ chance - units - 30 * np.sign(units))


def access(servers: int, release: float = 1e-4) -> Arrays:
    """Admit or turn away customers who pay 1, 2, 4 or 8. Binomial tails below 1e-12 are cut."""
    free, kind = np.indices((servers + 1, 4)).reshape(2, -1)
    admitted = np.outer(free > 0, [0, 1])
    idle = (free[:, None] - admitted)[:, :, None]
    finished = np.arange(stats.binom(servers, release).isf(1e-12) + 1, dtype=int).repeat(4)
    chance = stats.binom.pmf(finished, servers - idle, release)
    chance *= chance >= 1e-12
    where = 4 * (idle + finished).clip(max=servers) + np.arange(len(finished)) % 4
    return tabulate(where, chance / chance.sum(axis=2, keepdims=True), admitted * 2 ** kind[:, None])


def cycles(layers: int, width: int) -> Arrays:
    """Each layer leads only to the next, so every policy is periodic."""
    rng, states = np.random.default_rng(0), layers * width
    next_layer = np.roll(np.arange(0, states, width), -1).repeat(width)
    return _at_random(rng, next_layer[:, None, None] + rng.integers(0, width, (states, 4, 3)))


def islands(count: int, size: int) -> Arrays:
    """End components of different worth. The last action gambles on a later one, with no way back."""
    rng = np.random.default_rng(0)
    home, spot = np.indices((count, size)).reshape(2, -1)
    hop = np.zeros((count * size, 4, 3), int)
    hop[:, -1] = rng.integers(1, 20, (count * size, 3))
    landing = rng.integers(0, size, hop.shape)
    landing[:, 0, 0] = (spot + 1) % size
    where = (home[:, None, None] + hop).clip(max=count - 1) * size + landing
    return _at_random(rng, where, lambda rng: (rng.random(count) * np.linspace(1, 0.2, count))[home, None])


def maze(side: int, slip: float = 0.1) -> Arrays:
    """A slippery grid with random walls. The far corner pays 1 and sends the walker home."""
    rng = np.random.default_rng(0)
    cells = np.arange(side * side).reshape(side, side)
    open_south, open_east = rng.random((2, side, side)) > 0.3
    open_south[:, -1] = open_east[-1] = True
    open_east |= ~open_south  # no cell is shut in
    steps = np.repeat(cells[None], 4, axis=0)
    steps[0, :-1] += side * open_south[:-1]
    steps[1, 1:] -= side * open_south[:-1]
    steps[2, :, :-1] += open_east[:, :-1]
    steps[3, :, 1:] -= open_east[:, :-1]
    steps[:, -1, -1] = 0
    return tabulate(
        steps.reshape(4, -1).T[:, None], slip / 4 + (1 - slip) * np.eye(4), (cells.reshape(-1, 1) == cells.max()) * 1.0
    )


def replacement(levels: int) -> Arrays:
    """A machine wears by 0 to 3 levels a step. Run it, overhaul it (halving the wear) or replace it."""
    wear = np.arange(levels)
    start = np.column_stack([wear, wear // 2, 0 * wear])
    running_cost = 5 * (start / levels) ** 2
    return tabulate(
        (start[..., None] + np.arange(4)).clip(max=levels - 1),
        [0.4, 0.3, 0.2, 0.1],
        -running_cost - [0, levels / 20, levels / 8],
    )


def age_of_information(oldest: int) -> Arrays:
    """Two sensors share an unreliable channel. Waiting is free; stale readings and transmissions are not."""
    age = np.indices((oldest, oldest)).reshape(2, -1)
    first, second = (age + 1).clip(max=oldest - 1)
    both = first * oldest + second
    where = np.stack([np.column_stack([fresh, both]) for fresh in (both, second, first * oldest)], axis=1)
    return tabulate(
        where, [[1, 0], [0.1, 0.9], [0.05, 0.95]], -np.add.outer(age[0] + 2 * age[1], [0, 150, 150]) / oldest
    )


def sensors(oldest: int, success: tuple[float, ...] = (0.9, 0.6, 0.3)) -> Arrays:
    """Poll one of several unreliable sensors. Each reading ages until it is heard, and later sensors matter more."""
    sides = (oldest,) * len(success)
    older = (np.indices(sides).reshape(len(sides), -1) + 1).clip(max=oldest - 1)
    unheard = np.ravel_multi_index(older, sides)
    heard = [np.ravel_multi_index(older * (1 - polled[:, None]), sides) for polled in np.eye(len(sides), dtype=int)]
    where = np.stack([np.column_stack([fresh, unheard]) for fresh in heard], axis=1)
    return tabulate(where, [[p, 1 - p] for p in success], -(np.arange(1, len(sides) + 1) @ older)[:, None])


def rooms(count: int, size: int = 4) -> Arrays:
    """A corridor of small end components. The doors lead either way at random, and both ends are for good."""
    rng = np.random.default_rng(0)
    room, spot = np.indices((count, size)).reshape(2, -1)
    around = room * size + (spot + 1) % size
    inner = (room > 0) & (room < count - 1)
    doors = np.column_stack([room - inner, room + inner]) * size
    return tabulate(
        np.stack([np.column_stack([around, around]), doors], axis=1), 0.5, rng.random((count * size, 1)) * [1, 0]
    )


def coupled(groups: int, size: int, coupling: float) -> Arrays:
    """Well-mixed groups that earn different amounts, and seldom exchange a visitor."""
    rng = np.random.default_rng(0)
    group = np.arange(groups).repeat(size)[:, None, None]
    where = (group + [0, 0, 0, 0, 1]) % groups * size + rng.integers(0, size, (groups * size, 3, 5))
    chance = np.insert(rng.dirichlet([1.0] * 4, where.shape[:2]) * (1 - coupling), 4, coupling, axis=2)
    return tabulate(where, chance, rng.random(where.shape[:2]) + group[:, 0] / groups)


def forest(ages: int, fire: float = 1e-4) -> Arrays:
    """Wait or cut. Old timber is worth far more, but a fire starts the stand again."""
    age = np.arange(ages)
    where = np.column_stack([(age + 1).clip(max=ages - 1), 0 * age])[:, None]
    return tabulate(where, [[1 - fire, fire], [0, 1]], np.outer(age * (1 + age / 1000), [0, 1]) - [0, 20])


STANDARD: dict[str, Callable[[], Arrays]] = {
    "garnet": lambda: garnet(200_000),
    "queue": lambda: queue(5_000),
    "tandem2": lambda: tandem(200, 2),
    "tandem3": lambda: tandem(40, 3),
    "inventory": lambda: inventory(2_000),
    "access": lambda: access(5_000),
    "cycles": lambda: cycles(100, 500),
    "islands": lambda: islands(1_000, 100),
}
FURTHER: dict[str, Callable[[], Arrays]] = {
    "maze": lambda: maze(200),
    "replacement": lambda: replacement(20_000),
    "age": lambda: age_of_information(300),
    "sensors": lambda: sensors(70),
    "rooms": lambda: rooms(10_000),
    "coupled": lambda: coupled(10, 5_000, 1e-4),
    "forest": lambda: forest(20_000),
}
