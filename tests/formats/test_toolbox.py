"""Arrays in .npz and .mat files."""

import numpy as np
import pytest
from samples import P, R, gain, round_trip
from scipy import io

import avgrl_plan as ap
from avgrl_plan.formats import npz


def test_sparse_npz(tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "DENSE_ENTRIES", 0)
    mdp = ap.load("access_control")
    back = round_trip(mdp, tmp_path / "model.npz")
    assert (
        back.states == mdp.states
        and list(back.outcome_rewards()) == list(mdp.outcome_rewards())
        and gain(back) == pytest.approx(gain(mdp))
    )


def test_axis_orders(tmp_path):
    np.savez(tmp_path / "python.npz", P=P, R=R)
    np.savez(tmp_path / "quantecon.npz", Q=P.transpose(1, 0, 2), R=R)
    np.savez(
        tmp_path / "pairs.npz", Q=P.reshape(6, 3), R=R.T.ravel(), s_indices=[0, 1, 2] * 2, a_indices=[0, 0, 0, 1, 1, 1]
    )
    io.savemat(tmp_path / "matlab.mat", {"P": P.transpose(1, 2, 0), "R": R})
    assert [gain(ap.load(path)) for path in tmp_path.iterdir()] == pytest.approx([3.24] * 4)
    assert gain(ap.load(tmp_path / "python.npz", minimize=True)) == 0
    np.savez(tmp_path / "cube.npz", P=P[[0, 1, 1]].transpose(1, 0, 2), R=R[:, [0, 1, 1]])
    with pytest.raises(ap.ModelError, match="give --axes"):
        ap.load(tmp_path / "cube.npz")
    assert gain(ap.load(tmp_path / "cube.npz", axes="sas")) == pytest.approx(3.24)


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "model.npz", P=np.array([{}], object), R=R)
    with pytest.raises(ap.ModelError, match="allow_pickle"):
        ap.load(tmp_path / "model.npz")
