"""What linear features allow a prediction method, worked out from the model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import TooLarge
from ..incremental.features.conditioning import orthonormal_mixing
from ..incremental.features.listed import ListedFeatures
from ..incremental.policies import Policies
from ..support.arrays import Floats, owners
from .oracle import Oracle

MOST_WEIGHTS = 2_500  # whose dense equations take a few seconds
MOST_NUMBERS = 50_000_000  # states times weights, which traces make dense
MOST_TRACE_WORK = 3e9  # multiplications, which take a few seconds
NEGLIGIBLE_TRACE = 1e-13  # a power of λ past which the rest of the sum does not show
SINGULAR = 1e-11  # of the largest singular value: a smaller one is that of the free constant
UNSOLVED = 1e-7  # of the right side: a larger residual means that there is no fixed point


class FixedPoint(NamedTuple):
    """Where the expected TD update is 0. Off-policy, its gain need not be the exact one, nor need TD approach it."""

    gain: float
    value_error: float
    weights: Floats


@dataclass(frozen=True, eq=False)
class Approximation:
    """Errors are offset-free and weighted by the target's frequencies, as a run's are. None if it is too much work."""

    oracle: Oracle
    features: ListedFeatures
    policies: Policies
    by_pair: bool  # whether the method learns the values of pairs
    lam: float | None  # None if it does not seek the TD fixed point
    sampled: Floats | None  # by state, the share of the updates; None along the behaviour's trajectory
    shape: tuple[int, ...]  # of the weights

    @cached_property
    def _mixing(self) -> Any:
        """By state and pair, the target's probabilities."""
        from scipy.sparse import csr_array

        assert self.policies.target is not None
        chances = self.policies.target.probabilities
        return csr_array((chances, np.arange(len(chances)), self.oracle.mdp.first_pair))

    @cached_property
    def _state_features(self) -> Any:
        return self._mixing @ self.features.pair_matrix if self.by_pair else self.features.matrix

    @cached_property
    def _exact(self) -> tuple[Floats, Floats]:
        """The target's frequencies, and its bias where they are not 0."""
        assert self.policies.target is not None
        exact = self.oracle.evaluation(self.policies.target)
        return exact.frequency, np.where(exact.frequency > 0, exact.bias, 0)

    def _error(self, values: Floats) -> float:
        share, bias = self._exact
        errors = values - bias
        return float(np.sqrt(share @ (errors - share @ errors) ** 2))

    @cached_property
    def best_error(self) -> float | None:
        from scipy.sparse import hstack

        if math.prod(self.shape) > MOST_WEIGHTS:
            return None
        share, bias = self._exact
        with_constant = hstack([self._state_features, np.ones((len(share), 1))], format="csr")
        mixing, values = orthonormal_mixing(with_constant, share), np.zeros(len(share))
        for _ in range(2):  # the second pass makes up for rounding in the mixing
            values += with_constant @ (mixing @ (mixing.T @ (with_constant.T @ (share * (bias - values)))))
        return self._error(values)

    @cached_property
    def fixed_point(self) -> FixedPoint | None:
        """Solves Zᵀ(r − g + (P − I)Xw) = 0, where Z is the expected trace of the features X and of a constant."""
        from scipy.sparse import hstack

        if self.lam is None or math.prod(self.shape) > MOST_WEIGHTS:
            return None
        try:
            features, share, reward, moves = self._chain()
        except TooLarge:
            return None
        traces = hstack([features, np.ones((len(share), 1))], format="csr").multiply(share[:, None])
        if self.lam and (traces := _carried_on(traces, moves, self.lam)) is None:
            return None
        following = self.oracle.mdp.P @ self._state_features if self.by_pair else moves @ features
        drift, mixing = traces.T @ (features - following), orthonormal_mixing(features, share)
        # In orthonormal features, so that their scale does not decide what counts as singular.
        rows = np.zeros((mixing.shape[1] + 1, len(mixing) + 1))
        rows[:-1, :-1], rows[-1, -1] = mixing.T, 1
        system = rows @ np.column_stack([drift @ mixing, traces.sum(axis=0)])
        right_side = rows @ (traces.T @ reward)
        solution = np.linalg.lstsq(system, right_side, rcond=SINGULAR)[0]
        if np.linalg.norm(system @ solution - right_side) > UNSOLVED * np.linalg.norm(right_side):
            return None
        weights = mixing @ solution[:-1]
        return FixedPoint(float(solution[-1]), self._error(self._state_features @ weights), weights.reshape(self.shape))

    def _chain(self) -> tuple[Any, Floats, Floats, Any]:
        """By entry: its features, its share of the updates, its reward and, for states, where the target leads."""
        mdp, behaviour = self.oracle.mdp, self.policies.behaviour
        assert behaviour is not None
        share = self.oracle.evaluation(behaviour).frequency if self.sampled is None else self.sampled
        if self.by_pair:
            return self.features.pair_matrix, share[owners(mdp.first_pair)] * behaviour.probabilities, mdp.reward, None
        return self.features.matrix, share, self._mixing @ mdp.reward, self._mixing @ mdp.P


def _carried_on(weighted: Any, moves: Any, lam: float) -> Floats | None:
    """Σ (λPᵀ)ᵏ times the weighted features."""
    if lam >= 1 or math.prod(weighted.shape) > MOST_NUMBERS:
        return None
    terms = math.ceil(math.log(NEGLIGIBLE_TRACE) / math.log(lam))
    if terms * max(moves.nnz * weighted.shape[1], MOST_WEIGHTS) > MOST_TRACE_WORK:
        return None
    first, backward = weighted.toarray(), (lam * moves.T).tocsr()
    total = first
    for _ in range(terms):
        total = first + backward @ total
    return total
