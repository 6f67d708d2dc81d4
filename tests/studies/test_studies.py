import csv
import json
import subprocess
import sys
import threading
import time

import pytest

import avgrl_plan as ap
from avgrl_plan.formats.bundled import bundled
from avgrl_plan.studies.spec import Spec
from avgrl_plan.support import progress

SPEC = """
name: A $tudy of [things]
model: machine
steps: 20000
runs: 3
seed: 7
metrics: [gain, policy_gain]
grid:
  alpha: [0.01, 1/10]
methods:
  - {algorithm: differential-q, eta: [0.5, 1]}
  - {algorithm: rvi-q, mode: plan, reference: pairs}
"""


def test_a_study_equals_its_calls(write, tmp_path):
    result = ap.study(write(SPEC, "study.yaml"), tmp_path / "out")
    with open(tmp_path / "out" / "runs.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 30 and rows[-1]["reference"] == "broken/repair"
    direct = ap.learn(ap.load("machine"), steps=20_000, runs=3, seed=7, alpha=0.01, eta=1)
    assert [float(row["gain"]) for row in rows[3:6]] == list(direct.gain) == list(result.metrics["gain"][1])
    manifest = json.loads((tmp_path / "out" / "study.json").read_text())
    assert (manifest["seed"], manifest["version"]) == (7, ap.__version__)
    assert {"spec.yaml", "summary.csv", "curves.csv", "curves.png", "sensitivity.pdf"} <= {
        path.name for path in result.folder.iterdir()
    }
    assert ap.load_study(tmp_path / "out").to_dict() == result.to_dict()


def test_an_interrupted_study_resumes(write, tmp_path):
    def interrupt(activity, fraction):
        if "4 of" in activity:
            raise KeyboardInterrupt

    spec = write(SPEC, "study.yaml")
    with pytest.raises(KeyboardInterrupt), progress.watching(interrupt):
        ap.study(spec, tmp_path / "out")
    saved = {path: path.stat().st_ino for path in (tmp_path / "out" / "cells").iterdir()}
    with pytest.raises(ap.ModelError, match="6 cells are not finished"):
        ap.load_study(tmp_path / "out")
    assert ap.study(spec, tmp_path / "out").columns() == ap.study(spec, tmp_path / "whole", workers=1).columns()
    assert len(saved) == 4 and all(path.stat().st_ino == inode for path, inode in saved.items())


def test_other_folders_are_never_overwritten(write, tmp_path):
    model = write(bundled()["machine"].read_text())
    spec = write(SPEC.replace("machine", "model.yaml"), "study.yaml")
    ap.study(spec, tmp_path / "out")
    before = (tmp_path / "out" / "runs.csv").read_bytes()
    model.write_text(model.read_text().replace("reward: 3", "reward: 4"))
    for folder, message in ((tmp_path / "out", "a different study"), (tmp_path, "not empty")):
        with pytest.raises(ap.ModelError, match=message):
            ap.study(spec, folder)
    assert (tmp_path / "out" / "runs.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("eta:", "etta:", ":10: differential-q has no setting 'etta'"),
        ("[gain,", "[gian,", ":6: unknown metric"),
        ("0.01", "-1", "alpha must be"),
    ],
)
def test_mistakes_show_before_any_work(write, tmp_path, old, new, message):
    with pytest.raises(ap.ModelError, match=message):
        ap.study(write(SPEC.replace(old, new), "study.yaml"), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_bundled_studies():
    assert {name: len(Spec(name).cells) for name in bundled("studies")} == {
        "boyan": 15,
        "centering": 26,
        "control": 475,
        "divergence": 2,
        "four_rooms": 24,
        "prediction": 75,
        "puckworld": 30,
        "regret": 6,
        "two_states": 6,
    }


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_cluster_that_loses_a_worker(write, tmp_path):
    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        processes.append(subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL))

    def kill_one_midway():
        wait_for(lambda: len(list((tmp_path / "remote").glob("cells/*.json"))) >= 2)
        processes[1].kill()
        finished_by_then.extend((tmp_path / "remote").glob("cells/*.json"))

    (elsewhere := tmp_path / "elsewhere").mkdir()
    processes, finished_by_then, contact = [], [], tmp_path / "scheduler.json"
    spec = write(SPEC.replace("20000", "6000000"), "study.yaml")
    local = ap.study(spec, tmp_path / "local")
    try:
        start("scheduler", "--port", "0", "--scheduler-file", str(contact))
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        (killer := threading.Thread(target=kill_one_midway)).start()
        remote = ap.study(spec, tmp_path / "remote", scheduler=address)
        killer.join()
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert 2 <= len(finished_by_then) < 10
    assert (remote.folder / "runs.csv").read_bytes() == (local.folder / "runs.csv").read_bytes()
