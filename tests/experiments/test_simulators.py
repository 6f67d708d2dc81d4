"""Learning on step functions and Gymnasium environments."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import avgrl_plan as ap
from avgrl_plan.experiments import trial
from avgrl_plan.incremental.catalogue import RULES
from avgrl_plan.incremental.simulators import puck_world
from avgrl_plan.incremental.simulators.puck_world import PUCK_WORLD

TAKING = [name for name, rule in RULES.items() if rule.takes_features]
PAPER_TILES = ap.Tiles(tiles=1, tilings=16)


def ring(state, action, rng):
    """Action 1 goes on, and slips back to 0 one time in five. Coming round pays 1."""
    if action == 0:
        return 0.1, state
    if rng.random() < 0.2:
        return 0.0, 0
    return float(state == 2), (state + 1) % 3


RING_GAIN = 0.8**3 / (1 + 0.8 + 0.8**2)


class Ring(gymnasium.Env):
    """The same, seen as a point in a Box. It fills one array again and again."""

    action_space, observation_space = spaces.Discrete(2, start=5), spaces.Box(0, 2, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.point = np.zeros(1, np.float32)
        return self.point, {}

    def step(self, action):
        reward, self.point[0] = ring(int(self.point[0]), action - 5, self.np_random)
        return self.point, reward, False, False, {}


def one_hot(observation):
    return np.arange(3) == observation


def test_a_step_function():
    runs = ap.learn(ring, states=3, actions=2, steps=300_000, runs=2)
    assert runs.gain == pytest.approx(RING_GAIN, rel=0.02) and runs.policy.tolist() == [[1, 1, 1]] * 2
    assert runs.converged is None and runs.gain[0] != runs.gain[1]


@pytest.mark.parametrize("name", TAKING)
def test_observations_give_the_numbers_of_listed_states(name):
    """For more steps than there are slots."""
    rule, settings = RULES[name], {"reward_range": (0, 1), "steps": 2500, "actions": 2}
    settings |= {"alpha": 0.05} if rule.step_size else {}
    settings |= {"memory": 700} if "memory" in rule.settings else {}
    settings |= {"epsilon": 0.2} if rule.explores else {}
    if rule.kind == "prediction":
        settings["policy"] = lambda state: {0: 0.1 * state, 1: 1 - 0.1 * state}
        settings |= {} if rule.on_policy else {"behaviour": "uniform"}
    settings |= {"lam": 0.3} if "lam" in rule.settings else {}
    table, observed = (
        ap.learn(ring, name, states=3, **settings),
        ap.learn(ring, name, start=0, features=one_hot, **settings),
    )
    if name == "gradient-dice":  # whose ratios start from 0 where nothing says that 1 can be represented
        assert observed.gain == pytest.approx(table.gain, abs=0.2)
        return
    assert observed.gain == pytest.approx(table.gain, rel=1e-6)
    assert np.diff(observed.weights[0].T.ravel()) == pytest.approx(np.diff(table.values[0]), rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("features", [ap.Tiles(tiles=4, tilings=4), lambda point: 1000 * one_hot(point)])
def test_a_box_with_default_settings(features, tmp_path):
    runs = ap.learn(Ring(), features=features, steps=100_000)
    assert runs.gain == pytest.approx(RING_GAIN, rel=0.05) and runs.title == "Ring" and runs.policy is None
    runs.plot(tmp_path / "ring.png")
    runs.save(tmp_path / "ring.json")
    assert json.loads((tmp_path / "ring.json").read_text())["runs"][0]["weights"] == runs.weights[0].tolist()
    agent = ap.Agent(
        "differential-q",
        states=Ring.observation_space,
        actions=Ring.action_space,
        features=features,
        initial_values=runs.weights[0],
        epsilon=0,
    )
    assert [agent.act(np.array([point])) for point in range(3)] == [6, 6, 6]


@pytest.mark.parametrize("name", ["differential-sarsa", "differential-td-lambda"])
def test_an_agent_knows_which_observations_follow_on(name):
    settings = {"actions": Ring.action_space, "alpha": 0.1, "eta": 0.3}
    settings |= {"epsilon": 0.3} if RULES[name].kind == "control" else {"policy": "uniform"}
    listed, observing = ap.Agent(name, states=3, **settings), ap.Agent(name, features=one_hot, **settings)
    env = Ring()
    point, _ = env.reset(seed=0)
    for _ in range(300):
        before, action = point.copy(), observing.act(point)
        point, reward, *_ = env.step(action)
        observing.update(before, action, reward, point)
        listed.update(int(before[0]), action, reward, int(point[0]))
    assert observing.weights.T.ravel() == pytest.approx(listed.values) and observing.gain == pytest.approx(listed.gain)


def test_an_environment_with_a_table_is_scored_against_it():
    runs = ap.learn(gymnasium.make("FrozenLake-v1", is_slippery=False), steps=100_000)
    assert runs.exact_gain == pytest.approx(1 / 6) and runs.converged.all() and "episodes terminated" in repr(runs)
    doubled = gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1", is_slippery=False), lambda r: 2 * r)
    runs = ap.learn(doubled, steps=100_000)
    assert runs.converged is None and runs.gain == pytest.approx(1 / 3, rel=0.01)


def test_a_time_limit_is_no_part_of_the_task():
    """With the resets counted as steps, the gain would be a third less."""
    runs = ap.learn(gymnasium.wrappers.TimeLimit(Ring(), 5), features=one_hot, steps=200_000)
    assert runs.gain == pytest.approx(RING_GAIN, rel=0.03) and "40,000 met a time limit" in repr(runs)


def test_a_reward_at_the_end_of_an_episode():
    tiles = ap.Tiles([-2.4, -3, -0.21, -3], [2.4, 3, 0.21, 3], 3)
    assert "Every step paid the same" in repr(ap.learn("gym:CartPole-v1", features=tiles, steps=300))
    runs = ap.learn("gym:CartPole-v1", features=tiles, steps=300, terminal_reward=-30)
    assert runs.mean_reward == pytest.approx(1 - 30 * int(runs.notes[0].split()[0]) / 300)


def test_a_seed_fixes_an_environments_runs():
    first, second = (ap.learn(Ring(), features=one_hot, steps=500, runs=2, seed=3).weights for _ in range(2))
    assert (first == second).all() and (first[0] != first[1]).any()


@pytest.mark.parametrize("steps", [500, 50_000])
@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_error_in_the_users_code_comes_through(steps, error):
    calls = []

    def failing(state, action, rng):
        calls.append(state)
        if len(calls) == 300:
            raise error("mine")
        return 0.0, 0

    with pytest.raises(error, match="mine"):
        ap.learn(failing, states=1, actions=1, steps=steps)
    assert len(calls) == 300


@pytest.mark.parametrize(
    ("subject", "settings", "message"),
    [
        (Ring(), {}, "needs features"),
        (Ring(), {"features": np.eye(3)}, "Tiles or a function"),
        (Ring(), {"features": one_hot, "terminal": "absorb"}, "always restarts"),
        (Ring(), {"features": one_hot, "states": 3}, "only with a step function"),
        (Ring(), {"features": lambda point: np.ones(int(point[0]) + 1)}, "has 2 numbers, where the first had 1"),
        (Ring(), {"features": lambda point: [np.nan if point[0] else 1]}, "not finite"),
        (Ring(), {"features": one_hot, "algorithm": "psrl"}, "takes no features"),
        (Ring(), {"features": one_hot, "algorithm": "politex"}, "reward_range"),
        (Ring(), {"features": one_hot, "algorithm": "lstd"}, "needs policy="),
        (Ring(), {"features": one_hot, "algorithm": "lstd", "policy": 7}, "no action '7'"),
        (Ring(), {"features": one_hot, "algorithm": "lstd", "policy": 6, "behaviour": lambda _: 5}, "not cover"),
        (Ring(), {"features": one_hot, "algorithm": "rvi-q", "reference": "max"}, "mean, first"),
        (Ring(), {"features": one_hot, "policy_curve": True}, "needs a control method, and a model"),
        ("gym:CartPole-v1", {"features": ap.Tiles()}, "dimension 1 runs from -inf to inf"),
        ("gym:Pendulum-v1", {"features": ap.Tiles()}, "must be discrete"),
        (ring, {"actions": 2}, "give actions= and states="),
        (ring, {"states": 2, "actions": 2}, "'2' is not one of the states"),
        (ring, {"states": 3, "actions": 2, "algorithm": "inter-option-differential-q"}, "needs a model"),
        (lambda state, action, rng: (np.nan, 0), {"states": 1, "actions": 1}, "reward was not finite"),
        (lambda state, action, rng: 0, {"states": 1, "actions": 1}, "not \\(a finite reward, the next state"),
    ],
)
def test_refusals(subject, settings, message):
    with pytest.raises(ap.Error, match=message):
        ap.learn(subject, steps=200, **settings)


def test_only_a_function_with_listed_states_can_be_planned():
    assert ap.plan(ring, states=3, actions=2, features=one_hot, steps=100_000).gain == pytest.approx(
        RING_GAIN, rel=0.05
    )
    with pytest.raises(ap.NotApplicable, match="use learn"):
        ap.plan("puckworld", features=PAPER_TILES)
    with pytest.raises(ap.ModelError, match="is a simulator"):
        ap.load("puckworld")


def test_puck_world_by_hand():
    reward, state = puck_world.step((0.895, 0.5, 0.02, 0.01, 0.6, 0.11, 7.0), puck_world.UP, None)
    assert state == pytest.approx((0.9, 0.51, -0.0095, 0.0115, 0.6, 0.11, 8)) and reward == pytest.approx(0.1 - 0.5)
    assert puck_world.observe(state) == pytest.approx((0.9, 0.51, -0.38, 0.46, 0.6, 0.11))
    rng = np.random.default_rng(0)
    state, moved = puck_world.start(rng), []
    for time in range(1, 301):
        target, state = state[4:6], puck_world.step(state, puck_world.LEFT, rng)[1]
        moved += [time] if state[4:6] != target else []
    assert moved == [100, 200, 300]


def test_puck_world_is_the_same_compiled_or_not(monkeypatch):
    settings = {"features": PAPER_TILES, "steps": 300, "alpha": 0.01}
    plain = ap.learn("puckworld", **settings)
    monkeypatch.setattr(trial, "PLAIN_STEPS", 0)
    called_back = ap.Simulator(
        puck_world.step, actions=4, start=puck_world.start, observe=puck_world.observe, bounds=PUCK_WORLD.bounds
    )
    for subject in ("PuckWorld", called_back):
        assert ap.learn(subject, **settings).weights == pytest.approx(plain.weights, rel=1e-9)


def test_the_puck_learns_to_follow_its_target():
    settings = {"features": PAPER_TILES, "steps": 400_000, "alpha": 0.02, "eta": 0.1}
    learned, at_random = (ap.learn("puckworld", epsilon=epsilon, **settings).late_reward for epsilon in (0.1, 1))
    assert learned > 0.6 * at_random


def drifting(state, action, rng):
    x = min(max(state[0] + (action - 0.5) / 5, 0.0), 1.0)
    return x, (x,)


def test_a_users_simulator_is_compiled_where_it_can_be():
    def unfit(state, action, rng):
        json.dumps(0)
        return drifting(state, action, rng)

    def learned(step):
        simulator = ap.Simulator(step, actions=2, start=(0.0,), bounds=(0, 1), compiled=True)
        return ap.learn(simulator, features=ap.Tiles(), steps=3000)

    with pytest.warns(ap.ModelWarning, match="runs as plain Python"):
        plain = learned(unfit)
    assert learned(drifting).weights == pytest.approx(plain.weights) and plain.late_reward > 0.9


def test_the_command_line(cli):
    for name in ("puckworld", "gym:MountainCar-v0"):
        done = cli("learn", name, "--tiles", "1", "--tilings", "2", "--steps", "200", "--json")
        assert json.loads(done.stdout)["features"] == "2 tilings of side 1"


@pytest.mark.parametrize("name", ["differential-sarsa", "diff-gq1"])
def test_asking_an_agent_changes_nothing(name):
    def trained(questions):
        policy = {"policy": "uniform"} if name == "diff-gq1" else {}
        agent = ap.Agent(name, actions=2, features=lambda x: [1, x], **policy)
        for step in range(1100):
            agent.update(step % 3, step % 2, step % 5, (step + 1) % 3)
            for question in questions:
                agent.values_at(question)
        return agent.weights

    assert (trained([1000, 7, 8]) == trained([])).all() and trained([]).all()


def test_a_compiled_simulator_reads_todays_values_and_gets_tuples():
    def step(state, action, rng):
        return state[0] < limit, state[1:] + (1.0,)

    for limit in (0.5, 2.0):
        simulator = ap.Simulator(step, actions=1, start=(1, 1), bounds=(0, 1), compiled=True)
        assert ap.learn(simulator, features=ap.Tiles(), steps=5000).mean_reward == (limit > 1)


def test_a_compiled_state_of_another_length_is_refused():
    simulator = ap.Simulator(lambda s, a, rng: (0.0, np.zeros(2 - a)), actions=2, start=(0, 0), compiled=True)
    with pytest.raises(ap.ModelError, match="not as long as the first"):
        ap.learn(simulator, features=ap.Tiles(0, 1), steps=100)


class Queues(gymnasium.Env):
    action_space = spaces.Discrete(2)

    def __init__(self, space):
        self.observation_space = space

    def reset(self, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), action, False, False, {}


@pytest.mark.parametrize(
    ("space", "features"),
    [
        (spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(3)), lambda seen: [1, seen["b"]]),
        (spaces.MultiDiscrete([2, 3]), lambda seen: 1 + seen / 2),
        (spaces.MultiDiscrete([1000] * 3), ap.Tiles(tiles=1)),
    ],
)
def test_finite_spaces_with_features(space, features):
    assert ap.learn(Queues(space), features=features, steps=2000).late_reward > 0.9
