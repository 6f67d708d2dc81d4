import json

import pytest
from models import listed

import avgrl_plan as ap

MACHINE = """\
name: Machine
states:
  working:
    run: {reward: 3, to: {working: 0.9, broken: 1/10}}
    service: {reward: 1, to: working}
  broken:
    repair:
      reward: -1
      outcomes:
        - {to: working, p: 0.8, reward: -5}
        - {to: broken, p: 0.2}
"""


@pytest.mark.parametrize(
    "saved",
    [
        MACHINE.encode("utf-8-sig"),
        MACHINE.encode("utf-16"),
        MACHINE.replace("\n", "\r\n").encode(),
        MACHINE.replace("\n", "\r").encode(),
        MACHINE.replace("\n", "  \n\n"),
        MACHINE.replace("-5", "\N{MINUS SIGN}5").replace("-1", "\N{EN DASH}1"),
        MACHINE.replace("states", "STATES").replace("reward", "Reward").replace("to:", "TO:"),
        MACHINE.replace("0.9", "90%").replace("0.8", ".8").replace("0.2", "2e-1").replace("1/10", "1 / 10"),
        MACHINE.replace("working", "été").replace("broken", "壊れた"),
        MACHINE.replace("reward: 3", "reward:\t'3'"),
        "# A title\n---\n" + MACHINE,
    ],
)
def test_as_people_save_it(load, saved):
    assert ap.solve(load(saved)).start_gain == pytest.approx(19 / 9)


def test_names_are_text_as_typed(load):
    names = ["on", "no", "010", "10", "1:30", "1.0", "null", "été", "~", "True", "true"]
    lines = [f"  {name}:\n    off:\n      to: {after}" for name, after in zip(names, names[1:] + names[:1])]
    mdp = load("states:\n" + "\n".join(lines))
    assert mdp.states == names and mdp.actions("010") == ["off"]


def test_json_anchors_and_merges(load):
    as_json = json.dumps({"states": {"A": {"\U0001f600": {"cost": 2.5, "to": {"A": 1}}}}}, indent="\t")
    assert ap.solve(load(as_json, "model.json"))["A"] == {"state": "A", "gain": 2.5, "bias": 0, "action": "\U0001f600"}
    mdp = load("""
        states:
          A: {x: &go {reward: 1, to: B}}
          B: {x: {<<: *go, to: A}, y: {<<: [{reward: 5}, *go]}}
    """)
    assert list(mdp.reward) == [1, 1, 5] and list(mdp.transitions.successor) == [1, 0, 1]


def test_nearly_one_is_rescaled(load):
    mdp = load(listed("A x A 0.333333 3; A x A 0.333333 3; A x A 0.333333 3"))
    assert mdp.transitions.probability.sum() == pytest.approx(1, abs=1e-15) and mdp.reward[0] == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("p: 0.2", "p: 0.199", ":7: state 'broken', action 'repair': probabilities sum to 0.999"),
        (
            "to: working}",
            "to: workng}",
            ":5: state 'working', action 'service': unknown state 'workng'; did you mean 'working'?",
        ),
        (
            "reward: 1,",
            "rewrd: 1,",
            ":5: state 'working', action 'service': unknown key 'rewrd'; did you mean 'reward'?",
        ),
        ("service:", "run:", ":5: 'run' is given twice (first on line 4)"),
        ("reward: 1,", "reward: 1, Reward: 2,", "'reward' is given twice"),
        ("reward: -1", "cost: 1", ":8: state 'broken', action 'repair': a file says reward or cost, never both"),
        (
            "reward: -1",
            "reward: -1,5",
            ":8: state 'broken', action 'repair': reward: '-1,5' is not a number; write a decimal point",
        ),
        ("0.9", "0,9", "write a decimal point"),
        ("reward: 3", "reward: .inf", "not a number"),
        ("reward: 3", "reward: 1/0", "divides by zero"),
        ("reward: 3", "reward: 1e999", "out of range"),
        ("reward: 3", "reward: " + "1" * 500, "at most 400 characters"),
        ("p: 0.2", "p: -0.2", "cannot be negative"),
        ("p: 0.2", "rate: 0.2", "all give 'p' or all give 'rate'"),
        ("  broken:\n", "  idle:\n  broken:\n", ":6: state 'idle' has no action"),
        ("  broken:\n", "\tbroken:\n", "indent with spaces"),
        ("name: Machine", "My model\nname: Machine", "start a title line with #"),
        ("name: Machine", "start: {working: 0.5}", ":1: start: "),
        ("name: Machine", "name:\N{NO-BREAK SPACE}Machine", "line 1 has a no-break space"),
        ("name: Machine", "format: 2", "needs a newer avgrl-plan"),
        ("name: Machine", "name: !!python/object/apply:os.getcwd []", "is not allowed"),
        ("name: Machine", "policies: {p: {working: fly}}", ":1: policy 'p': state 'working' has no action 'fly'"),
        (MACHINE, "", "but here is nothing"),
    ],
)
def test_errors_name_the_place_and_the_cause(refusal, old, new, message):
    assert message in refusal(MACHINE.replace(old, new))


def test_errors_come_together(refusal):
    message = refusal(MACHINE.replace("to: working}", "to: x}").replace("0.9", "a").replace("0.2", "0.1"))
    assert [line.split(":")[1] for line in message.splitlines()] == ["4", "5", "7"]
    many = refusal("states:\n" + "".join(f"  s{i}: {{x: {{to: nowhere}}}}\n" for i in range(100)))
    assert len(many.splitlines()) == 21


def test_other_encodings_are_named(refusal):
    assert ":3: " in (message := refusal(MACHINE.replace("working", "été").encode("cp1252"))) and "UTF-8" in message


def test_limits(refusal):
    bomb = "a0: &a0 [x, x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}*a{i}]\n" for i in range(12))
    assert "aliases expand to more than" in refusal(bomb)
    assert "nest" in refusal("states: " + "[" * 1_000_000)
    assert "nested more than" in refusal("a0: &a0 []\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(99)))
    assert "no finished anchor" in refusal("states: &s {A: *s}")
