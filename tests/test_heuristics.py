"""Each guess that only saves time, held by a count of work on a model that needs it: with the guess, and without."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import ordinary
import pytest
from models import regular
from test_awkward_models import awkward
from test_exact_shapes import queue

import avgrl_plan as ap
from avgrl_plan import progress
from avgrl_plan.bellman import chain_solver, elimination, sweeps
from avgrl_plan.bellman.chain_solver import ChainSolver, Rung
from avgrl_plan.exact import adaptive, evaluator, history, ledger, shortcuts, stopping, tie_breaking, unichain_policy

REPORTS = {
    "rounds": "policy iteration, round",
    "Krylov steps": "Krylov",
    "tie rounds": "breaking ties",
    "long steps": "bits",
}


def work(mdp, tolerance):
    counts = Counter()
    with progress.watching(lambda text, _: counts.update(name for name, words in REPORTS.items() if words in text)):
        solution = ap.solve(mdp, tolerance=tolerance)
    counts["eliminations"] = sum(map(int, re.findall(r"(\d+) by elimination", solution.steps)))
    return counts, solution


def seeded(seed):
    return lambda: ordinary.model(seed)[1]


def maze(side=200):
    """Random walls, and a far corner that pays 1 and sends the walker home."""
    rng, cells = np.random.default_rng(0), np.arange(side * side).reshape(side, side)
    south, east = rng.random((2, side, side)) > 0.3
    south[:, -1] = east[-1] = True
    east |= ~south
    steps = np.repeat(cells[None], 4, axis=0)
    steps[0, :-1] += side * south[:-1]
    steps[1, 1:] -= side * south[:-1]
    steps[2, :, :-1] += east[:, :-1]
    steps[3, :, 1:] -= east[:, :-1]
    steps[:, -1, -1] = 0
    return regular(
        steps.reshape(4, -1).T[:, None], 0.025 + 0.9 * np.eye(4), (cells.reshape(-1, 1) == cells.max()) * 1.0
    )


def river(states=300):
    n = np.arange(states)
    rewards = np.column_stack([0.005 * (n == 0), n == n[-1]])
    return regular((n[:, None, None] + [-1, 0, 1]).clip(0, n[-1]), [[1, 0, 0], [0.1, 0.3, 0.6]], rewards)


def corridor(states=3000):
    """Going back to the start pays at once, and going on pays more, but only at the far end."""
    n = np.arange(states)
    rewards = np.column_stack([0.5 + n / states, (n == n[-1]) * 2 * states])
    return regular(np.column_stack([0 * n, (n + 1) % states])[..., None], 1.0, rewards)


def walk_or_stay(states=600):
    """The region in which walking is best grows by one state a round."""
    n = np.arange(states)
    inner = (n > 0) & (n < n[-1])
    to = np.stack([np.column_stack([n, n]), np.column_stack([n - inner, n + inner])], axis=1)
    return regular(to, 0.5, np.column_stack([np.where(inner, 0.1, n > 0), 0 * n]))


def trapping_queue(places=3000):
    return queue(places, 0.3, [0.2, 0.6], lambda n, speed: n / places + 0.5 * (speed > 0.5))


def sensors(oldest, success):
    """Poll one of three sensors, whose readings otherwise age."""

    def build():
        ages, at = ordinary.grid_of(oldest, oldest, oldest)
        heard = np.column_stack([at(*((ages + 1) * (1 - row[:, None]))) for row in np.eye(3, dtype=int)])
        to = np.stack(np.broadcast_arrays(heard, at(*(ages + 1))[:, None]), axis=2)
        heard_from = success + np.array([0, -0.05, 0.04])
        return ordinary.discrete(to, np.column_stack([heard_from, 1 - heard_from]), -ages.sum(axis=0)[:, None])

    return build


def two_sides(size=3000):
    """Each move goes to a random state on the other side, so every policy has period 2."""
    rng, other_side = np.random.default_rng(0), np.repeat([size, 0], size)
    to = other_side[:, None, None] + rng.integers(size, size=(2 * size, 5, 3))
    return regular(to, rng.dirichlet(np.ones(3), (2 * size, 5)), rng.random((2 * size, 5)))


def skip_opening(evaluator, tolerance, bounds):
    return bounds


def nothing(*arguments):
    return None


class Case(NamedTuple):
    model: Callable
    counted: str
    most: int
    switch_off: tuple  # the arguments of `monkeypatch.setattr`
    tolerance: float | None = 1e-6


HEURISTICS = {
    "open with value iteration": Case(sensors(20, 0.95), "rounds", 0, (adaptive, "FEW_ACTIONS", 0)),
    "sweep past a silly first policy": Case(
        sensors(40, 0.6), "eliminations", 0, (adaptive, "_modified_policy_iteration", skip_opening)
    ),
    "undo a fruitless opening": Case(seeded(72), "rounds", 20, (ledger.Ledger, "has_gained", True)),
    "damp sweeps": Case(two_sides, "Krylov steps", 0, (sweeps, "DAMPING", 1.0)),
    "eliminate a band at once": Case(seeded(33), "rounds", 3, (chain_solver, "NARROW_BAND", 0)),
    "evaluate roughly": Case(
        lambda: awkward("crisscross", B=15), "Krylov steps", 200, (history.History, "leeway", nothing)
    ),
    "discount a lone reward": Case(maze, "Krylov steps", 120, (history, "_unevenness", history.span)),
    "dissect when rough evaluations mislead": Case(
        seeded(74), "Krylov steps", 600, (evaluator.Evaluator, "dissect_if_cheaper", nothing)
    ),
    "head for rewards": Case(river, "rounds", 3, (adaptive, "head_for_rewards", nothing)),
    "look ahead": Case(corridor, "rounds", 14, (shortcuts.LookAhead, "sweep", nothing)),
    "leap": Case(walk_or_stay, "rounds", 100, (shortcuts, "MOST_LEAPS", 0)),
    "drain wells": Case(trapping_queue, "long steps", 0, (unichain_policy.UnichainPolicy, "_drain_wells", nothing)),
    "move the reference": Case(
        river, "long steps", 0, (elimination.Factors, "rarely_returns", lambda _: np.zeros(1, bool))
    ),
    "leave finished blocks": Case(
        seeded(21), "rounds", 60, (adaptive, "_is_mostly_closed", lambda _, bounds: bounds.closed)
    ),
    "let slow blocks wait": Case(seeded(98), "eliminations", 2, (evaluator, "MOST_STATES", 1), None),
    "give up floats early": Case(seeded(3), "rounds", 80, (history, "SETBACKS", 1000), None),
    "pin nodes that are settled": Case(seeded(58), "long steps", 0, (stopping, "PINNED", -1), None),
    "look ahead among ties": Case(seeded(97), "tie rounds", 25, (tie_breaking, "PLAIN_ROUNDS", 1000), None),
}


@pytest.mark.parametrize("name", HEURISTICS)
def test_heuristic_saves_work(name, monkeypatch):
    build, counted, most, switch, tolerance = HEURISTICS[name]
    mdp = build()
    with_it, solution = work(mdp, tolerance)
    monkeypatch.setattr(*switch)
    without_it, other = work(mdp, tolerance)
    assert with_it[counted] <= most < without_it[counted]
    assert solution.gain == pytest.approx(other.gain, rel=1e-8, abs=tolerance or 1e-12)


def test_evaluation_comes_back_down_after_an_awkward_policy(monkeypatch):
    def climb_at_once(evaluator, tolerance, bounds):
        evaluator.solver.rung = Rung.MULTILEVEL

    monkeypatch.setattr(adaptive, "_modified_policy_iteration", climb_at_once)
    mdp = awkward("lost_sales")
    with_it = work(mdp, 1e-6)[0]["Krylov steps"]
    monkeypatch.setattr(ChainSolver, "descend", nothing)
    assert with_it < work(mdp, 1e-6)[0]["Krylov steps"] / 2


def test_a_dear_dissection_is_left_again(monkeypatch):
    monkeypatch.setattr(chain_solver, "first_rung", lambda moves: Rung.DISSECTION)
    counts = work(awkward("crisscross", B=15), 1e-6)[0]
    assert 1 <= counts["eliminations"] <= 2 < counts["rounds"] / 3
