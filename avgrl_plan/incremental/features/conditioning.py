"""Directions in which to step, so that one default step size suits features of any scale.

Each is the features times a fixed positive definite matrix. That changes how fast the weights settle, but not where.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Floats

MOST_WHITENED = 64  # features; whitening makes their rows dense
LEAST_DENSITY = 0.25  # of features that are whitened, so that a step costs at most four times as much
DEPENDENT = 1e-13  # of the largest eigenvalue of a Gram matrix: a smaller one may be only rounding


class Directions(NamedTuple):
    matrix: Any  # the features, perhaps with some zeros written out
    direction: Floats  # one for each of its terms
    entries: float  # how many steps of 1 move the mean estimate by 1


def as_given(matrix: Any) -> Directions:
    return Directions(matrix, matrix.data, _steps_to_move_the_mean(matrix, matrix.data))


def conditioned(matrix: Any, shares_weights: bool) -> Directions:
    """A few dense features are made orthogonal. Others are only scaled, each by its largest size."""
    rows, width = matrix.shape
    if shares_weights and width <= MOST_WHITENED and matrix.nnz >= LEAST_DENSITY * rows * width:
        return _whitened(matrix)
    peak = abs(matrix).max(axis=0).toarray().ravel()[matrix.indices]
    direction = matrix.data / peak / peak
    direction /= _largest_effect(matrix, direction)
    return Directions(matrix, direction, _steps_to_move_the_mean(matrix, direction))


def orthonormal_mixing(matrix: Any, share: Floats) -> Floats:
    """Columns that combine the features into as many as are independent, orthonormal where rows have these shares."""
    weighted = matrix.multiply(np.sqrt(share)[:, None]).tocsr()
    size = np.sqrt(weighted.multiply(weighted).sum(axis=0))
    scale = np.divide(1, size, out=np.zeros(len(size)), where=size > 0)
    weighted = weighted.multiply(scale).tocsr()
    if weighted.nnz >= LEAST_DENSITY * np.prod(matrix.shape):
        weighted = weighted.toarray()
    gram = weighted.T @ weighted
    eigenvalues, vectors = np.linalg.eigh(gram if isinstance(gram, np.ndarray) else gram.toarray())
    kept = eigenvalues > DEPENDENT * eigenvalues[-1]
    return scale[:, None] * vectors[:, kept] / np.sqrt(eigenvalues[kept])


def _whitened(matrix: Any) -> Directions:
    from scipy.sparse import csr_array

    (rows, width), dense = matrix.shape, matrix.toarray()
    mixing = orthonormal_mixing(matrix, np.full(rows, 1 / rows))
    orthonormal = dense @ mixing
    largest_effect = (orthonormal**2).sum(axis=1).max()
    written_out = csr_array((dense.ravel(), np.tile(np.arange(width), rows), np.arange(rows + 1) * width), matrix.shape)
    return Directions(written_out, (orthonormal @ mixing.T).ravel() / largest_effect, largest_effect)


def _largest_effect(matrix: Any, direction: Floats) -> float:
    """Of a step of 1 on the estimate for which it is taken."""
    return _with_terms(matrix, matrix.data * direction).sum(axis=1).max()


def _steps_to_move_the_mean(matrix: Any, direction: Floats) -> float:
    """Signs are dropped, as the mean of features that are centred would not move at all."""
    values, directions = abs(matrix).sum(axis=0), _with_terms(matrix, abs(direction)).sum(axis=0)
    return matrix.shape[0] ** 2 / (values @ directions)


def _with_terms(matrix: Any, terms: Floats) -> Any:
    return type(matrix)((terms, matrix.indices, matrix.indptr), matrix.shape)
