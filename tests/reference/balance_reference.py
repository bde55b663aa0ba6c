"""Plain, slow versions of the definitions of balance, and random requests to try them on."""

import itertools
from collections import Counter

import numpy as np
from scipy.optimize import linprog, milp
from scipy.spatial.distance import cdist

import fairk
from fairk._balance.bounds.groups import read_groups
from fairk._balance.bounds.load import Holders
from fairk._balance.bounds.terms import Terms
from fairk._input.ids import Ids


def columns_of(groups):
    groups = np.asarray(groups)
    return groups.reshape(len(groups), -1).T.tolist()


def entry(value, default, attribute, group, attributes):
    if isinstance(value, dict) and attributes > 1:
        value = value.get(attribute)
    if isinstance(value, dict):
        value = value.get(group)
    return default if value is None else value


def attributes_of(groups, weights):
    """For each attribute, each group's people at each point."""
    if isinstance(groups, fairk.HeadCounts):
        return [dict(zip(groups.groups, groups.counts.T, strict=True))]
    columns = [[0] * len(weights)] if groups is None else columns_of(groups)
    return [{group: (np.array(column) == group) * weights for group in set(column)} for column in columns]


def weights_of(n, groups, weights):
    if isinstance(groups, fairk.HeadCounts):
        return groups.counts.sum(axis=1)
    return np.ones(n) if weights is None else np.asarray(weights, float)


def inequalities(groups, bounds, weights, k):
    """Pairs (a, b) that say a @ members <= b, where members is a cluster's 0/1 vector over the points.

    b is a number, or one for each cluster.
    """
    total, attributes = weights.sum(), attributes_of(groups, weights)
    if isinstance(bounds, list):
        for each in bounds:
            yield from inequalities(groups, each, weights, k)
        return
    if isinstance(bounds, fairk.Load):
        unit = total / k if bounds.relative else 1
        yield -weights, -unit * np.array(bounds.lower or 0)
        yield weights, np.minimum(unit * np.array(np.inf if bounds.upper is None else bounds.upper), total)
        return
    for attribute, people in enumerate(attributes):
        for group, inside in people.items():
            where = attribute, group, len(attributes)
            if isinstance(bounds, fairk.Balance):
                for other in set(people) - {group}:
                    yield bounds.b * people[other] - inside, 0
            elif isinstance(bounds, fairk.Counts):
                yield -inside, -entry(bounds.lower, 0, *where)
                yield inside, min(entry(bounds.upper, total, *where), total)
            elif isinstance(bounds, fairk.Shares):
                yield entry(bounds.lower, 0, *where) * weights - inside, 0
                yield inside - entry(bounds.upper, 1, *where) * weights, 0
            else:
                share = entry(bounds.shares, inside.sum() / total, *where)
                yield share * bounds.ratio * weights - inside, 0
                yield inside - share / bounds.ratio * weights, 0


def violations(labelings, groups, bounds, k, weights=None):
    """The violation of each row of labels."""
    worst, weights = np.zeros(len(labelings)), weights_of(labelings.shape[1], groups, weights)
    members = [(labelings == cluster) * 1.0 for cluster in range(k)]
    for row, limits in inequalities(groups, bounds, weights, k):
        for inside, limit in zip(members, np.broadcast_to(limits, k), strict=True):
            worst = np.maximum(worst, inside @ row - limit)
    return worst


def violation(labels, groups, bounds, k, weights=None):
    return violations(np.array([labels]), groups, bounds, k, weights)[0]


def valid_labelings(groups, bounds, k, slack=0, occupied=False, weights=None):
    """With no groups, or with head counts, `weights` must be given."""
    n = len(groups if weights is None else weights)
    labelings = np.array(list(itertools.product(range(k), repeat=n)))
    valid = violations(labelings, groups, bounds, k, weights) <= slack + 1e-9
    for cluster in range(k if occupied else 0):
        valid &= (labelings == cluster) @ weights_of(n, groups, weights) > 0
    return labelings[valid]


def least_cost(distances, labelings, objective, weights=1):
    """For distances of shape (n, k). Infinite if there is no labeling, or none that is within reach."""
    paid = distances[np.arange(len(distances)), labelings]
    paid = np.where(np.greater(weights, 0), paid, 0)
    if objective == "center":
        return paid.max(axis=1).min(initial=np.inf)
    return (weights * paid ** (2 if objective == "means" else 1)).sum(axis=1).min(initial=np.inf)


def full_program(costs, groups, bounds, slack=0, weights=None):
    """The textbook linear program's value for costs of shape (n, k); inf if it has no solution."""
    from scipy import sparse

    n, k = costs.shape
    weights = weights_of(n, groups, weights)
    rows, limits = zip((np.zeros(n), 0), *inequalities(groups, bounds, weights, k), strict=True)
    costs = np.where(weights[:, None] > 0, costs, 0) * weights[:, None]
    allowed = np.isfinite(costs).ravel()
    result = linprog(
        np.where(allowed, costs.ravel(), 0),
        sparse.kron(np.array(rows), sparse.eye(k)),
        np.concatenate([np.broadcast_to(limit, k) for limit in limits]) + slack,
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


def tied(rng, X):
    """More often than not, the points moved to a grid, on which many share a place or a distance."""
    draw = rng.random()
    return X if draw > 0.6 else X.round() if draw < 0.4 else (2 * X).round() / 10


def random_request(seed, sizes, most_k):
    """Points that lean by group and may repeat, k, groups, bounds and slack."""
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(*sizes)), int(rng.integers(1, most_k + 1))
    groups = random_groups(rng, n)
    X = rng.normal(size=(n, 2)) + rng.choice([0, 1, 5]) * np.array(columns_of(groups)[0])[:, None]
    X = tied(rng, X)
    return X, k, groups, random_bounds(rng, groups, k), float(rng.choice([0, 0, 0, 0.3, 1]))


