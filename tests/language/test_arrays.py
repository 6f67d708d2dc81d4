"""Arrays, comprehensions, steps, an outcome's `for`, and `where` on large grids."""

import itertools
import json
import math

import numpy as np
import pytest

import avgrl_plan as ap

PRODUCTS = np.outer(range(1000), range(1000))
ARRAY = """
parameters: {n: 3, w: [5, 7, 11], table: [[1, 2], [3, 4], [5, 6]]}
variables:
  q: {size: n, values: 0..2}
  none: {size: 0, values: 0..9}
actions:
  act:
    for: {k: 0..n - 1}
    reward: "REWARD"
"""


@pytest.mark.parametrize(
    "expression",
    [
        "sum(q[1:]) + len(q[:-1]) + q[-1] + sum(none) + sum(q[::2])",
        "(q + w)[k + 2] + ([1] * n)[k] + (none + q)[0]",
        "sum(a * b for a, b in zip(q, w)) + sum(i * x for i, x in enumerate(q))",
        "any(x == 2 for x in q) + 2 * all(q) + 4 * all(none) + 8 * any(none)",
        "sum(6 // x for x in q if x > 0) + all(6 // x > 3 for x in q if x)",
        "max(q[i] - q[j] for i in range(n) for j in range(n) if i != j)",
        "sum(q[i - 1] if i > 0 else 9 for i in range(n)) + sum(range(n, 0, -1))",
        "table[q[k]][q[0] % 2] + sum(table[k]) + [[1], [2, 3], q][k][0]",
        "(q == [0, 1, 2]) + (q[1:] != q[:2]) + (k in range(2)) + (q[k] in q[:1])",
        "sum(a * b for a, b in zip(sorted(q + [1]), [1, 3, 9, 27])) + 100 * argmin(q) + 1000 * argmax(q)",
        "min([x + k for x in q][1:] + [3]) + sum([y for y in row][1] for row in table)",
    ],
)
def test_expressions_mean_what_they_do_in_python(load, expression):
    names = {
        "n": 3,
        "w": [5, 7, 11],
        "table": [[1, 2], [3, 4], [5, 6]],
        "none": [],
        "argmin": np.argmin,
        "argmax": np.argmax,
    }
    states = itertools.product(range(3), repeat=3)
    expected = [eval(expression, names | {"q": list(q), "k": k}) for q in states for k in range(3)]
    assert list(load(ARRAY.replace("REWARD", expression)).reward) == expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("q[k - 1]", "from 0 to 2, for example where q[0]=0, q[1]=0, q[2]=0, k=0"),
        ("sum(q[i - 1] for i in range(n))", "the index -1 is not a whole number from 0 to 2"),
        ("q.index(0)", "use argmin(q)"),
        ("sum(q[:k])", "a slice's end must follow from the parameters"),
        ("sum(range(q[0]))", "a range's end must follow from the parameters"),
        ("len([x for x in q if x])", "only sum, any and all can take this 'if'"),
        ("sum(q + 1)", "+ joins two lists"),
        ("max(none)", "max of an empty list"),
        ("sum(a for a, b in zip(q, none))", "zip needs lists of one length, not of 3 and 0"),
        ("sum(a for a, b in q)", "needs items that are lists of 2"),
        ("sum(x for y in q)", "unknown name 'x'"),
        ("x for x in q", "put a comprehension in [...]"),
        ("sum(bernoulli(0.5) for x in q)", "must be a whole 'let' entry"),
        ("sum(range(10 ** 9))", "at most 200,000 entries"),
        ("sum(1 for i in range(90000) for j in range(90000))", "more than 100,000 steps"),
        ("q", "a list stands where a number is needed"),
    ],
)
def test_mistakes_in_expressions(refusal, expression, cause):
    assert "model.yaml:8: action 'act': " in (message := refusal(ARRAY.replace("REWARD", expression)))
    assert cause in message


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("next: {q: 'q[1:]'}", "q needs a list of 3, but this is a list of 2"),
        ("next: {q: 0}", "q needs a list of 3, but this is a single value"),
        ("next: {'q[k]': 'q[k] + 1'}", "q[0] would be 3, which is outside 0..2, for example where q[0]=2"),
        ("next: {'q[k + 1]': 0}", "the index 3 is not a whole number from 0 to 2"),
        ("next: {'q[k]': 0, 'q[0]': 1}", "q[0] is given two different values, for example where"),
        ("next: {'k[0]': 0}", "unknown variable 'k'"),
        ("outcomes: [{for: {j: 0..k}, p: 1}]", "cannot depend on the state"),
    ],
)
def test_mistakes_in_next(refusal, ending, message):
    assert message in refusal(ARRAY.replace('reward: "REWARD"', ending))


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("{size: 3}", "needs both 'size' and 'values'"),
        ("{size: -1, values: 0..1}", "the size must be a whole number from 0"),
        ("{size: 100, values: 0..1}", "about 10^30.1 states; the limit is 50,000,000"),
        ("0..9 step 0", "a step above 0"),
    ],
)
def test_mistakes_in_declarations(refusal, declaration, message):
    assert message in refusal(f"variables:\n  q: {declaration}\nactions: {{wait: {{}}}}")


