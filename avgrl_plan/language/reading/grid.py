"""Every combination of the values of some variables, or of an action's arguments."""

from __future__ import annotations

import math
import re
from functools import cached_property, partial
from typing import Any, NamedTuple

from ...errors import ModelError
from ...support.arrays import Array, Indices
from ..expressions.operations import GIVEN, Operation
from ..expressions.scope import Scope
from .domains import Domain


class Declared(NamedTuple):
    domain: Domain
    size: int | None = None  # of an array


class Grid:
    """A *cell* is a combination's number, with the last element changing fastest.

    An *element* is a variable or one place of an array, and is named like `stock` or `due[0]`.
    """

    def __init__(self, declared: dict[str, Declared], most: int, what: str) -> None:
        digits = sum(math.log10(domain.size) * (1 if size is None else size) for domain, size in declared.values())
        if digits > math.log10(most):
            raise ModelError(f"this makes about 10^{digits:.1f} {what}; the limit is {most:,}")
        self.members: dict[str, Any] = {}  # by declared name, its element or the list of them
        self.domains: dict[str, Domain] = {}  # by element, as are the rest
        for name, (domain, size) in declared.items():
            self.members[name] = name if size is None else [f"{name}[{i}]" for i in range(size)]
            self.domains |= dict.fromkeys([name] if size is None else self.members[name], domain)
        self.operations = {
            element: Operation(
                GIVEN, interval=domain.interval(0, domain.size - 1), is_named=domain.is_named, label=element
            )
            for element, domain in self.domains.items()
        }
        self.strides: dict[str, int] = {}
        self.size = 1
        for element, domain in reversed(self.domains.items()):
            self.strides[element] = self.size
            self.size *= domain.size
        self._template = ",".join(
            f"{name}={{}}" if size is None else f"{name}=[{','.join(['{}'] * size)}]"
            for name, (_, size) in declared.items()
            if size != 0
        )
        self._pattern = re.compile(r"([^,\]]*)".join(map(re.escape, self._template.split("{}"))))

    def by_name(self, by_element: dict[str, Any]) -> dict[str, Any]:
        """With each array's elements gathered in a list."""
        return {
            name: [by_element[element] for element in own] if isinstance(own, list) else by_element[own]
            for name, own in self.members.items()
        }

    @property
    def names(self) -> dict[str, Any]:
        """What expressions see."""
        return self.by_name(self.operations)

    @cached_property
    def outline(self) -> list[Any]:
        """Two grids with the same outline have the same labels."""
        return [self._template, *(domain.outline for domain in self.domains.values())]

    def positions(self, element: str, cells: Indices) -> Indices:
        return cells // self.strides[element] % self.domains[element].size

    def values(self, element: str, cells: Indices) -> Array:
        return self.domains[element].values(self.positions(element, cells))

    def bind(self, scope: Scope, cells: Indices) -> Scope:
        for element, operation in self.operations.items():
            scope.promise(operation, partial(self.values, element, cells))
        return scope

    def labels(self, cells: Indices) -> list[str]:
        if not self.domains:
            return [""] * len(cells)
        columns = (domain.labels(self.positions(element, cells)) for element, domain in self.domains.items())
        return list(map(self._template.format, *columns))

    def cell_of(self, label: str) -> int | None:
        """The inverse of `labels`."""
        if (match := self._pattern.fullmatch(label)) is None:
            return None
        cell = 0
        for domain, part in zip(self.domains.values(), match.groups(), strict=True):
            if (position := domain.position_of_label(part)) is None:
                return None
            cell = cell * domain.size + position
        return cell
