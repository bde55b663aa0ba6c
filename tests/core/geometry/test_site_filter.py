"""The nearest centre of wide points, which float32 products narrow down, against measuring every centre."""

import numpy as np
import pytest

import fairk
from fairk._core.runtime.control import Run
from fairk._objectives.k_means import Means


def normal(rng, width):
    return rng.normal(size=(333, width))


def near_ties(rng, width):
    """Corners of a cube, moved by less than float32 can see."""
    return rng.integers(2, size=(333, width)) + 1e-9 * normal(rng, width)


def with_far_rows(rng, width):
    X = normal(rng, width)
    X[[0, 100, 200]] *= [[1e6], [1e18], [1e60]]
    return X


SHAPES = {
    "normal": normal,
    "float32": lambda rng, width: normal(rng, width).astype(np.float32),
    "ties": lambda rng, width: 1.0 + rng.integers(2, size=(333, width)),
    "near ties": near_ties,
    "copies": lambda rng, width: normal(rng, width)[rng.integers(12, size=333)],
    "shifted": lambda rng, width: normal(rng, width) + 1e9,
    "far clusters": lambda rng, width: normal(rng, width) + 1e3 * rng.integers(3, size=(333, 1)),
    "far rows": with_far_rows,
    "small": lambda rng, width: normal(rng, width) * 1e-15,
    "underflowing": lambda rng, width: normal(rng, width) * 1e-23,
    "large": lambda rng, width: normal(rng, width) * 1e14,
    "overflowing": lambda rng, width: normal(rng, width) * 1e39,
}
SIZES = [(8, 8), (17, 13), (50, 70), (384, 27)]  # features and centres


def squares(X, centers):
    """Summed feature by feature, as the definition has it."""
    return np.square(X[:, None].astype(float) - centers).cumsum(axis=2)[:, :, -1]


@pytest.mark.parametrize("shape", SHAPES)
def test_labels_and_distances_are_the_definitions(instruction_set, shape):
    for width, k in SIZES:
        X = SHAPES[shape](np.random.default_rng(width), width)
        data, centers = fairk.Instance(X)._data, X[:k].astype(float)
        table = np.sqrt(squares(X, centers))
        labels, distances = data.nearest(centers, Run(2))
        assert np.array_equal(labels, table.argmin(axis=1))
        assert np.array_equal(distances, table.min(axis=1))
        assert np.array_equal(data.labels(centers, Run(2)), labels)


@pytest.mark.parametrize("shape", ["normal", "ties", "near ties", "copies", "shifted"])
def test_angles_are_those_of_the_table(instruction_set, shape):
    for width, k in SIZES:
        X = SHAPES[shape](np.random.default_rng(width), width)
        data = fairk.Instance(X, metric="angular")._data
        table = data.table(X[:k], Run())
        labels, distances = data.nearest(X[:k], Run())
        assert np.array_equal(labels, table.argmin(axis=0))
        assert np.array_equal(distances, table.min(axis=0))
        assert np.array_equal(data.labels(X[:k], Run()), labels)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_predict_reads_any_strides(instruction_set, dtype):
    X = near_ties(np.random.default_rng(0), 40).astype(dtype)
    result = fairk.cluster(X, 12, jr=False, medoids=True)
    expected = np.sqrt(squares(X, result.centers)).argmin(axis=1)
    for view in (X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X[::-1].copy()[::-1]):
        assert np.array_equal(result.predict(view), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_lloyd_reports_the_two_least_distances(instruction_set, shape):
    for width, k in SIZES:
        X = SHAPES[shape](np.random.default_rng(width), width)
        fit = Means(fairk.Instance(X)._data, 0, Run(2)).fit(X[:k], steps=2)
        table = squares(X, fit.centers)
        assert np.array_equal(fit.labels, table.argmin(axis=1))
        assert np.array_equal([fit.first, fit.second], np.sort(table, axis=1)[:, :2].T)


@pytest.mark.parametrize("width", [9, 40, 200])
def test_lloyd_takes_the_steps_of_plain_lloyd(instruction_set, width):
    X = np.random.default_rng(0).normal(size=(1500, width))
    centers = X[:11]
    fit = Means(fairk.Instance(X)._data, 0, Run(2)).fit(centers, steps=10, tolerance=0)
    for _ in range(10):
        labels = squares(X, centers).argmin(axis=1)
        centers = np.array([X[labels == j].mean(axis=0) for j in range(11)])
    assert np.allclose(fit.centers, centers, rtol=0, atol=1e-9)
