"""Sample paths, against the exact gain and variance."""

import json

import numpy as np
import pytest

import avgrl_plan as ap


@pytest.mark.parametrize(
    ("model", "parameters"),
    [("inventory", {}), ("maintenance", {}), ("service_rate", {"size": 5}), ("access_control", {})],
)
def test_totals_have_the_exact_mean_and_variance(model, parameters):
    mdp = ap.load(model, parameters)
    exact, paths = ap.evaluate(mdp, "uniform"), ap.simulate(mdp, "uniform", 2000, runs=600)
    time = paths.duration.sum(axis=1)
    excess = paths.reward.sum(axis=1) - exact.start_gain * time
    assert abs(excess.mean()) < 4 * excess.std() / 600**0.5 + np.ptp(exact.bias)
    assert excess.var() / time.mean() == pytest.approx(exact.variance, rel=4 * (2 / 600) ** 0.5)


def test_a_model_in_stages():
    mdp = ap.load("lost_sales")
    paths = ap.simulate(mdp, steps=200_000)
    assert paths.mean_reward[0] == pytest.approx(4.7285, rel=0.02)
    rows = paths.columns_for(np.arange(50))
    assert rows["due[2]"][1:] == rows["units"][:-1] and rows["state"][1:] == rows["next_state"][:-1]


def test_continuous_time(load):
    mdp = load("states: {A: {x: {reward_rate: 3, outcomes: [{to: A, rate: 4, reward: 10}]}}}")
    paths = ap.simulate(mdp, steps=20_000)
    assert paths.reward == pytest.approx(10 + 3 * paths.duration) and paths.time[0, 2] == paths.duration[0, :2].sum()
    assert (paths.duration.mean(), paths.duration.std()) == pytest.approx((0.25, 0.25), rel=0.04)


def test_a_lump_sum_on_an_action_that_never_ends_is_paid_once(load):
    mdp = load("states: {A: {x: {reward: 1, to: B}}, B: {stay: {reward: 5, reward_rate: 2}}}")
    assert ap.simulate(mdp, steps=4).reward.tolist() == [[1, 7, 2, 2]]


def test_seeds_and_starts(plain_and_compiled):
    mdp = ap.load("tandem", {"size": 3})
    short, long = (ap.simulate(mdp, "uniform", steps, runs=2, seed=5, start="first=2,second=1") for steps in (10, 30))
    assert (long.reward[:, :10] == short.reward).all() and (short.reward[0] != short.reward[1]).any()
    assert short.columns()["first"][::10] == [2, 2]


def test_the_command(cli, tmp_path):
    done = cli(
        "simulate", "machine", "--policy", "uniform", "--steps", "400", "--json", "-o", "log.csv", "--plot", "p.png"
    )
    assert json.loads(done.stdout) == ap.simulate(ap.load("machine"), "uniform", 400).to_dict()
    assert cli("fit", "log.csv", "fitted.yaml").returncode == 0 and (tmp_path / "p.png").exists()
    assert "at most 50,000,000" in cli("simulate", "machine", "--steps", "1e7", "--runs", "9").stderr
