"""`where: reachable` for a model that is too large to explore state by state."""

from __future__ import annotations

import numpy as np

from ... import limits
from ...support import progress
from ...support.arrays import Indices
from ..expanding.allowed_cells import allowed_cells
from ..reading.rules import Rules
from .pipelines import pipelines_of, why_no_stages

MOST_STEPS = 1_000  # from the start; a model that is any deeper would mix too slowly for stages anyway


def reachable_in_stages(rules: Rules, cells: Indices) -> Indices | None:
    """All that these cells can reach; None if stages cannot find that."""
    if not rules.has_draws or why_no_stages(rules) or rules.program.root.exact:
        return None
    if (pipelines := pipelines_of(rules, limits.STAGE_ENTRIES, by_payment=False)) is None:
        return None
    allowed, reached = np.zeros((2, rules.grid.size), bool)
    for some in allowed_cells(rules):
        allowed[some] = True
    reached[cells] = True
    for _ in range(MOST_STEPS):
        count = np.count_nonzero(reached)
        progress.report(f"finding the reachable states: {count:,} so far")
        for pipeline in pipelines:
            reached[pipeline.successors(reached)] = True
            reached &= allowed
        if np.count_nonzero(reached) == count:
            return np.flatnonzero(reached)
    return None
