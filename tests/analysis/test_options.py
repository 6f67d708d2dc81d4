"""Options: reading them, their exact model, and the methods that learn with them."""

import itertools
import re

import numpy as np
import pytest
import yaml
from models import random_recurrent
from seeds import naming

import avgrl_plan as ap

RULES = ["inter-option-differential-q", "intra-option-differential-q"]
WALK = """
parameters: {size: 4, p: 0.75}
variables: {x: 0..size}
actions:
  right:
    when: x < size
    let: {moves: bernoulli(p)}
    cost: 1
    counts: {pushes: 1}
    next: {x: x + moves}
  home: {cost: 2 - x, next: {x: 0}}
options:
  far: {start: x == 0, policy: right, stop: x == size}
"""


def with_random_options(seed, tmp_path):
    rng, mdp = np.random.default_rng(seed), random_recurrent(seed)
    ap.save(mdp, path := tmp_path / "model.yaml")
    options = {}
    for name in ("first", "second"):
        policy = {}
        for state in mdp.states:
            chances = rng.multinomial(rng.choice([1, 4]), np.ones(len(mdp.actions(state))) / len(mdp.actions(state)))
            policy[state] = dict(zip(mdp.actions(state), (chances / chances.sum()).tolist()))
        stop = {state: float(rng.choice([0, 0.25, 1])) for state in mdp.states} | {mdp.states[0]: 0.5}
        start = [state for state in mdp.states if rng.random() < 0.6] or [mdp.states[0]]
        options[name] = {"start": start, "policy": policy, "stop": stop}
    path.write_text(path.read_text() + yaml.safe_dump({"options": options}))
    return ap.load(path), options


@pytest.mark.parametrize("seed", range(12))
def test_the_model_is_the_sum_over_all_paths(seed, tmp_path):
    mdp, options = with_random_options(seed, tmp_path)
    model, P = ap.option_model(mdp), mdp.P.toarray()
    for name, option in options.items():
        policy = ap.Policy.from_choices(mdp, option["policy"]).probabilities
        moves, reward = (np.add.reduceat((policy * by_pair.T).T, mdp.first_pair[:-1]) for by_pair in (P, mdp.reward))
        stop = np.array([option["stop"][state] for state in mdp.states])
        for start in option["start"]:
            running = np.eye(len(stop))[mdp.states.position(start)]
            ends, earned, length = 0, 0, 0
            while running.sum() > 1e-16:
                earned, length, arrived = earned + running @ reward, length + running.sum(), running @ moves
                ends, running = ends + arrived * stop, arrived * (1 - stop)
            pair = model.space.pair(mdp.states.position(start), name)
            assert model.P[[pair]].toarray()[0] == pytest.approx(ends, abs=1e-12)
            assert (model.reward[pair], model.duration[pair]) == pytest.approx((earned, length))
    best = ap.solve(mdp).start_gain
    assert ap.solve(model).start_gain == pytest.approx(best)
    assert mdp.sign * ap.solve(ap.option_model(mdp, "only")).start_gain <= mdp.sign * best + 1e-9


def test_a_closed_form_with_costs_and_measures(load):
    model = ap.option_model(load(WALK), "only")
    assert model.actions("x=0") == ["far"] and model.actions("x=1") == ["right", "home"]
    solution = ap.solve(model)
    assert solution.start_gain == pytest.approx((16 / 3 - 2) / (16 / 3 + 1))
    assert solution.measures["pushes"] == pytest.approx(16 / 19)


def test_options_add_up_durations(load):
    mdp = load("""
        states:
          A: {go: {duration: 2, reward_rate: 1, to: B}}
          B: {go: {reward: 5, outcomes: [{rate: 4, to: C}]}}
          C: {go: {to: A}}
        options:
          both: {start: A, policy: go, stop: C}
    """)
    model = ap.option_model(mdp, "only")
    assert (model.reward[0], model.duration[0]) == (7, 2.25)
    assert ap.learn(mdp, RULES[0], options="only", steps=9000).converged.all()
    with pytest.raises(ap.NotApplicable, match="ignores durations.*use inter-option"):
        ap.learn(mdp, RULES[1])


