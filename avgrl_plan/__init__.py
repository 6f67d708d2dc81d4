"""Average-reward Markov decision processes: classify, solve with a certificate, and compare learners.

>>> import avgrl_plan as ap
>>> round(ap.solve(ap.load("twoloop")).start_gain, 12)
0.4
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import Diverged, Error, Infeasible, ModelError, ModelWarning, NotApplicable, NotConverged

if TYPE_CHECKING:
    from .analysis.classify import Classification, classify
    from .analysis.constrained_solution import ConstrainedSolution
    from .analysis.discounted_solution import DiscountedSolution, Discounts
    from .analysis.draw import draw
    from .analysis.evaluate import evaluate
    from .analysis.evaluation import Evaluation
    from .analysis.evaluations import Evaluations
    from .analysis.frontier import Frontier, frontier
    from .analysis.option_model import option_model
    from .analysis.paths import Paths
    from .analysis.simulate import simulate
    from .analysis.solution import Solution
    from .analysis.solve import solve
    from .analysis.sweep import sweep
    from .analysis.swept import Sweep
    from .analysis.whittle import WhittleIndices, whittle
    from .exact.counts import Counts
    from .experiments.agent import Agent
    from .experiments.compare import compare
    from .experiments.comparison import Comparison
    from .experiments.learn import learn, plan
    from .experiments.log import Log
    from .experiments.log_file import read_log
    from .experiments.replay import replay
    from .experiments.runs import Runs
    from .formats.catalogue import load, save
    from .formats.gymnasium_env import from_gymnasium
    from .incremental.catalogue import register
    from .incremental.features.linear import adjust, best_estimate, estimate
    from .incremental.features.tiles import Tiles
    from .incremental.rule import Rule, Task, Transition
    from .incremental.schedules import StepSize
    from .incremental.settings import Range
    from .incremental.simulators.simulator import Simulator
    from .incremental.tables import best_value
    from .model.lottery import Lottery
    from .model.mdp import MDP
    from .model.policy import Policy
    from .studies.results import Study
    from .studies.run import load_study, study
    from .support.jit import inline

__version__ = "0.2.0.dev0"

# Imported on first use, so that `--help` loads no numeric library.
_HOMES = {
    "model.mdp": ["MDP"],
    "model.policy": ["Policy"],
    "formats.catalogue": ["load", "save"],
    "formats.gymnasium_env": ["from_gymnasium"],
    "analysis.classify": ["Classification", "classify"],
    "analysis.solve": ["solve"],
    "analysis.solution": ["Solution"],
    "analysis.constrained_solution": ["ConstrainedSolution"],
    "model.lottery": ["Lottery"],
    "analysis.discounted_solution": ["DiscountedSolution", "Discounts"],
    "analysis.frontier": ["Frontier", "frontier"],
    "analysis.whittle": ["WhittleIndices", "whittle"],
    "exact.counts": ["Counts"],
    "analysis.evaluate": ["evaluate"],
    "analysis.evaluation": ["Evaluation"],
    "analysis.evaluations": ["Evaluations"],
    "analysis.sweep": ["sweep"],
    "analysis.swept": ["Sweep"],
    "analysis.simulate": ["simulate"],
    "analysis.paths": ["Paths"],
    "analysis.draw": ["draw"],
    "experiments.agent": ["Agent"],
    "analysis.option_model": ["option_model"],
    "incremental.features.linear": ["adjust", "best_estimate", "estimate"],
    "incremental.features.tiles": ["Tiles"],
    "incremental.simulators.simulator": ["Simulator"],
    "incremental.catalogue": ["register"],
    "incremental.rule": ["Rule", "Task", "Transition"],
    "incremental.tables": ["best_value"],
    "incremental.settings": ["Range"],
    "incremental.schedules": ["StepSize"],
    "support.jit": ["inline"],
    "experiments.learn": ["learn", "plan"],
    "experiments.runs": ["Runs"],
    "experiments.compare": ["compare"],
    "experiments.comparison": ["Comparison"],
    "experiments.log": ["Log"],
    "experiments.log_file": ["read_log"],
    "experiments.replay": ["replay"],
    "studies.run": ["load_study", "study"],
    "studies.results": ["Study"],
}

__all__ = [
    "Agent",
    "Classification",
    "Comparison",
    "ConstrainedSolution",
    "Counts",
    "DiscountedSolution",
    "Discounts",
    "Diverged",
    "Error",
    "Evaluation",
    "Evaluations",
    "Frontier",
    "Infeasible",
    "Log",
    "Lottery",
    "MDP",
    "ModelError",
    "ModelWarning",
    "NotApplicable",
    "NotConverged",
    "Paths",
    "Policy",
    "Range",
    "Rule",
    "Runs",
    "Simulator",
    "Solution",
    "StepSize",
    "Study",
    "Sweep",
    "Task",
    "Tiles",
    "Transition",
    "WhittleIndices",
    "adjust",
    "best_estimate",
    "best_value",
    "classify",
    "compare",
    "draw",
    "estimate",
    "evaluate",
    "from_gymnasium",
    "frontier",
    "inline",
    "learn",
    "load",
    "load_study",
    "option_model",
    "plan",
    "read_log",
    "register",
    "replay",
    "save",
    "simulate",
    "solve",
    "study",
    "sweep",
    "whittle",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
