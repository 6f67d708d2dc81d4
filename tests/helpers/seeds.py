"""For tests that go through many random cases."""

from contextlib import contextmanager

import pytest


@contextmanager
def naming(seed):
    """A failure inside the block says which seed to run again."""
    try:
        yield
    except (Exception, pytest.fail.Exception) as error:
        error.add_note(f"with seed {seed}")
        raise
