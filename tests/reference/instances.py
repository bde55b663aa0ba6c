"""Seeded random instances of the kinds that break searches: ties, copies, odd weights and odd scales."""

import warnings
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

import fairk
from reference import definitions

SHAPES = {
    "normal": lambda rng, n, d: rng.normal(size=(n, d)),
    "grid": lambda rng, n, d: rng.integers(0, rng.integers(2, 12), (n, d)).astype(float),
    "tenths": lambda rng, n, d: rng.integers(0, 9, (n, d)) * 0.1,
    "copies": lambda rng, n, d: rng.normal(size=(6, d))[np.minimum(rng.geometric(0.5, n), 6) - 1],
    "offset": lambda rng, n, d: 1e9 + rng.integers(0, 40, (n, d)) / 4,
    "far": lambda rng, n, d: (
        1e6 * rng.normal(size=(4, d))[rng.integers(0, 4, n)] + 1e-3 * rng.normal(size=(n, d))
    ),
    "tails": lambda rng, n, d: np.exp(6 * rng.normal(size=(n, d))),
    "scaled": lambda rng, n, d: rng.normal(size=(n, d)) * rng.choice([1e-145, 1e-40, 1e40, 1e99]),
    "single": lambda rng, n, d: rng.normal(size=(n, d)).astype(np.float32),
    "one-hot": lambda rng, n, d: np.eye(d)[rng.integers(0, d, n)],
    "wide grid": lambda rng, n, d: rng.integers(-2, 3, (n, d)) * rng.choice([1000.0, 499_999.0, 1e9]),
    "outliers": lambda rng, n, d: rng.normal(size=(n, d)) * np.where(rng.random((n, 1)) < 0.1, 1e40, 1),
    "sparse": lambda rng, n, d: (rng.random((n, d)) < 0.1).astype(float),
}
METRICS = ["euclidean", "manhattan", "chebyshev", "angular", "great_circle", "precomputed"]
# Built from bits, because st.integers mixes in constants from whichever modules happen to be loaded.
seeds = st.tuples(*[st.booleans()] * 32).map(lambda bits: sum(bit << place for place, bit in enumerate(bits)))


class Problem(NamedTuple):
    instance: fairk.Instance
    k: int
    centers: np.ndarray
    to_centers: np.ndarray  # n × c
    matrix: np.ndarray  # n × m
    between: np.ndarray | None  # n × n

    @property
    def now(self):
        return self.to_centers.min(axis=1, initial=np.inf)


def random_weights(rng, n):
    kind = rng.integers(6)
    if kind < 2:
        return None
    weights = np.exp(3 * rng.normal(size=n)) if kind == 2 else rng.integers(0, 4, n).astype(float)
    weights[rng.integers(n)] = weights.sum() + 1 if kind == 3 else 1
    return weights * rng.choice([1, 0.1, 1e-200, 1e200])


def random_matrix(rng, n, m):
    matrix = rng.integers(0, 6, (n, m)).astype(float) if rng.random() < 0.5 else rng.random((n, m))
    matrix *= rng.choice([1, 1, 1, 1e-60, 1e60])
    matrix[rng.random((n, m)) < rng.choice([0, 0.2, 0.9])] = np.inf
    if n == m:
        np.fill_diagonal(matrix, 0)
    with np.errstate(all="ignore"):
        return matrix.astype(rng.choice(["f4", "f8"]), order=rng.choice(["C", "F"]))


def stored(matrix, kept=None):
    """A matrix as a COO array of its finite entries, zeros included, or of those in a mask."""
    rows, columns = np.nonzero(matrix < np.inf if kept is None else kept)
    return sparse.coo_array((matrix[rows, columns], (rows, columns)), matrix.shape)


def both_forms(seed, largest=120):
    """A random problem on a matrix with empty rows and columns, and an Instance of its sparse form."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, rng.choice([8, largest, largest]) + 1))
    m = n if rng.random() < 0.4 else int(rng.integers(1, rng.choice([5, 3 * largest]) + 1))
    X, weights = random_matrix(rng, n, m), random_weights(rng, n)
    X[rng.random(n) < 0.1] = X[:, rng.random(m) < 0.1] = np.inf
    if n == m:
        np.fill_diagonal(X, 0)
    kept = np.isfinite(X) | (rng.random(X.shape) < 0.02)  # inf may be stored too
    with warnings.catch_warnings(action="ignore"):
        dense, instance = (
            fairk.Instance(form, metric="precomputed", sample_weight=weights)
            for form in (X, stored(X, kept).asformat(rng.choice(["coo", "csr", "csc"])))
        )
    k, matrix = int(rng.choice([1, 2, 3, 5, 8, 13, 30])), X.astype(float)
    centers = rng.integers(0, m, rng.choice([0, 1, 2, 3, 5, 8, 70]))
    return Problem(dense, k, centers, matrix[:, centers], matrix, matrix if n == m else None), instance


def country(seed):
    """Minutes, cut off at 15, from a city and its countryside to 120 sites; and the people of each row."""
    rng = np.random.default_rng(seed)
    places = np.vstack([rng.uniform(-60, 60, (400, 2)), rng.normal(0, 5, (100, 2))])
    minutes = np.linalg.norm(places[:, None] - rng.permutation(places)[:120], axis=2)
    return np.where(minutes <= 15, minutes, np.inf), rng.integers(100, 2000, 500) * np.repeat(
        [1, 8], [400, 100]
    )


def random_rows(rng, count, metric):
    shapes = [name for name in SHAPES if name != "scaled" or metric != "angular"]
    width = 2 if metric == "great_circle" else rng.choice([1, 2, 2, 3, 5, 9, 17, 40, 70])
    rows = SHAPES[rng.choice(shapes)](rng, count, width)
    if metric == "angular":
        rows[~rows.any(axis=1), 0] = -1
    if metric == "great_circle":
        rows = np.fmod(rows * rng.choice([1, 45]), [90.0001, 360]).clip([-90, -360], [90, 360])
    return rows


def random_problem(seed, metric, largest=200, own_candidates=False):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, rng.choice([8, 50, largest, largest]) + 1))
    m = 0 if own_candidates or rng.random() < 0.6 else int(rng.integers(1, rng.choice([5, largest]) + 1))
    k = int(rng.choice([1, 2, 3, 5, 8, 13, *([n, 2 * n] if n <= 50 else [])]))
    weights, count = random_weights(rng, n), rng.choice([0, 1, 2, 3, 5, 8, 60])
    if metric == "precomputed":
        X = random_matrix(rng, n, m or n)
        # As given, since a small matrix may look like half of one.
        instance = fairk.Instance(X, metric=metric, sample_weight=weights, as_given=True)
        matrix = X.astype(float)
        centers = rng.integers(0, m or n, count)
        square = n == (m or n)
        return Problem(instance, k, centers, matrix[:, centers], matrix, matrix if square else None)
    rows = random_rows(rng, n + m, metric)
    X, candidates = rows[:n], rows[n:] if m else rows[:n]
    instance = fairk.Instance(X, metric=metric, candidates=candidates if m else None, sample_weight=weights)
    matrix, between = definitions.distances(X, candidates, metric), definitions.distances(X, X, metric)
    chosen = rng.integers(0, len(candidates), count)
    return Problem(instance, k, candidates[chosen], matrix[:, chosen], matrix, between)
