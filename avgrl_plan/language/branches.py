"""The ways that a pair can turn out, as draws split its row into many."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..support.arrays import Array, Indices
from .draws import draw
from .interpreter import evaluate
from .program import Lets
from .scope import Scope


class Branches(NamedTuple):
    """Rows of a scope, each with the pair that it belongs to and the chance of the draws behind it."""

    scope: Scope
    pair: Indices
    chance: Array

    def rows(self, rows: Indices) -> Branches:
        return Branches(self.scope.rows(rows), self.pair[rows], self.chance[rows])

    def where(self, mask: Array) -> Branches:
        return self.rows(np.flatnonzero(mask))

    def let(self, lets: Lets) -> Branches:
        branches = self
        for name, expression in lets:
            if expression.draw:
                rows, value, chance = draw(expression, branches.scope)
                branches = branches.rows(rows)
                branches = branches._replace(chance=branches.chance * chance)
            else:
                value = evaluate(expression, branches.scope)
            branches.scope.define(name, value, shown=bool(expression.draw))
        return branches
