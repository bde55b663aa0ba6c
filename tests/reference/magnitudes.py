"""Small instances with huge and tiny values, and their ranks in rationals."""

from fractions import Fraction

import numpy as np

from reference import definitions

KINDS = ["row", "column", "scattered", "added", "weights", "unreachable", "tiny", "outlier", "everything"]


def rational_rank(now, weights, objective):
    unreached = sum(Fraction(w) for w in weights[now == np.inf])
    pairs = [(Fraction(w), Fraction(d)) for w, d in zip(weights, now, strict=True) if d < np.inf]
    if objective == "center":
        return unreached, max((d for _, d in pairs), default=0)
    return unreached, sum(w * d ** (2 if objective == "means" else 1) for w, d in pairs)


def wide_case(kind, rng):
    """(matrix, weights, X, keywords)"""
    n, m = rng.integers(4, 12), rng.integers(4, 9)
    matrix = rng.integers(0, 30, (n, m)) * rng.choice([1, 1, 0.37])
    weights, huge = rng.integers(1, rng.choice([2, 4]), n) * 1.0, rng.choice([2**31 - 1, 1e12, 1e30, 1e300])
    if kind == "outlier":
        X, sites = rng.normal(size=(n, 2)), rng.normal(size=(m, 2))
        X[rng.integers(n)] = rng.choice([1e6, 1e12, 1e30])
        metric = str(rng.choice(["euclidean", "manhattan"]))
        return definitions.distances(X, sites, metric), weights, X, {"candidates": sites, "metric": metric}
    if kind in ("row", "everything"):
        matrix[rng.integers(n)] = huge
    if kind == "column":
        matrix[:, rng.integers(m)] = huge
    if kind in ("scattered", "everything"):
        matrix[rng.random((n, m)) < rng.choice([0.3, 0.7])] = huge
    if kind == "added":
        matrix += 1e12 * (rng.random((n, m)) < 0.7)
    if kind in ("weights", "unreachable", "everything"):
        weights *= rng.choice([1, 1, 2.0**27, 2.0 ** rng.choice([27, 54, 100])], n)
    if kind in ("unreachable", "everything"):
        matrix[rng.random((n, m)) < 0.6] = np.inf
    if kind == "tiny":
        matrix *= 2.0**-565  # about 1e-170
    return matrix, weights, matrix, {"metric": "precomputed"}
