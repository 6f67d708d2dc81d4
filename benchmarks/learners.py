"""Each method through `learn` and `plan`, metrics on, against a bare compiled loop of its update.

python benchmarks/learners.py
"""

from __future__ import annotations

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
from avgrl_plan.incremental.sources.model import draw_outcome
from avgrl_plan.incremental.tables import draw_pair
from avgrl_plan.support.jit import compile_now

STEPS = 10_000_000


@numba.njit
def by_hand(first: Any, keep: Any, alias: Any, successor: Any, reward: Any, rng: Any, steps: int) -> float:
    """Differential Q-learning for two actions, sharing no code with the package."""
    q, gain, state = np.zeros((len(first) // 2, 2)), 0.0, np.uint32(0)
    for _ in range(steps):
        chance = rng.random()
        action = np.uint32(chance < 0.05 if chance < 0.1 else q[state, 1] > q[state, 0])
        start = first[2 * state + action]
        position = rng.random() * (first[2 * state + action + 1] - start)
        k = np.uint32(start + np.uint32(position))
        k = k if position - np.uint32(position) < keep[k] else alias[k]
        delta = reward[k] - gain + max(q[successor[k], 0], q[successor[k], 1]) - q[state, action]
        q[state, action] += 0.025 * delta
        gain += 0.125 * 0.025 * delta
        state = successor[k]
    return gain


def bare_seconds(oracle: Oracle, rule: ap.Rule, mode: str) -> float:
    """The rule's update at a constant step size, with sampling and nothing else."""
    learning, control, update = mode == "learn", rule.kind == "control", rule.update
    act = rule.act if control and learning else ap.inline(lambda tables, state, rng: np.uint32(0))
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
                pair = act(tables, state, rng)
            k = draw_outcome(outcomes, pair, rng)
            update(tables, ap.Transition(state, pair, outcomes.reward[k], outcomes.successor[k], 1.0, 1.0), alpha)
            state = outcomes.successor[k]

    setup, rng = model_trial(oracle, mode, rule, STEPS, {}, False).setup, np.random.default_rng(0)
    compiled, behaviour = compile_now(loop, allocates=False, cache=False), oracle.optimal.probabilities
    return best_of(3, lambda: compiled(oracle.outcomes, behaviour, setup.start(rng, STEPS)[0], rng))


def main() -> None:
    mdp = ap.load("access_control")
    oracle = Oracle(mdp)
    header("method", "learn, million steps a second", "of bare", "plan, million steps a second", "of bare")
    for name, rule in RULES.items():
        cells = []
        for mode in ("learn", "plan"):
            if mode not in rule.modes or (rule.on_policy and mode == "plan"):
                cells += ["", ""]
                continue
            ours = best_of(3, lambda mode=mode, name=name: getattr(ap, mode)(mdp, name, steps=STEPS).to_dict())
            cells += [f"{STEPS / ours / 1e6:.0f}", f"{bare_seconds(oracle, rule, mode) / ours:.0%}"]
        row(name, *cells)

    outcomes, paper = oracle.outcomes, {"alpha": 0.025, "eta": 0.125, "steps": STEPS}
    arrays = (outcomes.first_outcome, outcomes.keep, outcomes.alias, outcomes.successor, outcomes.reward)
    hand = best_of(3, lambda: by_hand(*arrays, np.random.default_rng(0), STEPS))
    print(
        f"\nDifferential Q runs at {hand / best_of(3, lambda: ap.learn(mdp, **paper)):.0%} of a loop written by hand."
    )
    one, two = (best_of(3, lambda n=n: ap.learn(mdp, runs=8, workers=n, **paper)) for n in (1, 2))
    print(f"Two workers are {one / two:.2f} times as fast as one.")
    with tempfile.TemporaryDirectory() as folder:
        print(f"The control study, 1.14 billion steps, takes {timed(lambda: ap.study('control', folder)):.0f} s.")

    header("ns a planning step", *(f"{10**k:,} states" for k in (2, 3, 4, 5)))
    models = [ap.MDP.from_pairs(*families.garnet(10**k, 2, 4)) for k in (2, 3, 4, 5)]
    for name, settings in (("differential-q", {}), ("rvi-q", {"reference": "mean"}), ("rvi-q", {"reference": "max"})):
        seconds = [ap.plan(model, name, steps=STEPS, **settings).seconds[0] for model in models]
        row(" ".join([name, *settings.values()]), *(f"{s / STEPS * 1e9:.0f}" for s in seconds))


if __name__ == "__main__":
    main()
