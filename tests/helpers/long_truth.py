"""Independent truth for models too large to enumerate: textbook linear algebra at high precision.

Whatever produces a solution, it is accepted only on its residual. For the states on their way to a set of targets,
t = (I − Q)⁻¹·1 is found first; then no solution is off by more than its largest residual times the largest t.
"""

import heapq
import warnings

import numpy as np
from flint import arb, arf, ctx
from scipy import sparse
from scipy.sparse import csgraph, linalg

import avgrl_plan as ap

ZERO, ONE = arf(0), arf(1)
EXACTLY_OPTIMAL_STATES = 1500
SPARE_BITS = 110
SPARE_BITS_BETWEEN_CLASSES = 1000  # on a slippery grid, the gains of neighbours can agree to hundreds of bits


def long(values):
    return np.array([arf(x) for x in np.asarray(values, float).tolist()], object)


def floats(values):
    return np.array([float(arb(x)) for x in values])


def log2(x):
    mantissa, exponent = x.man_exp()
    return int(exponent + mantissa.bit_length()) if mantissa else -(10**9)


class Rows:
    """A sparse matrix of floats that multiplies long vectors."""

    def __init__(self, matrix):
        self.matrix = sparse.csr_array(matrix)
        distinct, position = np.unique(self.matrix.data, return_inverse=True)
        self.entries = long(distinct)[position]

    def sums(self, terms):
        totals = np.full(self.matrix.shape[0], ZERO)
        filled = np.diff(self.matrix.indptr) > 0
        if filled.any():
            totals[filled] = np.add.reduceat(terms, self.matrix.indptr[:-1][filled])
        return totals

    def __matmul__(self, x):
        return self.sums(self.entries * x[self.matrix.indices])

    def drift(self, x, here):
        return self.sums(self.entries * (x[self.matrix.indices] - np.repeat(here, np.diff(self.matrix.indptr))))


class Passage:
    """Solves x = b + Px on the states that are not `targets`, where x is 0."""

    def __init__(self, P, targets):
        self.free = np.delete(np.arange(P.shape[0]), targets)
        moving = (P - sparse.diags_array(P.diagonal()))[self.free]
        moving.eliminate_zeros()
        self.moving, self.Q, self.Qt = Rows(moving), Rows(moving[:, self.free]), Rows(moving[:, self.free].T)
        self.states, self.bits = P.shape[0], 0
        self.spare, self.depth = SPARE_BITS if len(targets) == 1 else SPARE_BITS_BETWEEN_CLASSES, 0
        if not len(self.free):
            self.bits = 2 * self.spare
        elif len(targets) > 1 or not self._prepare(self._in_floats()):
            ctx.prec = 256
            while not self._prepare(self._by_elimination()):
                ctx.prec *= 2
            ctx.prec = self.bits
            self.diagonal = self.moving.sums(self.moving.entries)
            self.approximate = self._by_elimination()
        ctx.prec = self.bits

    def _prepare(self, approximate):
        """Accept an approximate inverse if it yields the steps to the targets."""
        if approximate is None:
            return False
        self.approximate, self.diagonal = approximate, self.moving.sums(self.moving.entries)
        ones = np.full(len(self.free), ONE)
        steps = approximate(ones, False)
        if steps is None or log2(abs(steps).max()) > ctx.prec - 60:
            return False
        if not abs(self._residual(ones, steps, False)).max() < 1e-3:
            return False
        self.depth = log2(steps.max()) + 1
        self.bits = 3 * self.depth + self.spare + 100
        return True

    def _residual(self, b, x, transposed):
        return b - self.diagonal * x + (self.Qt if transposed else self.Q) @ x

    def solve(self, b, transposed=False):
        full, b = np.full(self.states, ZERO), b[self.free]
        if not any(b):
            return full
        self.diagonal = self.moving.sums(self.moving.entries)
        x, residual, wanted = np.full(len(b), ZERO), b, log2(abs(b).max()) - 2 * self.depth - self.spare
        for _ in range(60):
            x = x + self.approximate(residual, transposed)
            residual = self._residual(b, x, transposed)
            if log2(abs(residual).max()) < wanted:
                full[self.free] = x
                return full
        raise AssertionError("the truth does not converge")

    def _in_floats(self):
        ctx.prec = 256
        A = sparse.csc_array(sparse.diags_array(self.moving.matrix.sum(axis=1)) - self.Q.matrix)
        order = csgraph.reverse_cuthill_mckee(sparse.csr_matrix(A + A.T), symmetric_mode=True)
        banded = A[order][:, order].tocoo()
        wide = A.shape[0] * float(abs(banded.row - banded.col).mean()) ** 2 > 3e8
        try:
            factors = linalg.spilu(A, drop_tol=1e-2, fill_factor=2, permc_spec="NATURAL") if wide else linalg.splu(A)
        except RuntimeError:
            return None

        def approximate(b, transposed):
            unit = abs(b).max()
            right, side = floats(b / unit), "T" if transposed else "N"
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                if wide:
                    inverse = linalg.LinearOperator(A.shape, lambda v: factors.solve(v, side))
                    x = linalg.gmres(A.T if transposed else A, right, rtol=1e-8, restart=80, maxiter=10, M=inverse)[0]
                else:
                    x = factors.solve(right, side)
            return long(x) * unit if np.isfinite(x).all() else None

        return approximate

    def _by_elimination(self):
        """LU factors of I − Q, with pivots on the diagonal of the sparsest row and column."""
        count, Q = len(self.free), self.Q.matrix
        rows = [{i: diagonal} for i, diagonal in enumerate(self.moving.sums(self.moving.entries))]
        columns = [set() for _ in rows]
        for i, j, entry in zip(np.repeat(range(count), np.diff(Q.indptr)).tolist(), Q.indices.tolist(), self.Q.entries):
            rows[i][j] = -entry
            columns[j].add(i)
        waiting, steps = [(0, i) for i in range(count)], []
        while waiting:
            cost, k = heapq.heappop(waiting)
            if len(rows[k]) * len(columns[k]) > cost:
                heapq.heappush(waiting, (len(rows[k]) * len(columns[k]), k))
                continue
            pivot = rows[k].pop(k)
            if not pivot > 0:
                return None
            lower = {i: rows[i].pop(k) / pivot for i in columns[k]}
            for j, entry in rows[k].items():
                columns[j].discard(k)
                for i, multiple in lower.items():
                    rows[i][j] = rows[i].get(j, ZERO) - multiple * entry
                    if i != j:
                        columns[j].add(i)
            steps.append((k, pivot, lower, rows[k]))

        def approximate(b, transposed):
            x = b.tolist()
            for k, pivot, lower, upper in steps:
                if transposed:
                    x[k] /= pivot
                for i, entry in (upper if transposed else lower).items():
                    x[i] -= entry * x[k]
            for k, pivot, lower, upper in reversed(steps):
                for j, entry in (lower if transposed else upper).items():
                    x[k] -= entry * x[j]
                if not transposed:
                    x[k] /= pivot
            return np.array(x, object)

        return approximate


