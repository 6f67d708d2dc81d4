"""Models from the arrays that programs hold."""

import numpy as np
import pytest
from samples import P, R, gain
from scipy import sparse

import avgrl_plan as ap


def test_from_arrays():
    by_transition = np.repeat(R.T[..., None], 3, axis=2)
    for p, r in ((P, R), (list(map(sparse.csr_matrix, P)), R), (P, by_transition), (P.tolist(), R.T), (P, [0, 0, 4])):
        assert gain(ap.MDP.from_arrays(p, r)) == pytest.approx(3.24)
    named = ap.MDP.from_arrays(P, cost=-R, states="abc", actions=["wait", "cut"], duration=2)
    assert (gain(named), ap.solve(named).action("c")) == (pytest.approx(-1.62), "wait")


def test_unavailable_actions():
    no_row, no_reward = P.copy(), R.copy()
    no_row[0, 2], no_reward[2, 0] = 0, -np.inf
    for mdp in (ap.MDP.from_arrays(no_row, R), ap.MDP.from_arrays(P, no_reward)):
        assert mdp.actions(2) == ["1"] and gain(mdp) == pytest.approx(2 * 0.81 / 2.71)


def test_the_model_does_not_share_its_arrays():
    matrix, reward = sparse.csr_array(np.eye(2)), np.ones(2)
    mdp = ap.MDP.from_pairs([0, 1, 2], matrix, reward)
    matrix.data[:], matrix.indices[:], reward[:] = 7, 0, 7
    assert (mdp.P.toarray() == np.eye(2)).all() and list(mdp.reward) == [1, 1]


@pytest.mark.parametrize(
    ("p", "r", "cause"),
    [
        (P * 0.9, R, "state '0', action '0': probabilities sum to 0.9"),
        (np.where(P == 0.1, np.nan, P), R, "not a number"),
        (P, R * np.nan, "reward must be a number"),
        (P, np.zeros((4, 2)), r"shape \(4, 2\)"),
        (P[:, :2], R, "square"),
        (P * 0, R, "has no action"),
        ("text", R, "not an array"),
    ],
)
def test_bad_arrays(p, r, cause):
    with pytest.raises(ap.ModelError, match=cause):
        ap.MDP.from_arrays(p, r)
