"""How optimal, where to start, and what it took."""

import brute_force
import numpy as np
import pytest
from models import from_table, listed, random_table

import avgrl_plan as ap
from avgrl_plan.chains.problem import Problem
from avgrl_plan.exact.catalogue import SOLVERS
from avgrl_plan.exact.solver import Options
from avgrl_plan.support.arrays import frozen

# Either action earns 1 a step in the end, but `bonus` first earns 5, at the price of a poor first step.
TIED = listed("A plain C 1 1; A bonus B 1 0; B on C 1 5; C stay C 1 1")


@pytest.mark.parametrize("tolerance", [None, 1e-3, 1e-12])
def test_optimality_does_not_depend_on_the_tolerance(load, tolerance):
    solution = ap.solve(load(TIED), tolerance=tolerance, optimality="bias")
    assert solution.action("A") == "bonus" and np.ptp(solution.bounds) <= (tolerance or 1e-8)


@pytest.mark.parametrize("seed", range(40))
def test_gain_optimality_alone_keeps_eight_digits_and_breaks_no_ties(seed):
    table = random_table(seed)
    solution, truth = ap.solve(from_table(table), optimality="gain"), brute_force.optimal_gain(table)
    assert (solution.lower <= truth).all() and (truth <= solution.upper).all()
    assert (solution.upper - solution.lower).max() <= 1e-8 and solution.counts.tie_rounds == 0


@pytest.mark.parametrize("method", SOLVERS)
@pytest.mark.parametrize("seed", range(25))
def test_any_start_leads_to_the_same_answer(method, seed):
    table, rng = random_table(seed, most_states=6), np.random.default_rng(seed)
    mdp, truth = from_table(table, cost=seed % 2), np.array(brute_force.optimal_gain(table), float)
    policy, values = [rng.integers(len(actions)) for actions in table], rng.normal(size=len(table))
    for start in ({"initial_policy": policy}, {"initial_values": values}, {"initial_policy": ap.solve(mdp)}):
        assert mdp.sign * ap.solve(mdp, method, **start).gain == pytest.approx(truth, abs=1e-9)


@pytest.mark.parametrize("method", ["auto", "pi"])
def test_the_optimal_policy_needs_one_round(method):
    mdp = ap.load("tandem", {"size": 40})
    cold = ap.solve(mdp, method)
    assert ap.solve(mdp, method, initial_policy=cold).counts.rounds <= 1 < 5 < cold.counts.rounds


def test_the_bias_of_a_cost_model_needs_one_sweep():
    mdp = ap.load("replacement")
    assert ap.solve(mdp, "rvi", 1e-6, initial_values=ap.solve(mdp).bias).counts.relative_sweeps == 1


def test_a_sweep_starts_each_solve_from_the_last():
    arrivals = np.linspace(1, 1.1, 5)
    swept = ap.sweep("service_rate", "arrival", arrivals, workers=1)
    cold = [ap.solve(ap.load("service_rate", {"arrival": arrival})) for arrival in arrivals]
    assert swept.gain == pytest.approx([solution.start_gain for solution in cold], rel=1e-9)
    assert all(warm.rounds < solution.counts.rounds for warm, solution in zip(swept.counts[1:], cold[1:]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"optimality": "blackwell"}, "'gain' or 'bias'"),
        ({"initial_values": [1]}, "each of the 2 states"),
        ({"initial_values": [1, np.inf]}, "each of the 2 states"),
        ({"initial_policy": [5, 0]}, "no action number 5"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(ap.ModelError, match=cause):
        ap.solve(ap.load("machine"), **options)


def test_a_solver_leaves_its_start_alone():
    problem = Problem.of(ap.load("tandem"))
    policy, values = frozen(problem.transitions.first_pair[:-1]), frozen(np.zeros(problem.transitions.states))
    for solver in SOLVERS.values():
        assert solver.solve(problem, Options(1e-6, initial_policy=policy, initial_values=values)).bounds.closed


@pytest.mark.parametrize("method", ["auto", "rvi"])
def test_a_wild_start_costs_only_time(method):
    mdp = ap.load("machine")
    assert ap.solve(mdp, method, initial_values=[1e100, -1e100]).start_gain == pytest.approx(19 / 9, rel=1e-9)
