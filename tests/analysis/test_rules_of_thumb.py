"""Gaps, exact evaluation, what a policy reaches, sweeps over grids, the time at the ends, and the variance."""

import json
from fractions import Fraction

import numpy as np
import pytest
from models import listed, random_recurrent

import avgrl_plan as ap

QUEUE = """
parameters: {size: 12, arrival: 1, limit: 3}
variables: {jobs: 0..size}
actions:
  serve:
    for: {speed: [1, 2]}
    cost_rate: jobs + 3 * speed
    outcomes:
      - {rate: arrival, when: jobs < size, next: {jobs: jobs + 1}}
      - {rate: speed, when: jobs > 0, next: {jobs: jobs - 1}}
measures: {full: jobs == size}
policies:
  switch:
    - {when: jobs >= limit, do: serve(speed=2)}
    - do: serve(speed=1)
"""
BASE_STOCK = "order(units=max(level - stock - sum(due), 0))"


def birth_and_death(size, arrival, limit):
    """The switching policy's frequencies and gain."""
    speed = np.where(np.arange(size + 1) >= limit, 2, 1)
    weight = np.cumprod(np.append(1, arrival / speed[1:]))
    return weight / weight.sum(), weight @ (np.arange(size + 1) + 3 * speed) / weight.sum()


def test_several_policies_and_their_gaps(load, tmp_path):
    mdp = load(QUEUE)
    compared, best = ap.evaluate(mdp, ["switch", "serve(speed=1)", "optimal"]), ap.solve(mdp).start_gain
    gains = [birth_and_death(12, 1, 3)[1], 9, best]
    assert [one.gap for one in compared] == pytest.approx([gain - best for gain in gains]) and compared[2].gap == 0
    assert compared.columns()["relative_gap"][1] == pytest.approx(9 / best - 1) and "serve(speed=1)" in repr(compared)
    assert ap.evaluate(mdp, ["switch"], gap=False).optimum is None and ap.evaluate(mdp, "switch").gap is None
    assert ap.evaluate(mdp, ["serve(speed=1)"] * 13).start_gain == pytest.approx(9)
    compared.plot(tmp_path / "gaps.png")


def test_a_policy_that_breaks_a_constraint_is_neither_optimal_nor_best(write):
    path = write(QUEUE + "constraints: [speed >= 1.6]")
    evaluation = ap.evaluate(path, "switch")
    assert evaluation.gap < 0 and evaluation.broken_constraints == ["speed >= 1.6"] and "breaks" in repr(evaluation)
    assert ap.evaluate(path, ["switch", "optimal"]).columns()["feasible"] == [False, True]
    assert not ap.evaluate(path, "switch", unconstrained=True).broken_constraints
    tuned = ap.sweep(path, "limit", [0, 1, 2], policy="switch")  # the fast speed runs for 100%, 50% and 33% of the time
    assert tuned.feasible == [True, False, False] and tuned.best["limit"] == 0
    assert ap.sweep(path, "limit", [1, 2], policy="switch").to_dict()["best"] is None


def test_a_parameter_that_is_only_the_top_of_a_range_moves_the_optimum(write):
    text = "parameters: {most: 1}\nvariables: {x: 0..1}\nactions: {take: {for: {k: 0..most}, reward: k}}"
    swept = ap.sweep(write(text), "most", [8, 2, 1], policy="take(k=1)")
    assert swept.columns()["gap"] == pytest.approx([7, 1, 0])


def test_a_measure_may_name_a_state_that_is_not_reached(write):
    text = """
parameters: {pay: 1}
variables: {x: 0..5}
actions: {stay: {reward: pay}}
measures: {far: 'state == "x=5"'}
"""
    assert ap.sweep(write(text), "pay", [1, 2], policy="stay").measures == {"far": [0, 0]}


def test_a_list_of_actions_is_one_policy_of_a_file_too():
    assert ap.evaluate("twoloop", [0] * 9).start_gain == pytest.approx(0.2)


def test_a_measure_does_not_take_the_place_of_another_column(load):
    table = ap.evaluate(load(QUEUE.replace("full:", "variance:")), ["switch", "uniform"]).columns()
    assert table["variance_measure"][0] < 1 < table["variance"][0]


@pytest.mark.parametrize("swing", [0, 1e4, 1e6])
def test_the_variance_between_payments_that_offset_each_other(load, swing):
    step = f"{{let: {{c: bernoulli(0.5)}}, reward: 2 * c + {swing} * (1 - 2 * x), next: {{x: 1 - x}}}}"
    assert ap.evaluate(load(f"variables: {{x: 0..1}}\nactions: {{go: {step}}}")).variance == pytest.approx(1)


