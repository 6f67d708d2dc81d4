import csv
import json
import os
import pty
import resource
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from models import listed

COMMAND = [sys.executable, "-m", "avgrl_plan.cli"]
AWKWARD = ["=1+1", "[bold]", "$x$", 'a"b', "\\N", "\x1b[31m"]


def document(result, status=0):
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def awkward(write):
    states = {
        name: {name: {"to": after, "reward": i}}
        for i, (name, after) in enumerate(zip(AWKWARD, AWKWARD[1:] + AWKWARD[:1]))
    }
    return write(json.dumps({"name": "$\\frac{$", "states": states}), "awkward.json")


def test_solve(cli, tmp_path):
    assert "gain    0.4  (reward per step)" in cli("solve", "twoloop").stdout
    found = document(cli("solve", "replacement", "--json", "--method", "rvi", "-o", "all.json"))
    assert (found["objective"], found["method"], found["states"]["old"]["action"]) == ("cost", "rvi", "replace")
    assert found["bounds"][0] <= 87 / 19 <= found["bounds"][1] and found == json.loads(
        (tmp_path / "all.json").read_text()
    )
    assert document(cli("evaluate", "replacement", "--policy", "all.json", "--json"))["gain"] == pytest.approx(87 / 19)


def test_exact(cli):
    found = document(cli("solve", "twoloop", "--exact", "--json"))
    assert (found["gain"], found["bounds"], found["states"]["1"]["bias"]) == ("2/5", ["2/5", "2/5"], "-12/5")


def test_sweep(cli, tmp_path):
    found = document(
        cli("solve", "service_rate", "--set", "arrival=0,1", "--set", "size=50", "--plot", "sweep.pdf", "--json")
    )
    assert [(row["value"], row["gain"]) for row in found["results"]] == [
        (0, pytest.approx(0.5)),
        (1, pytest.approx(2.1515151515)),
    ]
    assert (tmp_path / "sweep.pdf").read_bytes().startswith(b"%PDF")


def test_check(cli):
    assert document(cli("check", "transient", "--json", "--require", "weakly-communicating"))["transient"] == ["0"]
    refused = cli("check", "twoloop", "--require", "recurrent")
    assert refused.returncode == 1 and "not recurrent" in refused.stderr


def test_evaluate(cli):
    found = document(cli("evaluate", "service_rate", "--policy", "optimal", "--measure", "queue == 0", "--json"))
    assert (
        found["measures"]["queue == 0"]
        == pytest.approx(found["states"]["queue=0"]["frequency"])
        == pytest.approx(6 / 11)
    )


def test_learners(cli, tmp_path):
    found = document(
        cli("learn", "twoloop", "--steps", "5e3", "--runs", 2, "--alpha", 0.3, "--json", "--plot", "runs.png")
    )
    assert [run["policy_gain"] for run in found["runs"]] == pytest.approx([found["exact_gain"]] * 2)
    assert (tmp_path / "runs.png").read_bytes().startswith(b"\x89PNG")
    diverged = document(cli("plan", "twoloop", "--alpha", 5, "--steps", 5000, "--json"), status=1)
    assert diverged["runs"][0]["gain"] is None and diverged["runs"][0]["diverged"]
    compared = document(cli("compare", "machine", "--only", "pi,rvi-q", "--steps", 2000, "--json", "--plot", "all.svg"))
    assert [(row["name"], row["kind"]) for row in compared["methods"]] == [
        ("pi", "exact"),
        ("rvi-q", "planning"),
        ("rvi-q", "learning"),
    ]


