"""Array types, and arithmetic on arrays that are cut into consecutive segments."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

Array = NDArray[Any]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[Any]

INDEX = np.uint32  # unsigned, so that compiled loops skip the test for negative indices
EPS = float(np.finfo(float).eps)
FEW_ROUNDINGS = 4 * EPS  # of a number: what a handful of operations can do to it
EXACT_BELOW = 2.0**53  # floats hold every whole number below this
CACHED_ENTRIES = 100_000  # worked on at a time, so that what is made on the way stays in the cache
TINY = 1e-300  # keeps a divisor from being 0, with room to spare above the smallest float


def frozen(array: Any, dtype: Any = None) -> Array:
    """A read-only, contiguous view."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def freeze_within(whole: Any) -> None:
    """Make read-only, in place, every array that a record, tuple or dict holds at any depth."""
    pending, seen = [whole], set()
    while pending:
        part = pending.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, np.ndarray):
            part.flags.writeable = False
        elif isinstance(part, dict | tuple):
            pending += part.values() if isinstance(part, dict) else part
        elif not callable(part):
            pending += getattr(part, "__dict__", {}).values()


def offsets(counts: Any) -> Indices:
    """Where each segment starts, given the segments' lengths; the last entry is the total."""
    first = np.zeros(len(counts) + 1, INDEX)
    np.cumsum(counts, out=first[1:])
    return first


def lengths(first: Indices) -> Indices:
    return np.diff(first).astype(np.intp)


def ranges(starts: Indices, counts: Indices) -> tuple[Indices, Indices]:
    """`counts[i]` consecutive positions from each `starts[i]`, run after run, and where each run begins."""
    first = offsets(counts)
    return np.repeat(starts.astype(np.intp) - first[:-1], counts) + np.arange(first[-1]), first


def segment_slices(first: Indices) -> Iterator[tuple[slice, slice, Indices]]:
    """Runs of whole segments that fit the cache: which segments, which entries, and where each begins among those."""
    cuts = np.searchsorted(first[:-1], np.arange(0, first[-1], CACHED_ENTRIES).astype(first.dtype))
    for start, stop in itertools.pairwise(np.unique([0, *cuts, len(first) - 1]).tolist()):
        yield slice(start, stop), slice(first[start], first[stop]), first[start : stop + 1] - first[start]


def owners(first: Indices) -> Indices:
    """The segment of each entry."""
    return np.repeat(np.arange(len(first) - 1, dtype=INDEX), lengths(first))


def owner_of(first: Indices, entries: Any) -> Any:
    """The segment of the given entries."""
    return np.searchsorted(first, np.asarray(entries, first.dtype), side="right") - 1


def segment_sum(values: Array, first: Indices) -> Array:
    """The sum of each segment. None may be empty."""
    return np.add.reduceat(values, first[:-1])


def segment_max(values: Array, first: Indices) -> Array:
    return np.maximum.reduceat(values, first[:-1])


def segment_min(values: Array, first: Indices) -> Array:
    return np.minimum.reduceat(values, first[:-1])


def sum_by(group: Indices, values: Array, groups: int) -> Array:
    """The sum of the values in each group, wherever they stand."""
    total = np.zeros(groups, values.dtype)
    np.add.at(total, group, values)
    return total


def spread(values: Array, first: Indices) -> Array:
    """One value a segment, repeated for its entries; a lone segment is left to broadcasting."""
    return values if len(values) == 1 else np.repeat(values, lengths(first))


def segment_argmax(values: Array, first: Indices) -> Indices:
    """The position in `values` of each segment's first maximum."""
    if len(first) == 2:
        return np.argmax(values, keepdims=True)
    return _segment_argmax(frozen(values, float), frozen(first, INDEX))


@kernel
def _segment_argmax(values: Floats, first: Indices) -> Indices:
    best = np.empty(len(first) - 1, np.int64)
    for segment in range(len(best)):
        top, where = -np.inf, np.int64(first[segment])
        for k in range(first[segment], first[segment + 1]):
            where = np.int64(k) if values[k] > top else where
            top = max(top, values[k])
        best[segment] = where
    return best


def grouped(label: Indices, count: int) -> tuple[Indices, Indices]:
    """The positions of the labels 0 to count - 1 in label order, and where each label starts."""
    first, members = transpose(frozen(np.arange(len(label) + 1), INDEX), frozen(label + 1, INDEX), count + 1)
    return members[first[1] :], first[1:] - first[1]


def ranks(order: Indices, size: int, missing: int = 0) -> Indices:
    """The inverse of `order`: the position in it of each of `size` items."""
    rank = np.full(size, missing, INDEX)
    rank[order] = np.arange(len(order), dtype=INDEX)
    return rank


@kernel
def transpose(first: Indices, target: Indices, columns: int) -> tuple[Indices, Indices]:
    """For each column of a CSR pattern, the rows that hold it."""
    first_row = np.zeros(columns + 2, np.uint32)
    for column in target:
        first_row[column + 2] += 1
    for column in range(columns):
        first_row[column + 2] += first_row[column + 1]
    rows = np.empty(len(target), np.uint32)
    for row in range(len(first) - 1):
        for k in range(first[row], first[row + 1]):
            rows[first_row[target[k] + 1]] = row
            first_row[target[k] + 1] += 1
    return first_row[:-1], rows
