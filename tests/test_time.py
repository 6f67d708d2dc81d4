"""Durations, instant decisions and rates."""

from fractions import Fraction

import numpy as np
import pytest

import avgrl_plan as ap
from avgrl_plan.exact.driver import METHODS

MM1K = """
parameters: {lambda: 2, mu: 3, K: 8}
variables: {n: 0..K}
actions:
  wait:
    cost_rate: n
    outcomes:
      - {rate: lambda, when: n < K, next: {n: n + 1}}
      - {rate: lambda, when: n == K, cost: 10}
      - {rate: mu, when: n > 0, next: {n: n - 1}}
"""


@pytest.mark.parametrize("method", METHODS)
def test_mm1k(load, method):
    weights = [Fraction(2, 3) ** n for n in range(9)]
    share = [weight / sum(weights) for weight in weights]
    cost = sum(n * p for n, p in enumerate(share)) + 20 * share[8]
    mdp = load(MM1K)
    assert ap.solve(mdp, method).start_gain == pytest.approx(float(cost), rel=1e-9)
    assert ap.solve(mdp, method, exact=True).start_gain == cost
    found = ap.evaluate(mdp, "uniform", measures=["n == K"])
    assert found.frequency == pytest.approx(np.array(share, float))
    assert found.measures["n == K"] == pytest.approx(float(share[8]))


def test_against_uniformisation():
    mdp = ap.load("tandem", {"size": 6})
    state, step = mdp.state_of(np.arange(len(mdp.reward))), mdp.duration.min()
    stay = np.eye(len(mdp.states))[state]
    P = stay + (step / mdp.duration)[:, None] * (mdp.P.toarray() - stay)
    uniform = ap.solve(ap.MDP.from_pairs(mdp.first_pair, P.clip(0), cost=mdp.reward / mdp.duration))
    solution = ap.solve(mdp)
    assert solution.gain == pytest.approx(uniform.gain, rel=1e-10)
    assert solution.bias == pytest.approx(uniform.bias * step, abs=1e-8)


def test_service_rate_figures():
    mdp = ap.load("service_rate")
    best = ap.evaluate(mdp, "optimal")
    assert (best.frequency[0], best.bias[0]) == pytest.approx((0.5454545455, -1.3891949801))
    assert ap.evaluate(mdp, "uniform").start_gain == pytest.approx(4.0478208232)


@pytest.mark.parametrize("method", METHODS)
def test_instant_decisions(load, method):
    """A third of the instant tries fail and cost 1 each; then 2 or 4 units of time earn 12."""
    mdp = load("""
        states:
          choose:
            gamble: {duration: 0, outcomes: [{to: work, p: 2/3}, {to: choose, p: 1/3, reward: -1}]}
            rest: {reward: 3, to: choose}
          work:
            go: {reward: 12, outcomes: [{to: choose, p: 1/2, duration: 2}, {to: choose, p: 1/2, duration: 4}]}
    """)
    assert ap.solve(mdp, method).gain == pytest.approx([11.5 / 3] * 2)
    assert list(ap.evaluate(mdp, "optimal").frequency) == pytest.approx([0, 1])


def test_very_different_durations(load):
    mdp = load("states: {A: {x: {duration: 1e-4, to: B}}, B: {x: {duration: 100, reward: 1, to: B}}}")
    assert ap.evaluate(mdp, "uniform").bias == pytest.approx([-1e-6, 0], abs=1e-18)


def test_a_loop_in_no_time_is_refused(refusal):
    assert "model.yaml:2: state 'A', action 'x': a policy can repeat this instant" in refusal("""
        states:
          A: {x: {duration: 0, to: B}, y: {to: A}}
          B: {x: {duration: 0, to: A}}
    """)


def test_with_no_rate_the_state_stays(load):
    mdp = load("""
        states:
          up: {run: {reward_rate: 5, reward: 1, outcomes: [{to: down, rate: 2}]}}
          down: {rest: {reward_rate: 1}, mend: {reward: -4, rate: 1, to: up}}
    """)
    assert ap.solve(mdp).start_gain == pytest.approx(1)
    assert ap.evaluate(mdp, {"down": "mend"}).start_gain == pytest.approx((2.5 + 1 - 4) / 1.5)
    with pytest.raises(ap.NotApplicable, match="never ends"):
        ap.evaluate(mdp, "uniform")
