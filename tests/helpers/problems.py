"""Small problems for the kernels, with their answers by dense or exact arithmetic."""

from fractions import Fraction

import numpy as np
from models import regular

from avgrl_plan.chains.drift import drifts
from avgrl_plan.chains.problem import Problem


def random_problem(seed, states=30, actions=1):
    """A ring makes every policy irreducible."""
    rng = np.random.default_rng(seed)
    to = rng.integers(states, size=(states, actions, 3))
    to[:, :, 0] = np.roll(np.arange(states), -1)[:, None]
    p = rng.dirichlet(np.ones(3), (states, actions))
    return Problem.of(regular(to, p, rng.normal(size=(states, actions)), duration=rng.uniform(1, 3, states * actions)))


def dense_solution(problem):
    """The gain, values that are 0 at the first state, and visits per unit of time."""
    system = np.eye(problem.transitions.states) - problem.transitions.matrix().toarray()
    system[:, 0] = problem.duration
    gain, *values = np.linalg.solve(system, problem.reward)
    return gain, np.append(0, values), np.linalg.inv(system)[0]


def exact_advantages(problem, values, gain=0):
    """By pair, r − gain·τ + drift in fractions."""
    transitions, found = problem.transitions, []
    for state in range(transitions.states):
        for pair in range(*transitions.first_pair[state : state + 2]):
            outcomes = range(*transitions.first_outcome[pair : pair + 2])
            drift = sum(
                Fraction(transitions.probability[k]) * (values[transitions.successor[k]] - values[state])
                for k in outcomes
            )
            found.append(Fraction(problem.reward[pair]) - Fraction(gain) * Fraction(problem.duration[pair]) + drift)
    return np.array(found)


def fractions(*parts):
    return [sum(map(Fraction, column)) for column in zip(*parts)]


def huge_values(seed):
    """A problem whose rewards all but cancel the drift of some values of 1e15, and those values."""
    problem, values = random_problem(seed, actions=2), 1e15 * np.random.default_rng(seed).normal(size=30)
    return Problem.whole(problem.transitions, -drifts(problem.transitions, values), problem.duration), values
