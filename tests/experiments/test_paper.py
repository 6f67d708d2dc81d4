"""The numbers of Wan, Naik and Sutton (2021)."""

import json
from pathlib import Path

import numpy as np
import pytest

import avgrl_plan as ap
from avgrl_plan.formats.bundled import bundled

PAPER = json.loads((Path(__file__).parent.parent / "data" / "paper.json").read_text())
MODELS = bundled("studies")["centering"].parent / "models"
TWO_ACTIONS = MODELS / "twoloop_two_actions.yaml"
DIFFERENTIAL, CENTERING = {"alpha": 0.5, "eta": 0.25}, {"beta": 0.25, "kappa": 0.5}


def scripted_steps():
    """Twenty laps of Two Loop: left, right, right, left, and again."""
    for action in [0, 1, 1, 0] * 5:
        lap = [0, 5, 6, 7, 8, 0] if action else [0, 1, 2, 3, 4, 0]
        for state, after in zip(lap, lap[1:]):
            yield state, action, float(after == 1) + 2 * (state == 8), after


@pytest.mark.parametrize(
    ("name", "algorithm", "settings"),
    [
        ("diffq", "differential-q", DIFFERENTIAL),
        ("rlearning", "r-learning", DIFFERENTIAL),
        ("singh3_ref_0_0", "singh", DIFFERENTIAL | {"reference": (0, 0)}),
        ("rvi_pair_8_1", "rvi-q", {"alpha": 0.5, "reference": (8, 1)}),
        ("rvi_mean", "rvi-q", {"alpha": 0.5}),
        ("rvi_max_state_0", "rvi-q", {"alpha": 0.5, "reference": 0}),
        ("avgcost", "average-cost-td", DIFFERENTIAL | {"policy": "uniform"}),
        ("centered_difftd_on", "centered-differential-td", DIFFERENTIAL | CENTERING | {"policy": "uniform"}),
        (
            "centered_difftd_off",
            "centered-differential-td",
            DIFFERENTIAL | CENTERING | {"policy": "uniform", "behaviour": [[0.9, 0.1]] + [[0.5, 0.5]] * 8},
        ),
    ],
)
def test_scripted_steps(name, algorithm, settings):
    agent, expected = ap.Agent(algorithm, ap.load(TWO_ACTIONS), **settings), PAPER["scripted"][name]
    for step in scripted_steps():
        agent.update(*step)
    assert agent.gain == pytest.approx(expected["rate"], abs=1e-9)
    assert agent.values == pytest.approx(np.ravel(expected["values"]) - expected["offset"], abs=1e-9)


def assert_agree(ours, cell, quantity):
    mean, error = PAPER["means_and_errors"][cell][quantity]
    assert abs(ours.mean() - mean) <= 4 * np.hypot(error, ours.std(ddof=1) / np.sqrt(len(ours)))


@pytest.mark.parametrize(
    ("cell", "algorithm", "settings"),
    [
        ("diffq_a0.025_e0.125", "differential-q", {"alpha": 0.025, "eta": 0.125}),
        ("diffq_a0.4_e2", "differential-q", {"alpha": 0.4, "eta": 2}),
        ("rvi_mean_a0.1", "rvi-q", {"alpha": 0.1}),
        ("rvi_max_true_a0.025", "rvi-q", {"alpha": 0.025, "reference": "max"}),
        ("rvi_s11_a1_a0.025", "rvi-q", {"alpha": 0.025, "reference": "free=2,priority=8/accept"}),
        ("rvi_s43_a0_a0.1", "rvi-q", {"alpha": 0.1, "reference": (43, "reject")}),
        ("rlearning_a0.025_e0.125", "r-learning", {"alpha": 0.025, "eta": 0.125}),
    ],
)
def test_control(cell, algorithm, settings):
    runs = ap.learn(ap.load("access_control"), algorithm, steps=80_000, runs=30, epsilon=0.1, **settings)
    for ours, quantity in (
        (runs.mean_reward, "reward"),
        (runs.late_reward, "reward_last_half"),
        (runs.gain, "rate_estimate_final"),
    ):
        assert_agree(ours, f"ac/{cell}", quantity)


@pytest.mark.parametrize(
    ("cell", "algorithm", "settings"),
    [
        ("difftd_on_a0.2_e0.5", "differential-td", {"alpha": 0.2, "eta": 0.5}),
        ("avgcost_a0.1_e0.125", "average-cost-td", {"alpha": 0.1, "eta": 0.125}),
        ("difftd_off_a0.4_e0.5", "differential-td", {"alpha": 0.4, "eta": 0.5, "behaviour": "mostly_left"}),
    ],
)
def test_prediction(cell, algorithm, settings):
    runs = ap.learn(ap.load("twoloop"), algorithm, steps=10_000, runs=30, policy="uniform", decay=0.9995, **settings)
    assert_agree(runs.mean_value_error, f"tl_pred/{cell}", "rmsve_tvr")
    assert_agree(runs.mean_squared_gain_error, f"tl_pred/{cell}", "rre")
    assert_agree(runs.absolute_error, f"tl_pred/{cell}", "rmsve_uncentered_final")


@pytest.mark.parametrize(
    ("cell", "algorithm", "settings"),
    [
        ("beta0.4_kappa0.125", "centered-differential-q", {"beta": 0.4, "kappa": 0.125}),
        ("beta0.025_kappa2", "centered-differential-q", {"beta": 0.025, "kappa": 2}),
        ("uncentered_diffq", "differential-q", {}),
    ],
)
def test_centering(cell, algorithm, settings):
    runs = ap.learn(ap.load(TWO_ACTIONS), algorithm, steps=10_000, runs=30, alpha=0.4, eta=0.5, **settings)
    assert_agree(runs.mean_absolute_error, f"tl_centering/{cell}", "rmsve")


def test_divergence():
    mdp, settings = (
        ap.load(MODELS / "transient_two_actions.yaml"),
        {"steps": 1000, "runs": 30, "alpha": 0.01, "epsilon": 1},
    )
    assert ap.learn(mdp, "differential-q", eta=1, **settings).gain.round(2).tolist() == [2] * 30
    with pytest.raises(ap.NotApplicable, match="transient"):
        ap.learn(mdp, "rvi-q", reference="0/linger", **settings)
    forced = ap.learn(mdp, "rvi-q", reference="0/linger", force=True, **settings)
    assert forced.largest_value.mean() == pytest.approx(10.3, abs=0.2)
    assert forced.diverged.all() and np.isnan(forced.gain).all()
    # The reference is stuck at f, so the two entries left rise by 0.005·(2 − f) a step, for ever.
    longer = ap.learn(mdp, "rvi-q", reference="0/linger", force=True, **(settings | {"steps": 10_000}))
    stuck_at, largest = longer.curves["gain"][:, -1], longer.curves["largest_value"]
    late_rise = largest[:, -1] - largest[:, np.searchsorted(longer.checkpoints, 5_000)]
    assert late_rise == pytest.approx(5_000 * 0.005 * (2 - stuck_at), rel=0.1)


def test_the_two_identities():
    mdp, settings = ap.load("access_control"), {"steps": 30_000, "alpha": 0.1}
    differential = ap.plan(mdp, "differential-q", eta=0.3, **settings)
    assert differential.gain[0] == pytest.approx(0.3 * differential.values.sum(), abs=1e-9)
    assert ap.plan(mdp, "differential-q", eta=1 / 88, **settings).values == pytest.approx(
        ap.plan(mdp, "rvi-q", **settings).values, abs=1e-9
    )