def same_numbers(one, other):
    assert list(one.first_pair) == list(other.first_pair)
    assert one.reward == pytest.approx(other.reward, rel=1e-13)
    assert abs(one.P - other.P).max() < 1e-15


def components_in_scalars(count):
    parts = range(count)
    return {
        "variables": {f"wear{k}": "0..4" for k in parts},
        "actions": {
            "replace": {
                "for": {f"new{k}": "0..1" for k in parts},
                "let": {f"kept{k}": f"wear{k} * (1 - new{k})" for k in parts}
                | {f"worn{k}": f"bernoulli({10 + 2 * k}%)" for k in parts},
                "cost": f"20 * ({' + '.join(f'new{k}' for k in parts)} > 0) + "
                + " + ".join(f"10 * new{k} + 30 * (kept{k} == 4)" for k in parts),
                "next": {f"wear{k}": f"min(kept{k} + worn{k}, 4)" for k in parts},
            }
        },
    }


@pytest.mark.parametrize("count", [1, 2, 4])
def test_components_agree_with_scalars(load, count):
    same_numbers(ap.load("components", {"count": count}), load(json.dumps(components_in_scalars(count))))


def test_scalars_are_staged_too(load):
    scalars, arrays = load(json.dumps(components_in_scalars(6))), ap.load("components", {"count": 6})
    assert scalars.stages is not None
    assert ap.solve(scalars).start_gain == pytest.approx(ap.solve(arrays).start_gain, rel=1e-9)


def test_lost_sales_agree_with_scalars(load):
    scalars = load("""
        variables: {stock: 0..6, first: 0..2, second: 0..2}
        actions:
          order:
            for: {units: 0..2}
            let: {demand: poisson(5)}
            cost: stock - demand if stock > demand else 4 * (demand - stock)
            next: {stock: "min(max(stock - demand, 0) + first, 6)", first: second, second: units}
    """)
    arrays = ap.load("lost_sales", {"lead": 3, "most": 2, "room": 6})
    same_numbers(arrays, scalars)
    assert arrays.states[5] == "stock=0,due=[1,2]" and list(arrays.variables) == ["stock", "due[0]", "due[1]"]
    assert ap.load("lost_sales", {"lead": 1}).states[3] == "stock=3"


POLLING = """
parameters: {arrival: [1/4, 1/2]}
variables:
  queue: {size: 2, values: 0..3}
start: {queue: 1}
actions:
  serve:
    for: {at: 0..1}
    cost_rate: sum(queue)
    outcomes:
      - {for: {k: 0..1}, rate: "arrival[k]", when: "queue[k] < 3", next: {"queue[k]": "queue[k] + 1"}}
      - {rate: 2, when: "queue[at] > 0", next: {"queue[at]": "queue[at] - 1"}}
policies:
  longest:
    - do: serve(at=queue[1] > queue[0])
"""


