"""Studies over several models, their parameters, features and simulators."""

import csv

import numpy as np
import pytest

import avgrl_plan as ap
from avgrl_plan.studies.spec import Spec

SEVERAL = """
models:
  - machine
  - {model: replacement, label: "Costs $x$"}
  - {model: inventory, parameters: {capacity: 2..3, mean_demand: [1, 2.5]}}
steps: 300
runs: 3
metrics: [policy_gain, gain]
curve: policy_gain
methods:
  - {algorithm: differential-q, alpha: [0.001, 0.3]}
"""


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_each_cell_is_a_call_of_learn(write, tmp_path):
    study = ap.study(write(SEVERAL, "spec.yaml"), tmp_path / "out")
    assert list(study.groups)[1:4] == [
        "Costs $x$",
        "inventory, capacity = 2, mean_demand = 1",
        "inventory, capacity = 2, mean_demand = 2.5",
    ]
    runs = ap.learn(
        ap.load("inventory", {"capacity": 3, "mean_demand": 2.5}), steps=300, runs=3, alpha=0.3, policy_curve=True
    )
    assert (study.metrics["gain"][-1] == runs.gain).all() and study.exact_gains[-1] == runs.exact_gain
    assert study.cell_curves[-1]["mean"] == pytest.approx(runs.curves["policy_gain"].mean(axis=0))
    last = rows_of(tmp_path / "out" / "summary.csv")[-1]
    assert (last["model"], float(last["capacity"]), float(last["mean_demand"])) == ("inventory", 3, 2.5)
    costs = study.metrics["policy_gain"][2:4].mean(axis=1)
    assert study.best_cell("differential-q", "Costs $x$") == 2 + np.argmin(costs)
    assert repr(ap.load_study(tmp_path / "out")) == repr(study) and (tmp_path / "out" / "parameters.pdf").exists()
    for figure in (study.plot_curves(), study.plot_sensitivity()):
        dotted = [line for panel in figure.axes for line in panel.lines if line.get_linestyle() == ":"]
        assert [line.get_ydata()[0] for line in dotted] == study.exact_gains[::2].tolist()
    with pytest.raises(ap.ModelError, match="different study"):
        ap.study(write(SEVERAL.replace("2.5]", "2.4]"), "spec.yaml"), tmp_path / "out")


def test_the_policy_curve_is_that_of_shorter_runs():
    mdp, settings = ap.load("access_control"), {"alpha": 0.1, "seed": 4}
    runs = ap.learn(mdp, steps=2000, policy_curve=True, **settings)
    for place in (1, 60, -1):
        shorter = ap.learn(mdp, steps=runs.checkpoints[place], **settings)
        assert runs.curves["policy_gain"][0, place] == shorter.policy_gain[0]
    assert (runs.values == shorter.values).all() and "policy_gain" not in shorter.curves


@pytest.mark.parametrize(("given", "count"), [("[1, 2]", 1), ("[[1, 2], [3, 4], [5, 6]]", 3)])
def test_a_list_is_an_axis_unless_the_model_takes_one(write, given, count):
    write("parameters: {pay: '[0] * 2'}\nvariables: {x: 0..1}\nactions: {go: {reward: 'pay[x]', next: {x: 1 - x}}}")
    spec = Spec(write(f"model: model.yaml\nparameters: {{pay: {given}}}\nmethods: [differential-q]", "spec.yaml"))
    assert len(spec.variants) == count


def test_features_are_a_setting(write, tmp_path):
    text = """
        model: access_control
        steps: 200
        runs: 2
        metrics: [value_error]
        methods:
          - {algorithm: differential-td, features: [none, [1, free], {tiles: 2, tilings: 2}]}
          - {algorithm: lstd, features: [free, priority]}
    """
    ap.study(write(text, "spec.yaml"), tmp_path / "out")
    rows = rows_of(tmp_path / "out" / "summary.csv")
    assert [row["features"] for row in rows] == ["none", "1, free", "tiles 2, tilings 2", "free, priority"]
    best = ap.learn(ap.load("access_control"), "lstd", features="free, priority", steps=1).best_value_error
    assert rows[0]["best_value_error"] == "" and float(rows[3]["best_value_error"]) == pytest.approx(best)


def test_texts_with_commas_are_whole_sets_of_features(write):
    text = "model: access_control\nmethods: [{algorithm: lstd, features: %s}]"
    counts = [
        len(Spec(write(text % given, "spec.yaml")).cells) for given in ('["1, free", free]', '["max(1, free)", 1]')
    ]
    assert counts == [2, 1]


def test_simulators_beside_a_model(write, cli, tmp_path):
    plugin = """
        import avgrl_plan as ap
        ap.register(ap.Simulator(lambda s, a, rng: (float(a), s), states=1, actions=2, name="Lever"))
    """
    text = """
        models: [lever, machine, {model: "gym:Blackjack-v1", parameters: {natural: true}}]
        steps: 300
        runs: 2
        methods: [{algorithm: differential-q, epsilon: 0.1}]
    """
    done = cli("study", write(text, "spec.yaml"), "--out", "out", "--plugin", write(plugin, "lever.py"))
    assert done.returncode == 0, done.stderr
    rows = rows_of(tmp_path / "out" / "summary.csv")
    assert [bool(row["exact_gain"]) for row in rows] == [bool(row["converged"]) for row in rows] == [False, True, False]
    assert float(rows[0]["late_reward"]) == pytest.approx(0.95, abs=0.04)
    for reward, status in (("float(a)", 0), ("7.0 * a", 2)):
        edited = write(plugin.replace("float(a)", reward), "lever.py")
        assert cli("study", "spec.yaml", "--out", "out", "--plugin", edited).returncode == status


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("models: [machine, machine]", "both called 'machine'"),
        ("models: [machine]\nmodel: machine", "not both"),
        ("models: [{label: mine}]", "needs 'model'"),
        ("model: inventory\nparameters: {capacity: [2, 2]}", "no two alike"),
        ("model: inventory\nparameters: {capacity: 1..2000}", "at most 1,000 models"),
        ("model: inventory\nparameters: {capcity: [2, 3]}", "did you mean 'capacity'"),
        ("model: puckworld", "needs features"),
        ("model: puckworld\nsettings: {features: {tiles: 1}}\nmetrics: [regret]", "a simulator has none"),
        ("models: [machine, inventory]\nsettings: {features: stock}", "on machine: features: "),
    ],
)
def test_mistakes(write, text, message):
    with pytest.raises(ap.ModelError, match=f"yaml:\\d+: .*{message}"):
        Spec(write(f"{text}\nmethods: [differential-q]", "spec.yaml"))


def test_the_two_state_study(tmp_path):
    study = ap.study("two_states", tmp_path / "out")
    assert study.diverged[:2].all() and study.converged[2:].all()
