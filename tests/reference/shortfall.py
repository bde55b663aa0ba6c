"""The shortfall and expanding approvals, plain and slow, on full matrices of distances."""

import itertools

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

NONE = 0, None, None, None, None, []


def subsets(count):
    """Every subset of `count` things, as a row of booleans."""
    return np.array(list(itertools.product([False, True], repeat=count)), bool).reshape(2**count, count)


def in_quotas(weights, k):
    weights = weights / weights.max()
    return k * weights / (weights.sum() * (1 - 1e-12))


def sets_of_points(in_ball, near):
    """Every set of the ball's points."""
    sets = np.zeros((2 ** in_ball.sum(), len(in_ball)), bool)
    sets[:, in_ball] = subsets(in_ball.sum())
    return sets


def sets_by_centers(in_ball, near):
    """For every set of the centres, the ball's points that have no other. Any other set can only do worse."""
    return in_ball & ~(~subsets(near.shape[1]) @ near.T)


def shortfall(matrix, to_centers, is_open, weights, k, sets_of=sets_by_centers, enough=np.inf):
    """(shortfall, deserved, received, candidate, radius, members). `is_open` marks occupied candidates.
    It stops at the first ball whose shortfall is `enough`."""
    best, quotas = NONE, in_quotas(weights, k)
    pairs = {(radius, y) for y in np.flatnonzero(~is_open) for radius in matrix[:, y] if radius < np.inf}
    for radius, y in sorted(pairs):
        near = to_centers <= radius
        sets = sets_of((matrix[:, y] <= radius) & (weights > 0), near)
        shares, received = sets @ quotas, (sets @ near).sum(axis=1)
        top = (shares - received).argmax()
        if int(shares[top]) - received[top] > best[0]:
            deserved = int(shares[top])
            best = (
                deserved - received[top],
                deserved,
                received[top],
                y,
                radius,
                list(np.flatnonzero(sets[top])),
            )
            if best[0] >= enough:
                break
    return best


def expanding_approvals(matrix, place_of, weights, k):
    """The candidates opened. `place_of` gives copies of one place the same number."""
    budgets, opened = in_quotas(weights, k), []
    while len(opened) < k:
        order = np.argsort(matrix, axis=0, kind="stable")
        holds_quota = np.cumsum(budgets[order], axis=0) >= 1
        radii = np.where(holds_quota, np.take_along_axis(matrix, order, 0), np.inf).min(axis=0)
        radii[np.isin(place_of, place_of[opened])] = np.inf
        if radii.min() == np.inf:
            break
        opened.append(radii.argmin())
        nearest_first = order[:, opened[-1]]
        budgets[nearest_first] = np.clip(np.cumsum(budgets[nearest_first]) - 1, 0, budgets[nearest_first])
    return opened


def max_flow_shortfall(matrix, to_centers, is_open, weights, k):
    """(shortfall, candidate, radius) for whole-number weights and many centres, from SciPy's flows."""

    best, (n, c), total = (0, None, None), to_centers.shape, int(weights.sum())
    pairs = {(radius, y) for y in np.flatnonzero(~is_open) for radius in matrix[:, y] if radius < np.inf}
    for radius, y in sorted(pairs):
        supplies = k * weights * (matrix[:, y] <= radius)
        if supplies.sum() // total > best[0]:
            capacity = np.zeros((n + c + 2, n + c + 2), np.int32)
            capacity[-2, :n], capacity[n:-2, -1] = supplies, total
            capacity[:n, n:-2] = (to_centers <= radius) * total
            left = supplies.sum() - maximum_flow(csr_array(capacity), n + c, n + c + 1).flow_value
            best = (left // total, y, radius) if left // total > best[0] else best
    return best
