"""Large shapes that stall simple solvers, with closed-form answers."""

import re
from fractions import Fraction
from itertools import accumulate
from operator import mul

import numpy as np
import pytest
from models import queue, regular, renumbered
from scipy import sparse

import avgrl_plan as ap
from avgrl_plan.chains.precise import long_floats


def assert_gain(mdp, gain, method="auto"):
    solution = ap.solve(mdp, method)
    assert solution.gain == pytest.approx(gain, rel=1e-9, abs=1e-13)
    return solution


def ring(states):
    n = np.arange(states)
    return regular(((n + 1) % states)[:, None, None], 1.0, (n == 0)[:, None] * 1.0)


@pytest.mark.parametrize(("states", "method"), [(1_000_000, "auto"), (100_000, "pi")])
def test_ring(states, method):
    solution = assert_gain(ring(states), 1 / states, method)
    assert solution.bias[0] == pytest.approx((states - 1) / (2 * states))


def test_shuffled_ring():
    assert_gain(renumbered(ring(200_000))[0], 5e-6)


@pytest.mark.parametrize("shuffle", [False, True])
def test_corridor_whose_prize_lies_at_the_far_end(shuffle):
    """Giving up pays 0.5 a step, and the whole lap 1 a step; improvement alone learns that one state a round."""
    n = np.arange(states := 200_000)
    mdp = regular(
        np.column_stack([0 * n, (n + 1) % states])[..., None],
        1.0,
        np.column_stack([0.5 + 0 * n, (n == n[-1]) * states]),
    )
    assert_gain(renumbered(mdp)[0] if shuffle else mdp, 1)


@pytest.mark.parametrize("shuffle", [False, True])
def test_loaded_queue_with_unit_holding_cost(shuffle):
    """Speed is free, so the faster one is best, and at load 0.98 the mean length is 49."""
    mdp = queue(200_000, 0.49, [0.3, 0.5], lambda n, speed: n + 0 * speed)
    assert_gain(renumbered(mdp)[0] if shuffle else mdp, -49)


def test_critical_queue():
    """Every length is equally likely, and the bias reaches 1e15."""
    assert_gain(queue(200_000, 0.5, [0.5], lambda n, speed: n + 0 * speed), -100_000)


def test_queue_whose_poor_policies_trap_it_at_either_end():
    mdp = queue(50_000, 0.3, [0.2, 0.6], lambda n, speed: n / 50_000 + 0.5 * (speed > 0.5))
    solution = ap.solve(mdp)
    # Any stable policy serves fast a quarter of the time, less what it saves by idling.
    assert -0.13 < solution.gain[0] < -0.125
    assert ap.evaluate(mdp, solution.policy).gain[0] == pytest.approx(solution.gain[0], rel=1e-9)


def test_long_river():
    """Swimming right holds the far end for 5/6 of the time, but drifting left pays first."""
    n = np.arange(100_000)
    rewards = np.column_stack([0.005 * (n == 0), n == n[-1]])
    assert_gain(regular((n[:, None, None] + [-1, 0, 1]).clip(0, n[-1]), [[1, 0, 0], [0.1, 0.3, 0.6]], rewards), 5 / 6)


@pytest.mark.parametrize(("groups", "size", "coupling"), [(2, 5000, 1e-4), (2, 5000, 1e-12), (40, 500, 1e-12)])
def test_weakly_coupled_groups(groups, size, coupling):
    """Group k pays k, or k - 1 by the worse action, and is left at a rate of (k + 1) times the coupling."""
    rng, group = np.random.default_rng(0), np.arange(groups).repeat(size)[:, None, None]
    to = (group + [0, 0, 0, 0, 1]) % groups * size + rng.integers(size, size=(groups * size, 2, 5))
    leaving = np.broadcast_to((group + 1) * coupling, (groups * size, 2, 1))
    p = np.concatenate([rng.dirichlet(np.ones(4), to.shape[:2]) * (1 - leaving), leaving], axis=2)
    mdp, share = regular(to, p, group[..., 0] - [1.0, 0.0]), 1 / np.arange(1, groups + 1)
    solution = assert_gain(mdp, share @ np.arange(groups) / share.sum())
    assert solution.policy.all()
    assert ap.evaluate(mdp, solution.policy).frequency.reshape(groups, -1).sum(axis=1) == pytest.approx(
        share / share.sum()
    )


