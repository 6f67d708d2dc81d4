"""Policies as tables, thresholds and maps."""

import csv
import json

import numpy as np
import pytest

import avgrl_plan as ap
from avgrl_plan.display.policy_summary import policy_in_lines

# Its variables have names that a table's reader knows for other things.
SHOP = """
variables: {a: 0..5, p: [calm, "x"], gain: 0..2, fixed: [7]}
actions:
  buy:
    for: {units: [0, 0.5, 2], mode: [slow, fast]}
    let: {d: "uniform(0, 5)", mood: "choice([calm, x])"}
    cost: abs(a - 2 * units) + (mode == fast) * (gain - 0.5)
    next: {a: d, p: mood, gain: (gain + 1) % 3}
  rest: {when: a == 5, next: {a: 0}}
"""
CUBE = """
variables: {x: 0..59, y: 0..39, z: 0..9, mood: [calm, cross]}
actions:
  go:
    for: {k: 0..120}
    when: k <= 2 or k == 70 - x - y - z
    next: {x: k % 60}
"""


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_a_table_has_a_column_for_each_variable_and_argument(load, tmp_path):
    solution = ap.solve(mdp := load(SHOP))
    solution.save(path := tmp_path / "policy.csv")
    for row in (rows := rows_of(path)):
        assert row["state"] == "a={a},p={p},gain={gain_variable},fixed={fixed}".format(**row)
        units = f"{float(row['units']):g}" if row["units"] else ""
        assert row["action"] == (f"buy(units={units},mode={row['mode']})" if units else "rest")
    assert [float(row["bias"]) for row in rows] == solution.bias.tolist() and "rest" in solution.columns()["action"]
    assert (ap.evaluate(mdp, path).policy == solution.policy).all()
    assert json.loads("".join(solution.json_parts())) == solution.to_dict()

    path.write_text(path.read_text().replace(",7,0.0,fast", ",7,2,fast", 1))
    with pytest.raises(ap.ModelError, match=r"policy.csv:2: units disagrees with the action"):
        ap.evaluate(mdp, path)


@pytest.mark.parametrize("question", [{"subject_to": "units <= 0.4"}, {"discount": 0.5}])
def test_so_have_the_other_policies(load, tmp_path, question):
    solution = ap.solve(mdp := load(SHOP), **question)
    solution.save(path := tmp_path / "policy.csv")
    assert {"a", "p", "units", "mode"} < set(rows_of(path)[0])
    assert ap.evaluate(mdp, path).policy.probabilities == pytest.approx(solution.policy.probabilities)


def test_a_table_with_short_headings_still_opens(load, write):
    mdp = load("variables: {a: 0..1}\nactions: {stay: {}, flip: {reward: 1, next: {a: 1 - a}}}")
    assert ap.evaluate(mdp, write("s,a\na=0,flip\na=1,flip\n", "old.csv")).start_gain == 1


def test_awkward_text_survives_a_table(tmp_path):
    names = ['say "hi"', "a,b", "=1+1", "two\nlines", "-3", "é{}"]
    solution = ap.solve(ap.MDP.from_arrays([np.eye(6)], np.arange(6), states=names))
    solution.save(tmp_path / "s.csv")
    assert [row["state"] for row in rows_of(tmp_path / "s.csv")] == [*names[:2], "'=1+1", *names[3:]]
    assert list(json.loads("".join(solution.json_parts()))["states"]) == names


@pytest.mark.parametrize(
    ("rule", "lines"),
    [
        ("go(k=1)", ["always: go(k=1)"]),
        (
            "go(k=(y > 17) + (y > 17 and z < 3))",
            ["y 0..17: go(k=0)", "y 18..39, z 0..2: go(k=2)", "y 18..39, z 3..9: go(k=1)"],
        ),
        ("go(k=mood == cross)", ["mood calm: go(k=0)", "mood cross: go(k=1)"]),
        (
            "go(k=70 - x - y - z if x + y + z < 50 else 0)",
            ["x + y + z 0..49: go(k=70 - x - y - z)", "x + y + z 50..107: go(k=0)"],
        ),
        ("go(k=(x + y) % 2)", []),
    ],
)
def test_thresholds(load, rule, lines):
    mdp = load(CUBE)
    assert policy_in_lines(mdp, ap.evaluate(mdp, rule).policy, lambda: None) == lines


def test_one_odd_state_is_not_passed_over(load):
    mdp = load(CUBE)
    policy = ap.evaluate(mdp, "go(k=x == 0 and y == 0 and z == 0 and mood == calm)").policy
    lines = policy_in_lines(mdp, policy, lambda: None)
    assert sum("go(k=1" in line for line in lines) == 1 < len(lines)


def test_an_order_up_to_policy_is_two_lines():
    assert "stock 0..3: order(units=8 - stock)" in repr(ap.solve(ap.load("inventory")))


def maps_of(figure):
    return [panel for part in figure.subfigs for panel in part.axes if panel.get_title() == "action"]


def test_maps_of_three_variables():
    solution = ap.solve(ap.load("criss_cross", {"buffer": 28}))
    figure = solution.plot(along="onward, second", at={"direct": [1, 3]})
    assert "cost 2.82" in figure.get_suptitle()
    for panel, direct in zip(maps_of(figure), (1, 3), strict=True):
        cells = panel.images[0].get_array()
        assert max(cells.shape) < 29 and panel.get_xlabel() == "onward"
        for (y, x), code in np.ndenumerate(cells):
            assert code == solution.policy.codes[solution.mdp.states.position(f"onward={x},second={y},direct={direct}")]
    assert maps_of(solution.plot(whole=True))[0].images[0].get_array().shape == (29, 29)
    for view, message in (
        ({"along": "onwrd"}, "did you mean 'onward'"),
        ({"at": {"direct": 99}}, "no state has direct = 99"),
    ):
        with pytest.raises(ap.ModelError, match=message):
            solution.plot(**view)


def test_fixed_variables_are_ignored_and_numbers_written(load):
    solution = ap.solve(load(SHOP.replace(", mode: [slow, fast]", "").replace("(mode == fast)", "units")))
    figure = solution.plot(along=["a", "gain"])
    assert "fixed" not in figure.subfigs[0].get_suptitle() and "p = " in figure.subfigs[0].get_suptitle()
    written = {text.get_position(): text.get_text() for text in maps_of(figure)[0].texts}
    assert len(written) == 18 and written[4, 0] == "2"


def test_the_command_line(cli, tmp_path):
    view = ["--along", "onward,direct", "--at", "second=0..1", "--set", "buffer=5"]
    assert cli("evaluate", "criss_cross", "-p", "leavers_first", "--plot", "map.svg", *view).returncode == 0
    assert "second = 1" in (tmp_path / "map.svg").read_text()
    assert "goes with the --plot" in cli("solve", "criss_cross", *view).stderr
    assert not any("bool" in cli(*command, "--help").stdout for command in ([], ["evaluate"]))
