"""Sweeps on a cluster, and each way in which a cluster can fail."""

import json
import os
import subprocess
import sys
import threading
import time

import pytest
from distributed import Client

import avgrl_plan as ap
from avgrl_plan.support import cluster


class Local:
    """A scheduler that cannot import the package, and workers in a folder of their own."""

    def __init__(self, folder):
        self._folder, self.processes = folder, []
        (folder / "lacking").mkdir(parents=True)
        (folder / "lacking" / "avgrl_plan.py").write_text("raise ModuleNotFoundError('no avgrl_plan')")
        contact = folder / "scheduler.json"
        self._start(False, "scheduler", "--port", "0", "--scheduler-file", str(contact))
        while not (contact.exists() and contact.read_text().endswith("}")):
            time.sleep(0.1)
        self.address = json.loads(contact.read_text())["address"]

    def _start(self, has_package, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        environment = os.environ | ({} if has_package else {"PYTHONPATH": str(self._folder / "lacking")})
        self.processes.append(subprocess.Popen(command, cwd=self._folder, env=environment, stderr=subprocess.DEVNULL))

    def add_worker(self, has_package=True):
        self._start(has_package, "worker", self.address, "--nthreads", "1", "--no-nanny")
        with Client(self.address) as client:
            client.wait_for_workers(1, timeout=120)

    def sleep_while(self, accident):
        threading.Timer(1, accident).start()
        return list(cluster.Cluster(self.address).run(lambda _, seconds: time.sleep(seconds), None, [600]))


@pytest.fixture
def local(tmp_path):
    local = Local(tmp_path / "elsewhere")
    yield local
    for process in local.processes:
        process.kill()
        process.wait()


def test_a_sweep_takes_its_files_along_and_the_last_worker_is_missed(local, write, monkeypatch, tmp_path, caplog):
    monkeypatch.chdir(tmp_path)
    write("parameters: {n: 3}\nvariables: {x: 0..n}\nactions: {go: {for: {to: 0..n}, reward: x, next: {x: to}}}")
    write("- do: go(to=min(k, n))", "rule.yaml")
    local.add_worker()
    assert ap.sweep("model.yaml", {"n": [2, 5]}, scheduler=local.address).gain == [2, 5]
    swept = ap.sweep("model.yaml", {"k": [1, 9]}, policy="rule.yaml", scheduler=local.address)
    assert swept.columns()["gap"] == [2, 0] and swept.policies == ["rule.yaml"] * 2

    monkeypatch.setattr(cluster, "REPLACING_SECONDS", 1)
    monkeypatch.setattr(cluster, "LOOKING_SECONDS", 0.3)
    with pytest.raises(ap.Error, match="has had no worker for 1 seconds"):
        local.sleep_while(local.processes[1].kill)
    assert "has no worker; waiting" in caplog.text


def test_a_worker_without_the_package_and_a_lost_scheduler(local, cli):
    local.add_worker(has_package=False)
    done = cli("solve", "inventory", "--set", "capacity=3,4", "--scheduler", local.address)
    assert done.returncode == 1 and "install avgrl-plan" in done.stderr and "Traceback" not in done.stderr
    local.processes[1].kill()
    threading.Timer(4, local.processes[0].kill).start()
    done = cli("study", "divergence", "--out", "out", "--scheduler", local.address)
    assert "scheduler" in done.stderr and "Traceback" not in done.stderr and done.returncode
