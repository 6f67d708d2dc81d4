"""Average-reward Markov decision processes: classify, solve with a certificate, and compare learners.

>>> import avgrl_plan as ap
>>> round(ap.solve(ap.load("twoloop")).start_gain, 12)
0.4
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import Diverged, Error, ModelError, ModelWarning, NotApplicable, NotConverged

if TYPE_CHECKING:
    from .exact.drawing import draw
    from .exact.driver import solve
    from .exact.evaluate import Evaluation, evaluate
    from .exact.solution import Solution
    from .experiments.compare import Comparison, compare
    from .experiments.logs import Log, read_log
    from .experiments.methods import learn, plan
    from .experiments.replay import replay
    from .experiments.runs import Runs
    from .experiments.study import load_study, study
    from .experiments.study_results import Study
    from .experiments.sweep import Sweep, sweep
    from .formats.gymnasium_env import from_gymnasium
    from .formats.registry import load, save
    from .incremental.agent import Agent
    from .incremental.catalogue import register
    from .incremental.rule import Rule, Task, Transition, best_value
    from .incremental.schedules import StepSize
    from .jit import inline
    from .model import MDP
    from .structure.classes import Classification, classify

__version__ = "0.1.0"

# Imported on first use, so that `--help` loads no numeric library.
_HOMES = {
    "model": ["MDP"],
    "formats.registry": ["load", "save"],
    "formats.gymnasium_env": ["from_gymnasium"],
    "structure.classes": ["Classification", "classify"],
    "exact.driver": ["solve"],
    "exact.solution": ["Solution"],
    "exact.evaluate": ["Evaluation", "evaluate"],
    "exact.drawing": ["draw"],
    "incremental.agent": ["Agent"],
    "incremental.catalogue": ["register"],
    "incremental.rule": ["Rule", "Task", "Transition", "best_value"],
    "incremental.schedules": ["StepSize"],
    "jit": ["inline"],
    "experiments.methods": ["learn", "plan"],
    "experiments.runs": ["Runs"],
    "experiments.compare": ["Comparison", "compare"],
    "experiments.sweep": ["Sweep", "sweep"],
    "experiments.study": ["load_study", "study"],
    "experiments.study_results": ["Study"],
    "experiments.logs": ["Log", "read_log"],
    "experiments.replay": ["replay"],
}

__all__ = [
    "Agent",
    "Classification",
    "Comparison",
    "Diverged",
    "Error",
    "Evaluation",
    "Log",
    "MDP",
    "ModelError",
    "ModelWarning",
    "NotApplicable",
    "NotConverged",
    "Rule",
    "Runs",
    "Solution",
    "StepSize",
    "Study",
    "Sweep",
    "Task",
    "Transition",
    "best_value",
    "classify",
    "compare",
    "draw",
    "evaluate",
    "from_gymnasium",
    "inline",
    "learn",
    "load",
    "load_study",
    "plan",
    "read_log",
    "register",
    "replay",
    "save",
    "solve",
    "study",
    "sweep",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
