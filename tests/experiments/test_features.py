"""Learning with linear features, against the table's own numbers and against dense algebra."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
from models import random_recurrent
from scipy import sparse

import avgrl_plan as ap
from avgrl_plan.experiments import trial
from avgrl_plan.experiments.given_features import listed_features
from avgrl_plan.incremental import stepwise
from avgrl_plan.incremental.catalogue import RULES

TAKING = [name for name, rule in RULES.items() if rule.takes_features]
EVERY = [
    (name, mode)
    for name in TAKING
    for mode in ("learn", "plan")
    if mode in RULES[name].modes and not (RULES[name].on_policy and mode == "plan")
]
BOYAN_FEATURES = ["[max(1 - abs(position / 4 - k), 0) for k in range(4)]", "steps == 1", "steps == 2"]
QUEUE = """
parameters: {size: 3}
variables: {queue: 0..size, mood: [calm, cross]}
actions:
  serve:
    for: {speed: 1..2}
    let: {arrives: bernoulli(0.6), leaves: bernoulli(0.4 * speed), feels: "choice([calm, cross])"}
    cost: queue + speed
    next: {queue: "min(max(queue - leaves, 0) + arrives, size)", mood: feels}
"""


def off_policy(name):
    return {"behaviour": "uniform"} if RULES[name].kind == "prediction" and not RULES[name].on_policy else {}


@pytest.mark.parametrize(("name", "mode"), EVERY)
@pytest.mark.parametrize("has_alpha", [False, True])
def test_one_hot_features_give_the_tables_numbers(name, mode, has_alpha):
    mdp = ap.load("inventory", {"capacity": 4})  # whose states have different actions
    settings = off_policy(name) | ({"alpha": 0.02} if has_alpha and RULES[name].step_size else {})
    table, linear = (
        getattr(ap, mode)(mdp, name, steps=1200, features=features, force=True, **settings)
        for features in (None, np.eye(5))
    )
    assert linear.values == pytest.approx(table.values, rel=1e-12, abs=1e-12)
    assert linear.curves["gain"] == pytest.approx(table.curves["gain"], rel=1e-12, abs=1e-12)
    assert linear.policy_gain == pytest.approx(table.policy_gain, nan_ok=True)
    assert table.weights is None and linear.weights.shape in ((1, 5), (1, 5, 5))


@pytest.mark.parametrize("reference", ["max", "stock=2", "stock=1/order(units=1)"])
def test_so_they_do_with_every_reference(reference):
    mdp = ap.load("inventory", {"capacity": 4})
    table, linear = (
        ap.plan(mdp, "rvi-q", steps=500, reference=reference, initial_values=2, features=features)
        for features in (None, sparse.eye(5))
    )
    assert linear.values == pytest.approx(table.values, rel=1e-12)


@pytest.mark.parametrize("name", TAKING)
def test_defaults_suit_features_of_any_scale(name):
    """These span every function of the state, but are far from orthogonal, and of very different sizes."""
    mdp = random_recurrent(1)
    states = len(mdp.states)
    features = np.tril(np.ones((states, states))) * np.geomspace(1e-4, 1e5, states)
    runs = ap.learn(mdp, name, features=features, steps=2_000_000, **off_policy(name))
    assert runs.gain == pytest.approx(runs.exact_gain, rel=0.05)
    assert runs.policy is None or runs.policy_gain == pytest.approx(runs.exact_gain, rel=0.05)


@pytest.mark.parametrize("name", TAKING)
def test_plain_equals_compiled(name, monkeypatch):
    mdp, results = ap.load("replacement"), []
    for plain_steps in (0, np.inf):
        monkeypatch.setattr(trial, "PLAIN_STEPS", plain_steps)
        results.append(ap.learn(mdp, name, features=ap.Tiles(tiles=6, tilings=2), steps=400, **off_policy(name)))
    assert results[0].weights == pytest.approx(results[1].weights, rel=1e-7, abs=1e-9)


def chain_of(mdp, policy):
    mixing = sparse.csr_array((policy.probabilities, np.arange(mdp.space.pair_count), mdp.first_pair))
    return (mixing @ mdp.P).toarray(), mixing @ mdp.reward


@pytest.mark.parametrize(("name", "lam"), [("differential-td", 0), ("lstd", 0.4), ("differential-td-lambda", 0.4)])
def test_the_fixed_point_and_the_best_error(name, lam):
    mdp = ap.load("access_control")
    features = np.column_stack([mdp.variables["free"], mdp.variables["priority"]]).astype(float)
    target = ap.Policy.randomised(mdp, np.tile([0.7, 0.3], 44))
    settings = {"lam": lam} if lam else {}
    runs = ap.learn(mdp, name, features=features, policy=target, behaviour="uniform", steps=20_000_000, **settings)

    (P, r), exact = chain_of(mdp, target), ap.evaluate(mdp, target)
    with_constant = np.column_stack([features, np.ones(44)])
    weighted = with_constant.T * ap.evaluate(mdp, "uniform").frequency @ np.linalg.inv(np.eye(44) - lam * P)
    *weights, gain = np.linalg.solve(weighted @ np.column_stack([features - P @ features, np.ones(44)]), weighted @ r)
    assert runs.td_fixed_point.weights == pytest.approx(weights) and runs.td_fixed_point.gain == pytest.approx(gain)
    assert runs.weights[0] == pytest.approx(weights, rel=0.03) and runs.gain == pytest.approx(gain, rel=0.005)
    root = np.sqrt(exact.frequency)
    residual = np.linalg.lstsq(with_constant * root[:, None], exact.bias * root)[1]
    assert runs.best_value_error == pytest.approx(np.sqrt(residual[0]))
    assert runs.best_value_error < runs.td_fixed_point.value_error == pytest.approx(runs.value_error[0], rel=0.02)
    assert "TD fixed point" in repr(runs) and runs.to_dict()["fixed_point_gain"] == pytest.approx(gain)


def test_features_that_depend_on_one_another_have_the_same_fixed_point():
    mdp = ap.load("access_control")
    few, many = (
        ap.learn(mdp, "lstd", features=features, steps=200_000)
        for features in ("free, priority", "1, free, priority, free + priority, 0")
    )
    assert many.td_fixed_point.value_error == pytest.approx(few.td_fixed_point.value_error)
    assert many.best_value_error == pytest.approx(few.best_value_error)
    assert many.value_error == pytest.approx(few.value_error, rel=1e-5)


@pytest.mark.parametrize("alpha", [0.001, 0.01])
def test_the_semi_gradient_rule_diverges_where_diff_gq_converges(alpha):
    mdp = ap.MDP.from_arrays([[[0, 1], [0, 1]]], [0, 0])
    settings = {"features": [1, 8], "sampling": [6, 1], "initial_values": 1, "alpha": alpha, "steps": 400_000}
    with pytest.raises(ap.Diverged):
        ap.plan(mdp, "differential-td", eta=1, **settings)
    for name in ("diff-gq1", "diff-gq2"):
        runs = ap.plan(mdp, name, **settings)
        assert runs.converged.all() and abs(runs.weights).max() < 1e-6


def test_its_expected_update_is_the_published_matrix():
    columns = []
    for gain, weight in np.eye(2):
        change = np.zeros(2)
        for state, share in ((0, 6 / 7), (1, 1 / 7)):
            settings = {"features": [1, 8], "alpha": 1, "eta": 1, "initial_gain": gain, "initial_values": weight}
            agent = ap.Agent("differential-td", states=2, actions=1, policy="uniform", **settings)
            agent.update(state, 0, 0, 1)
            change += share * np.array([agent.gain - gain, agent.weights[0] - weight])
        columns.append(change)
    assert np.transpose(columns) == pytest.approx(np.array([[-1, 6], [-2, 6]]))


@pytest.mark.parametrize("name", ["diff-gq1", "diff-gq2", "gradient-dice"])
@pytest.mark.parametrize(("percent", "behaviour"), [(10, "uniform"), (50, "p90"), (90, "p10")])
def test_the_gains_of_the_boyan_chain(name, percent, behaviour):
    runs = ap.plan(ap.load("boyan"), name, features=BOYAN_FEATURES, policy=f"p{percent}", behaviour=behaviour)
    assert runs.exact_gain == pytest.approx(2 - percent / 100) and runs.converged.all() and runs.weights.shape == (1, 6)
    assert name == "gradient-dice" or runs.td_fixed_point.gain == pytest.approx(2 - percent / 100)


def test_every_way_to_give_features(load):
    mdp = load(QUEUE)
    queue, cross = np.repeat(np.arange(4), 2), np.tile([0, 1], 4)
    wanted = np.column_stack([np.ones(8), queue**2, cross])
    ways = [
        wanted,
        wanted.tolist(),
        sparse.coo_matrix(wanted),
        pd.DataFrame(wanted),
        pd.DataFrame(wanted, index=list(mdp.states))[::-1],
        "1, queue ** 2, mood == cross",
        [1, "max(queue ** 2, 0)", "mood"],
        ["[queue ** k for k in [0, 2]]", "mood"],
        lambda state: [1, state.queue**2, state.endswith("cross")],
    ]
    for given in ways:
        assert (listed_features(mdp, given).matrix.toarray() == wanted).all()
    by_pair = listed_features(mdp, "queue * speed, cost").matrix.toarray()
    assert (by_pair == np.column_stack([queue.repeat(2) * np.tile([1, 2], 8), mdp.reward.round(9)])).all()


def test_a_function_gets_states_as_they_were_given():
    seen = []
    for mdp in (ap.MDP.from_arrays([[[1]]], [1]), ap.MDP.from_function((1, 2), ["stay"], lambda s, a: [(1, s, 0)])):
        listed_features(mdp, lambda state: seen.append(state) or 1)
    assert seen == [0, (1, 2)]


@pytest.mark.parametrize("seed", range(3))
def test_tiles_follow_their_formula(seed):
    rng = np.random.default_rng(seed)
    low, high, counts, point = np.array([0, -1, 5]), np.array([1, 1, 9]), np.array([1, 3, 2]), rng.random(3)
    wanted = np.zeros((4, *(counts + 1)[::-1]))
    for k in range(4):
        wanted[k][tuple((point * counts + (2 * np.arange(3) + 1) * k / 4 % 1).astype(int)[::-1])] = 1
    tiles = ap.Tiles(low, high, counts, 4)
    assert (tiles(low + point * (high - low)) == wanted.ravel()).all()
    assert (tiles(high + 50) == tiles(high)).all() and (tiles(low - 50) == tiles(low)).all()


def test_tiles_on_a_model_cover_its_variables(load):
    mdp = load(QUEUE)
    matrix = listed_features(mdp, ap.Tiles(tiles=2, tilings=3)).matrix.toarray()
    assert (matrix[5] == ap.Tiles(0, [3, 1], 2, 3)([2, 1])).all()
    matrix = listed_features(mdp, ap.Tiles(tiles=2, tilings=3, over="2 * queue")).matrix.toarray()
    assert (matrix[5] == ap.Tiles(0, 6, 2, 3)(4)).all()


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("differential-q", {"features": np.ones((7, 2))}, "a row for each of the 8 states, or of the 16 pairs"),
        (
            "differential-q",
            {"features": np.full((8, 2), np.nan)},
            "features: number 0 is nan in state 'queue=0,mood=calm'",
        ),
        ("differential-q", {"features": "0, 0"}, "0 everywhere"),
        ("differential-q", {"features": []}, "a row for each"),
        ("differential-q", {"features": "1, qeue"}, "features: .*did you mean 'queue'"),
        ("differential-q", {"features": "1 / queue"}, "features: .*zero"),
        ("differential-q", {"features": lambda state: [1] * (1 + state.queue)}, "has 2, where the first has 1"),
        ("differential-q", {"features": ap.Tiles([0, 0, 0], 1)}, "low has 3 numbers, for 2 dimensions"),
        ("differential-q", {"features": ap.Tiles(tiles=10**5)}, "the limit is"),
        ("differential-q", {"features": ap.Tiles(over="speed")}, "may not depend on the action"),
        ("differential-q", {"features": "1, queue", "schedule": "visits"}, "use time or annealed"),
        ("differential-q", {"features": "1, queue", "search": "prioritised"}, "takes no features"),
        ("differential-q", {"sampling": "queue"}, "a weight above 0 for each"),
        ("differential-q", {"sampling": "1", "search": "sweep"}, "only with plan and the uniform search"),
        ("differential-q", {"features": lambda state, action: 1}, "must take just the state"),
        ("diff-gq2", {"search": "sweep"}, "has no sweep search"),
        ("differential-td", {"features": "speed"}, "may not depend on the action"),
        ("variational-power", {"features": "1"}, "takes no features; use differential-td"),
    ],
)
def test_refusals(load, name, settings, message):
    with pytest.raises(ap.Error, match=message):
        ap.plan(load(QUEUE), name, steps=10, **settings)


def test_weights_give_the_values_and_start_another_run(load):
    mdp = load(QUEUE)
    runs = ap.plan(mdp, features="1, queue", steps=3000, runs=2)
    features = listed_features(mdp, "1, queue").matrix.toarray()
    assert runs.values[1] == pytest.approx((features @ runs.weights[1].T).ravel())
    agent = ap.Agent("differential-q", mdp, features="1, queue", initial_values=runs.weights[1])
    assert (agent.policy == runs.policies[1]).all() and agent.values_at(7) == pytest.approx(runs.values[1, -2:])
    assert json.loads(json.dumps(runs.to_dict()))["runs"][1]["weights"] == runs.weights[1].tolist()


def test_an_agent_gives_the_same_once_it_is_compiled_or_copied(monkeypatch):
    def trained(change):
        agent = ap.Agent("differential-sarsa", states=5, actions=2, features=ap.Tiles(tiles=2, tilings=2))
        for step in range(300):
            agent = change(agent) if step == 150 else agent
            action = agent.act(step % 5)
            agent.update(step % 5, action, step % 3 + action, (step + 1) % 5)
        return agent.weights

    plain = trained(lambda agent: agent)
    monkeypatch.setattr(stepwise, "PLAIN_REQUESTS", 50)
    for change in (lambda agent: agent, copy.deepcopy):
        assert trained(change) == pytest.approx(plain, rel=1e-12)


def test_logs_and_comparisons_take_features(write):
    log = write("state,action,reward,next_state\n" + "a,go,1,b\nb,go,3,a\n" * 3 + "a,go,1,a\n", "log.csv")
    runs = ap.replay(log, "lstd", policy="logged", features="state == a", lam=0)
    assert runs.gain == pytest.approx(runs.td_fixed_point.gain) == pytest.approx(runs.exact_gain)
    compared = ap.compare(ap.load("machine"), only="learning", features=np.eye(2), steps=100, runs=1)
    assert {entry.name for entry in compared.methods} == {*TAKING, "rvi-q (one pair)"}


def test_the_command_line(cli):
    def weights(*options):
        done = cli("learn", "access_control", "--steps", "100", "--json", *options)
        return np.shape(json.loads(done.stdout)["runs"][0]["weights"])

    assert weights("--features", "1, free", "--features", "priority") == (2, 3)
    assert weights("--tiles", "2,1", "--tilings", "3") == (2, 18)


def test_states_without_features_count_by_their_frequency():
    runs = ap.learn(ap.load("access_control"), "differential-td", features=np.eye(44)[:, :3])
    assert runs.converged.all()