@pytest.mark.parametrize("seed", range(4))
def test_exact_evaluation_agrees_with_floats(seed):
    exact, rounded = (ap.evaluate(random_recurrent(seed), "uniform", exact=flag) for flag in (True, False))
    assert isinstance(exact.start_gain, Fraction) and float(exact.start_gain) == pytest.approx(rounded.start_gain)
    assert exact.bias.astype(float) == pytest.approx(rounded.bias)


def test_exact_evaluation_by_hand(cli, write):
    # Working, it pays 2 and breaks one time in 20; a repair costs 5 and takes 5/4 tries.
    document = json.loads(cli("evaluate", "machine", "-p", "uniform", "--exact", "--json").stdout)
    assert (document["gain"], document["gap"]) == ("27/17", str(Fraction(19, 9) - Fraction(27, 17)))
    swept = ap.sweep(write(QUEUE), "limit", [0, 13], {"size": 2}, policy="switch", exact=True)
    assert swept.gain == [Fraction(46, 7), 4] and swept.best["limit"] == 13


def test_a_sweep_of_a_policy_marks_the_best_for_each_model(write, tmp_path):
    swept = ap.sweep(write(QUEUE), {"arrival": [0.5, 1.5], "limit": range(1, 6)}, policy="switch")
    gains = np.array([[birth_and_death(12, arrival, limit)[1] for limit in range(1, 6)] for arrival in (0.5, 1.5)])
    assert swept.gain == pytest.approx(gains.ravel()) and swept.tuned == ["limit"]
    assert (np.reshape(swept.is_best, (2, 5)).argmax(axis=1) == gains.argmin(axis=1)).all() and sum(swept.is_best) == 2
    optimal = ap.sweep(write(QUEUE), "arrival", [0.5, 1.5]).gain
    assert swept.columns()["optimal_gain"] == pytest.approx(np.repeat(optimal, 5))
    assert swept.measures["full"][-1] == pytest.approx(birth_and_death(12, 1.5, 5)[0][-1])
    swept.plot(tmp_path / "sweep.png")


@pytest.mark.parametrize("workers", [1, 3])
def test_a_grid_of_solves(write, workers):
    swept = ap.sweep(path := write(QUEUE), {"size": [5, 10], "arrival": [0.5, 1, 2]}, workers=workers)
    assert swept.gain == pytest.approx([ap.solve(ap.load(path, point)).start_gain for point in swept.points])
    assert swept.at_top == pytest.approx(swept.measures["full"]) and swept.columns()["size"] == [5] * 3 + [10] * 3


def test_the_best_base_stock_level(cli):
    arguments = ["--set", "most=26", "--set", "room=26", "--set", "level=24..26", "--policy", BASE_STOCK, "--json"]
    best = json.loads(cli("evaluate", "lost_sales", *arguments).stdout)["best"]
    assert (
        best["value"] == 25
        and round(100 * best["relative_gap"], 1) == 9.9
        and best["states"] == 29 * 28 * 27 * 26 // 24
    )


def test_only_what_a_policy_reaches_is_built(write):
    """The whole grid would have 10¹² states, and the rule has no sense in most of them."""
    rules = write("- do: order(units=level - stock - sum(due))", "base_stock.yaml")
    huge = ap.evaluate("lost_sales", rules, parameters={"most": 999, "room": 999, "level": 6})
    small = ap.load("lost_sales", {"most": 6, "room": 6})
    whole = ap.evaluate(small, BASE_STOCK.replace("level", "6"))
    assert len(huge.gain) == 210 and huge.is_reached_part and "Only the states" in repr(huge)
    assert (huge.start_gain, huge.variance) == pytest.approx((whole.start_gain, whole.variance))
    assert ap.evaluate("lost_sales", rules, parameters={"most": 6, "room": 6, "level": 6}).is_reached_part
    with pytest.raises(ap.ModelError, match="base_stock.yaml:1: .*is not available in state 'stock=0"):
        ap.evaluate("lost_sales", rules, parameters={"level": 25})


def test_a_free_parameter_sweeps_a_model_that_has_none(cli, tmp_path):
    ap.save(ap.load("machine"), tmp_path / "machine.xlsx")
    done = cli("solve", "machine.xlsx", "--reward", "reward - toll * (action == run)", "--set", "toll=0,1,9", "--json")
    assert [row["gain"] for row in json.loads(done.stdout)["results"]] == pytest.approx([19 / 9, 11 / 9, 1])
    done = cli("solve", "machine.xlsx", "--subject-to", "state == broken <= most", "--set", "most=0", "--json")
    assert json.loads(done.stdout)["gain"] == pytest.approx(1)
    assert "can be set and swept" in cli("solve", "machine.xlsx", "--set", "toll=0,1").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parameter": {"size": []}}, "no values of size"),
        ({"parameter": {"size": range(1000), "limit": range(1000)}}, "1 to 100,000 points"),
        ({"parameter": "size"}, "a parameter's name and its values"),
        ({"parameter": {"limt": [1]}, "policy": "switch"}, "did you mean 'limit'"),
        ({"parameter": {"k": [1, 3]}, "policy": "serve(speed=k)"}, "not available .*with k = 3"),
        ({"parameter": {"size": [3]}, "policy": "switch", "subject_to": "jobs <= 1"}, "do not go with a policy"),
    ],
)
def test_mistakes_in_sweeps(write, arguments, message):
    with pytest.raises(ap.ModelError, match=message):
        ap.sweep(write(QUEUE), **arguments)


