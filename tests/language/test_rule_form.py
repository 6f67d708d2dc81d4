import math
import re
from fractions import Fraction

import numpy as np
import pytest
from models import listed
from samples import GRID, paying
from scipy import stats

import avgrl_plan as ap


@pytest.mark.parametrize(
    ("expression", "by_x"),
    [
        ("lambda * x - half", [-0.5, 1.5, 3.5, 5.5]),
        ("(x - 2) // 2 + 10 * ((x - 2) % 3)", [9, 19, 0, 10]),
        ("200 * 15% - 4 + 10 % * x + 7%4", [29, 29.1, 29.2, 29.3]),
        ("0 < x <= 2", [0, 1, 1, 0]),
        ("(x > 0) + (x > 1) - (x > 2)", [0, 1, 2, 1]),
        ("x in [1, lambda + 1] or not x", [1, 1, 0, 1]),
        ("x or 5", [5, 1, 2, 3]),
        ("(x and 7) + (0 or x > 1 or half) + 10 * (2 and 3)", [30.5, 37.5, 38, 38]),
        ("x and 6 / x", [0, 6, 3, 2]),
        ("6 / x if x else -1", [-1, 6, 3, 2]),
        ("x > 0 and 6 / x > 2", [0, 1, 1, 0]),
        ("table[x // 2][x % 2] + len(table[1]) * sum(table[0])", [10, 11, 12, 13]),
        ("table[1][x] if x < 3 else max(table[1])", [3, 4, 5, 5]),
        ("[x, 10 * x][x > 1]", [0, 1, 20, 30]),
        ("floor(0.29 * 100) + floor(share * (100 + 0 * x))", [58] * 4),
        ("ceil(0.1 * x * 10) + (0.1 * x == 0.3)", [0, 1, 2, 4]),
        ("min(x, 2, 5) ** 2 + abs(-x) + sqrt(4 * x ** 2) + log(exp(1))", [1, 5, 11, 14]),
        ("mood == calm AND x ≥ 2", [0, 0, 1, 1]),
        ("[7, 8][mood] + (mood != 'cross') + 2 ** -1", [8.5] * 4),
    ],
)
def test_expressions(load, expression, by_x):
    mdp = load(paying(expression))
    assert mdp.reward[::2] == pytest.approx(by_x)
    if "sqrt" not in expression:
        assert np.array(ap.solve(mdp, exact=True).gain[::2], float) == pytest.approx(by_x)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("1 / x", "'1 / x': division by zero, for example where x=0, mood=calm"),
        ("table[x][0]", "from 0 to 1, for example where x=2"),
        ("log(x)", "not a real number"),
        ("lamda", "did you mean 'lambda'"),
        ("x ^ 2", "write ** for a power"),
        ("2x", "write * to multiply"),
        ("x = 1", "compare with =="),
        ("0,5", "write a decimal point"),
        ("9**9**9", "too large"),
        ("2 * poisson(1)", "must be a whole 'let' entry"),
        ("table", "a list stands where a number is needed"),
        ("__import__('os')", "unknown function"),
        ("x.real", "not part of the expression language"),
        ("[y for y in table]", "'[y for y in table]'"),
        ("-" * 3000 + "x", "nested"),
        ("(" * 1000 + "x" + ")" * 1000, "nested"),
        ("x+" * 5000 + "x", "at most 4,000 characters"),
    ],
)
def test_bad_expressions(refusal, expression, cause):
    assert "model.yaml:6: action 'act': " in (message := refusal(paying(expression))) and cause in message


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        ("bernoulli(share)", stats.bernoulli(0.29)),
        ("binomial(7, half)", stats.binom(7, 0.5)),
        ("binomial(400, share)", stats.binom(400, 0.29)),
        ("poisson(lambda)", stats.poisson(2)),
        ("poisson(300)", stats.poisson(300)),
        ("geometric(share)", stats.geom(0.29)),
        ("uniform(-1, 4)", stats.randint(-1, 5)),
        ("choice([1, 5], [1, 3])", stats.rv_discrete(values=([1, 5], [0.25, 0.75]))),
    ],
)
def test_draws(load, draw, distribution):
    mdp = load(paying("d", f'{{d: "{draw}"}}'))
    own = slice(mdp.transitions.first_outcome[1])
    assert mdp.transitions.probability[own] == pytest.approx(
        distribution.pmf(mdp.outcome_rewards()[own]), rel=1e-9, abs=5e-15
    )
    assert mdp.reward[0] == pytest.approx(distribution.mean(), rel=1e-12)


def test_access_control_outcome_by_outcome():
    mdp = ap.load("access_control")
    assert mdp.states[:2] == ["free=0,priority=1", "free=0,priority=2"] and mdp.actions(0) == ["reject", "accept"]
    assert mdp.start[-4:] == pytest.approx(0.25)
    pair = mdp.pairs("free=0,priority=8")[1]
    own = slice(*mdp.transitions.first_outcome[pair : pair + 2])
    to_first = mdp.transitions.successor[own] == 0
    found = dict(zip(mdp.outcome_rewards()[own][to_first], mdp.transitions.probability[own][to_first]))
    assert found == pytest.approx({0: 0.94**10 / 4, 8: 10 * 0.06 * 0.94**9 / 4})


