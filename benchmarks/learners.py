"""Each method through `learn` and `plan`, metrics on, against a bare compiled loop of its update.

python benchmarks/learners.py
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from typing import Any

import families
import numba
import numpy as np
from measuring import best_of, header, row, timed

import avgrl_plan as ap
from avgrl_plan.experiments.oracle import Oracle
from avgrl_plan.experiments.preparation import model_trial
from avgrl_plan.incremental.catalogue import RULES
from avgrl_plan.incremental.engine import chooser
from avgrl_plan.incremental.sources.outcomes import draw_outcome
from avgrl_plan.incremental.tables import draw_pair
from avgrl_plan.support.jit import compile_now

STEPS = 10_000_000
OTHER_MODELS = {
    "random, 60 states": lambda: families.garnet(60, 4, 5),
    "random, 5,000 states": lambda: families.garnet(5_000, 4, 5),
    "random, 100,000 states": lambda: families.garnet(100_000, 2, 4),
    "replacement, 300 states": lambda: families.replacement(300),
    "tandem2, 441 states": lambda: families.tandem(20, 2),
    "age, 900 states": lambda: families.age_of_information(30),
}


@numba.njit(error_model="numpy")
def by_hand(actions: int, first: Any, table: Any, learning: bool, rng: Any) -> float:
    """Differential Q where all states have as many actions, sharing no code with the package."""
    keep, reward, alias, successor = table
    q, gain, state = np.zeros(((len(first) - 1) // actions, actions)), 0.0, np.uint32(0)
    eta, width = 1 / q.size, np.uint32(actions)
    for _ in range(STEPS):
        chance, action = rng.random(), np.uint32(0)
        if not learning:
            pair = np.uint32(chance * q.size)
            state, action = np.uint32(pair // width), np.uint32(pair % width)
        elif chance < 0.1:
            action = np.uint32(chance * 10 * actions)
        else:
            best = q[state, 0]
            for other in range(1, actions):
                if q[state, other] > best:
                    best, action = q[state, other], np.uint32(other)
        pair = np.uint32(state * width + action)
        position = rng.random() * (first[pair + 1] - first[pair])
        k = np.uint32(first[pair] + np.uint32(position))
        instead = alias[k]
        k = k if position - np.uint32(position) < keep[k] else instead
        best = q[successor[k], 0]
        for other in range(1, actions):
            best = best if best > q[successor[k], other] else q[successor[k], other]
        delta = reward[k] - gain + best - q[state, action]
        q[state, action] += 0.025 * delta
        gain += eta * 0.025 * delta
        state = successor[k]
    return gain


def against_a_loop_by_hand(mdp: ap.MDP) -> list[str]:
    """Our time is that of the run, with default settings and without solving the model."""
    outcomes, cells = Oracle(mdp).outcomes, []
    table = tuple(outcomes.table[field].copy() for field in ("keep", "reward", "alias", "successor"))
    for run in (ap.learn, ap.plan):
        arguments = int(mdp.first_pair[1]), outcomes.first_outcome, table, run is ap.learn, np.random.default_rng(0)
        bare = best_of(3, lambda arguments=arguments: by_hand(*arguments))
        ours = min(run(mdp, steps=STEPS).seconds[0] for _ in range(3))
        cells += [f"{ours / STEPS * 1e9:.0f}", f"**{bare / ours:.0%}**"]
    return cells


def compare_twice() -> list[float]:
    """In fresh processes, of which the first finds nothing compiled."""
    command = [sys.executable, "-m", "avgrl_plan.cli", "compare", "riverswim"]
    with tempfile.TemporaryDirectory() as cache:
        options: dict[str, Any] = {"env": os.environ | {"NUMBA_CACHE_DIR": cache}, "capture_output": True}
        return [timed(lambda: subprocess.run(command, check=True, **options)) for _ in range(2)]


def bare_seconds(oracle: Oracle, rule: ap.Rule, mode: str, features: Any = None) -> float:
    """The rule's update at a constant step size, with sampling and nothing else."""
    learning, control, update = mode == "learn", rule.kind == "control", rule.update
    choose = chooser(rule) if control and learning else ap.inline(lambda tables, state, epsilon, rng: np.uint32(0))
    epsilon = 0.1 if rule.act is None else 0.0
    alpha = min(0.025, rule.step_size.alpha) if rule.step_size else 0.0

    def loop(outcomes: Any, behaviour: Any, tables: Any, rng: Any) -> None:
        state = np.uint32(0)
        for _ in range(STEPS):
            if not learning:
                pair = np.uint32(rng.random() * len(outcomes.state_of_pair))
                state = outcomes.state_of_pair[pair]
            if not control:
                pair = draw_pair(outcomes.first_pair, behaviour, state, rng)
            elif learning:
                pair = choose(tables, state, epsilon, rng)
            outcome = outcomes.table[draw_outcome(outcomes, pair, rng)]
            update(tables, ap.Transition(state, pair, outcome["reward"], outcome["successor"], 1.0, 1.0), alpha)
            state = outcome["successor"]

    setup, rng = model_trial(oracle, mode, rule, STEPS, {"features": features}, False).setup, np.random.default_rng(0)
    compiled, behaviour = compile_now(loop, allocates=False, cache=False), oracle.optimal.probabilities
    return best_of(3, lambda: compiled(oracle.outcomes, behaviour, setup.start(rng, STEPS).tables, rng))


def main() -> None:
    mdp = ap.load("access_control")
    oracle = Oracle(mdp)
    header("method", "learn, million steps a second", "of bare", "plan, million steps a second", "of bare")
    for name, rule in RULES.items():
        if rule.uses_options:  # see beyond_tables.py
            continue
        cells = []
        for mode in ("learn", "plan"):
            if mode not in rule.modes or (rule.on_policy and mode == "plan"):
                cells += ["", ""]
                continue
            ours = best_of(3, lambda mode=mode, name=name: getattr(ap, mode)(mdp, name, steps=STEPS).to_dict())
            cells += [f"{STEPS / ours / 1e6:.0f}", f"{bare_seconds(oracle, rule, mode) / ours:.0%}"]
        row(name, *cells)

    paper = {"alpha": 0.025, "eta": 0.125, "steps": STEPS}
    one, two = (best_of(3, lambda n=n: ap.learn(mdp, runs=8, workers=n, **paper)) for n in (1, 2))
    print(f"\nTwo workers are {one / two:.2f} times as fast as one.")
    with tempfile.TemporaryDirectory() as folder:
        print(f"The control study, 1.14 billion steps, takes {timed(lambda: ap.study('control', folder)):.0f} s.")

    print("The first compare takes {:.0f} s, and the next {:.0f} s.".format(*compare_twice()))

    header("Differential Q", "learn, ns a step", "speed over the loop's", "plan, ns a step", "speed over the loop's")
    row("Access-Control", *against_a_loop_by_hand(mdp))
    for name, make in OTHER_MODELS.items():
        row(name, *against_a_loop_by_hand(ap.MDP.from_pairs(*make())))


if __name__ == "__main__":
    main()
