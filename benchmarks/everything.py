"""Every command, call, reader and writer on a tiny input, a usual one and one ten times that.

    python benchmarks/everything.py [WORD ...]     only the rows that hold one of the words

Each cell is a process of its own, so its peak memory includes the libraries and whatever it had to load first.
"""

from __future__ import annotations

import math
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import families
import numpy as np
from measuring import best_of, header, megabytes, row, timed

import avgrl_plan as ap

SIZES = (10, 10_000, 100_000)  # states, each with 2 actions of 5 outcomes
SUFFIXES = ("yaml", "json", "csv", "npz", "mat", "umb", "drn", "tra")
RULES = """
parameters: {n: %d}
variables: {x: 0..n - 1}
actions:
  serve:
    for: {speed: [1, 2]}
    let: {change: "uniform(-2, 2)"}
    cost: x + 9 * speed
    next: {x: "max(0, min(n - 1, x + change + 1 - speed))"}
"""
RULES_OF_THUMB = """
policies:
  fast_from:
    - {when: x >= level, do: serve(speed=2)}
    - do: serve(speed=1)
options:
  hurry: {policy: serve(speed=2), stop: x % 10 < 3}
"""
# Each step is drawn from a few variables, so a large one is held in stages.
PIPELINE = """
parameters: {n: %d}
variables: {stock: 0..n // 100 + 9, due: 0..9, later: 0..9}
actions:
  order:
    for: {units: 0..9}
    let: {demand: "binomial(10, 0.5)", left: "max(stock - demand, 0)"}
    cost: left + 4 * max(demand - stock, 0)
    next: {stock: "min(left + due, n // 100 + 9)", due: later, later: units}
"""
ARM = """
variables: {wear: 0..%d}
actions:
  wait: {let: {worn: bernoulli(0.3)}, cost: wear, next: {wear: "min(wear + worn, %d)"}}
  repair: {cost: 5, next: {wear: 0}}
"""
PRISM = "mdp module m x:[0..%d]; [a] true -> 0.5:(x'=0) + 0.5:(x'=min(x+1,%d)); endmodule rewards true : x; endrewards"
STUDY = "{model: access_control, steps: %d, runs: 10, methods: [{algorithm: differential-q, alpha: [0.01, 0.1]}]}"

LONG_QUEUE = "q = ap.load('rules.yaml')"
SOLVED = "s = ap.solve(ap.load('rules.yaml')); s.bias"
PATHS = "p = ap.simulate(mdp, 'uniform', 10 * n)"
STEP = "step = lambda x, a, rng: (a * x, rng.random())"