def test_an_outcome_with_its_own_for_agrees_with_scalars(load):
    scalars = load("""
        variables: {a: 0..3, b: 0..3}
        actions:
          serve:
            for: {at: 0..1}
            cost_rate: a + b
            outcomes:
              - {rate: 1/4, when: a < 3, next: {a: a + 1}}
              - {rate: 1/2, when: b < 3, next: {b: b + 1}}
              - {rate: 2, when: at == 0 and a > 0, next: {a: a - 1}}
              - {rate: 2, when: at == 1 and b > 0, next: {b: b - 1}}
    """)
    arrays = load(POLLING, "polling.yaml")
    same_numbers(arrays, scalars)
    assert arrays.states[int(arrays.start.argmax())] == "queue=[1,1]"
    assert ap.solve(arrays, exact=True).start_gain == ap.solve(scalars, exact=True).start_gain
    longest = ap.evaluate(arrays, "longest")
    assert longest.measure("sum(queue)") == pytest.approx(longest.start_gain)


def test_policies_and_measures_on_array_arguments(write):
    mdp = ap.load("components", {"count": 2})
    found = ap.evaluate(mdp, write('- do: "replace(new=[w == failed for w in wear])"', "policy.yaml"))
    assert found.policy.action("wear=[4,1]") == "replace(new=[1,0])"
    # A part lasts 4 / p periods in the mean.
    assert [found.measure(f"new[{k}]") for k in range(2)] == pytest.approx([0.1 / 4, 0.12 / 4])


def test_draws_that_are_written_alike_are_independent(load):
    mdp = load("""
        variables: {heads: 0..60}
        actions:
          toss: {let: {coins: "[bernoulli(1/2) for k in range(60)]"}, next: {heads: sum(coins)}}
    """)
    assert mdp.P.toarray()[0] == pytest.approx([math.comb(60, k) / 2**60 for k in range(61)])


def test_a_parameter_may_be_called_step(load):
    model = "{parameters: {step: 2}, variables: {x: RANGE}, actions: {wait: {}}}"
    ranges = {"0..2 * step - 1": 4, "0..(3 if step else 1)": 4, "0..step step step": 2, "step..4 by 1": 3}
    assert {text: len(load(model.replace("RANGE", text)).states) for text in ranges} == ranges


def test_steps(load):
    mdp = load("{variables: {x: 0..10 step 5}, actions: {go: {for: {y: 0..1 by 0.25}, reward: x * y}}}")
    assert mdp.states == ["x=0", "x=5", "x=10"] and list(mdp.reward[5:10]) == [0, 1.25, 2.5, 3.75, 5]


@pytest.mark.parametrize(
    ("variables", "where", "count"),
    [
        ("{x: 0..999999, y: 0..999999}", "x + y <= 5", 21),
        ("{x: 0..9999, y: 0..9999, z: 0..9999}", "x == y and z == 2 * x", 5000),
        ("{q: {size: 9, values: 0..99}}", "sum(q) <= 3", math.comb(12, 3)),
        ("{x: -99999..99999, y: -99999..99999}", "x ** 2 + y ** 2 <= 25", 81),
        ("{x: 0..99999, y: 0..99999}", "not (max(x, y) > 2 or abs(x - y) / 2 > 0.5)", 7),
        (
            "{x: 0..999, y: [a, b], z: 0..999}",
            "(x * z % 7 == 3) if y == a else x + z < 2",
            3 + np.count_nonzero(PRODUCTS % 7 == 3),
        ),
    ],
)
def test_where_on_a_large_grid(load, variables, where, count):
    assert len(load(f"variables: {variables}\nwhere: {where}\nactions: {{wait: {{}}}}").states) == count


REACHABLE = """
variables: {x: 0..10 ** 9, y: 0..10 ** 9}
where: reachable
start: {x: 3}
actions:
  step:
    let: {up: bernoulli(1/2)}
    reward: 1 / x
    next: {x: "min(x + 3, 30000) if up else max(x - 3, 3)", y: up}
"""


def test_reachable_states(load):
    mdp = load(REACHABLE)
    assert set(mdp.variables["x"]) == set(range(3, 30001, 3)) and len(mdp.states) == 2 * 10_000 - 2
    assert np.count_nonzero(mdp.start) == 1 and mdp.states[0] == "x=3,y=0"


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("reachable and x < 100", "'where' rules out the state x=102,y=1, for example where x=99"),
        ("reachable or x < 100", "'reachable' must stand alone"),
        ("reachible", "did you mean 'reachable'"),
    ],
)
def test_reachable_with_a_condition(refusal, where, message):
    assert message in refusal(REACHABLE.replace("reachable", where))
