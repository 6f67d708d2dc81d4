"""The numerical kernels by themselves, as plain Python and compiled, against dense or exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from models import regular, renumbered

from avgrl_plan import jit
from avgrl_plan.arrays import INDEX
from avgrl_plan.bellman import elimination, ordering
from avgrl_plan.bellman.backup import drifts
from avgrl_plan.bellman.certificate import Goal, improve
from avgrl_plan.bellman.chain_solver import ChainSolver, Rung
from avgrl_plan.bellman.compensated import net_inflow, shape_rewards, two_sum
from avgrl_plan.bellman.krylov import bicgstab
from avgrl_plan.bellman.problem import Problem
from avgrl_plan.bellman.unichains import Unichains
from avgrl_plan.bellman.values import Values
from avgrl_plan.exact.stopping import LOWER, UPPER, Stopping

SEEDS = range(5)


@pytest.fixture(autouse=True, params=["plain", "compiled"])
def kernels(request, monkeypatch):
    monkeypatch.setattr(jit, "_plain_seconds_left", np.inf if request.param == "plain" else 0)


def random_problem(seed, states=30, actions=1):
    """A ring makes every policy irreducible."""
    rng = np.random.default_rng(seed)
    to = rng.integers(states, size=(states, actions, 3))
    to[:, :, 0] = np.roll(np.arange(states), -1)[:, None]
    p = rng.dirichlet(np.ones(3), (states, actions))
    return Problem.of(regular(to, p, rng.normal(size=(states, actions)), duration=rng.uniform(1, 3, states * actions)))


def grid(side):
    x, y = np.indices((side, side)).reshape(2, -1)
    moves = [
        (x + i).clip(0, side - 1) * side + (y + j).clip(0, side - 1) for i, j in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]
    return regular(np.column_stack(moves)[:, None], 0.25, np.zeros((side * side, 1)))


def dense_solution(problem):
    """The gain, values that are 0 at the first state, and visits per unit of time."""
    system = np.eye(problem.moves.states) - problem.moves.matrix().toarray()
    system[:, 0] = problem.duration
    gain, *values = np.linalg.solve(system, problem.reward)
    return gain, np.append(0, values), np.linalg.inv(system)[0]


def exact_advantages(problem, values, gain=0):
    """By pair, r − gain·τ + drift in fractions."""
    moves, found = problem.moves, []
    for state in range(moves.states):
        for pair in range(*moves.first_pair[state : state + 2]):
            outcomes = range(*moves.first_outcome[pair : pair + 2])
            drift = sum(Fraction(moves.probability[k]) * (values[moves.successor[k]] - values[state]) for k in outcomes)
            found.append(Fraction(problem.reward[pair]) - Fraction(gain) * Fraction(problem.duration[pair]) + drift)
    return np.array(found)


def fractions(*parts):
    return [sum(map(Fraction, column)) for column in zip(*parts)]


def factored(problem):
    return elimination.factor_exactly(problem.moves, problem.duration, problem.blocks, np.zeros(1, int), np.inf)


@pytest.mark.parametrize("seed", SEEDS)
def test_elimination(seed):
    problem = random_problem(seed)
    factors, (_, values, visits) = factored(problem), dense_solution(problem)
    found = factors.solve(problem.reward.copy())
    assert found - found[0] == pytest.approx(values, abs=1e-11)
    assert factors.stationary() == pytest.approx(visits, rel=1e-11)

    inflow = net_inflow(problem.moves, np.ones(30))
    change = factors.solve_transposed(inflow)
    assert net_inflow(problem.moves, 1 + change) == pytest.approx(0, abs=1e-13)
    assert change @ problem.duration == pytest.approx(0, abs=1e-12)

    others = np.arange(30) != factors.reference[0]
    waiting = np.eye(29) - problem.moves.matrix().toarray()[others][:, others]
    assert factors.time_to_reference()[others] == pytest.approx(np.linalg.solve(waiting, problem.duration[others]))


def test_elimination_keeps_the_digits_of_rare_states():
    n = np.arange(12)
    problem = Problem.of(regular((n[:, None, None] + [1, -1]).clip(0, 11), [1 - 2.0**-40, 2.0**-40], np.zeros((12, 1))))
    ratio = 2.0**-40 / (1 - 2.0**-40)
    assert factored(problem).stationary() == pytest.approx((1 - ratio) * ratio ** (11 - n), rel=1e-14, abs=0)


def test_incomplete_elimination_is_exact_where_nothing_fills_in():
    n = np.arange(20)
    mdp = regular((n[:, None, None] + [1, -1]).clip(0, 19), [0.4, 0.6], n[:, None] * 1.0, duration=1 + n / 20)
    problem = Problem.of(mdp)
    factors = elimination.factor_incompletely(problem.moves, problem.duration, problem.blocks, np.array([19]))
    values = dense_solution(problem)[1]
    assert factors.solve(problem.reward.copy()) == pytest.approx(values - values[19])


@pytest.mark.parametrize("seed", SEEDS)
def test_krylov_iteration_is_done_within_the_dimension(seed):
    rng = np.random.default_rng(seed)
    matrix, right_side = 4 * np.eye(10) + rng.normal(size=(10, 10)), 1e8 * rng.normal(size=10)
    calls = []

    def operator(x):
        calls.append(x)
        return matrix @ x

    solution, reached = bicgstab(operator, lambda x: x / 4, right_side, patience=20)
    assert reached and abs(matrix @ solution - right_side).max() <= 1 and len(calls) <= 24


def test_krylov_iteration_admits_defeat_with_its_best_iterate():
    singular, right_side = np.diag([1.0, 2.0, 0.0]), np.array([900.0, 900.0, 5.0])
    solution, reached = bicgstab(singular.dot, np.copy, right_side, patience=5)
    assert not reached and abs(singular @ solution - right_side).max() < 10


@pytest.mark.parametrize("rung", Rung)
@pytest.mark.parametrize("seed", SEEDS)
def test_each_rung_solves_a_chain_within_its_error_bound(rung, seed):
    problem = random_problem(seed, states=60)
    solver = ChainSolver(problem, fill_budget=250)
    solver.rung = rung
    system, (gain, values, _) = Unichains(problem, solver=solver), dense_solution(problem)
    solved = system.solve(Values(problem), lambda gain: np.full(1, 1e-5))
    assert system.solver.rung == rung and abs(solved.gain - gain) <= solved.residual + 1e-14 <= 1.1e-5
    error = np.ptp(solved.values.relative_to(np.zeros(1, int)) - values)
    assert error <= solved.residual * system.sensitivity + 1e-12

    P, shortest = problem.moves.matrix().toarray(), np.inf
    for others in ~np.eye(60, dtype=bool):
        shortest = min(shortest, np.linalg.solve(np.eye(59) - P[others][:, others], problem.duration[others]).max())
    assert shortest * (1 - 1e-12) <= system.longest_wait <= 100 * shortest


def fill_in(chain, order):
    problem = Problem.whole(ordering.Numbering(order).chain(chain), np.zeros(chain.states))
    return int(factored(problem)._rows.first[-1])


def test_orders_undo_a_shuffle():
    chain, blocks = renumbered(grid(20))[0].moves, np.array([0, 400], INDEX)
    band, (dissection, _) = ordering.band_order(chain, blocks), ordering.dissection_order(chain, blocks)
    assert sorted(band) == sorted(dissection) == list(range(400))
    assert ordering.mean_jump(ordering.Numbering(band).chain(chain)) < 20 < 100 < ordering.mean_jump(chain)
    assert fill_in(chain, dissection) < fill_in(chain, band) < fill_in(chain, None) / 2


def test_a_band_may_close_into_a_ring():
    n = np.arange(200)
    assert ordering.band_area(regular(((n[:, None, None] + [3, -2]) % 200), 0.5, np.zeros((200, 1))).moves) == 6


def test_two_sum_loses_nothing():
    a, b = np.random.default_rng(0).normal(size=(2, 50)) * 10.0 ** np.arange(-25, 25)
    assert fractions(*two_sum(a, b[::-1])) == fractions(a, b[::-1])


def huge_values(seed):
    """A problem whose rewards all but cancel the drift of some values of 1e15, and those values."""
    problem, values = random_problem(seed, actions=2), 1e15 * np.random.default_rng(seed).normal(size=30)
    return Problem.whole(problem.moves, -drifts(problem.moves, values), problem.duration), values


@pytest.mark.parametrize("seed", SEEDS)
def test_compensated_backup(seed):
    (problem, high), shaped = huge_values(seed), np.empty(60)
    low = np.random.default_rng(seed).normal(size=30) / 100
    shape_rewards(0, 30, problem.moves, problem.reward, problem.duration, np.full(30, 1 / 3), high, low, shaped)
    assert shaped == pytest.approx(exact_advantages(problem, fractions(high, low), 1 / 3).astype(float), abs=1e-14)


@pytest.mark.parametrize("seed", SEEDS)
def test_compensated_inflow(seed):
    chain, mass = (problem := random_problem(seed)).moves, dense_solution(problem)[2]
    inflow = [Fraction(0)] * 30
    for state, (successor, p) in zip(np.repeat(range(30), 3), zip(chain.successor, chain.probability)):
        inflow[successor] += Fraction(mass[state]) * Fraction(p)
        inflow[state] -= Fraction(mass[state]) * Fraction(p)
    assert net_inflow(chain, mass) == pytest.approx(np.array(inflow, float), abs=1e-31)


@pytest.mark.parametrize(("folded", "offset"), [(False, 0), (True, 0), (True, 1e9)])
@pytest.mark.parametrize("seed", range(20))
def test_the_certificate_allows_for_its_own_rounding(seed, folded, offset):
    problem, huge = huge_values(seed)
    problem = Problem.whole(problem.moves, problem.reward + offset * problem.duration, problem.duration)
    values, policy = Values(problem), problem.moves.first_pair[:-1].copy()
    values.correction += huge
    if folded:
        values.fold(np.full(1, float(offset)))
    bounds = improve(values, policy, Goal(problem, policy, None), np.zeros(1))
    rates = exact_advantages(problem, fractions(huge)) / np.array(fractions(problem.duration))
    assert Fraction(bounds.lower[0]) <= rates[policy].min() and rates.max() <= Fraction(bounds.upper[0])


@pytest.mark.parametrize("seed", range(10))
def test_the_certificate_allows_for_the_rounding_of_two_floats(seed):
    """Two wells, each of which takes about 1e18 steps to leave."""
    n, rng = np.arange(40), np.random.default_rng(seed)
    down = (np.where(n < 20, 0.9, 0.1) + rng.uniform(-0.01, 0.01, 40))[:, None, None]
    to, p = (n[:, None, None] + [-1, 1]).clip(0, 39), np.concatenate([down, 1 - down], axis=2)
    problem = Problem.of(regular(to, p, (n >= 20)[:, None] * 1.0, duration=np.full(40, 2.0)))
    values = Unichains(problem).solve(Values(problem), np.zeros_like).values
    values.fold(np.zeros(1))
    policy = n.astype(INDEX)
    bounds = improve(values, policy, Goal(problem, policy, None), np.zeros(1))
    rates = exact_advantages(problem, fractions(values._high, values._low)) / 2
    assert Fraction(bounds.lower[0]) <= rates.min() and rates.max() <= Fraction(bounds.upper[0])


@pytest.mark.parametrize("seed", range(10))
def test_bounds_at_stopping_allow_for_rounding(seed):
    """Nodes 0 and 1 stop, and each later one moves to the two before it."""
    rng, n = np.random.default_rng(seed), np.arange(31)
    to = np.where(((n < 2) | (n == 30))[:, None], 30, n[:, None] - [1, 2])[:, None]
    first = rng.integers(1, 64, 31) / 64
    moves = regular(to, np.column_stack([first, 1 - first])[:, None], np.zeros((31, 1))).moves
    payoff = np.append(rng.random(2), np.zeros(29))
    worth = Stopping(moves, np.tile(payoff, (4, 1)), 1.0, None).worth
    exact = fractions(payoff[:2])
    for p in fractions(first[2:30]):
        exact.append(p * exact[-1] + (1 - p) * exact[-2])
    assert all(low <= x <= high for low, x, high in zip(fractions(worth[LOWER]), exact, fractions(worth[UPPER])))