class Truth:
    """One deterministic policy's gain and bias. `often` hints at the states that it visits most."""

    def __init__(self, mdp, pairs, often):
        self.mdp, self.pairs, self.P = mdp, pairs, sparse.csr_array(mdp.P)[pairs]
        self.reward = long(mdp.sign * mdp.reward)
        self.duration = long(np.ones(len(mdp.reward)) if mdp.duration is None else mdp.duration)
        count, label = csgraph.connected_components(self.P, connection="strong")
        source, target = self.P.nonzero()
        closed = np.setdiff1d(np.arange(count), label[source[label[source] != label[target]]])
        by_use = np.lexsort((-often, label))
        self.targets = by_use[np.searchsorted(label[by_use], closed)]
        self.target_of = dict(zip(closed.tolist(), range(len(closed))))
        self.label, self.passage, self.rows = label, Passage(self.P, self.targets), Rows(self.P)
        self.noise = arf((1, 20 - self.passage.depth - self.passage.spare)) * abs(self.reward / self.duration).max()
        duration = self.duration[pairs]
        self.cycle = self._per_cycle(duration)
        self.gain = self._spread(self._per_cycle(self.reward[pairs]) / self.cycle)
        values = self.passage.solve(self.reward[pairs] - self.gain * duration)
        self.bias = values - self._spread(self._per_cycle(values * duration) / self.cycle)

    def _per_cycle(self, amount):
        return (amount + self.rows @ self.passage.solve(amount))[self.targets]

    def _spread(self, at_targets):
        """By state, the value of the target that it ends at."""
        values = np.full(len(self.pairs), at_targets[0] if len(at_targets) == 1 else ZERO)
        values[self.targets] = at_targets
        return values if len(at_targets) == 1 else values + self.passage.solve(self.rows @ values)

    def advantages(self):
        """By pair, what it adds to the gain and to the bias."""
        state, rows = self.mdp.space.state_of(np.arange(len(self.reward))), Rows(self.mdp.P)
        rise = rows.drift(self.gain, self.gain[state]) if len(self.targets) > 1 else np.full(len(state), ZERO)
        return rise, self.reward - self.gain[state] * self.duration + rows.drift(self.bias, self.bias[state])

    def action_values(self):
        state, rows = self.mdp.space.state_of(np.arange(len(self.reward))), Rows(self.mdp.P)
        return self.reward - self.gain[state] * self.duration + (rows @ self.bias) / rows.sums(rows.entries)

    def frequency(self, start):
        """The share of time in each state, from the distribution `start`."""
        into = Rows(self.P.T)
        arrivals = (long(start) + into @ self.passage.solve(long(start), transposed=True))[self.targets]
        visits = np.full(len(start), ZERO)
        visits[self.targets] = arrivals / self.cycle
        return (visits + self.passage.solve(into @ visits, transposed=True)) * self.duration[self.pairs]


