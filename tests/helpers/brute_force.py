"""Independent truth for small models: every policy, in fractions, by dense linear algebra."""

import itertools
from fractions import Fraction

import numpy as np


def solve_linear(rows):
    """Some solution of a consistent system, given as rows with the right side last."""
    rows, pivots = [list(row) for row in rows], []
    for column in range(len(rows[0]) - 1):
        rank = len(pivots)
        if (found := next((i for i in range(rank, len(rows)) if rows[i][column]), None)) is None:
            continue
        rows[rank], rows[found] = rows[found], rows[rank]
        rows[rank] = [Fraction(x) / rows[rank][column] for x in rows[rank]]
        for i, row in enumerate(rows):
            if i != rank and row[column]:
                rows[i] = [x - row[column] * y for x, y in zip(row, rows[rank])]
        pivots.append(column)
    solution = [Fraction(0)] * (len(rows[0]) - 1)
    for row, column in zip(rows, pivots):
        solution[column] = row[-1]
    return solution


def gain_and_bias(chain):
    """(I − P)g = 0, τg + (I − P)h = r and τh + (I − P)w = 0 fix g and h (Puterman, theorem 8.2.6)."""
    n = len(chain)
    flow = [[(i == j) - action.to.get(j, 0) for j in range(n)] for i, action in enumerate(chain)]
    time = [[action.duration * (i == j) for j in range(n)] for i, action in enumerate(chain)]
    none = [0] * n
    rows = [[*flow[i], *none, *none, 0] for i in range(n)]
    rows += [[*time[i], *flow[i], *none, chain[i].reward] for i in range(n)]
    rows += [[*none, *time[i], *flow[i], 0] for i in range(n)]
    solution = solve_linear(rows)
    return solution[:n], solution[n : 2 * n]


def optimal_gain(table):
    return [max(column) for column in zip(*(gain_and_bias(chain)[0] for chain in itertools.product(*table)))]


def reach(successors):
    """Entry [i, j]: whether j can follow i, in no steps or more."""
    step = np.array([[i == j or j in to for j in range(len(successors))] for i, to in enumerate(successors)])
    return np.linalg.matrix_power(step.astype(float), len(step)) > 0


def recurrent_classes(chain):
    can = reach([action.to for action in chain])
    return {frozenset(np.flatnonzero(row).tolist()) for i, row in enumerate(can) if can[row, i].all()}


def classes(table):
    """The four classes and the states that are transient under every policy, straight from the definitions."""
    every, states = [recurrent_classes(chain) for chain in itertools.product(*table)], set(range(len(table)))
    lasting = sorted(set().union(*(members for found in every for members in found)))
    can = reach([set().union(*(action.to for action in actions)) for actions in table])
    return {
        "recurrent": all(found == {frozenset(states)} for found in every),
        "unichain": all(len(found) == 1 for found in every),
        "communicating": bool(can.all()),
        "weakly_communicating": _one_end_component(table, lasting),
        "transient": [str(state) for state in sorted(states - _in_end_components(table))],
    }


def _end_components(table):
    for size in range(1, len(table) + 1):
        for members in itertools.combinations(range(len(table)), size):
            staying = [
                [a for a in table[s] if set(a.to) <= set(members)] if s in members else [] for s in range(len(table))
            ]
            can = reach([set().union(*(action.to for action in actions)) for actions in staying])
            if all(staying[s] for s in members) and can[np.ix_(members, members)].all():
                yield set(members)


def _in_end_components(table):
    return set().union(*_end_components(table))


def _one_end_component(table, lasting):
    return any(set(lasting) <= members for members in _end_components(table))
