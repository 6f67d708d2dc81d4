"""Features, options and simulators, against bare compiled loops and against an environment's own time.

python benchmarks/beyond_tables.py
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import gymnasium
import numba
import numpy as np
from learners import STEPS, bare_seconds
from measuring import best_of, header, row

import avgrl_plan as ap
from avgrl_plan.experiments.oracle import Oracle
from avgrl_plan.experiments.preparation import model_trial
from avgrl_plan.incremental.catalogue import RULES
from avgrl_plan.incremental.option_runs import IS_RUNNING, OptionRun, begin, next_action, take
from avgrl_plan.incremental.sources.outcomes import sample
from avgrl_plan.incremental.tables import epsilon_greedy
from avgrl_plan.support.jit import compile_now

PUCK_STEPS, PYTHON_STEPS = 2_000_000, 200_000
TILES = ap.Tiles(tiles=3, tilings=8)
ENVIRONMENTS = {
    "FrozenLake-v1": None,
    "CartPole-v1": ap.Tiles([-2.4, -3, -0.21, -3], [2.4, 3, 0.21, 3], 3, 16),
    "MountainCar-v0": ap.Tiles(tiles=8, tilings=16),
}
MODES = ("learn, million steps a second", "of bare", "plan, million steps a second", "of bare")


def in_both_modes(mdp: ap.MDP, rule: ap.Rule, bare: Callable[[str], float], **settings: Any) -> list[str]:
    cells = []
    for mode in ("learn", "plan"):
        if mode not in rule.modes or (rule.on_policy and mode == "plan"):
            cells += ["", ""]
            continue
        ours = best_of(2, lambda mode=mode: getattr(ap, mode)(mdp, rule, steps=STEPS, **settings).to_dict())
        cells += [f"{STEPS / ours / 1e6:.2g}", f"{bare(mode) / ours:.0%}"]
    return cells


def bare_option_seconds(oracle: Oracle, rule: ap.Rule, mode: str) -> float:
    is_planning, update = mode == "plan", rule.update

    def loop(outcomes: Any, run: Any, tables: Any, rng: Any) -> None:
        state = np.uint32(0)
        for _ in range(STEPS):
            if not run.status[IS_RUNNING] and is_planning:
                pair = np.uint32(rng.random() * len(run.options.state_of_pair))
                state = run.options.state_of_pair[pair]
                begin(run, pair)
            elif not run.status[IS_RUNNING]:
                begin(run, epsilon_greedy(tables.first_pair, tables.q, state, 0.1, rng))
            step = take(run, sample(outcomes, state, next_action(run, state, rng), 1.0, rng), rng)
            update(tables, step, 0.025)
            state = step.next_state

    setup, rng = model_trial(oracle, mode, rule, STEPS, {}, False).setup, np.random.default_rng(0)
    compiled = compile_now(loop, allocates=False, cache=False)
    return best_of(
        3, lambda: compiled(oracle.outcomes, OptionRun.of(setup.options), setup.start(rng, STEPS).tables, rng)
    )


@numba.njit(error_model="numpy")
def puck_world_by_hand(rng: Any) -> float:
    """Differential Q with 16 tilings, sharing no code with the package."""
    shift = np.array([[(2 * i + 1) * k % 16 / 16 for i in range(6)] for k in range(16)])
    weights, tiles, before = np.zeros((1024, 4)), np.zeros(16, np.int64), np.zeros(16, np.int64)
    point, speed, q = np.full(6, 0.5), np.zeros(2), np.zeros(4)
    gain, action = 0.0, 0
    for time in range(PUCK_STEPS):
        for axis in range(2):
            point[axis] += speed[axis]
            speed[axis] = 0.95 * speed[axis] + (0.002 * (action % 2 * 2 - 1) if action // 2 == axis else 0)
            if not 0.1 <= point[axis] <= 0.9:
                point[axis], speed[axis] = min(max(point[axis], 0.1), 0.9), -0.5 * speed[axis]
            point[2 + axis] = min(max(speed[axis] / 0.05 + 0.5, 0), 1)
        if time % 100 == 0:
            point[4], point[5] = rng.random(), rng.random()
        q[:], delta = 0, 0.1 - np.sqrt((point[0] - point[4]) ** 2 + (point[1] - point[5]) ** 2) - gain
        for k in range(16):
            before[k], tiles[k] = tiles[k], 64 * k
            for i in range(6):
                tiles[k] += int(point[i] + shift[k, i]) << i
            for other in range(4):
                q[other] += weights[tiles[k], other]
            delta -= weights[before[k], action]
        delta += q.max()
        for k in range(16):
            weights[before[k], action] += 0.02 * delta
        gain += 0.002 * delta
        action = int(4 * rng.random()) if rng.random() < 0.1 else np.argmax(q)
    return gain


def step_alone(env: Any) -> None:
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(env.action_space.n, size=PYTHON_STEPS).tolist():
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()


def step_with_an_agent(env: Any, features: Any) -> None:
    agent = ap.Agent("differential-q", states=env.observation_space, actions=env.action_space, features=features)
    state, _ = env.reset(seed=0)
    for _ in range(PYTHON_STEPS):
        action = agent.act(state)
        following, reward, terminated, truncated, _ = env.step(action)
        agent.update(state, action, reward, following)
        state = env.reset()[0] if terminated or truncated else following


def ring(state: int, action: int, rng: Any) -> tuple[float, int]:
    return float(state == 2), (state + action + (rng.random() < 0.1)) % 3


def python_row(name: str, alone: Callable[[], Any], *with_ours: Callable[[], Any]) -> None:
    theirs = best_of(2, alone)
    shares = [f"**{best_of(2, run) / theirs - 1:.2f}**" for run in with_ours]
    row(name, f"{theirs / PYTHON_STEPS * 1e6:.1f}", *shares, *[""] * (2 - len(shares)))


def main() -> None:
    mdp, rooms = ap.load("access_control"), ap.load("four_rooms", {"slip": 0.2})
    oracle, rooms_oracle = Oracle(mdp), Oracle(rooms)
    header("method", *MODES)
    for name, rule in RULES.items():
        if rule.takes_features:
            row(
                name,
                *in_both_modes(mdp, rule, lambda mode, r=rule: bare_seconds(oracle, r, mode, TILES), features=TILES),
            )
    for name, rule in RULES.items():
        if rule.uses_options:
            row(name, *in_both_modes(rooms, rule, lambda mode, r=rule: bare_option_seconds(rooms_oracle, r, mode)))

    paper = {"features": ap.Tiles(tiles=1, tilings=16), "alpha": 0.02, "eta": 0.1, "steps": PUCK_STEPS}
    ours = best_of(3, lambda: ap.learn("puckworld", **paper))
    bare = best_of(3, lambda: puck_world_by_hand(np.random.default_rng(0)))
    print(
        f"\nPuckWorld takes {PUCK_STEPS / ours / 1e6:.1f} million steps a second, {bare / ours:.0%} of a loop by hand."
    )

    header("simulator", "its own µs a step", "what learn adds, as a share of that", "what an Agent adds")
    for name, features in ENVIRONMENTS.items():
        env = gymnasium.make(name)
        python_row(
            name,
            lambda env=env: step_alone(env),
            lambda env=env, features=features: ap.learn(env, features=features, steps=PYTHON_STEPS),
            lambda env=env, features=features: step_with_an_agent(env, features),
        )
    rng = np.random.default_rng(0)
    python_row(
        "a one-line function",
        lambda: [ring(1, 1, rng) for _ in range(PYTHON_STEPS)],
        lambda: ap.learn(ring, states=3, actions=2, steps=PYTHON_STEPS),
    )


if __name__ == "__main__":
    main()
