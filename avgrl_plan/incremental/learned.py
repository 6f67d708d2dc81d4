"""Reading what a run has learned, in terms of rewards."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..model.policy import Policy
from ..support.arrays import Floats, segment_argmax
from .features.linear import Linear, all_estimates, estimate
from .setup import Learner, Setup


class Learned:
    def __init__(self, setup: Setup, learner: Learner) -> None:
        self._setup, self._rule, self._tables = setup, setup.rule, learner.tables
        self._features: Linear | None = None if setup.features is None else learner.tables.features
        self._pair_shape = learner.bases.by_pair.shape

    @property
    def is_by_state(self) -> bool:
        return not hasattr(self._tables, "q") and hasattr(self._tables, "v")

    def values(self) -> Floats:
        """The table to report: with features, what the weights make of each entry."""
        return all_estimates(self._features, self._rule.table(self._tables))

    def values_in(self, state: int) -> Any:
        """One state's part of them: a number, or one for each action."""
        table = self._rule.table(self._tables)
        if self.is_by_state:
            return float(estimate(self._features, table, state))
        return np.array([estimate(self._features, table, pair) for pair in self._setup.space.pairs(state)])

    def weights(self) -> Floats | None:
        if self._features is None:
            return None
        table = self._rule.table(self._tables)
        return table if self.is_by_state else table.reshape(self._pair_shape)

    def policy_weights(self) -> Floats | None:
        """Those of a softmax policy's preferences."""
        if self._features is None or self._rule.probabilities is None:
            return None
        return np.array(self._rule.preferences(self._tables)).reshape(self._pair_shape)

    def policy(self) -> Policy:
        """The greedy policy, unless the rule learns a randomised one."""
        setup = self._setup
        if self._rule.probabilities is None:
            preferences = all_estimates(self._features, self._rule.preferences(self._tables))
            return Policy(setup.space, pairs=segment_argmax(preferences, setup.space.first_pair))
        probabilities = self._rule.probabilities(self._tables)
        return Policy.randomised(setup, probabilities) if np.isfinite(probabilities).all() else Policy.uniform(setup)
