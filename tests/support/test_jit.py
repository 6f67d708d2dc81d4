"""When a kernel is compiled."""

import os
import subprocess
import sys

import numpy as np
import pytest

from avgrl_plan.support import jit


def total(values):
    result = 0.0
    for value in values:
        result += value
    return result


@pytest.fixture
def compiled(monkeypatch):
    """The functions that were sent to the compiler."""
    sent = []
    monkeypatch.setattr(jit, "compile_now", lambda function, allocates: sent.append(function) or function)
    monkeypatch.setattr(jit, "FURTHER_KERNEL_PRICE", jit.FIRST_KERNEL_PRICE)
    return sent


def test_a_large_array_is_compiled_for_at_once(compiled):
    assert jit.kernel(total)(np.ones(jit.LARGE_ARRAY + 1)) == jit.LARGE_ARRAY + 1
    assert compiled == [total]


def test_small_calls_add_up_for_their_own_kernel_alone(compiled):
    busy, idle, values = jit.kernel(total), jit.kernel(lambda values: 0), np.ones(1000)
    for _ in range(jit.FIRST_KERNEL_PRICE // 1000):
        busy(values)
    assert not compiled
    busy(values)
    idle(values)
    assert compiled == [total]


def test_a_block_may_decide(compiled):
    with jit.compiling(always=False):
        jit.kernel(total)(np.ones(jit.LARGE_ARRAY + 1))
    assert not compiled
    with jit.compiling(always=True):
        jit.kernel(total)(np.ones(1))
    assert compiled == [total]


def test_a_full_disk_under_the_cache_stops_nothing(tmp_path):
    script = """
import resource, signal
import avgrl_plan as ap
from avgrl_plan.support.jit import compiling
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
with compiling(always=True):
    print(ap.evaluate(ap.MDP.from_arrays([[0, 1], [1, 0]], [1, 3])).start_gain)
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-B", "-c", script], env=environment, text=True) == "2.0\n"