def assert_close(found, truth, scale):
    """To 1e-6 of each value's size or of `scale`. A value past the range of floats must be infinite."""
    finite = np.isfinite(truth)
    assert np.array_equal(found[~finite], truth[~finite])
    error = abs(found[finite] - truth[finite]) / np.maximum(abs(truth[finite]), scale)
    assert error.max(initial=0) <= 1e-6


def busy_states(mdp, pairs):
    """Frequencies from everywhere. The truth uses them only to choose where its sums end."""
    duration = None if mdp.duration is None else mdp.duration[pairs]
    states = len(pairs)
    chain = ap.MDP.from_pairs(
        np.arange(states + 1), mdp.P[pairs], np.zeros(states), duration=duration, start=np.full(states, 1 / states)
    )
    return ap.evaluate(chain, "uniform").frequency


@ctx.workprec(53)  # the truth changes it
def check_against_truth(mdp):
    """The bounds, the gain, the bias, the action values, and that no action is better."""
    solution, sign = ap.solve(mdp), mdp.sign
    pairs, state = mdp.first_pair[:-1] + solution.policy, mdp.space.state_of(np.arange(len(mdp.reward)))
    bias, action_values = sign * solution.bias, sign * solution.action_values
    evaluation, often = ap.evaluate(mdp, solution.policy), busy_states(mdp, pairs)
    lower, upper = np.sort([sign * solution.lower, sign * solution.upper], axis=0)
    rewards = abs(mdp.reward[pairs])
    typical = max(np.median(rewards[rewards > 0]), 1e-18 * rewards.max()) if rewards.any() else 1

    truth = Truth(mdp, pairs, often)
    gain = floats(truth.gain)
    assert ((lower <= gain) & (gain <= upper)).all()
    assert (upper - lower <= 1e-8 * abs(gain) + 1e-12 * abs(floats(truth.reward / truth.duration)).max()).all()
    assert ((lower <= sign * solution.gain) & (sign * solution.gain <= upper)).all()
    assert_close(sign * evaluation.gain, gain, 1e-9 * typical)
    assert_close(bias, floats(truth.bias), typical)
    assert_close(sign * evaluation.bias, floats(truth.bias), typical)
    assert_close(evaluation.frequency, floats(truth.frequency(mdp.start)), 1e-17)

    rise, advantage = truth.advantages()
    keeps_gain = rise >= -truth.noise
    assert advantage[keeps_gain].max() <= 1e-6 * typical + 1e-12 * rewards.max()  # the rewards are rounded
    assert (action_values <= bias[state]).all() and np.array_equal(action_values[pairs], bias)
    shown = keeps_gain | (action_values > -np.inf)
    assert_close(action_values[shown], floats(truth.action_values())[shown], typical)
    assert (floats(rise)[shown] >= -1e-9 * abs(gain).max()).all()

    # Go on with policy iteration for as long as it could still carry the gain past the upper bound.
    # Advantages of 1e-10 are let be: they come from the rounding of the rewards, and lead to wells of a million bits.
    # On a large slippery grid, the last digits of the gain would take hours.
    least_rise = 0 if len(pairs) <= EXACTLY_OPTIMAL_STATES else 1e-14 * abs(gain).max()
    while True:
        room = floats(truth.duration) * (upper - floats(truth.gain))[state] + 1e-10 * typical
        better = (rise > truth.noise) & (rise > least_rise)
        if not better.any():
            better = (rise >= -truth.noise) & (advantage > room) & (advantage > truth.noise)
        if not better.any():
            return solution
        pairs = pairs.copy()
        pairs[state[better]] = np.flatnonzero(better)
        truth = Truth(mdp, pairs, busy_states(mdp, pairs))
        assert (floats(truth.gain) <= upper).all()
        rise, advantage = truth.advantages()