def test_the_time_at_the_ends(load):
    evaluation, (frequency, _) = ap.evaluate(load(QUEUE), "switch"), birth_and_death(12, 1, 3)
    assert evaluation.ends == {"jobs": pytest.approx((0, 12, frequency[0], frequency[-1]))}
    assert "--set size=12,18,24" in repr(evaluation) and evaluation.to_dict()["ends"]["jobs"]["high"] == 12
    assert "cut off" not in repr(ap.solve(load(QUEUE, parameters={"size": 200})))


@pytest.mark.parametrize(
    ("text", "variance"),
    [
        (listed("A x A 0.5 0; A x A 0.5 2"), 1),
        (listed("A x B 1 1; B x A 1 5"), 0),
        # A chain that stays with 0.9 has (1 + 0.8) / (1 - 0.8) times the variance of independent draws.
        (listed("A x A 0.9 1; A x B 0.1 1; B x B 0.9 0; B x A 0.1 0"), 0.25 * 9),
        ("states: {A: {x: {outcomes: [{to: A, rate: 3, reward: 2}]}}}", 3 * 4),
        ("states: {A: {x: {reward_rate: 1, rate: 2, to: B}}, B: {x: {rate: 3, to: A}}}", 2 * 2 * 3 / 5**3),
        (
            "states: {A: {x: {outcomes: [{to: A, p: 0.5, duration: 1}, {to: A, p: 0.5, duration: 3}], reward: 1}}}",
            1 / 8,
        ),
        (listed("A x B 0.5 0; A x C 0.5 0; B x B 1 1; C x C 1 2"), np.inf),
        (listed("A x B 0.5 7; A x C 0.5 0; B x B 1 1; C x C 0.5 0; C x C 0.5 2"), 0.5),
        # Two wells, left once in 1e12 steps.
        (listed("A x A 0.999999999999 1; A x B 1e-12 1; B x B 0.999999999999 0; B x A 1e-12 0"), 0.25 * (1e12 - 1)),
    ],
)
def test_variances_in_closed_form(load, text, variance):
    assert ap.evaluate(load(text)).variance == pytest.approx(variance)


def test_the_variance_in_stages_is_that_of_the_table():
    staged = ap.load("lost_sales")
    assert staged.stages is not None
    policy = "order(units=min(max(24 - stock - sum(due), 0), 8))"
    part = ap.sweep("lost_sales", "lead", [4], policy=policy, gap=False)
    in_stages, by_table = ap.evaluate(staged, policy), ap.evaluate(staged.stages.origin.whole, policy)
    assert in_stages.variance == pytest.approx(by_table.variance, rel=1e-5)
    assert part.gain == pytest.approx([by_table.start_gain])


def test_a_long_list_of_full_floats(load):
    values = np.random.default_rng(0).random(60_000)
    text = """
parameters: {t: [0]}
variables: {x: 0..len(t) - 1}
actions: {go: {reward: 't[x]', next: {x: (x + 1) % len(t)}}}
"""
    assert ap.solve(load(text, parameters={"t": values})).start_gain == pytest.approx(values.mean())


def test_every_command_takes_a_free_parameter(cli, write):
    write(QUEUE)
    rule = ["-p", "serve(speed=2 if jobs >= k else 1)", "--set", "k=0"]
    steps = json.loads(cli("simulate", "model.yaml", *rule, "--json").stdout)["steps"]
    assert {step["speed"] for step in steps} == {2}
    priced = ["--reward", "cost + w", "--set", "w=5", "--json"]
    learned = cli("learn", "model.yaml", *priced, "--minimize", "-a", "smdp-differential-q", "--steps", "10")
    assert json.loads(learned.stdout)["exact_gain"] == pytest.approx(ap.solve(ap.load(write(QUEUE))).start_gain + 5)
    assert "being maximised" in cli("solve", "model.yaml", *priced).stderr


def test_the_time_at_the_top_of_the_shortest_queues(write):
    swept = ap.sweep(write(QUEUE), "size", [1, 2, 3], policy="serve(speed=1)")
    assert swept.at_top == pytest.approx([1 / 2, 1 / 3, 1 / 4])
