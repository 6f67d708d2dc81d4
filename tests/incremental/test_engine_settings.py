"""The settings that the engine serves for every rule: behaviour, initial values and the schedule of ε."""

from typing import NamedTuple

import numpy as np
import pytest
from models import listed

import avgrl_plan as ap
from avgrl_plan.incremental.catalogue import RULES
from avgrl_plan.incremental.rules import differential_q

BANDIT = listed("A good A 1 1; A bad A 1 0")


@pytest.mark.parametrize(
    ("settings", "epsilons"),
    [
        ({"epsilon": 0.4}, lambda time: 0.4 + 0 * time),
        ({"epsilon_decay": 0.999, "least_epsilon": 0.2}, lambda time: np.maximum(0.999**time, 0.2)),
        ({"epsilon": 0.8, "epsilon_halving": 500}, lambda time: 0.8 / (1 + time / 500)),
        ({"alpha": 0.1}, lambda time: 0.1 + 0 * time),
        ({}, lambda time: np.maximum(0.1 ** (time / 2000), 0.1)),
    ],
)
def test_regret_is_half_the_sum_of_epsilon(load, settings, epsilons):
    runs = ap.learn(load(BANDIT), steps=4000, runs=50, eta=0, initial_gain=1, initial_values=[0, -1], **settings)
    assert runs.regret.mean() == pytest.approx(epsilons(np.arange(4000)).sum() / 2, rel=0.04)


def test_a_rule_that_holds_an_epsilon_sets_its_own_default(load):
    class Tables(NamedTuple):
        first_pair: np.ndarray
        q: np.ndarray
        gain: np.ndarray
        eta: float
        features: None
        epsilon: float

    def start(task, epsilon=0.6):
        return Tables(*differential_q.start(task), epsilon)

    rule = ap.Rule("mine", "control", start, differential_q.update)
    assert ap.learn(load(BANDIT), rule, steps=10_000).mean_reward == pytest.approx(0.7, abs=0.02)
    assert ap.learn(load(BANDIT), rule, steps=10_000, epsilon=0.2).mean_reward == pytest.approx(0.9, abs=0.02)


def test_control_learns_the_best_policy_while_it_follows_another(load):
    behaviour = {"A": {"good": 0.25, "bad": 0.75}}
    runs = ap.learn(load(BANDIT), behaviour=behaviour, steps=10_000)
    assert runs.converged.all() and runs.mean_reward == pytest.approx(0.25, abs=0.02)
    agent = ap.Agent("differential-q", load(BANDIT), behaviour=behaviour)
    assert np.mean([agent.act("A") == "good" for _ in range(2000)]) == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("name", [name for name, rule in RULES.items() if "initial_values" in rule.starts_from])
def test_initial_values_are_in_the_models_own_sign(name):
    mdp, mode = ap.load("replacement"), RULES[name].modes[0]
    assert mdp.objective == "cost"
    runs = getattr(ap, mode)(mdp, name, steps=1, alpha=1e-12, initial_values=7)
    assert np.median(runs.values) == pytest.approx(0 if name in ("jalali-ferguson", "singh") else 7, abs=1e-6)


@pytest.mark.parametrize(("reference", "gain"), [("mean", 2), ("max", 3), ("A/bad", 1)])
def test_rvi_q_reads_its_reference_from_the_initial_values(load, reference, gain):
    assert ap.Agent("rvi-q", load(BANDIT), reference=reference, initial_values=[3, 1]).gain == gain


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("differential-q", {"initial_values": [1, 2, 3]}, "one number or 2, not 3"),
        ("differential-q", {"initial_values": [1, np.nan]}, "initial_values"),
        ("differential-q", {"epsilon_decay": 0.9, "epsilon_halving": 5}, "not both"),
        ("differential-q", {"least_epsilon": 0.1}, "ends a schedule"),
        ("differential-q", {"behaviour": {"A": "good"}}, "never takes 'bad'"),
        ("differential-sarsa", {"behaviour": "uniform"}, "on-policy only"),
        ("rvi-q", {"initial_gain": 1}, "no setting 'initial_gain'"),
        ("psrl", {"epsilon": 0.1}, "no setting 'epsilon'"),
    ],
)
def test_refusals(load, name, settings, message):
    with pytest.raises(ap.Error, match=message):
        ap.learn(load(BANDIT), name, steps=10, **settings)


def test_a_far_start_is_not_divergence(load):
    assert not ap.learn(load(BANDIT), steps=10, initial_gain=2000, eta=0).diverged.any()


def test_an_epsilon_that_does_nothing_is_noted(load):
    assert "epsilon had no effect" in str(ap.plan(load(BANDIT), steps=10, epsilon=0.3))
    assert not ap.learn(load(BANDIT), steps=10, epsilon=0.3).notes


def test_a_named_schedule_still_allows_for_the_largest_ratio():
    runs = ap.plan(ap.load("inventory"), "differential-td", behaviour="uniform", schedule="tapered", steps=1_000_000)
    assert runs.gain == pytest.approx(runs.exact_gain, rel=0.05)