def test_logs(cli, write):
    write("state,action,reward,next_state\na,x,1,b\nb,x,3,a\na,y,0,a\n", "log.csv")
    assert document(cli("fit", "log.csv", "fitted.yaml", "--json"))["uncovered"] == [["b", "y"]]
    assert document(cli("solve", "fitted.yaml", "--json"))["gain"] == pytest.approx(2)
    assert document(cli("replay", "log.csv", "--passes", 2000, "--json"))["runs"][0]["gain"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("solve bad.yaml", 2, "bad.yaml:3: state 'A', action 'x': probabilities sum to 0.999"),
        ("solve twolop", 2, "did you mean 'twoloop'"),
        ("solve twoloop --tolerance -1", 2, "must be a positive number"),
        ("solve twoloop --minimize", 2, "the file itself says"),
        ("solve twoloop -o nowhere/x.json", 2, "does not exist"),
        ("convert slow.yaml slow.yaml", 2, "would be overwritten"),
        ("solve slow.yaml --method vi", 1, "use method 'auto'"),
        ("learn multichain", 1, "differs by state"),
        ("draw tandem x.svg", 1, "make it smaller"),
    ],
)
def test_failures(cli, write, arguments, status, message):
    write(listed("A x A 0.333 0; A x A 0.333 0; A x A 0.333 0"), "bad.yaml")
    write(listed("A x A 1 0; A x B 1e-9 0; B x B 1 1; B x A 1e-9 1"), "slow.yaml")
    result = cli(*arguments.split())
    assert (
        (result.returncode, result.stdout) == (status, "")
        and message in result.stderr
        and "Traceback" not in result.stderr
    )


def test_names_stay_text(cli, awkward, tmp_path):
    report = cli("solve", awkward, "-o", "out.csv", "--plot", "map.svg").stdout
    assert all(name in report for name in AWKWARD[:-1]) and "\x1b" not in report
    with open(tmp_path / "out.csv", newline="") as file:
        assert [row["state"] for row in csv.DictReader(file)] == ["'=1+1", *AWKWARD[1:]]
    assert document(cli("evaluate", awkward, "--policy", "out.csv", "--json"))["gain"] == pytest.approx(2.5)
    assert cli("draw", awkward, "graph.svg").returncode == cli("draw", awkward, "graph.dot").returncode == 0
    for figure in ("graph.svg", "map.svg"):
        assert set(AWKWARD[:-1]) <= set(ElementTree.parse(tmp_path / figure).getroot().itertext())
    assert all(label in (tmp_path / "graph.dot").read_text() for label in ('label="a\\"b"', 'label="\\\\N"'))


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        ("--help", "numpy scipy networkx numba matplotlib"),
        ("solve twoloop", "numba matplotlib avgrl_plan.language.reading.rules"),
    ],
)
def test_start_up_imports(arguments, absent):
    log = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments.split()], capture_output=True, text=True
    )
    assert log.returncode == 0 and not {line.split()[-1] for line in log.stderr.splitlines()} & set(absent.split())


def test_progress_on_a_terminal_and_ctrl_c(tmp_path):
    screen, terminal = pty.openpty()
    arguments = ["learn", "machine", "--steps", "1e11", "--runs", "2", "-o", "out.json"]
    with subprocess.Popen(
        COMMAND + arguments, cwd=tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        while shown.count(b"differential-q") <= shown.count(b"compiling differential-q"):
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and not list(tmp_path.iterdir())


def test_closed_pipe(tmp_path):
    arguments = ["solve", "twoloop", "--plot", tmp_path / "policy.png"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert (tmp_path / "policy.png").exists()


def test_full_disk_keeps_the_old_file(cli, tmp_path):
    (tmp_path / "out.csv").write_text("precious")
    result = cli(
        "solve", "twoloop", "-o", "out.csv", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
    )
    assert result.returncode == 2 and "out.csv: cannot write" in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "precious")]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_standard_output():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*COMMAND, "solve", "twoloop"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (2, "cannot write the output: No space left on device\n")


def test_nowhere_to_cache_compiled_code(cli):
    """numba is told to look only where no ordinary module can be cached."""
    options = {"env": os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}}
    assert document(cli("plan", "twoloop", "--json", **options))["runs"][0]["gain"] == pytest.approx(0.4)
