"""Models of 300 to 20,000 states against high-precision truth. ORDINARY_MODELS=1000 runs that many, of every size."""

import os

import ordinary
import pytest
from long_truth import check_against_truth

ASKED = int(os.environ.get("ORDINARY_MODELS", 0))
SEEDS = range(ASKED or 4 * len(ordinary.FAMILIES))
FINISHED_SHARE = ordinary.FINISHED_SHARE if ASKED else 1500


@pytest.mark.parametrize("seed", SEEDS)
def test_ordinary_model(seed):
    check_against_truth(ordinary.model(seed, FINISHED_SHARE)[1])
