"""Point clouds and plain definitions for the tests of `fairk._spectral`."""

from itertools import combinations

import numpy as np


def blobs(k, size=100, d=2, apart=12, seed=0):
    """k unit Gaussians whose means are at least `apart` apart, and their labels."""
    rng = np.random.default_rng(seed)
    side = int(np.ceil(k ** (1 / min(d, 3)))) + 1
    cells = np.indices((side,) * min(d, 3)).reshape(min(d, 3), -1).T
    means = np.pad(rng.permutation(cells)[:k], ((0, 0), (0, d - min(d, 3)))) * apart
    labels = np.repeat(np.arange(k), size)
    return rng.normal(size=(k * size, d)) + means[labels], labels


def awkward(seed, most=9):
    """A few points, with ties, far groups, flat directions or a large offset."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(2, most + 1), rng.integers(1, 4)
    X = rng.normal(size=(n, d)) * 10 ** rng.uniform(-2, 1, d)
    X += rng.choice([0, 0, 5, 1e6]) * rng.integers(0, 2, (n, 1))
    return (X.round() if rng.random() < 0.25 else X) + rng.choice([0, 1e4])


def plain_sigma(X):
    X = X - X[0]
    return np.linalg.norm(X - X.mean(axis=0), 2) / np.sqrt(len(X))


def least_sigma(X, size):
    return min(plain_sigma(X[list(rows)]) for rows in combinations(range(len(X)), size))


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))