# What to prepare, and what to time. `n` is the size, and `mdp` a random model of that many states.
CALLS = {
    **{f"load .{suffix}": ("", f"ap.load('model.{suffix}')") for suffix in SUFFIXES},
    "load .prism": ("", "ap.load('model.prism')"),
    "load rules, 10n states": ("", "ap.load('rules.yaml')"),
    "load rules in stages, 10n states": ("", "ap.load('pipeline.yaml')"),
    "load .xlsx, n/10 states": ("", "ap.load('model.xlsx')"),
    "load a chain's matrix, n cells": ("", "ap.load('chain.csv')"),
    "save .xlsx, n/10 states": ("small = garnet(n // 10 + 5)", "ap.save(small, 'copy.xlsx')"),
    **{f"save .{suffix}": ("", f"ap.save(mdp, 'copy.{suffix}')") for suffix in SUFFIXES},
    "from_pairs": ("P = mdp.P", "ap.MDP.from_pairs(mdp.first_pair, P, mdp.reward)"),
    "from_arrays": ("P = [mdp.P[a::2] for a in (0, 1)]", "ap.MDP.from_arrays(P, mdp.reward.reshape(-1, 2))"),
    "from_arrays with labels, n cells": (
        "import pandas; P = pandas.read_csv('chain.csv', index_col=0)",
        "ap.MDP.from_arrays(P, P.iloc[:, 0])",
    ),
    "from_function": (
        "",
        "ap.MDP.from_function(0, [1, 2], lambda s, a: [(0.2, (s * a + k) % n, k) for k in range(5)])",
    ),
    "from_gymnasium": ("P = {s: {0: [(1, (s + 1) % n, s, False)]} for s in range(n)}", "ap.from_gymnasium(P)"),
    "to_networkx": ("", "mdp.to_networkx()"),
    "classify": ("", "ap.classify(mdp).to_dict()"),
    **{f"solve {method}": ("", f"ap.solve(mdp, '{method}').bias") for method in ("auto", "vi", "rvi", "pi")},
    "solve lp, n/100 states": ("small = garnet(n // 100 + 5)", "ap.solve(small, 'lp')"),
    "solve exact, n/200 states": ("small = garnet(n // 200 + 5)", "ap.solve(small, exact=True).bias"),
    "solve in stages, 10n states": ("big = ap.load('pipeline.yaml')", "ap.solve(big, tolerance=1e-6)"),
    "solve with a constraint": ("", "ap.solve(mdp, subject_to=['reward * reward <= 0.4'])"),
    "solve with a discount": ("", "ap.solve(mdp, discount=0.99).loss"),
    "frontier": ("", "ap.frontier(mdp, 'reward * reward', tolerance=0.01)"),
    "whittle, n/100 states": ("arm = ap.load('arm.yaml')", "ap.whittle(arm, 'repair')"),
    "option_model, n states": ("q = ap.load('thumb.yaml')", "ap.option_model(q)"),
    "evaluate": ("", "ap.evaluate(mdp, 'uniform').to_dict()"),
    "evaluate two, with gaps and variances": ("", "repr(ap.evaluate(mdp, ['uniform', 'optimal']))"),
    "evaluate what a rule reaches, of 10n states": ("", "ap.evaluate('pipeline.yaml', 'order(units=9 * (stock < 5))')"),
    "sweep a rule 8 times, n states": ("", "ap.sweep('thumb.yaml', 'level', range(8), policy='fast_from')"),
    "simulate, 100n steps": ("", "ap.simulate(mdp, 'uniform', 100 * n)"),
    "save 10n of them as .csv": (PATHS, "p.save('p.csv')"),
    "plot those": (PATHS, "p.plot('p.png')"),
    "print a solution, 10n states": (SOLVED, "repr(s)"),
    "save it as .json": (SOLVED, "s.save('s.json')"),
    "save it as .csv": (SOLVED, "s.save('s.csv')"),
    "plot it": (SOLVED, "s.plot('s.png')"),
    "read a policy": ("ap.solve(mdp).save('p.json')", "ap.evaluate(mdp, 'p.json')"),
    "learn, 100n steps": ("", "ap.learn(mdp, steps=100 * n).to_dict()"),
    "learn with tiles, 100n steps": (LONG_QUEUE, "ap.learn(q, features=ap.Tiles(tiles=8), steps=100 * n)"),
    "learn on PuckWorld, 100n steps": ("", "ap.learn('puckworld', features=ap.Tiles(tiles=2), steps=100 * n)"),
    "learn on a function, 10n steps": (
        STEP,
        "ap.learn(step, actions=2, start=0.0, features=ap.Tiles(0, 1), steps=10 * n)",
    ),
    "learn with options, 100n steps": (
        "q = ap.load('thumb.yaml')",
        "ap.learn(q, 'inter-option-differential-q', steps=100 * n)",
    ),
    "plan, 100n steps": ("", "ap.plan(mdp, steps=100 * n).to_dict()"),
    "plan on a function, 10n steps": ("", "ap.plan(lambda s, a, rng: (a, 1 - s), states=2, actions=2, steps=10 * n)"),
    "Agent, n steps": ("a = ap.Agent('rvi-q', mdp)", "[a.update(s, a.act(s), 1, 0) for s in range(n)]"),
    "read_log, 100n rows": ("", "ap.read_log('log.csv')"),
}
COMMANDS = {
    "check": "check model.npz",
    "solve": "solve model.npz",
    "solve --json, 10n states": "solve rules.yaml --json",
    "solve, sweeping": "solve rules.yaml --set n={n},{n}",
    "evaluate --measure, 10n states": "evaluate rules.yaml --policy optimal --measure x",
    "evaluate, sweeping a grid": "evaluate thumb.yaml --policy fast_from --set level=1..4 --set n=5,{n}",
    "simulate, 10n steps": "simulate tandem --steps {n}0 --output steps.csv",
    "frontier": "frontier model.npz reward*reward --tolerance 0.01",
    "whittle, n/100 states": "whittle arm.yaml --active repair",
    "convert": "convert model.drn copy.csv",
    "draw, up to 40 states": "draw small.npz small.svg",
    "learn, 100n steps": "learn access_control --steps {n}00",
    "plan, 100n steps": "plan access_control --steps {n}00",
    "compare, 10n steps": "compare access_control --steps {n}0",
    "study, 200n steps": "study study.yaml --out results{unique}",
    "fit, 100n rows": "fit log.csv fitted.yaml",
    "replay, 100n rows": "replay log.csv -a differential-td --policy uniform",
}


def garnet(states: int) -> ap.MDP:
    return ap.MDP.from_pairs(*families.garnet(states, 2, 5))


def write_chain(path: Path, states: int) -> None:
    names = [f"s{state}" for state in range(states)]
    rows = np.random.default_rng(0).dirichlet(np.ones(states), states).tolist()
    lines = [["", *names], *([name, *map(repr, chances)] for name, chances in zip(names, rows, strict=True))]
    path.write_text("".join(",".join(line) + "\n" for line in lines))


