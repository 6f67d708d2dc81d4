"""How often a chain visits each state, with digits for rare states as well as common ones.

Elimination gives that by itself. Krylov iteration only makes the errors small beside the total, so the states that are
too rare for it are worked out again on their own, from what flows into them.
"""

from __future__ import annotations

import numpy as np

from ..graph.digraph import closed_components, state_graph
from ..graph.transitions import Transitions
from ..support.arrays import EPS, FEW_ROUNDINGS, Floats, Indices, Mask, lengths, ranks, segment_sum, spread
from .compensated import net_inflow, two_sum
from .equations import ONE_SOLVE, KrylovEquations, LinearMethod
from .problem import Problem, as_rates
from .unichains import Unichains

ACCURACY = 1e-7  # of each frequency
RAREST = 1e-24  # states known to be rarer than this are not pursued, and get a frequency of 0
NEAR_ROUNDING = 100  # times the rounding error: an imbalance that is not worth another correction
LEAST_GAIN = 100  # by which a correction must shrink the imbalance, or the method is failing


def stationary(system: Unichains, recurrent: Mask, rarest: float = RAREST) -> Floats | None:
    """Visits to each state per unit of time, or None if floats cannot tell."""
    if system.equations.method == LinearMethod.SWEEPS:
        system.switch_to(LinearMethod.ELIMINATION)
    while not system.eliminated:
        if (visits := _by_iteration(system, recurrent, rarest)) is not None:
            return visits
        if system.eliminated:  # as bounding the error may have found necessary
            break
        if (stronger := system.solver.stronger_method(system.equations)) is None:
            return None
        system.switch_to(stronger)
    return system.eliminated.stationary()


def visits_until_leaving(
    chain: Transitions, states: Indices, arrivals: Floats, rarest: float = RAREST
) -> Floats | None:
    """The visits to each of `states` that follow from `arrivals` at them, before the chain moves on to others.

    One more state stands for the others and starts the visit afresh, which makes this a long-run question.
    """
    count, total = len(states), arrivals.sum()
    if not total:
        return np.zeros(count)
    entrances = np.flatnonzero(arrivals)
    inside = chain.select(states, rename=ranks(states, chain.states, missing=count))
    restarting = inside.with_state(entrances, arrivals[entrances] / total)
    recurrent = closed_components(state_graph(restarting))[1] == 0
    visits = stationary(Unichains(Problem.whole(restarting, np.zeros(count + 1)), recurrent), recurrent, rarest / total)
    return visits[:-1] * (total / visits[-1]) if visits is not None and visits[-1] else None


def flow_from(chain: Transitions, visits: Floats) -> Floats:
    """The arrivals at each state that follow from `visits`."""
    flow = np.repeat(visits, lengths(chain.first_outcome)) * chain.probability
    return np.bincount(chain.successor, flow, chain.states).astype(float)


def _by_iteration(system: Unichains, recurrent: Mask, rarest: float) -> Floats | None:
    problem = system.problem
    visits, error = _balanced(system, recurrent)
    is_rare = recurrent & ~(error <= ACCURACY * visits)
    rare, common = np.flatnonzero(is_rare), np.where(recurrent & ~is_rare, visits, 0)
    if ((visits + error)[rare] <= rarest).all():
        return common
    # A lone common state would come back as the restarting one, so the problem would not shrink.
    if len(rare) + 1 >= np.count_nonzero(recurrent) or not segment_sum(common, problem.blocks).all():
        return None
    rare_visits = visits_until_leaving(problem.transitions, rare, flow_from(problem.transitions, common)[rare], rarest)
    if rare_visits is None:
        return None
    common[rare] = rare_visits
    return common


def _balanced(system: Unichains, recurrent: Mask) -> tuple[Floats, Floats]:
    """Visits that nearly balance each state's inflow and outflow, and by state their error."""
    problem, chain, blocks = system.problem, system.problem.transitions, system.problem.blocks
    duration = problem.durations()
    high = recurrent / spread(segment_sum(recurrent * duration, blocks), blocks)
    low, error = np.zeros(chain.states), np.full(chain.states, np.inf)
    # What is out of balance at a state stays in the chain until it reaches the reference.
    error_per_imbalance = as_rates(spread(system.sensitivity, blocks), problem.positive_duration)
    equations = system.equations
    if not isinstance(equations, KrylovEquations) or not np.isfinite(error_per_imbalance).all():
        return high, error
    before, least = np.inf, FEW_ROUNDINGS * EPS * segment_sum(high, blocks)  # what two floats leave
    while True:
        coarse = net_inflow(chain, high)
        inflow = coarse + net_inflow(chain, low)
        imbalance = segment_sum(abs(inflow), blocks)
        error = (
            spread(imbalance + least + FEW_ROUNDINGS * segment_sum(abs(coarse), blocks), blocks) * error_per_imbalance
        )
        shortfall = (imbalance / least).max()
        if (error <= ACCURACY * high)[recurrent].all() or not NEAR_ROUNDING < shortfall < before / LEAST_GAIN:
            return high, error
        inflow -= high * spread(segment_sum(inflow, blocks) / segment_sum(high, blocks), blocks)  # rounding's own
        change = equations.solve_transposed(inflow, max(ONE_SOLVE, 1 / shortfall))
        high, low = two_sum(high, low + change)
        before = shortfall
