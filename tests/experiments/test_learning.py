import dataclasses
import os
import subprocess
import sys

import numpy as np
import pytest
from models import listed, random_recurrent
from seeds import naming

import avgrl_plan as ap
from avgrl_plan.experiments import trial
from avgrl_plan.incremental.catalogue import RULES
from avgrl_plan.incremental.sources.outcomes import Outcomes, draw_outcome

BUILT_IN = dict(RULES)
EVERY = [
    (name, mode)
    for name, rule in BUILT_IN.items()
    for mode in ("learn", "plan")
    if mode in rule.modes and not (rule.on_policy and mode == "plan")
]


@pytest.mark.parametrize(("name", "mode"), EVERY)
def test_defaults_on_random_recurrent_models(name, mode):
    policies = {"behaviour": "uniform"} if BUILT_IN[name].kind == "prediction" and not BUILT_IN[name].on_policy else {}
    for seed in range(4):
        with naming(seed):
            runs = getattr(ap, mode)(random_recurrent(seed), name, **policies)
            assert runs.gain == pytest.approx(runs.exact_gain, rel=0.05)
            assert runs.policy is None or runs.policy_gain == pytest.approx(runs.exact_gain, rel=0.05)


@pytest.mark.parametrize(("name", "mode"), [(name, mode) for name, mode in EVERY if BUILT_IN[name].uses_durations])
@pytest.mark.parametrize("model", ["maintenance", "service_rate"])
def test_models_with_durations(name, mode, model):
    runs = getattr(ap, mode)(ap.load(model, {"size": 8} if model == "service_rate" else None), name)
    assert runs.gain == pytest.approx(runs.exact_gain, rel=0.05) and runs.policy_gain == pytest.approx(
        runs.exact_gain, rel=0.05
    )


@pytest.mark.parametrize("name", [name for name, mode in EVERY if mode == "learn"])
def test_step_by_step_equals_compiled(name, monkeypatch):
    monkeypatch.setattr(trial, "PLAIN_STEPS", 0)
    mdp = ap.load("replacement")
    policies = {"policy": "uniform"} if BUILT_IN[name].kind == "prediction" else {}
    settings = policies | ({"halving": 100} if BUILT_IN[name].step_size else {})  # as an agent knows no length
    settings |= {"memory": 50} if "memory" in BUILT_IN[name].settings else {}
    settings |= {"eta": 0} if name == "discounted-q" else {}  # or only a trajectory would add to the centre
    runs = ap.learn(mdp, name, steps=3000, seed=5, **settings)
    rng, outcomes = np.random.default_rng(np.random.SeedSequence(5).spawn(1)[0]), Outcomes.of(mdp)
    agent, state, _ = ap.Agent(name, mdp, seed=rng, **settings), 0, rng.random()
    for _ in range(3000):
        action = agent.act(state)
        outcome = outcomes.table[draw_outcome(outcomes, mdp.first_pair[state] + action, rng)]
        agent.update(state, action, -outcome["reward"], state := int(outcome["successor"]))
    exactness = 1e-3 if BUILT_IN[name].refresh else 1e-12  # a batch method's last solve starts from its earlier ones
    assert agent.gain == pytest.approx(runs.curves["gain"][0, -1], rel=exactness)
    assert np.diff(agent.values) == pytest.approx(np.diff(runs.values[0]), rel=exactness, abs=exactness)


@pytest.mark.parametrize(
    "name", [name for name, mode in EVERY if mode == "plan" and "sweep" in BUILT_IN[name].searches]
)
def test_a_sweep_serves_every_rule_that_offers_one(name):
    runs = ap.plan(random_recurrent(0), name, search="sweep", steps=2_000_000)
    assert runs.gain == pytest.approx(runs.exact_gain, rel=0.05)


def test_alias_tables_give_the_probabilities():
    mdp = ap.load("inventory")
    outcomes, width = Outcomes.of(mdp), np.diff(mdp.transitions.first_outcome)
    keep = outcomes.table["keep"].clip(0, 1)
    assert (keep + np.bincount(outcomes.table["alias"], 1 - keep, len(keep))) / width.repeat(width) == pytest.approx(
        mdp.transitions.probability, abs=1e-14
    )


def test_samples_carry_their_own_reward(load):
    runs = ap.learn(load(listed("A x A 0.5 0; A x A 0.5 2")), steps=1, runs=20)
    assert set(runs.mean_reward) == {0, 2}


def test_a_seed_gives_the_same_results_on_any_number_of_workers():
    mdp = ap.load("access_control")
    one, three, fewer = (
        ap.learn(mdp, steps=50_000, runs=runs, workers=workers) for runs, workers in ((5, 1), (5, 3), (2, 2))
    )
    assert (one.values == three.values).all() and (one.values[:2] == fewer.values).all() and len(set(one.gain)) == 5


