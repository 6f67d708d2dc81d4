"""A solver, a rule or a format is one file and one line: shown on a copy of the package that gets just that."""

import json
import re
import shutil
from pathlib import Path

import pytest

from avgrl_plan.incremental.catalogue import RULES

SOLVER = """
from ..solver import Solver
from .policy_iteration import policy_iteration

SOLVER = Solver(policy_iteration)
"""
RULE = """
from dataclasses import replace
from . import differential_q

RULE = replace(differential_q.RULE, name="new-q")
"""
FORMAT = """
from . import yaml_model
from .format import Format

FORMAT = Format(yaml_model.read, yaml_model.FORMAT.write)
"""
ADDITIONS = {
    "exact/solvers/new.py": (SOLVER, "exact/catalogue.py", '    "lp": "linear_program",\n', '    "new": "new",\n'),
    "incremental/rules/new.py": (RULE, "incremental/catalogue.py", '    "lstd",\n', '    "new",\n'),
    "formats/new.py": (FORMAT, "formats/catalogue.py", '    "npz": (".npz",),\n', '    "new": (".new",),\n'),
}


def test_one_file_and_one_line(cli, tmp_path):
    package, root = tmp_path / "avgrl_plan", Path(__file__).parent.parent
    for source, target in (
        (root / "avgrl_plan", package),
        (root / "cli", package / "cli"),
        (root / "mdps", package / "mdps"),
    ):
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    for file, (text, table, neighbour, line) in ADDITIONS.items():
        (package / file).write_text(text)
        (package / table).write_text((package / table).read_text("utf-8").replace(neighbour, neighbour + line), "utf-8")

    assert cli("convert", "machine", "machine.new").returncode == 0
    assert json.loads(cli("solve", "machine.new", "--method", "new", "--json").stdout)["gain"] == pytest.approx(19 / 9)
    assert "new-q" in cli("list").stdout and "new-q" in cli("check", "machine").stdout
    learned = cli("learn", "machine", "--algorithm", "new-q", "--steps", "100", "--json")
    assert json.loads(learned.stdout)["algorithm"] == "new-q"
    assert "new-q" in cli("compare", "machine", "--steps", "100", "--runs", "1").stdout


def test_nothing_outside_its_file_names_a_rule():
    root = Path(__file__).parent.parent
    sources = {
        path: path.read_text("utf-8") for folder in ("avgrl_plan", "cli") for path in (root / folder).rglob("*.py")
    }
    for name in RULES:
        named = re.compile(rf"(?<![\w-]){name}(?![\w-])")
        files = {path.stem for path, text in sources.items() if named.search(text)}
        assert files - {"catalogue"} == {name.replace("-", "_")}
