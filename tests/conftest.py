import subprocess
import sys
import textwrap

import pytest

import avgrl_plan as ap
from avgrl_plan.support import jit


@pytest.fixture
def write(tmp_path):
    def write(content, name="model.yaml"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def load(write):
    return lambda content, name="model.yaml", **options: ap.load(write(content, name), **options)


@pytest.fixture
def refusal(load):
    """The message with which a file is refused."""

    def refusal(*arguments, **options):
        with pytest.raises(ap.ModelError) as caught:
            load(*arguments, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def cli(tmp_path):
    def cli(*arguments, **options):
        command = [sys.executable, "-m", "avgrl_plan.cli", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=300, **options)

    return cli


@pytest.fixture(params=["plain", "compiled"])
def plain_and_compiled(request):
    with jit.compiling(always=request.param == "compiled"):
        yield