@pytest.mark.parametrize("change", ["offset", "penalty"])
def test_huge_rewards_in_a_well_mixed_model(change):
    """Rewards made from a chosen gain and bias, so that action 0 is best everywhere."""
    rng, states = np.random.default_rng(1), 20_000
    to, bias = rng.integers(1, states, size=(states, 3, 4)), rng.integers(100, size=states) / 8
    gain = 1e9 + 0.5 if change == "offset" else 0.5
    reward = gain + bias[:, None] - bias[to].mean(axis=2) - [0, 0.125, 1]
    reward[0] -= 1e12 * (change == "penalty")
    solution = assert_gain(regular(to, 0.25, reward), gain)
    assert not solution.policy.any()
    assert solution.bias[1:] - solution.bias[1] == pytest.approx(bias[1:] - bias[1], abs=1e-8)


@pytest.mark.parametrize("consolation", [0, 0.1])
def test_random_walk_with_a_stay_action(consolation):
    """Every state is an end component. Walking reaches the paying end with the gambler's-ruin probability."""
    n = np.arange(50_001)
    inner = (n > 0) & (n < n[-1])
    to = np.stack([np.column_stack([n, n]), np.column_stack([n - inner, n + inner])], axis=1)
    mdp = regular(to, 0.5, np.column_stack([np.where(inner, consolation, n > 0), 0 * n]))
    fallback = 1 if consolation else 0
    assert_gain(mdp, np.where(n > 0, consolation + (1 - consolation) * (n - fallback) / (n[-1] - fallback), 0))
    assert len(ap.classify(mdp).end_components) == len(n)


def test_grid_of_two_independent_queues():
    i, j = np.indices((150, 150)).reshape(2, -1)
    moved = [(i + di).clip(0, 149) * 150 + (j + dj).clip(0, 149) for di, dj in ((1, 0), (-1, 0), (0, 1), (0, -1))]
    mdp = regular(
        np.column_stack(moved)[:, None], [[0.25, 0.25, 0.25, 0.25], [0.24, 0.26, 0.24, 0.26]], -(i + j)[:, None] * 1.0
    )
    weight = (24 / 26) ** np.arange(150)
    assert_gain(mdp, -2 * weight @ np.arange(150) / weight.sum())


def double_well(half):
    n = np.arange(2 * half)
    down = np.where(n < half, 0.9, 0.1)[:, None, None]
    return regular(
        (n[:, None, None] + [-1, 1]).clip(0, n[-1]),
        np.concatenate([down, 1 - down], axis=2),
        (n >= half)[:, None] * 1.0,
    )


def double_well_bias(half):
    """From the balance of each cut: what the states below it earn beyond the gain must cross it."""
    down = [Fraction(0.9)] * half + [Fraction(0.1)] * half
    up = [Fraction(1 - float(p)) for p in down]
    weight = list(accumulate((u / d for u, d in zip(up, down[1:])), mul, initial=Fraction(1)))
    gain = sum(weight[half:]) / sum(weight)
    below = accumulate(w * (gain - (n >= half)) for n, w in enumerate(weight[:-1]))
    values = list(accumulate((b / (w * u) for b, w, u in zip(below, weight, up)), initial=0))
    mean = sum(map(mul, weight, values)) / sum(weight)
    return [float(value - mean) for value in values]


@pytest.mark.parametrize("method", ["auto", "pi"])
@pytest.mark.parametrize("half", [8, 14, 20, 30, 60, 100])
def test_wells_of_any_depth(half, method):
    mdp, bias = double_well(half), double_well_bias(half)
    for result in (assert_gain(mdp, 0.5, method), ap.evaluate(mdp, "uniform")):
        assert result.bias == pytest.approx(bias, rel=1e-7)


def test_wells_past_the_range_of_floats():
    mdp = double_well(2500)
    assert list(assert_gain(mdp, 0.5).bias[[0, -1]]) == [-np.inf, np.inf]
    assert ap.evaluate(mdp, "uniform").frequency[[0, -1]] == pytest.approx([4 / 9, 4 / 9])
    assert ap.solve(mdp, tolerance=1e-3).gain == pytest.approx(0.5)


def from_rows(rows):
    """Each state is a list of (reward, {successor: probability})."""
    pairs = [pair for actions in rows for pair in actions]
    P = sparse.dok_array((len(pairs), len(rows)))
    for row, (_, to) in enumerate(pairs):
        for successor, p in to.items():
            P[row, successor] = p
    return ap.MDP.from_pairs(np.cumsum([0, *map(len, rows)]), P.tocsr(), [reward for reward, _ in pairs])