def test_where_start_and_rule_policies(load):
    mdp = load(GRID)
    assert mdp.states == ["a=0,b=0", "a=0,b=1", "a=0,b=2", "a=1,b=0", "a=1,b=1", "a=2,b=0"]
    assert mdp.actions("a=0,b=0") == ["swap", "add(k=1)", "add(k=2)"] and list(mdp.start) == [0.5, 0, 0, 0, 0.5, 0]
    filled = ap.evaluate(mdp, "fill")
    assert filled.frequency == pytest.approx([0, 0, 0.25, 0, 0.5, 0.25])
    assert filled.measure("a * b + room") == pytest.approx(0.5) and filled.measure("action == swap") == pytest.approx(1)
    assert len(load(GRID, parameters={"n": 10}).states) == math.comb(12, 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("k <= room", "a + k <= n", "'where' rules out the state"),
        (
            "{a: a + k}",
            "{a: a - k}",
            ":13: action 'add': 'a - k': a would be -1, which is outside 0..2, for example where a=0, b=0, k=1",
        ),
        ("{a: a + k}", "{a: min(a, k)}", "put the expression in quotes"),
        ("{a: a + k}", "{a: mu[k]}", "put the expression in quotes"),
        ("{a: a + k}", "{c: 1}", "unknown variable 'c'"),
        ("  swap:\n", "  swap:\n    when: a == 0\n", "state 'a=1,b=1' has no action"),
        ("k: 1..n", "k: 1..room", "cannot depend on the state"),
        ("{n: 2}", "{n: 10**12}", "combinations for 'where' to choose from"),
        ("{n: 2}", "{n: 10**6}", "'where' leaves more than 50,000,000 states"),
        ("k=room", "k=2", ":16: policy 'fill': 'add(k=2)' is not available in state 'a=0,b=1'"),
        ("    reward: k\n", "    let: {d: poisson(1e9)}\n    reward: d\n", "would expand to about"),
        (
            "    next: {a: b, b: a}",
            "    let: {d: bernoulli(0.5)}\n    outcomes: [{rate: d}]",
            "a rate may not depend on a draw",
        ),
        (
            "    next: {a: b, b: a}",
            "    outcomes: [{p: 0.5}, {p: 0.5, when: a > 0}]",
            ":7: state 'a=0,b=0', action 'swap': probabilities sum to 0.5",
        ),
    ],
)
def test_mistakes(refusal, old, new, message):
    assert message in refusal(GRID.replace(old, new))


def test_impossible_branches_may_leave_the_range(load):
    mdp = load("""
        variables: {x: 0..2, p: [0.7]}
        actions:
          step:
            let: {fall: bernoulli(x / 2)}
            outcomes:
              - {p: p, next: {x: x - fall}}
              - {p: 0.3}
              - {p: 1 - p - 0.3, next: {x: 99}}
    """)
    assert mdp.P.toarray()[1] == pytest.approx([0.35, 0.65, 0])


@pytest.mark.parametrize(
    "expression",
    [
        "x ** 4 % 10",
        "x ** 4 // 10 % 7",
        "-x ** 4 // 7 % 1000",
        "floor(x ** 4 / 10) % 7 + ceil(x ** 4 / 10000019) % 7",
        "x ** 4 / 10 == x ** 4 // 10",
        "(x ** 4 * 111 + 1) % (x ** 4 + 1) % 1000",
        "3 ** (x % 34) % 1000",
        "(x ** 6 > 5000) + (2 ** (x % 90) - 1 > x)",
    ],
)
def test_whole_numbers_are_exact(load, expression):
    mdp = load(f"{{variables: {{x: 0..3000}}, actions: {{a: {{reward: '{expression}'}}}}}}")
    names = {"floor": math.floor, "ceil": math.ceil}
    assert list(mdp.reward) == [eval(expression, names | {"x": Fraction(x)}) for x in range(3001)]


@pytest.mark.parametrize("expression", ["x ** 5 % 10", "x ** 5 // 3", "x ** 5 + 1 - x ** 5", "x ** 5 + 1 > x ** 5"])
def test_whole_numbers_are_refused_once_they_cannot_be(load, refusal, expression):
    model = "{{variables: {{x: 0..3000}}, actions: {{a: {{reward: '{}'}}}}}}"
    assert re.search(r"past 2\*\*53 .* where x=1553", refusal(model.format(expression)))
    assert load(model.format(f"({expression}) if x < 1553 else 0")).reward[3000] == 0


def test_measures_of_a_listed_model():
    found = ap.evaluate(ap.load("machine"), "optimal", ["state == broken", "action == 'run'", "reward"])
    assert list(found.measures.values()) == pytest.approx([1 / 9, 8 / 9, 19 / 9])


def test_measures_of_the_reward_go_by_outcome(load):
    found = ap.evaluate(load(listed("s bet s 0.5 10; s bet s 0.5 -4")), "uniform")
    assert (found.measure("reward < 0"), found.measure("reward ** 2")) == (0.5, 58)
    with pytest.raises(ap.ModelError, match="no action 'bets'; did you mean 'bet'"):
        found.measure("action in [bets]")


def test_likely_misunderstandings_are_refused(refusal):
    assert "does not stand for a number" in refusal("{variables: {on: [yes, no]}, actions: {a: {cost: 40 * on}}}")
    assert "bernoulli" in refusal(paying("u < 0.1", '{u: "uniform(0.0, 1.0)"}'))
    assert "must come last" in refusal(GRID + "    - do: swap")


def test_an_action_with_one_rate(load):
    mdp = load("{variables: {x: 0..1}, actions: {flip: {rate: 1 + 2 * x, reward_rate: x, next: {x: 1 - x}}}}")
    assert ap.solve(mdp).start_gain == pytest.approx(1 / 4)


def test_sweep():
    result = ap.sweep("service_rate", "arrival", [0, 1])
    assert result.gain == pytest.approx([0.5, 2.1515151515])
    with pytest.raises(ap.ModelError, match="did you mean 'arrival'"):
        ap.sweep("service_rate", "arival", [1])


def test_report_groups_runs():
    assert "queue 3..50: serve(speed=4)" in repr(ap.solve(ap.load("service_rate")))
