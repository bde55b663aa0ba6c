"""Plain, slow versions of the definitions of balance, and random requests to try them on."""

import itertools
from collections import Counter

import numpy as np
from scipy.optimize import linprog

import fairk


def columns_of(groups):
    groups = np.asarray(groups)
    return groups.reshape(len(groups), -1).T.tolist()


def entry(value, default, attribute, group, attributes):
    if isinstance(value, dict) and attributes > 1:
        value = value.get(attribute)
    if isinstance(value, dict):
        value = value.get(group)
    return default if value is None else value


def inequalities(groups, bounds):
    """Pairs (a, b) that say a @ members <= b, where members is a cluster's 0/1 vector over the points."""
    columns = columns_of(groups)
    for attribute, column in enumerate(columns):
        for group, size in Counter(column).items():
            inside, where = (np.array(column) == group) * 1.0, (attribute, group, len(columns))
            if isinstance(bounds, fairk.Balance):
                for other in set(column) - {group}:
                    yield bounds.b * (np.array(column) == other) - inside, 0
            elif isinstance(bounds, fairk.Counts):
                yield -inside, -entry(bounds.lower, 0, *where)
                yield inside, min(entry(bounds.upper, len(column), *where), len(column))
            elif isinstance(bounds, fairk.Shares):
                yield entry(bounds.lower, 0, *where) - inside, 0
                yield inside - entry(bounds.upper, 1, *where), 0
            else:
                share = entry(bounds.shares, size / len(column), *where)
                yield share * bounds.ratio - inside, 0
                yield inside - share / bounds.ratio, 0


def violations(labelings, groups, bounds, k):
    """The violation of each row of labels."""
    worst = np.zeros(len(labelings))
    for row, limit in inequalities(groups, bounds):
        for cluster in range(k):
            worst = np.maximum(worst, (labelings == cluster) @ row - limit)
    return worst


def violation(labels, groups, bounds, k):
    return violations(np.array([labels]), groups, bounds, k)[0]


def valid_labelings(groups, bounds, k, slack=0, occupied=False):
    labelings = np.array(list(itertools.product(range(k), repeat=len(groups))))
    valid = violations(labelings, groups, bounds, k) <= slack + 1e-9
    for cluster in range(k if occupied else 0):
        valid &= (labelings == cluster).any(axis=1)
    return labelings[valid]


def least_cost(distances, labelings, objective):
    """For distances of shape (n, k). Infinite if there is no labeling, or none that is within reach."""
    paid = distances[np.arange(len(distances)), labelings]
    costs = {"means": (paid**2).sum(axis=1), "median": paid.sum(axis=1), "center": paid.max(axis=1)}
    return costs[objective].min(initial=np.inf)


def full_program(costs, groups, bounds, slack=0):
    """The textbook linear program's value for costs of shape (n, k); inf if it has no solution."""
    from scipy import sparse

    n, k = costs.shape
    rows, limits = zip((np.zeros(n), 0), *inequalities(groups, bounds), strict=True)
    allowed = np.isfinite(costs).ravel()
    result = linprog(
        np.where(allowed, costs.ravel(), 0),
        sparse.kron(np.array(rows), sparse.eye(k)),
        np.repeat(limits, k) + slack,
        sparse.kron(sparse.eye(n), np.ones((1, k))),
        np.ones(n),
        np.column_stack([0 * allowed, allowed]),
    )
    assert result.status in (0, 2)
    return result.fun if result.status == 0 else np.inf


def random_groups(rng, n):
    """One to three attributes, of one to four groups whose sizes may be far apart."""
    columns = []
    for _ in range(rng.choice([1, 1, 1, 2, 2, 3])):
        count = rng.choice([1, 2, 2, 2, 2, 3, 3, 4])
        even = rng.random() < 0.4
        shares = rng.dirichlet(np.full(count, 3))
        columns.append(rng.permutation(n) % count if even else rng.choice(count, n, p=shares))
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def random_bounds(rng, groups, k):
    """Bounds near the edge of what can be met, on either side of it."""
    sizes = [Counter(column) for column in columns_of(groups)]

    def by_group(value):
        table = {
            a: {g: value(size) for g, size in found.items() if rng.random() < 0.8}
            for a, found in enumerate(sizes)
        }
        return table if len(sizes) > 1 else table[0]

    kind, n = rng.integers(5), len(groups)
    if kind <= 1:
        return fairk.Parity(float(rng.choice([0.3, 0.5, 0.8, 0.8, 0.9, 0.97, 1])))
    if kind == 2:
        lower = by_group(lambda size: size / n * rng.choice([0, 0.5, 0.9, 1]))
        return fairk.Shares(lower, by_group(lambda size: min(1, size / n * rng.choice([1, 1.1, 1.5]))))
    if kind == 3:
        lower = by_group(lambda size: size // k * rng.choice([0, 0.5, 1]))
        return fairk.Counts(lower, by_group(lambda size: size // k + rng.choice([0.5, 1, 1, 1, 1, 2, 9])))
    tightest = min(min(found.values()) / max(found.values()) for found in sizes)
    return fairk.Balance(min(1, tightest * rng.choice([0.5, 0.8, 0.95, 1, 1.1])))


def random_request(seed, sizes, most_k):
    """Points that lean by group and may repeat, k, groups, bounds and slack."""
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(*sizes)), int(rng.integers(1, most_k + 1))
    groups = random_groups(rng, n)
    X = rng.normal(size=(n, 2)) + rng.choice([0, 1, 5]) * np.array(columns_of(groups)[0])[:, None]
    X = X.round() if rng.random() < 0.3 else X
    return X, k, groups, random_bounds(rng, groups, k), float(rng.choice([0, 0, 0, 0.3, 1]))


def leaning(n, k=3, seed=0):
    """Blobs whose make-up differs."""
    rng = np.random.default_rng(seed)
    blob = rng.integers(k, size=n)
    X = 4 * rng.normal(size=(k, 2))[blob] + rng.normal(size=(n, 2))
    return X, (rng.random(n) < np.linspace(0.1, 0.8, k)[blob]).astype(int)


def assign_matrix(distances, groups, **options):
    return fairk.balanced_assign(
        distances, range(distances.shape[1]), groups, metric="precomputed", **options
    )