@pytest.mark.parametrize("length", [14, 200])
def test_a_better_class_that_closes_only_after_many_ties(length):
    """Leaving the ring for its last state ties with going round, but only going round for ever raises the bias."""
    value = [-2.0 * length] + [1.0] * (length - 1)
    ring = [
        [(value[s] + 5, {length: 1}), (value[s] - value[(s + 1) % length] + 5, {(s + 1) % length: 1})]
        for s in range(length)
    ]
    assert ap.solve(from_rows([*ring, [(5, {length: 1}), (-1000, {1: 1})]])).bias[1] == pytest.approx(2 + 1 / length)


def test_gains_that_differ_by_rounding_tie_in_long_floats_too():
    """The mean of 0.1 and 0.2 is a little above 0.15. Two wells, which nothing leads to, call for long floats."""
    choice = [[(100, {1: 1}), (0, {2: 1})], [(0.15, {1: 1})], [(0.1, {3: 1})], [(0.2, {2: 1})]]
    wells = [
        [(s >= 54, {max(s - 1, 4): 0.9 if s < 54 else 0.1, min(s + 1, 103): 0.1 if s < 54 else 0.9})]
        for s in range(4, 104)
    ]
    solution = ap.solve(from_rows(choice + wells))
    assert solution.counts.bits > 0 and solution.action_values[:2] == pytest.approx([99.85, -0.175])


def test_rounding_does_not_add_up_in_a_lazy_gamblers_ruin():
    n, up, down = 5000, 0.21, 0.2101
    bets = [[(0, {s + 1: up, s - 1: down, s: 1 - up - down})] for s in range(1, n)]
    solution, odds = ap.solve(from_rows([[(0, {0: 1})], *bets, [(1, {n: 1})]])), Fraction(down) / Fraction(up)
    assert solution.lower[n // 2] <= 1 / (1 + odds ** (n // 2)) <= solution.upper[n // 2]


def test_the_advice_for_a_tolerance_that_rounding_outgrows_works():
    n = 2000
    mdp = from_rows([[(0, {s + 1: 0.999, n + 1: 0.001})] for s in range(n)] + [[(1, {n: 1})], [(2, {n + 1: 1})]])
    with pytest.raises(ap.NotConverged, match="Rounding adds up") as caught:
        ap.solve(mdp, tolerance=1e-12)
    advised = float(re.search(r"a tolerance of (\S+)", str(caught.value))[1])
    assert ap.solve(mdp, tolerance=advised).start_gain == pytest.approx(2 - 0.999**n, abs=advised)


def epidemic(size):
    """It dies out for certain, after about 9 ** size steps."""
    n = np.arange(size + 1)
    to = np.column_stack([(n - 1).clip(0), (n + (n > 0)).clip(max=size)])[:, None]
    return regular(to, [0.1, 0.9], -(n[:, None] + 1.0))


def test_a_bias_past_the_range_of_floats_is_not_shown(tmp_path):
    solution = assert_gain(epidemic(400), -1)
    assert solution.bias[0] == 0 and (solution.bias[1:] == -np.inf).all()
    assert "too large for floating point in 400 of the states" in repr(solution)
    assert solution.to_dict()["states"]["1"]["bias"] is None
    solution.plot(tmp_path / "policy.png")


def test_past_the_limit_on_long_floats_the_cause_is_given(monkeypatch):
    monkeypatch.setattr(long_floats, "MOST_WORK_AT_ONCE", 1000)
    with pytest.raises(ap.NotConverged, match="too large to be worked out in floats of .* Narrow the ranges") as caught:
        ap.solve(double_well(160))
    assert (caught.value.lower <= 0.5).all() and (caught.value.upper >= 0.5).all()
    assert_gain(double_well(10), 0.5)

    solution = assert_gain(epidemic(400), -1)
    with pytest.raises(ap.NotConverged, match="the bias cannot be given"):
        solution.bias  # noqa: B018
    assert "The bias cannot be given" in repr(solution) and solution["1"]["bias"] is None


def test_rare_states_of_a_chain_too_wide_to_eliminate_keep_their_digits():
    """Four independent queues at load 1/20, all of which are full for 1e-47 of the time."""
    sides = (10,) * 4
    length, step = np.indices(sides).reshape(4, -1), np.eye(4, dtype=int)[..., None]
    to = [np.ravel_multi_index(length + move, sides, mode="clip") for move in (*step, *-step)]
    mdp = regular(np.column_stack(to)[:, None], np.repeat([1 / 84, 20 / 84], 4), np.zeros((10_000, 1)))
    weight = 20.0 ** -length.sum(axis=0)
    assert ap.evaluate(mdp, "uniform").frequency == pytest.approx(weight / weight.sum(), rel=1e-6, abs=1e-24)
