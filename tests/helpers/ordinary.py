"""Seeded models of the kinds that users bring. `model(seed)` picks a family, a size and its constants."""

import itertools

import numpy as np
from scipy import sparse, stats

import avgrl_plan as ap

FEWEST_STATES, FINISHED_SHARE = 300, 20_000


def discrete(to, p, reward, available=True, duration=None):
    """`to` and `p` broadcast to [state, action, outcome], and the rest to [state, action]."""
    to, p, reward, available = np.broadcast_arrays(
        to, p, np.asarray(reward)[..., None], np.asarray(available)[..., None]
    )
    states, _, width = to.shape
    kept = available[..., 0]
    pairs = int(kept.sum())
    P = sparse.csr_array((p[kept].ravel(), to[kept].ravel(), np.arange(pairs + 1) * width), (pairs, states))
    P.sum_duplicates()
    time = None if duration is None else np.broadcast_to(duration, kept.shape)[kept]
    first_pair = np.append(0, np.cumsum(kept.sum(axis=1)))
    return ap.MDP.from_pairs(first_pair, P, reward[..., 0][kept].astype(float), duration=time)


def continuous(to, rate, reward_rate, available=True):
    to, rate = np.broadcast_arrays(to, rate)
    duration = 1 / rate.sum(axis=2)
    return discrete(to, rate * duration[..., None], reward_rate * duration, available, duration)


def grid_of(*sides):
    """Each variable's value by state, and a function from values to the state, which clips them to their ranges."""
    values = np.indices(sides).reshape(len(sides), -1)
    return values, lambda *at: np.ravel_multi_index(np.broadcast_arrays(*at), sides, mode="clip")


def poisson(mean, most):
    """The chances of 0 to `most`, with the tail lumped into the last."""
    return np.append(stats.poisson(mean).pmf(np.arange(most)), stats.poisson(mean).sf(most - 1))


def overloaded_queue(rng, states):
    """Admit or reject, and serve slowly or quickly. The slow server cannot keep up, and perhaps neither can."""
    q = np.arange(states)[:, None]
    admit, fast = np.array(list(itertools.product([1, 0] if rng.random() < 0.5 else [1], [0, 1]))).T
    arrival, speed = rng.uniform(1.05, 2), 1 + fast * rng.uniform(0.2, 2)
    to = np.stack(np.broadcast_arrays(q + admit, q - 1), axis=2).clip(0, states - 1)
    lost = arrival * ((admit == 0) | (q == states - 1))
    cost = q * 10 ** rng.uniform(-4, 0) + fast * rng.uniform(1, 20) + lost * rng.uniform(5, 200)
    return continuous(to, np.column_stack([np.full(len(speed), arrival), speed]), -cost)


def bistable_queue(rng, states):
    """The server slows down under congestion, so that a long queue stays long."""
    q, fast = np.arange(states)[:, None], np.array([0, 1])
    speed = np.where(q < rng.uniform(0.4, 0.95) * states, 1, rng.uniform(0.3, 0.6)) * (
        1 + fast * rng.uniform(0.05, 0.4)
    )
    rate = np.stack([np.full(speed.shape, rng.uniform(0.55, 0.9)), speed], axis=2)
    return continuous((q[..., None] + [1, -1]).clip(0, states - 1), rate, -(q + fast * rng.uniform(2, 30)))


def random_access(rng, states):
    """Slotted ALOHA: each backlogged station retries with the chosen probability, and one lone packet gets through."""
    backlog, retry = np.arange(states)[:, None], np.array([rng.uniform(0.3, 5) / states, 10 ** rng.uniform(-2, -0.7)])
    none, one, two = poisson(rng.uniform(0.05, 0.3), 2)
    quiet, lone = (1 - retry) ** backlog, backlog * retry * (1 - retry) ** (backlog - 1.0)
    p = np.stack(np.broadcast_arrays(none * lone, one * quiet + none * (1 - lone), one * (1 - quiet), two), axis=2)
    return discrete((backlog[..., None] + [-1, 0, 1, 2]).clip(0, states - 1), p, one * quiet + none * lone)