def random_loads(rng, weights, k, count):
    """Loads near the edge of what can be met: the same for all, or different for each of `count` centres."""
    mean, size = weights.sum() / k, count if rng.random() < 0.6 else None
    upper = rng.choice([1, 1.05, 1.2, 1.5, 2] + [0.6] * bool(size), size)
    lower = np.minimum(rng.choice([0, 0.3, 0.8, 1], size), upper) if rng.random() < 0.5 else None
    if rng.random() < 0.3:
        return fairk.Load(lower, upper, relative=True)
    return fairk.Load(None if lower is None else np.floor(lower * mean), np.ceil(upper * mean))


def random_people(seed, sizes, most_k, candidates=None):
    """Points, k, groups, weights, a list of bounds and slack, of every kind that the solvers take.

    Loads by centre are for k centres, or for this many candidates.
    """
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(*sizes)), int(rng.integers(1 + (seed % 8 > 0), most_k + 1))
    labels = random_groups(rng, n)
    X = rng.normal(size=(n, 2)) + rng.choice([0, 1, 3]) * np.array(columns_of(labels)[0])[:, None]
    X = tied(rng, X)
    weights = [np.ones(n), rng.integers(6, size=n) * 1.0, rng.lognormal(size=n), np.full(n, 0.1)][
        rng.choice(4, p=[0.3, 0.35, 0.3, 0.05])
    ]
    weights[0] = weights[0] or 1
    groups = [None, labels, "heads"][rng.choice(3, p=[0.35, 0.4, 0.25])]
    if isinstance(groups, str):
        leanings = np.exp(np.outer(X[:, 0].clip(-2, 2), np.linspace(-0.5, 0.5, rng.integers(2, 4))))
        groups = fairk.HeadCounts(rng.poisson(4 * leanings) + (np.arange(n) == 0)[:, None])
        weights = groups.counts.sum(axis=1)
    bounds = [random_loads(rng, weights, k, candidates or k)] if groups is None or rng.random() < 0.7 else []
    people = attributes_of(groups, weights)
    sizes = [[inside.sum() for inside in each.values()] for each in people]
    choices = [
        fairk.Parity(float(rng.choice([0.3, 0.5, 0.8, 0.9]))),
        fairk.Shares(lower=min(map(min, sizes)) / weights.sum() * 0.7),
        fairk.Counts(min(map(min, sizes)) / k * 0.6, max(map(max, sizes)) / k * 1.4),
        fairk.Balance(min(min(each) / max(each) for each in sizes) * 0.6),
    ]
    if groups is not None:
        bounds += [choices[place] for place in rng.choice(4, rng.choice([1, 1, 2]), replace=False)]
    return X, k, groups, weights, bounds, float(rng.choice([0, 0, 0, 0.3, 1]))


def at_centers(bounds, indices):
    """The bounds, with any loads by candidate cut down to these."""

    def chosen(side):
        return np.array(side)[indices] if isinstance(side, tuple) else side

    return [
        fairk.Load(chosen(each.lower), chosen(each.upper), each.relative)
        if isinstance(each, fairk.Load)
        else each
        for each in bounds
    ]


def terms_of(groups, k, bounds, slack=0, occupied=False):
    n, fixed = len(groups), np.empty(0, int) if occupied else None
    return Terms((bounds,), read_groups(groups, n, "X"), Ids(n), Holders(Ids(k), "centre", k), slack, fixed)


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


def heavy_case(seed, points=(40, 400), sites=(4, 21)):
    """Distances, log-normal weights, and log-normal seats with 5% of room or more."""
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(*points)), int(rng.integers(*sites))
    while True:
        weights, seats = (
            rng.lognormal(0, rng.uniform(0.5, 1.8), n),
            rng.lognormal(0, rng.uniform(0.3, 1.2), k),
        )
        seats *= weights.sum() * rng.uniform(1.05, 1.3 if seed % 4 else 2) / seats.sum()
        if seed % 2:
            weights, seats = np.ceil(weights * 20), np.ceil(seats * 20 * 1.02)
        if weights.max() <= seats.max() and seats.sum() >= 1.05 * weights.sum():
            return cdist(rng.random((n, 2)), rng.random((k, 2))), weights, seats


def integer_program(distances, weights, seats):
    """The least total distance of whole points within the seats, to 0.3%."""
    from scipy import sparse

    n, k = distances.shape
    once, loads = sparse.kron(sparse.eye(n), np.ones((1, k))), sparse.kron(weights[None], sparse.eye(k))
    costs = (distances * weights[:, None]).ravel()
    return milp(
        costs, integrality=1, constraints=[(once, 1, 1), (loads, 0, seats)], options={"mip_rel_gap": 3e-3}
    ).fun
