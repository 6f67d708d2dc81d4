"""Relative value iteration (White 1963; Puterman, section 8.5.5): the values are measured from one state's."""

from __future__ import annotations

from ...chains.problem import Problem
from ..solver import Iterate, Options, Solver
from .value_iteration import iterates, until_hopeless


def relative_value_iteration(problem: Problem, options: Options) -> Iterate:
    return until_hopeless(problem, iterates(problem, options, relative=True))


SOLVER = Solver(relative_value_iteration, takes_stages=True)
