"""Textbook models on which floats run out, or on which an early policy misleads."""

from fractions import Fraction

import numpy as np
import pytest
from long_truth import check_against_truth
from models import awkward, listed

import avgrl_plan as ap


def test_lost_sales_has_zipkins_cost():
    solution = ap.solve(awkward("lost_sales"))
    assert solution.start_gain == pytest.approx(4.7285255, abs=5e-8)
    assert solution.counts.krylov_steps == 0


def test_slippery_grid():
    mdp = awkward("slippery_grid")
    assert check_against_truth(mdp).start_gain == pytest.approx(0.9999616746411231, rel=1e-12)
    for method in ("auto", "pi", "rvi"):
        lower, upper = ap.solve(mdp, method, tolerance=1e-3).bounds
        assert lower <= 0.9999616746411231 <= upper <= lower + 1e-3


@pytest.mark.parametrize("places", [150, 200, 245, 350])
def test_queue_whose_server_slows_down(places):
    solution = check_against_truth(awkward("bistable", n=places))
    assert solution.start_gain == pytest.approx(1.4999853752593, rel=1e-8)
    assert solution.bias[0] == pytest.approx(-9.369022125, rel=1e-9 if places >= 200 else 1e-5)


def test_the_same_queue_with_5000_places(tmp_path):
    solution = ap.solve(awkward("bistable", n=5000))
    assert (solution.start_gain, solution.bias[0]) == pytest.approx((1.4999853752593, -9.36902212512), rel=1e-10)
    assert list(solution.policy) == [0] * 21 + [1] * 4980
    assert "-9.3690221" in repr(solution)
    solution.plot(tmp_path / "policy.png")


def test_its_fast_policy_is_an_mm1_queue_at_half_load():
    found = ap.evaluate(awkward("bistable"), "fast")
    assert (found.start_gain, found.bias[0], found.frequency[0]) == pytest.approx((11, -10 / 3, 0.5))


def test_aloha_retries_slowly_once_the_backlog_is_long():
    solution = check_against_truth(awkward("aloha"))
    assert list(solution.policy[1:]) == [1] * 31 + [0] * 549


def test_rounding_does_not_steer_aloha_with_a_deep_well():
    """All stable policies have the same throughput but for rounding. The quickest to clear a backlog is still best."""
    solution = ap.solve(awkward("aloha", n=5000))
    assert solution.counts.bits > 0 and list(solution.policy[1:]) == [1] * 31 + [0] * 4969


def test_an_only_action_has_the_value_of_its_state():
    solution = check_against_truth(awkward("ruin"))
    assert solution.start_gain == pytest.approx(1 / 3)
    assert np.array_equal(solution.action_values, solution.bias)


def test_congested_queue_with_poisson_arrivals():
    assert check_against_truth(awkward("congested")).start_gain == pytest.approx(1.25)


def test_long_ring_in_fractions(load):
    ring = load("{variables: {x: 0..4999}, actions: {a: {reward: x % 3, next: {x: (x + 1) % 5000}}}}")
    assert ap.solve(ring, exact=True).start_gain == Fraction(4999, 5000)


def test_scoring_learners_survives_a_huge_bias():
    compared = ap.compare(awkward("bistable", n=2500), only=["auto", "smdp-differential-q"], steps=1000, runs=1)
    assert "1.499985" in repr(compared)


@pytest.mark.parametrize("steps", [20, 40, 50, 70, 100, 3000])
def test_a_faint_advantage_adds_up_over_a_long_wait(load, steps):
    """Cash in 1, or walk against the drift to a prize of 10, which is certain in the end."""
    model = """
        parameters: {n: 0}
        variables: {x: 0..n+1}
        actions:
          cash: {when: x < n, reward: 1, next: {x: n + 1}}
          walk: {when: x < n, outcomes: [{p: 0.3, next: {x: x + 1}}, {p: 0.7, next: {x: "max(x - 1, 0)"}}]}
          prize: {when: x == n, reward: 10, next: {x: n + 1}}
          done: {when: x == n + 1}
    """
    assert ap.solve(load(model, parameters={"n": steps})).bias[:-1] == pytest.approx(10)


def test_an_action_that_is_almost_never_left_is_no_tie(load):
    model = listed("S now E 1 1; S wait S 1 0; S wait P 1e-15 0; P x E 1 2; E x E 1 0")
    assert ap.solve(load(model)).bias == pytest.approx([2, 2, 0])


@pytest.mark.parametrize("people", [30, 60, 100, 200])
def test_a_fixed_overhead_does_not_move_the_bias(load, people):
    """An epidemic costs 100 when it dies out, which takes up to 1e37 steps."""
    model = """
        parameters: {n: 0}
        variables: {i: 0..n}
        actions:
          wait:
            cost_rate: 3
            outcomes:
              - {rate: 3 * i * (n - i) / n, when: i < n, next: {i: i + 1}}
              - {rate: i, when: i > 0, cost: 100 * (i == 1), next: {i: i - 1}}
    """
    mdp = load(model, parameters={"n": people})
    for result in (ap.solve(mdp), ap.evaluate(mdp, "uniform")):
        assert result.bias[1:] == pytest.approx(100)


def test_a_small_action_value_beside_a_huge_bias(load):
    model = (
        "states: {S: {stay: {reward: 6, to: {S: 1, E: 1e-20}}, go: {reward: 2, to: {S: 1e-20, E: 1}}}, E: {x: {to: E}}}"
    )
    assert ap.solve(load(model)).action_values == pytest.approx([6e20, 8, 0])
