"""Gymnasium's tables."""

import pytest
from samples import gain

import avgrl_plan as ap


def test_gymnasium_table():
    table = {
        "A": {0: [(0.5, "B", 0, False)] * 2},
        "B": {0: [(1, "goal", 1, True)]},
        "goal": {0: [(1, "goal", 0, True)]},
    }
    assert gain(ap.from_gymnasium(table, "restart")) == pytest.approx(0.5)
    assert gain(ap.from_gymnasium(table, "absorb")) == 0
    with pytest.raises(ap.ModelError, match="restart or absorb"):
        ap.from_gymnasium(table)


def test_gymnasium_environment():
    lake = ap.load("gym:FrozenLake-v1", {"is_slippery": False}, terminal="restart")
    assert gain(lake) == pytest.approx(1 / 6)
    with pytest.raises(ap.ModelError, match="no environment"):
        ap.load("gym:os:Anything-v0")
