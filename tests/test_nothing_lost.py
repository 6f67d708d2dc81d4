"""No command overwrites an input, or loses an answer."""

import json

import pytest

POLICY = "state,action\nworking,run\n"
MODEL = "state,action,next_state,probability,reward\na,go,a,1,2\n"


@pytest.mark.parametrize(
    "command",
    [
        "learn machine -a differential-td --policy in.csv -o in.csv",
        "plan machine -a differential-td --policy uniform --behaviour in.csv -o link.csv",
        "compare machine --policy in.csv -o ./in.csv",
        "evaluate machine --policy uniform --policy in.csv -o in.csv",
    ],
)
def test_a_policy_is_not_overwritten(write, cli, command):
    path = write(POLICY, "in.csv")
    path.with_name("link.csv").symlink_to(path)
    done = cli(*command.split())
    assert done.returncode == 2 and "this is an input file" in done.stderr and path.read_text() == POLICY


def test_a_study_does_not_overwrite_its_model(write, cli):
    path = write(MODEL, "runs.csv")
    write("model: runs.csv\nsteps: 100\nruns: 1\nmethods: [differential-q]", "mine.yaml")
    assert cli("study", "mine.yaml", "--out", ".").returncode == 2 and path.read_text() == MODEL


def test_the_answer_outlives_its_figure(cli):
    done = cli(
        "solve", "lost_sales", "--set", "lead=3", "--tolerance", "0.01", "--plot", "x.png", "--along", "stok", "--json"
    )
    assert json.loads(done.stdout)["gain"] == pytest.approx(4.6, abs=0.02)
    assert done.returncode == 2 and "stok" in done.stderr


def test_each_policy_is_evaluated(write, cli):
    arguments = ["evaluate", "machine", "-p", "optimal", "-p", write("working: service", "safe.yaml").name]
    found = json.loads(cli(*arguments, "--json").stdout)["policies"]
    assert {one["policy"]: one["gain"] for one in found} == pytest.approx({"optimal": 19 / 9, "safe.yaml": 1})
    assert "safe.yaml" in cli(*arguments).stdout


def test_a_policy_for_other_parameters_is_an_error_only_when_used(write, cli):
    write("""
        parameters: {most: 3}
        variables: {x: 0..1}
        actions:
          earn: {for: {n: 0..most}, reward: n}
        policies:
          greedy: [{do: earn(n=3)}]
        """)
    assert json.loads(cli("solve", "model.yaml", "--set", "most=2", "--json").stdout)["gain"] == 2
    assert "policy 'greedy'" in cli("evaluate", "model.yaml", "--set", "most=2", "-p", "greedy").stderr
