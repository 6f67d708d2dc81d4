"""The manual's examples run, and print what it shows.

A block whose first line is `# name.suffix` is a file. In a console block, every line shown must be printed.
"""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def words(text):
    """The last digits of bounds depend on the processor."""
    return [" ".join(line.split()) for line in text.splitlines() if not line.startswith(("bounds", "..."))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if named := re.match(r"# (\w+\.\w+)\n", block):
            Path(named[1]).write_text(block[named.end() :], "utf-8")
        elif language == "python":
            exec(block, names)
        elif language == "console":
            for command, shown in re.findall(r"^\$ avgrl-plan (.*)\n((?:(?!\$).*\n)*)", block, re.MULTILINE):
                result = cli(*shlex.split(command))
                assert result.returncode == 0, result.stderr
                assert set(words(shown)) <= set(words(result.stderr + result.stdout))
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
