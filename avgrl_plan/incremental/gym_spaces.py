"""What Gymnasium's spaces hold. The members of finite ones become hashable values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError


def is_space(space: Any) -> bool:
    return hasattr(space, "sample") and hasattr(space, "contains")


def has_table(env: Any) -> bool:
    """Of its transitions, as the toy-text environments have."""
    return isinstance(getattr(getattr(env, "unwrapped", env), "P", None), Mapping)


def is_finite(space: Any) -> bool:
    if hasattr(space, "spaces"):
        return all(map(is_finite, _parts(space)))
    return hasattr(space, "n") or hasattr(space, "nvec")


def size_of(space: Any) -> int:
    """Of one that is finite."""
    if hasattr(space, "spaces"):
        return math.prod(map(size_of, _parts(space)))
    if hasattr(space, "nvec"):
        return math.prod(space.nvec.ravel().tolist())
    return 2 ** math.prod(space.shape) if space.shape else int(space.n)


def bounds_of(space: Any) -> tuple[Any, Any]:
    """The least and greatest member, as numbers; None for each if it has no such."""
    if hasattr(space, "start"):
        return space.start, space.start + np.maximum(getattr(space, "nvec", getattr(space, "n", 0)) - 1, 1)
    return getattr(space, "low", None), getattr(space, "high", None)


def hashable(value: Any) -> Any:
    """An array, a list or a dict as a tuple."""
    if isinstance(value, np.ndarray):
        return tuple(value.ravel().tolist()) if value.ndim else value.item()
    if isinstance(value, Mapping):
        return tuple(hashable(value[key]) for key in sorted(value))
    return tuple(map(hashable, value)) if type(value) in (list, tuple) else value


def as_member(space: Any, value: Any) -> Any:
    """The inverse of `hashable`."""
    if hasattr(space, "spaces"):
        parts = _parts(space)
        members = map(as_member, parts, value)
        return (
            dict(zip(sorted(space.spaces), members, strict=True))
            if isinstance(space.spaces, Mapping)
            else tuple(members)
        )
    return np.array(value, space.dtype).reshape(space.shape) if space.shape else value


def members(space: Any) -> list[Any]:
    if hasattr(space, "spaces"):
        choices: list[Any] = list(map(members, _parts(space)))
    elif hasattr(space, "nvec"):
        choices = [
            range(least, least + count) for least, count in zip(space.start.ravel(), space.nvec.ravel(), strict=True)
        ]
    elif hasattr(space, "n") and space.shape:
        choices = [range(2)] * math.prod(space.shape)
    elif hasattr(space, "n"):
        return list(range(space.start, space.start + space.n))
    else:
        raise ModelError(
            f"a {type(space).__name__} space has no list of members; give states and actions that are discrete"
        )
    if math.prod(map(len, choices)) > limits.EXPLORED_STATES:
        raise ModelError(f"the space has more than {limits.EXPLORED_STATES:,} members, the limit without features")
    return list(itertools.product(*choices))


def _parts(space: Any) -> list[Any]:
    parts = space.spaces
    return [parts[key] for key in sorted(parts)] if isinstance(parts, Mapping) else list(parts)
