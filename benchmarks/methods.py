"""`auto` against the better of `rvi` and `pi`, and the time that models take when they need long floats.

python benchmarks/methods.py [families] [ordinary] [long]
"""

from __future__ import annotations

import statistics
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import families
from measuring import afresh, header, row, timed
from peers import TOLERANCE

import avgrl_plan as ap
from avgrl_plan.support import progress
from avgrl_plan.support.jit import compiling

TESTS = Path(__file__).parent.parent / "tests"
sys.path.append(str(TESTS / "helpers"))
import ordinary  # noqa: E402

MODELS_OF_A_KIND = 10
REPEATED_BELOW = 1.0  # seconds


def seconds(mdp: ap.MDP, method: str, limit: float) -> float:
    """The best of three, or infinity if the method fails or overruns `limit`."""
    best = float("inf")
    for _ in range(3):
        started = time.perf_counter()

        def stop_when_late(activity: str, fraction: float | None, started: float = started) -> None:
            if time.perf_counter() - started > limit:
                raise ap.NotConverged("too slow")

        try:
            with progress.watching(stop_when_late):
                best = min(best, timed(partial(ap.solve, afresh(mdp), method, TOLERANCE)))
        except ap.NotConverged:
            break
        if best > REPEATED_BELOW:
            break
    return best


def race(mdp: ap.MDP) -> tuple[float, float]:
    """The time of `auto`, and that of its better rival, which counts as at most twice as long."""
    ours = seconds(mdp, "auto", float("inf"))
    return ours, min(2 * ours, *(seconds(mdp, method, 2 * ours + 0.05) for method in ("rvi", "pi")))


def summarise(name: str, times: list[tuple[float, float]]) -> None:
    ratios = [ours / theirs for ours, theirs in times]
    lost = max(ours - theirs for ours, theirs in times)
    row(name, str(len(times)), f"{statistics.median(ratios):.2f}", f"{max(ratios):.2f}", f"{1000 * max(lost, 0):.0f}")


def long_floats() -> None:
    header("model", "states", "bits", "solve and bias, s")
    for name, parameters in (("bistable", {"n": 5000}), ("congested", {"n": 5000}), ("aloha", {"n": 5000})):
        report_long(name, ap.load(TESTS / "data" / "awkward" / f"{name}.yaml", parameters))
    for seed in (69, 80, 14):
        report_long(*ordinary.model(seed))


def report_long(name: str, mdp: ap.MDP) -> None:
    started = time.perf_counter()
    solution = ap.solve(mdp)
    states = len(solution.bias)
    bits = solution.counts.bits or sys.float_info.mant_dig
    row(name, f"{states:,}", f"{bits:,}", f"{time.perf_counter() - started:.1f}")


def main() -> None:
    suites = sys.argv[1:] or ["families", "ordinary", "long"]
    header("auto over its better rival", "models", "median", "worst", "most lost, ms")
    if "families" in suites:
        builders = (families.STANDARD | families.FURTHER).values()
        summarise("the families above", [race(ap.MDP.from_pairs(*build())) for build in builders])
    if "ordinary" in suites:
        by_kind = defaultdict(list)
        for seed in range(1000, 1000 + MODELS_OF_A_KIND * len(ordinary.FAMILIES)):
            kind, mdp = ordinary.model(seed)
            by_kind[kind].append(race(mdp))
        for kind, times in by_kind.items():
            summarise(kind.replace("_", " "), times)
    if "long" in suites:
        long_floats()


if __name__ == "__main__":
    with compiling(always=True):
        main()
