"""The numerical kernels by themselves, as plain Python and compiled, against dense or exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from models import regular, renumbered
from problems import dense_solution, exact_advantages, fractions, huge_values, random_problem

from avgrl_plan.chains import elimination, ordering
from avgrl_plan.chains.chain_solver import ChainSolver
from avgrl_plan.chains.compensated import net_inflow, shaped_rewards, two_sum
from avgrl_plan.chains.equations import LinearMethod
from avgrl_plan.chains.krylov import bicgstab
from avgrl_plan.chains.problem import Problem
from avgrl_plan.chains.unichains import Unichains
from avgrl_plan.chains.values import Values
from avgrl_plan.support.arrays import INDEX

pytestmark = pytest.mark.usefixtures("plain_and_compiled")
SEEDS = range(5)


def grid(side):
    x, y = np.indices((side, side)).reshape(2, -1)
    transitions = [
        (x + i).clip(0, side - 1) * side + (y + j).clip(0, side - 1) for i, j in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]
    return regular(np.column_stack(transitions)[:, None], 0.25, np.zeros((side * side, 1)))


def factored(problem):
    return elimination.factor_exactly(problem.transitions, problem.duration, problem.blocks, np.zeros(1, int), np.inf)


@pytest.mark.parametrize("seed", SEEDS)
def test_elimination(seed):
    problem = random_problem(seed)
    factors, (_, values, visits) = factored(problem), dense_solution(problem)
    found = factors.solve(problem.reward.copy())
    assert found - found[0] == pytest.approx(values, abs=1e-11)
    assert factors.stationary() == pytest.approx(visits, rel=1e-11)

    inflow = net_inflow(problem.transitions, np.ones(30))
    change = factors.solve_transposed(inflow)
    assert net_inflow(problem.transitions, 1 + change) == pytest.approx(0, abs=1e-13)
    assert change @ problem.duration == pytest.approx(0, abs=1e-12)

    others = np.arange(30) != factors.reference[0]
    waiting = np.eye(29) - problem.transitions.matrix().toarray()[others][:, others]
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
    factors = elimination.factor_incompletely(problem.transitions, problem.duration, problem.blocks, np.array([19]))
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


@pytest.mark.parametrize("method", LinearMethod)
@pytest.mark.parametrize("seed", SEEDS)
def test_each_method_solves_a_chain_within_its_error_bound(method, seed):
    problem = random_problem(seed, states=60)
    solver = ChainSolver(problem, fill_budget=250)
    solver.method = method
    system, (gain, values, _) = Unichains(problem, solver=solver), dense_solution(problem)
    solved = system.solve(Values.zero(problem), lambda gain: np.full(1, 1e-5))
    assert system.equations.method == method and abs(solved.gain - gain) <= solved.residual + 1e-14 <= 1.1e-5
    error = np.ptp(solved.values.relative_to(np.zeros(1, int)) - values)
    assert error <= solved.residual * system.sensitivity + 1e-12

    P, shortest = problem.transitions.matrix().toarray(), np.inf
    for others in ~np.eye(60, dtype=bool):
        shortest = min(shortest, np.linalg.solve(np.eye(59) - P[others][:, others], problem.duration[others]).max())
    assert shortest * (1 - 1e-12) <= system.longest_wait <= 100 * shortest


def fill_in(chain, order):
    problem = Problem.whole(ordering.Numbering(order).chain(chain), np.zeros(chain.states))
    return int(factored(problem)._rows.first[-1])


def test_orders_undo_a_shuffle():
    chain, blocks = renumbered(grid(20))[0].transitions, np.array([0, 400], INDEX)
    band, (dissection, _) = ordering.band_order(chain, blocks), ordering.dissection_order(chain, blocks)
    assert sorted(band) == sorted(dissection) == list(range(400))
    assert ordering.mean_jump(ordering.Numbering(band).chain(chain)) < 20 < 100 < ordering.mean_jump(chain)
    assert fill_in(chain, dissection) < fill_in(chain, band) < fill_in(chain, None) / 2


def test_a_band_may_close_into_a_ring():
    n = np.arange(200)
    assert ordering.band_area(regular(((n[:, None, None] + [3, -2]) % 200), 0.5, np.zeros((200, 1))).transitions) == 6


def test_two_sum_loses_nothing():
    a, b = np.random.default_rng(0).normal(size=(2, 50)) * 10.0 ** np.arange(-25, 25)
    assert fractions(*two_sum(a, b[::-1])) == fractions(a, b[::-1])


@pytest.mark.parametrize("seed", SEEDS)
def test_compensated_backup(seed):
    problem, high = huge_values(seed)
    low = np.random.default_rng(seed).normal(size=30) / 100
    shaped = shaped_rewards(problem, np.full(30, 1 / 3), high, low)
    assert shaped == pytest.approx(exact_advantages(problem, fractions(high, low), 1 / 3).astype(float), abs=1e-14)


@pytest.mark.parametrize("seed", SEEDS)
def test_compensated_inflow(seed):
    chain, mass = (problem := random_problem(seed)).transitions, dense_solution(problem)[2]
    inflow = [Fraction(0)] * 30
    for state, (successor, p) in zip(np.repeat(range(30), 3), zip(chain.successor, chain.probability)):
        inflow[successor] += Fraction(mass[state]) * Fraction(p)
        inflow[state] -= Fraction(mass[state]) * Fraction(p)
    assert net_inflow(chain, mass) == pytest.approx(np.array(inflow, float), abs=1e-31)