def write_inputs(folder: Path, n: int) -> None:
    import pyarrow.csv

    for suffix in SUFFIXES:
        ap.save(garnet(n), folder / f"model.{suffix}")
    ap.save(garnet(max(n // 2500, 2)), folder / "small.npz")
    (folder / "rules.yaml").write_text(RULES % (10 * n))
    (folder / "thumb.yaml").write_text(RULES.replace("{n: %d}", f"{{n: {n}, level: 3}}") + RULES_OF_THUMB)
    (folder / "pipeline.yaml").write_text(PIPELINE % (10 * n))
    (folder / "arm.yaml").write_text(ARM % (n // 100 + 1, n // 100 + 1))
    ap.save(garnet(n // 10 + 5), folder / "model.xlsx")
    write_chain(folder / "chain.csv", math.isqrt(n))
    (folder / "model.prism").write_text(PRISM % (n, n))
    (folder / "study.yaml").write_text(STUDY % (10 * n))
    rng = np.random.default_rng(0)
    state, action = rng.integers(50, size=100 * n + 1), rng.integers(2, size=100 * n)
    columns = {"state": state[:-1], "action": action, "reward": rng.random(100 * n).round(4), "next_state": state[1:]}
    pyarrow.csv.write_csv(pyarrow.table(columns), folder / "log.csv", pyarrow.csv.WriteOptions(quoting_style="none"))


def time_call(name: str, n: int) -> None:
    """In a child: once on the tiny input to load the compiled code, then the timed call."""
    for size in (SIZES[1 if n > SIZES[0] else 0], n):
        os.chdir(Path.cwd().with_name(str(size)))
        names: dict[str, Any] = {"ap": ap, "garnet": garnet, "n": size, "mdp": None if "load" in name else garnet(size)}
        exec(CALLS[name][0], names)
        seconds = timed(lambda names=names: exec(CALLS[name][1], names))
    print(seconds)


def run(command: list[str], folder: Path) -> tuple[float, float, str]:
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, status
        output.seek(0)
        if status:
            raise RuntimeError(f"{command} failed")
        return seconds, megabytes(usage), output.read(100)


def measure(name: str, is_call: bool, folder: Path) -> tuple[float, float]:
    if is_call:
        _, memory, printed = run([sys.executable, __file__, "--call", name, folder.name], folder)
        return float(printed), memory
    words = COMMANDS[name].format(n=folder.name, unique=time.time_ns()).split()
    return run([sys.executable, "-m", "avgrl_plan.cli", *words], folder)[:2]


def baselines(folder: Path) -> None:
    import yaml

    imports = best_of(
        7, lambda: run([sys.executable, "-c", "import numpy, scipy.sparse.linalg, networkx, yaml, typer"], folder)
    )
    solve = best_of(7, lambda: run([sys.executable, "-m", "avgrl_plan.cli", "solve", "twoloop"], folder))
    print(f"\n`solve twoloop` takes {solve:.2f} s, {solve / imports:.2f} times as long as importing its libraries.")
    ap.save(garnet(28_000), path := folder / "ten.yaml")
    memory = run([sys.executable, "-c", "import avgrl_plan; avgrl_plan.load('ten.yaml')"], folder)[1]
    ours, theirs = best_of(2, lambda: ap.load(path)), best_of(2, lambda: yaml.load(path.read_bytes(), yaml.CSafeLoader))
    size = path.stat().st_size / 1e6
    print(
        f"A {size:.0f} MB listed file loads in {ours:.2f} s and {memory:.0f} MB, "
        f"{theirs / ours:.1f} times as fast as `CSafeLoader`."
    )


def main(words: list[str]) -> None:
    with tempfile.TemporaryDirectory() as top:
        folders = [Path(top, str(n)) for n in SIZES]
        for folder in folders:  # in children, because a child starts with its parent's peak memory
            folder.mkdir()
            run([sys.executable, __file__, "--inputs", folder.name], folder)
        for title, table in (("call", CALLS), ("command", COMMANDS)):
            header(title, *(f"n = {n:,}" for n in SIZES), "growth")
            for name in (name for name in table if not words or any(word in name for word in words)):
                if table is COMMANDS:
                    measure(name, False, folders[1])  # fills the compiler's cache
                found = [measure(name, table is CALLS, folder) for folder in folders]
                row(
                    name,
                    *(f"{seconds:.3f} s, {memory:.0f} MB" for seconds, memory in found),
                    f"{found[2][0] / found[1][0]:.1f}",
                )
        baselines(folders[0])


if __name__ == "__main__":
    warnings.simplefilter("ignore", ap.ModelWarning)
    if sys.argv[1:2] == ["--call"]:
        time_call(sys.argv[2], int(sys.argv[3]))
    elif sys.argv[1:2] == ["--inputs"]:
        write_inputs(Path.cwd(), int(sys.argv[2]))
    else:
        main(sys.argv[1:])
