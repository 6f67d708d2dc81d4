"""Options that travel together. A command names a dataclass, and typer sees its fields."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if dataclasses.is_dataclass(p.annotation)
    }

    @functools.wraps(command)
    def flat(**given: Any) -> None:
        built = {
            name: group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        command(**given, **built)

    own = [parameter for name, parameter in parameters.items() if name not in groups]
    shared = [parameter for group in groups.values() for parameter in inspect.signature(group).parameters.values()]
    expanded = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in shared + own]
    flat.__signature__ = inspect.Signature(expanded)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in expanded}
    return flat
