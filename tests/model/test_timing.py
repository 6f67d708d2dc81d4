"""Durations, instant decisions and rates."""

from fractions import Fraction

import numpy as np
import pytest

import avgrl_plan as ap
from avgrl_plan.exact.catalogue import SOLVERS
from avgrl_plan.formats import npz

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


@pytest.mark.parametrize("method", SOLVERS)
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
    state, step = mdp.space.state_of(np.arange(len(mdp.reward))), mdp.duration.min()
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


@pytest.mark.parametrize("method", SOLVERS)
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


SCRAP = """
states:
  up:
    run: {cost_rate: 1, outcomes: [{to: down, rate: 0.1}]}
  down:
    fix: {cost_rate: 5, outcomes: [{to: up, rate: 1}]}
    sell: {cost: 300, cost_rate: 1/4, rate: 0, to: up}
    scrap: {cost: 200, cost_rate: 1/4, rate: 0, to: up}
"""


@pytest.mark.parametrize("options", [{"method": method} for method in SOLVERS] + [{"exact": True}])
def test_a_lump_sum_on_an_action_that_never_ends_is_paid_once(load, options):
    solution = ap.solve(load(SCRAP), **options)
    assert solution.action("down") == "scrap" and list(solution.gain) == [0.25, 0.25]
    assert list(solution.bias) == pytest.approx([207.5, 200])
    assert list(solution.action_values) == pytest.approx([207.5, 212.25, 300, 200])


def test_that_lump_sum_is_evaluated_and_saved(load, tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "DENSE_ENTRIES", 0)
    for name in ("model.yaml", "model.json", "model.npz"):
        ap.save(load(SCRAP), tmp_path / name)
        found = ap.evaluate(ap.load(tmp_path / name), {"down": "sell"}, "cost")
        assert found.bias == pytest.approx([307.5, 300]) and list(found.pair_frequency) == [0, 0, 1, 0]
        assert found.measures["cost"] == 0.25
    with pytest.warns(ap.ModelWarning, match="lump sums of actions that never end"):
        ap.save(load(SCRAP), tmp_path / "model.csv")
    assert ap.solve(load(SCRAP), tolerance=1e-6).bias[1] in (200, 300)


def test_measures_count_what_instant_decisions_pay(load):
    """Ten units of time at a rate of 10, then 80 to pay at once."""
    found = ap.evaluate(
        load("""
        states:
          up: {run: {reward_rate: 10, outcomes: [{to: down, rate: 0.1}]}}
          down: {replace: {reward: -80, duration: 0, to: up}}
        """),
        "uniform",
    )
    means = {"reward": 2, "2 * reward + 1": 5, "min(reward, 0)": -8, "reward < 0": 0, "reward * (state == up)": 10}
    assert {text: found.measure(text) for text in means} == pytest.approx(means, rel=1e-14, abs=0)
    with pytest.raises(ap.ModelError, match="no finite mean"):
        found.measure("reward ** 2")


def test_a_policy_may_draw_between_actions_that_never_end(load):
    mdp = load("states: {down: {a: {reward_rate: 1}, b: {reward_rate: 3}}}")
    assert ap.evaluate(mdp, "uniform").start_gain == 2
    assert ap.evaluate(load(SCRAP), "optimal").recurrent_classes == 1


def test_the_rule_form_also_pays_that_lump_sum_once(load):
    mdp = load("""
        variables: {up: 0..1}
        start: {up: 1}
        actions:
          run: {cost: 7, cost_rate: 2, rate: up / 10, next: {up: 0}}
    """)
    for options in ({}, {"exact": True}):
        assert list(ap.solve(mdp, **options).bias) == pytest.approx([7, 14])