def test_many_short_options_stay_sparse(load):
    mdp = load(
        WALK.replace("start: x == 0,", "start: x < size,").replace("x == size}", "x % 2 == 0}"),
        parameters={"size": 60_000},
    )
    assert ap.option_model(mdp, "only").transitions.size < 4 * 60_000


def test_an_option_too_long_for_floats_is_refused_or_right(load):
    """Against the drift it takes some 9⁶⁰ steps."""
    mdp = load("""
        variables: {x: 0..60}
        actions:
          go: {let: {up: bernoulli(0.1)}, next: {x: "min(x + 1, 60) if up else max(x - 1, 0)"}}
        options:
          climb: {policy: go, stop: x == 60}
    """)
    with pytest.raises(ap.NotConverged, match="runs for so long"):
        ap.option_model(mdp)


def test_four_rooms():
    mdp = ap.load("four_rooms")
    assert (len(mdp.states), len(mdp.options)) == (104, 8)
    assert [ap.solve(ap.option_model(mdp, options)).start_gain for options in ("all", "only")] == pytest.approx(
        [1 / 16] * 2
    )
    corner = ap.load("four_rooms", {"goal_row": 11, "goal_col": 7})
    assert [ap.solve(ap.option_model(corner, options)).start_gain for options in ("all", "only")] == pytest.approx(
        [1 / 16, 0]
    )
    model = ap.option_model(mdp, ["nw_north"])
    assert model.duration[model.pairs("row=1,col=1")].tolist() == [7]


@pytest.mark.parametrize(
    ("name", "mode", "options"), list(itertools.product(RULES, ["learn", "plan"], ["all", "only"]))
)
def test_defaults_find_the_options_optimum(name, mode, options, tmp_path):
    for seed in range(3):
        with naming(seed):
            runs = getattr(ap, mode)(with_random_options(seed, tmp_path)[0], name, options=options)
            assert runs.converged.all() and runs.value_error < 0.02 * np.ptp(runs.mdp.reward)


@pytest.mark.parametrize(("name", "mode"), list(itertools.product(RULES, ["learn", "plan"])))
def test_they_learn_four_rooms(name, mode):
    runs = getattr(ap, mode)(ap.load("four_rooms"), name, steps=5_000_000)
    assert runs.converged.all() and runs.exact_gain == pytest.approx(1 / 16)


def test_steps_count_time(load):
    """Each round takes four steps and one more to go home, whatever is chosen."""
    mdp = load(WALK, parameters={"p": 1})
    runs = ap.learn(mdp, RULES[0], options="only", steps=500)
    assert runs.mean_reward == pytest.approx(2 / 5) and runs.regret == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("name", RULES)
def test_without_options_they_are_differential_q(name):
    mdp, settings = ap.load("access_control"), {"steps": 2000, "alpha": 0.1}
    assert ap.learn(mdp, name, **settings).values == pytest.approx(ap.learn(mdp, **settings).values)