@pytest.mark.parametrize(
    ("model", "mode", "name", "settings", "reason"),
    [
        ("multichain", "plan", "differential-q", {}, "differs by state"),
        ("multichain", "learn", "differential-td", {"policy": "uniform"}, "differs by state"),
        ("twoloop", "learn", "differential-td", {"behaviour": "left"}, "never takes 'right' in state '0'"),
        ("twoloop", "learn", "average-cost-td", {"behaviour": "uniform"}, "on-policy only"),
        ("twoloop", "plan", "average-cost-td", {}, "on-policy only"),
        ("service_rate", "learn", "differential-q", {}, "ignores durations"),
    ],
)
def test_broken_assumptions_are_refused_unless_forced(model, mode, name, settings, reason):
    with pytest.raises(ap.NotApplicable, match=reason):
        getattr(ap, mode)(ap.load(model), name, steps=100, **settings)
    assert getattr(ap, mode)(ap.load(model), name, steps=100, force=True, **settings).steps == 100


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": -1},
        {"epsilon": 2},
        {"beta": 1},
        {"steps": 0},
        {"runs": 1.5},
        {"decay": 0.9, "schedule": "time"},
        {"policy": "left"},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(ap.ModelError, match=next(iter(settings))):
        ap.learn(ap.load("twoloop"), **settings)


def test_divergence_is_never_a_number():
    with pytest.raises(ap.Diverged) as caught:
        ap.learn(ap.load("twoloop"), alpha=3, eta=2, steps=100_000, runs=2)
    assert [run["gain"] for run in caught.value.result.to_dict()["runs"]] == [None, None]


def test_ucrl2_regret_grows_sublinearly():
    runs = ap.learn(ap.load("riverswim"), "ucrl2", steps=4_000_000, runs=4)
    tenth, whole = runs.curves["regret"].mean(axis=0)[np.searchsorted(runs.checkpoints, [400_000, 4_000_000])]
    assert 0 < whole < tenth * 10**0.5


def machine(state, action, rng):
    if state == "broken":
        return (-6, "working") if rng.random() < 0.8 else (-1, "broken")
    return (1, "working") if action == "service" else (3, "working" if rng.random() < 0.9 else "broken")


def test_planning_with_a_function():
    spaces = {"states": ["working", "broken"], "actions": {"working": ["run", "service"], "broken": ["repair"]}}
    runs = ap.plan(machine, steps=200_000, **spaces)
    assert runs.gain == pytest.approx(19 / 9, rel=0.03) and list(runs.policy[0]) == [0, 0]
    careful = ap.plan(machine, "differential-td", steps=50_000, policy={"working": "service"}, **spaces)
    assert careful.gain == pytest.approx(1, rel=0.03)
    with pytest.raises(ap.ModelError, match="not one of the states"):
        ap.plan(lambda state, action, rng: (0, 7), states=2, actions=2)


def test_agent_in_gymnasium():
    import gymnasium

    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    agent = ap.Agent("differential-q", states=env.observation_space, actions=env.action_space, alpha=0.5, epsilon=0.5)
    state, _ = env.reset(seed=0)
    for _ in range(20_000):
        after, reward, ended, _, _ = env.step(action := agent.act(state))
        after = env.reset()[0] if ended else after
        agent.update(state, action, reward, after)
        state = after
    assert agent.gain == pytest.approx(1 / 6, rel=0.02)


def test_a_users_own_rule(monkeypatch):
    def update(tables, step, alpha):
        tables.gain[0] += alpha * (step.reward - tables.gain[0])

    rule = dataclasses.replace(BUILT_IN["differential-td"], name="mine", update=update)
    monkeypatch.setitem(RULES, "mine", rule)
    (entry,) = ap.compare(ap.load("twoloop"), only="mine,learning", steps=50_000, runs=2).methods
    assert entry.scores["gain"] == pytest.approx(0.4, abs=0.01)


def test_compiled_loops_are_cached_between_processes(tmp_path):
    script = """
import avgrl_plan as ap
from avgrl_plan.incremental import catalogue, engine
from avgrl_plan.incremental.sources.trajectory import _take
from avgrl_plan.incremental.sources.source import Stepper
for name in ("differential-q", "r-learning"):
    print(ap.learn(ap.load("machine"), name, steps=50_000).gain[0])
    print(len(engine.compiled_loop(catalogue.RULES[name], Stepper(_take)).stats.cache_hits))
"""
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "text": True}
    first, second = (subprocess.check_output([sys.executable, "-c", script], **options).split() for _ in range(2))
    assert (
        first[::2] == second[::2] and first[0] != first[2] and (first[1::2], second[1::2]) == (["0", "0"], ["1", "1"])
    )


def test_compare():
    result = ap.compare(ap.load("replacement"), steps=100_000, runs=2)
    rows = result.to_dict()["methods"]
    without_options = [name for name, _ in EVERY if not BUILT_IN[name].uses_options]
    assert len(rows) == 5 + len(without_options) + 2 and [row["kind"] for row in rows] == sorted(
        (row["kind"] for row in rows), key=lambda k: "epl".index(k[0])
    )
    assert all(row["gain_error"] < 1e-9 for row in rows[:5]) and all(
        row["gain"] == pytest.approx(87 / 19, rel=0.3) for row in rows
    )
    multichain = ap.compare(ap.load("multichain"), steps=1000, runs=1)
    assert {entry.kind for entry in multichain.methods} == {"exact"} and "differs by state" in multichain.skipped[
        "rvi-q"
    ]
