"""A user's rule that works in a short run works in a long one."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

import avgrl_plan as ap
from avgrl_plan.experiments import trial
from avgrl_plan.incremental.rules import differential_q

PLUGIN = """
from typing import NamedTuple
import numpy as np
import avgrl_plan as ap

class Tables(NamedTuple):
    first_pair: np.ndarray
    q: np.ndarray
    gain: np.ndarray
    style: str

def start(task, style="plain"):
    return Tables(task.first_pair, np.zeros(task.pairs), np.zeros(1), style)

def best(tables, state):
    return BEST

def update(tables, step, alpha):
    delta = step.reward - tables.gain[0] + best(tables, step.next_state) - tables.q[step.pair]
    tables.q[step.pair] += alpha * delta
    tables.gain[0] += alpha * delta / len(tables.q)

ap.register(ap.Rule("my q/2", "control", start, update))
"""
OWN = "tables.q[tables.first_pair[state]:tables.first_pair[state + 1]]"


@pytest.mark.parametrize(
    ("best", "is_compiled"),
    [(f"{OWN}.max()", True), (f"np.sort({OWN} + 0)[-1]", True), (f"float(max({OWN}.tolist(), key=float))", False)],
)
def test_helpers_arrays_and_plain_python(cli, write, tmp_path, best, is_compiled):
    write(PLUGIN.replace("BEST", best), "mine.py")
    arguments = [
        "--plugin",
        "mine.py",
        "-a",
        "my q/2",
        "--setting",
        "style=bold",
        "--steps",
        "30000",
        "-o",
        "runs.json",
    ]
    done = cli("learn", "machine", *arguments)
    assert done.returncode == 0 and "style bold" in done.stdout
    assert ("plain Python" not in done.stderr) == is_compiled and (is_compiled or "mine.py" in done.stderr)
    saved = json.loads((tmp_path / "runs.json").read_text())
    assert saved["runs"][0]["gain"] == pytest.approx(ap.learn(ap.load("machine"), steps=30_000).gain[0])


def test_any_setting_prints_and_saves(tmp_path):
    def start(task, weights=None, shape=None, cap=None, table=None, count=None):
        return differential_q.start(task)

    rule = ap.Rule("mine", "control", start, differential_q.update)
    settings = {"weights": np.ones(9), "shape": np.tanh, "cap": np.inf, "table": {(0, 1): {2}}, "count": np.int64(3)}
    runs = ap.learn(ap.load("machine"), rule, steps=10, **settings)
    assert "weights 9 numbers, shape tanh, cap inf" in repr(runs)
    runs.save(tmp_path / "runs.json")
    saved = json.loads((tmp_path / "runs.json").read_text())["settings"]
    assert saved == {"weights": [1] * 9, "shape": "tanh", "cap": "inf", "table": {"(0, 1)": "{2}"}, "count": 3}


def test_a_users_rule_can_take_features(monkeypatch):
    def update(tables, step, alpha):
        best = ap.best_estimate(tables.features, tables.first_pair, tables.q, step.next_state)
        delta = step.reward + best - ap.estimate(tables.features, tables.q, step.pair) - tables.gain[0]
        ap.adjust(tables.features, tables.q, step.pair, alpha * delta)
        tables.gain[0] += tables.eta * alpha * delta

    monkeypatch.setattr(trial, "PLAIN_STEPS", 0)
    rule = ap.Rule("mine", "control", differential_q.start, update, takes_features=True)
    mine, theirs = (
        ap.learn("puckworld", one, features=ap.Tiles(tiles=1), steps=500) for one in (rule, "differential-q")
    )
    assert (mine.weights == theirs.weights).all()


def test_a_long_run_reads_todays_values():
    def paid(reward):
        return scale * reward

    def update(tables, step, alpha):
        tables.gain[0] = paid(1.0)

    rule = ap.Rule("mine", "control", differential_q.start, update)
    for scale in (1.0, 2.0):
        assert ap.learn(ap.load("machine"), rule, steps=30_000).gain == scale


def test_tables_that_hold_a_list_or_whole_numbers():
    def start(task, dtype=float):
        return SimpleNamespace(first_pair=task.first_pair, q=np.zeros(task.pairs, dtype), gain=np.zeros(1), seen=[])

    def update(tables, step, alpha):
        tables.seen.append(step.reward)
        tables.gain[0] = len(tables.seen) / 30_000

    rule = ap.Rule("mine", "control", start, update)
    with pytest.warns(ap.ModelWarning, match="its tables hold a SimpleNamespace"):
        assert ap.learn(ap.load("machine"), rule, steps=30_000, alpha=1).gain == 1
    with pytest.raises(ap.ModelError, match="the table q of mine holds whole numbers"):
        ap.learn(ap.load("machine"), rule, dtype=int)