@pytest.mark.parametrize("suffix", ["yaml", "json"])
def test_they_are_saved(suffix, tmp_path):
    mdp, _ = with_random_options(0, tmp_path)
    ap.save(mdp, tmp_path / f"copy.{suffix}")
    before, after = ap.option_model(mdp), ap.option_model(ap.load(tmp_path / f"copy.{suffix}"))
    assert after.P.toarray() == pytest.approx(before.P.toarray()) and after.duration == pytest.approx(before.duration)
    with pytest.warns(ap.ModelWarning, match="the options are left out: first, second"):
        ap.save(mdp, tmp_path / "copy.npz")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("far: {policy: right}", "it needs 'stop'"),
        ("far: {policy: rigth, stop: true}", "did you mean 'right'"),
        ("far: {policy: right, start: false, stop: true}", "no state in which it can start"),
        ("far: {policy: right, stop: 4}", "give a probability, or a condition"),
        ("far: {policy: right, start: 1, stop: true}", "start: this must be a condition"),
        ("far: {policy: right, stop: x}", "probability 2 in state 'x=2'"),
        ("far: {policy: right, stop: y == 1}", "stop: .*unknown name 'y'"),
        ("far: {policy: right, stop: action == home}", "the state alone"),
        ("far: {policy: right, stop: [x=9]}", "unknown state 'x=9'"),
        ("far: {policy: right, start: 0.5, stop: x == 1}", "start: this must be a condition"),
        ("far: {policy: home, stop: x == 1}", "from state 'x=0' it never stops"),
        ("far: {policy: {x=0: right}, stop: x == 3}", "in state 'x=1', where its policy gives no action"),
        ("far: {policy: {x=0: {right: 0.5}}, stop: x == 1}", "do not sum to 1"),
        ("far: {policy: {x=4: right}, stop: x == 1}", "has no action 'right'"),
        ("far: {policy: right, stops: x == 1}", "did you mean 'stop'"),
        ("home: {policy: right, stop: x == 1}", "an action has that name"),
    ],
)
def test_mistakes(refusal, option, message):
    assert re.search(f"model.yaml:12: option '\\w+': .*{message}", refusal(WALK.rsplit("  far", 1)[0] + "  " + option))


def test_an_option_that_does_not_fit_the_parameters_fails_only_when_used(load):
    mdp = load(WALK, parameters={"p": 0})
    assert ap.solve(mdp).start_gain == 1
    with pytest.raises(ap.ModelError, match="never stops"):
        ap.option_model(mdp)


def test_wrong_choices(load):
    mdp = load(WALK)
    with pytest.raises(ap.ModelError, match="no option 'fra'; did you mean 'far'"):
        ap.option_model(mdp, "fra")
    with pytest.raises(ap.NotApplicable, match="no use for options; use inter-option"):
        ap.learn(mdp, options="only")


def test_the_command_line(cli):
    assert "nw_north" in cli("solve", "four_rooms", "--options", "only").stdout
    assert "by 8 options" in cli("learn", "four_rooms", "--options", "only", "-a", RULES[1], "--steps", "100").stdout


@pytest.mark.parametrize(
    ("option", "starts", "pushes"),
    [
        ("{policy: right, stop: true}", 4, 1),
        ("{policy: right, start: {x: 0}, stop: [{x: 2}, x=4]}", 1, 8 / 3),
        ("{policy: {right: 1/2, home: 1/2}, start: x=0, stop: {x: size - 3}}", 1, 4 / 3),
    ],
)
def test_other_ways_to_write_one(load, option, starts, pushes):
    model = ap.option_model(load(WALK.rsplit("  far", 1)[0] + f"  far: {option}"), "only")
    assert model.space.actions_of().count("far") == starts and model.amounts("pushes")[0] == pytest.approx(pushes)


def test_expressions_count_the_steps_within_an_option(load):
    mdp = load(WALK)
    model, along = ap.option_model(mdp), {f"x={x}": "right" if x < 4 else "home" for x in range(5)}
    by_option = ap.evaluate(model, along | {"x=0": "far"})
    for expression in ("x", "x == size / 2", "action == right", "cost ** 2"):
        assert by_option.measure(expression) == pytest.approx(ap.evaluate(mdp, along).measure(expression))
    limited = [ap.solve(one, subject_to="x == 2 <= 0.4 / size") for one in (mdp, model)]
    assert limited[1].start_gain == pytest.approx(limited[0].start_gain) != ap.solve(mdp).start_gain
    assert ap.learn(model.with_reward("pushes"), RULES[0], steps=100).exact_gain == pytest.approx(16 / 19)


@pytest.mark.parametrize("options", ["all", "only"])
def test_an_agent_may_be_asked_about_any_state(options):
    mdp = ap.load("four_rooms")
    agent, rng = ap.Agent(RULES[1], mdp, options=options), np.random.default_rng(0)
    for state in rng.integers(104, size=300).tolist():
        agent.act(103 - state)
        agent.update(state, agent.act(state), 0, state // 2)
    assert agent.steps == 300
