"""The table of solvers."""

from __future__ import annotations

from importlib import import_module

from .solver import Solver

# Each method's file in `solvers/`.
_FILES = {
    "auto": "auto",
    "vi": "value_iteration",
    "rvi": "relative_value_iteration",
    "pi": "policy_iteration",
    "lp": "linear_program",
}
SOLVERS: dict[str, Solver] = {
    name: import_module(f"{__package__}.solvers.{file}").SOLVER for name, file in _FILES.items()
}
