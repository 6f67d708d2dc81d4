"""Files stored in each format version keep opening. Add a folder for a new version; never edit an old one."""

import shutil
from pathlib import Path

import pytest

import avgrl_plan as ap

FIRST = Path(__file__).parent / "stored" / "1"
GAINS = {"machine": 19 / 9, "machine_sparse": 19 / 9, "replacement": 87 / 19, "rules": 2.1515151515}


@pytest.mark.parametrize(
    "path",
    sorted(p for p in FIRST.iterdir() if p.stem in GAINS and p.suffix not in (".lab", ".trew")),
    ids=lambda p: p.name,
)
def test_models(path):
    assert ap.solve(ap.load(path)).start_gain == pytest.approx(GAINS[path.stem])


@pytest.mark.parametrize(
    ("policy", "gain"), [("mixed", 27 / 17), (FIRST / "solution.json", 19 / 9), (FIRST / "solution.csv", 19 / 9)]
)
def test_policies(policy, gain):
    assert ap.evaluate(ap.load(FIRST / "machine.yaml"), policy).start_gain == pytest.approx(gain)


def test_a_stored_study_is_still_known_as_the_same(tmp_path):
    folder = shutil.copytree(FIRST / "study", tmp_path / "study")
    assert ap.study(folder / "spec.yaml", folder).columns() == ap.load_study(FIRST / "study").columns()


def test_study():
    study = ap.load_study(FIRST / "study")
    assert study.columns()["alpha"] == [0.1, 0.1, 0.2, 0.2] and study.metrics["mean_reward"].shape == (2, 2)
    assert len(study.curves()["step"]) == 22
