"""Models in stages, from file to answer at 1e-6, and the speed and memory of expanding rules.

    python benchmarks/large.py [--quick] [--by-hand SCRIPT] [--mdpax PYTHON]

SCRIPT solves the published models with stages written by hand: it takes a model's name and its parameters.
PYTHON is an interpreter that has mdpax. Each timing is of a fresh process, so it includes the imports.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from measuring import header, megabytes, row

MODELS = Path(__file__).parent / "models"
HENDRIX = {"life": 2, "most_a": 10, "most_b": 10, "mean_a": 5, "mean_b": 5}
PUBLISHED = [
    ("lost_sales", {"lead": 4}),
    ("lost_sales", {"lead": 6}),
    ("lost_sales", {"lead": 7}),
    ("perishable", HENDRIX),
    ("perishable", HENDRIX | {"life": 3, "most_a": 20, "most_b": 4, "mean_a": 7, "mean_b": 3}),
    ("components", {"count": 8}),
]
LARGEST = ("perishable", HENDRIX | {"life": 3, "most_a": 15, "most_b": 15})
EXPANDED = [("lost_sales", {"lead": 5}), ("perishable", {"most_a": 8, "most_b": 8}), ("components", {"count": 6})]

SOLVE = """
import json, sys, avgrl_plan as ap
solution = ap.solve(ap.load(sys.argv[1], json.loads(sys.argv[2])), tolerance=1e-6)
print(json.dumps([len(solution.gain), solution.start_gain, solution.counts.staged_sweeps]))
"""
EXPAND = """
import json, sys, time, avgrl_plan as ap
from measuring import megabytes
mdp = ap.load(sys.argv[1], json.loads(sys.argv[2]))
before, started = megabytes(), time.perf_counter()
transitions, amounts = mdp.transitions, mdp.payments()
seconds, growth = time.perf_counter() - started, megabytes() - before
held = sum(array.nbytes for array in (*transitions, amounts.by_pair, amounts.by_outcome) if array is not None)
print(json.dumps([transitions.size, seconds, growth / (held / 1e6)]))
"""
MDPAX = """
import jax
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")
from mdpax.problems.perishable_inventory.hendrix_two_product import HendrixTwoProductPerishable
from mdpax.solvers.relative_value_iteration import RelativeValueIteration
print(RelativeValueIteration(problem=HendrixTwoProductPerishable(), epsilon=1e-6, verbose=0).solve().info.gain)
"""


class Finished(NamedTuple):
    output: str
    seconds: float
    megabytes: float


def run(*command: object) -> Finished:
    started = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parent)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return Finished(output, time.perf_counter() - started, megabytes(usage))


def solved(model: object, parameters: dict[str, int]) -> tuple[Finished, list[str]]:
    ours = run(sys.executable, "-c", SOLVE, model, json.dumps(parameters))
    states, gain, sweeps = json.loads(ours.output)
    return ours, [f"{states:,}", f"{gain:.6f}", str(sweeps), f"{ours.seconds:.1f}", f"{ours.megabytes / 1000:.2f}"]


def label(name: str, parameters: dict[str, int]) -> str:
    return ", ".join(
        [f"`{name}`", *(f"{key} {value}" for key, value in parameters.items() if HENDRIX.get(key) != value)]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="leave out the 16.8 million states")
    parser.add_argument("--by-hand", type=Path, metavar="SCRIPT")
    parser.add_argument("--mdpax", metavar="PYTHON")
    options = parser.parse_args()
    for name in ("lost_sales", "perishable", MODELS / "joint_replenishment.yaml"):
        solved(name, {})  # so that numba's cache is warm

    header("model", "states", "gain", "sweeps", "seconds", "GB", "by hand, seconds", "ours over that")
    for name, parameters in PUBLISHED if options.quick else [*PUBLISHED, LARGEST]:
        ours, cells = solved(name, parameters)
        hand = options.by_hand and run(sys.executable, options.by_hand.resolve(), name, *parameters.values())
        row(
            label(name, parameters),
            *cells,
            *([f"{hand.seconds:.1f}", f"{ours.seconds / hand.seconds:.2f}"] if hand else ["", ""]),
        )

    header("model", "states", "gain", "sweeps", "seconds", "GB")
    for path in sorted(MODELS.glob("*.yaml")):
        row(f"`{path.stem}`", *solved(path, {})[1])

    header("expanding", "transitions", "million a second", "memory over the table's")
    for name, parameters in EXPANDED:
        size, seconds, memory = json.loads(run(sys.executable, "-c", EXPAND, name, json.dumps(parameters)).output)
        row(label(name, parameters), f"{size:,}", f"{size / seconds / 1e6:.0f}", f"{memory:.2f}")

    if options.mdpax:
        ours, theirs = solved("perishable", {})[0], run(options.mdpax, "-c", MDPAX)
        ratio = theirs.seconds / ours.seconds
        print(f"\nmdpax: gain {float(theirs.output):.6f} in {theirs.seconds:.1f} s, {ratio:.0f} times as long")


if __name__ == "__main__":
    main()
