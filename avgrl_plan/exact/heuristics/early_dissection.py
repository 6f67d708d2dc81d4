"""Rough evaluations can mislead for ever, so turn to exact ones once they have wasted the price of two."""

from __future__ import annotations

from ...chains.chain_solver import DISSECTION_BUDGET
from ...chains.equations import KrylovEquations, LinearMethod
from ..policy_evaluation import PolicyEvaluator

# Operations of elimination, for each outcome, that take as long as one step.
STEP_WORK = {LinearMethod.KRYLOV: 1, LinearMethod.MULTILEVEL: 2}
CHEAPEST_DISSECTION = 100  # operations for each outcome; less waste than this is not worth finding an order for


def krylov_work(evaluator: PolicyEvaluator) -> int:
    """So far, in operations for each outcome."""
    return sum(work * evaluator.krylov_steps[method] for method, work in STEP_WORK.items())


def dissection_is_cheaper(evaluator: PolicyEvaluator, wasted_work: int) -> bool:
    if not isinstance(evaluator.equations, KrylovEquations) or wasted_work <= CHEAPEST_DISSECTION:
        return False
    chain = evaluator.equations.chain
    return evaluator.chain_solver.dissection_cost(chain) <= min(
        wasted_work * chain.transitions.size / 2, DISSECTION_BUDGET
    )