def slippery_grid(rng, states):
    """Holes and the goal absorb. The goal pays, or the holes cost, and perhaps each step costs a little."""
    side = max(18, round(states**0.5))
    (x, y), at = grid_of(side, side)
    goal = (x == side - 1) & (y == side - 1)
    hole = (rng.random(side * side) < rng.uniform(0.05, 0.25)) & ~goal & (x + y > 0)
    heading = (np.arange(4)[:, None] + [0, 1, 3]) % 4
    moving = ~(goal | hole)[:, None, None]
    dx, dy = np.array([0, 1, 0, -1])[heading] * moving, np.array([1, 0, -1, 0])[heading] * moving
    slip = rng.choice([0.01, 0.05, 0.1, 0.2, 2 / 3])
    reward = [goal * 1.0, goal * 1.0, -1.0 * hole, goal - 0.01 * ~goal][rng.integers(4)]
    available = moving[..., 0] | (np.arange(4) == 0)
    to = at(x[:, None, None] + dx, y[:, None, None] + dy)
    return discrete(to, [1 - slip, slip / 2, slip / 2], reward[:, None], available)


def lead_times(rng, states):
    """Lost sales: an order arrives after two to four periods."""
    lead = rng.integers(2, 5)
    most = max(3, min(12, round((states / 3) ** (1 / lead)))) + (lead == 2) * 8
    shelf = max(2 * most, -(-states // most ** (lead - 1)))
    values, at = grid_of(shelf, *[most] * (lead - 1))
    stock, *coming = values[:, :, None, None]
    demand, order = np.arange(2 * most + 1), np.arange(most)[:, None]
    p, left = poisson(rng.uniform(0.4, 0.7) * (most - 1), 2 * most), (stock - demand).clip(0)
    cost = (left + rng.choice([4, 9, 19]) * (demand - stock).clip(0)) @ p + rng.choice([0, 5]) * (order.T > 0)
    return discrete(at(left + coming[0], *coming[1:], order), p, -cost)


def perishables(rng, states):
    """Stock by age, sold oldest first or newest first. What is left of the oldest is thrown away."""
    life = rng.integers(3, 5)
    most = int(np.ceil(states ** (1 / life)))
    most -= most**life > FINISHED_SHARE
    values, at = grid_of(*[most] * life)
    order = np.unique(np.linspace(0, most - 1, 6).astype(int))[:, None]
    demand = np.arange(min(2 * most, 14) + 1)
    p, unmet, left = poisson(rng.uniform(0.2, 0.5) * demand[-1], demand[-1]), demand, [None] * life
    for age in range(life) if rng.random() < 0.5 else reversed(range(life)):
        held = values[age][:, None, None]
        left[age], unmet = (held - unmet).clip(0), (unmet - held).clip(0)
    cost = (rng.uniform(2, 10) * unmet + rng.uniform(1, 7) * left[0] + 0.1 * sum(left[1:])) @ p + order.T
    return discrete(at(*left[1:], order), p, -cost)


def stiff_reliability(rng, states):
    """Pools of parts that fail rarely and are mended quickly, by one crew. A pool with no part left stops the plant."""
    pools = rng.integers(2, 5)
    side = int(np.ceil(states ** (1 / pools)))
    side -= side**pools > FINISHED_SHARE
    failed, at = grid_of(*[side] * pools)
    failing, mending = 10 ** rng.uniform(-8, -3, pools), 10 ** rng.uniform(-1, 2, pools)
    step = np.eye(pools, dtype=int)
    worse, better = (np.column_stack([at(*(failed + sign * row[:, None])) for row in step]) for sign in (1, -1))
    to = np.concatenate([np.repeat(worse[:, None], pools, axis=1), better[..., None]], axis=2)
    wear = np.repeat(((side - failed.T) * failing)[:, None], pools, axis=1)
    rate = np.concatenate([wear, np.broadcast_to(mending, better.shape)[..., None]], axis=2)
    cost = 1e4 * (failed == side - 1).any(axis=0) + rng.choice([0, 1]) * rng.uniform(0.1, 1, pools) @ failed
    return continuous(to, rate, -cost[:, None], (failed.T > 0) | (failed.sum(axis=0) == 0)[:, None])


def harvesting(rng, states):
    """Logistic births and deaths, and an effort of fishing. Extinction is final, unless there is immigration."""
    size, effort = np.arange(states)[:, None], np.linspace(0, rng.uniform(0.3, 1), rng.integers(2, 5))
    growth, immigration = rng.uniform(0.1, 0.6), rng.choice([0, 0, 0.01])
    births = (1 + growth) * size + immigration + (size == 0) * (immigration == 0)
    deaths = size * (1 + growth * size / (rng.uniform(0.5, 0.9) * states) + effort)
    to = np.stack([size + ((size > 0) | (immigration > 0)), size - 1], axis=2).clip(0, states - 1)
    profit = effort * (size / states - rng.uniform(0, 0.1))
    return continuous(to, np.stack(np.broadcast_arrays(births, deaths), axis=2), profit)


def polling(rng, states):
    """One server and two queues, with a cost of switching; or three sensors, whose readings age until polled."""
    if rng.random() < 0.5:
        ages, at = grid_of(*[int(np.ceil(states ** (1 / 3) - 0.2))] * 3)
        heard = np.column_stack([at(*((ages + 1) * (1 - row[:, None]))) for row in np.eye(3, dtype=int)])
        success = rng.uniform(0.2, 1, 3)
        to = np.stack(np.broadcast_arrays(heard, at(*(ages + 1))[:, None]), axis=2)
        return discrete(to, np.column_stack([success, 1 - success]), -(rng.uniform(1, 3, 3) @ ages)[:, None])
    side = int(np.ceil((states / 2) ** 0.5))
    (a, b, place), at = grid_of(side, side, 2)
    a, b, place, goes = a[:, None], b[:, None], place[:, None], np.arange(2)
    to = np.stack([at(a + 1, b, goes), at(a, b + 1, goes), at(a - (goes == 0), b - goes, goes)], axis=2)
    load, share = rng.uniform(0.5, 1.2), rng.choice([0.5, rng.uniform(0.2, 0.8)])
    cost = a + rng.choice([1, 2]) * b + rng.uniform(0, 30) * (place != goes)
    return continuous(to, [load * share, load * (1 - share), 1], -cost)


def ties(rng, states):
    """Few successors, halves and small whole rewards, so that many actions are exactly as good as others."""
    state, shape = np.arange(states)[:, None, None], (states, 3, rng.integers(1, 3))
    reach = rng.integers(2, 12)
    to = (state + rng.integers(-reach, reach + 1, shape)) % states
    return discrete(to, 1 / shape[2], rng.integers(0, rng.integers(2, 4), shape[:2]) * (rng.random(shape[:2]) < 0.5))


def several_classes(rng, states):
    """Rooms of different worth along a corridor. A door leads to a nearby room at random, perhaps with no way back."""
    size = rng.choice([1, 3, 10, 50])
    (room, spot), at = grid_of(-(-states // size), size)
    shape, rooms = (len(room), 3, 3), room.max() + 1
    final = (rng.random(rooms) < 0.05) | (np.arange(rooms) == rooms - 1)
    hop = rng.integers(rng.integers(-3, 1), 4, shape) * (np.arange(3) == 2)[:, None] * ~final[room, None, None]
    worth = rng.integers(1, 5, rooms) if rng.random() < 0.5 else rng.random(rooms)
    reward = worth[room, None] * (rng.random(shape[:2]) if rng.random() < 0.5 else np.array([1, 0.5, 0]))
    return discrete(
        at(room[:, None, None] + hop, rng.integers(size, size=shape)), rng.dirichlet([1] * 3, shape[:2]), reward
    )


FAMILIES = [
    overloaded_queue,
    bistable_queue,
    random_access,
    slippery_grid,
    lead_times,
    perishables,
    stiff_reliability,
    harvesting,
    polling,
    ties,
    several_classes,
]


def model(seed, most_states=FINISHED_SHARE):
    """The family's name and the model. Sizes are spread evenly on a logarithmic scale."""
    rng, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    return family.__name__, family(rng, round(FEWEST_STATES * (most_states / FEWEST_STATES) ** rng.random()))
