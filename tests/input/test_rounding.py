"""Rounding decides no verdict, and no allowance for it moves anything by a distance that matters."""

import numpy as np
import pytest
from hypothesis import given, settings
from reference import definitions
from reference.instances import random_rows, seeds
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import cosine_similarity

import fairk

RNG = np.random.default_rng(0)


def snapped(X, center, metric):
    """The rounding rule, for a centre and points that are the candidates."""
    steps, apart = np.abs(X - center.astype(float)), definitions.distances(X, [center], metric)[:, 0]
    if (steps == 0).all(axis=1).any():
        return center
    close = (steps <= (1e-5 if center.dtype == np.float32 else 1e-12) * np.abs(X).max(axis=0)).all(axis=1)
    between = definitions.distances(X, X, metric)
    isolated = 1e3 * apart < between.min(axis=1, where=between > 0, initial=np.inf)
    fits = close & (isolated | (steps <= np.spacing(np.abs(center))).all(axis=1))
    return X[np.where(fits, apart, np.inf).argmin()] if fits.any() else center


@settings(max_examples=300)
@given(seeds)
def test_snapping_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    metric = rng.choice(["euclidean", "manhattan", "chebyshev"])
    X = random_rows(rng, rng.integers(1, 150), metric).astype(float).clip(-1e30, 1e30)
    X[np.abs(X) < 1e-30] = 0
    centers = X[rng.integers(len(X), size=12)]
    centers = centers * (1 + rng.normal(size=centers.shape) * 10.0 ** rng.integers(-17, -3, (12, 1)))
    centers = centers.astype(rng.choice(["f4", "f8"]))
    found = fairk.greedy_capture(X, 1, fixed=centers, metric=metric).centers[:12]
    assert np.array_equal(found, [snapped(X, center, metric) for center in centers])


def test_float32_centres_on_a_map_stay_put():
    X = np.float32([[500000, 6672000], [500000, 6672400]]).repeat(2, axis=0)
    sites = np.float32([[500000, 6672060], [500000, 6672340]])
    report = fairk.audit(X, sites, 2)
    assert not report.jr and report.cost.median == 240
    assert np.array_equal(fairk.cluster(X, 2, fixed=sites, jr=False).centers, sites)


def test_a_huge_value_moves_no_centre():
    X = np.array([[0, 0]] * 50 + [[1, 1]] * 50 + [[1e20, 1e20]])
    assert fairk.audit_core(X, [[1000, 1000], [-1000, -1000], [1e20, 1e20]], 3).alpha == np.inf
    cloud = RNG.normal(size=(12, 2))
    alone, beside = fairk.cluster(cloud, 1), fairk.cluster([*cloud, [1e20, 1e20]], 2, jr=False)
    assert beside.cost.means == pytest.approx(alone.cost.means)


def test_the_mean_of_equal_rows_lies_on_them():
    X = np.repeat([[0.1, 0.7], [0.3, 0.9]], 100, axis=0)
    report = fairk.audit_core(X, [X[:100].mean(axis=0), X[100:].mean(axis=0)], 2)
    assert report.alpha == 1 and "within rounding" in str(report)


@pytest.mark.parametrize(
    ("metric", "ways"),
    [
        ("great_circle", [[10, 180], [10, -180], [10, 540]]),
        ("great_circle", [[90, 0], [90, 77], [90, -12]]),
        ("haversine", [[0.3, np.pi], [0.3, -np.pi], [0.3, 3 * np.pi]]),
        ("angular", RNG.normal(size=1000) * np.array([[1], [3], [0.7]])),
    ],
)
def test_one_place_written_in_several_ways(metric, ways):
    ways = np.array(ways)
    X = np.vstack([ways, ways, np.ones((6, ways.shape[1]))])
    for centers in (X[[0, -1]], X[[1, -1]]):
        for candidates in (None, X[::-1]):
            report = fairk.audit(X, centers, 6, metric=metric, candidates=candidates)
            assert report.core.alpha == 1 and report.jr and report.cost.center == 0
    assert fairk.audit_core(ways[[0, 0]], ways[[1]], 1, metric=metric).alpha == 1
    with pytest.warns(UserWarning, match="only 2 distinct places"):
        assert fairk.cluster(X, 3, metric=metric).cost.center == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_normalised_centres_lie_on_their_rows(dtype):
    rows = RNG.normal(size=(4, 30)).astype(dtype)
    centers = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    assert fairk.audit_core(rows.repeat(5, axis=0), centers, 4, metric="angular").alpha == 1


def test_float32_copies_of_near_places_on_the_globe_lie_on_them():
    X = [59.9, 170.7] + 1e-3 * RNG.normal(size=(20, 2))
    assert fairk.audit_core(X, X.astype(np.float32), 20, metric="great_circle").alpha == 1


def test_near_places_stay_apart():
    assert fairk.audit_core([[0, 0], [0, 1e-11]], [[0, 0]], 2, metric="great_circle").alpha == np.inf


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [2, 50])
@pytest.mark.parametrize("copies", [1, 20])
def test_noise_in_a_matrix_counts_as_zero(dtype, width, copies):
    X = (
        (np.random.default_rng(0).normal(size=(200 // copies, width)) + 3)
        .astype(dtype)
        .repeat(copies, axis=0)
    )
    cosines = 1 - cosine_similarity(X)
    assert cosines.diagonal().any()
    for matrix in (cosines, cosines.tolist(), pairwise_distances(X, X.copy())):
        before = np.array(matrix)
        clean = fairk.Instance(matrix, metric="precomputed").points
        assert clean.min() == 0 and not clean.diagonal().any()
        assert np.abs(clean - before).max() < 1e-5 and np.array_equal(matrix, before)


@pytest.mark.parametrize("huge", [1e9, 1e300, np.inf])
def test_a_huge_entry_makes_no_real_entry_noise(huge):
    X = np.random.default_rng(0).random((60, 2))
    minutes = np.where(cdist(X, X) < 0.2, 0.5 + 100 * cdist(X, X), huge)
    assert fairk.Instance(minutes, metric="precomputed").points.diagonal().min() == 0.5
    minutes[7, 3] = -0.25
    with pytest.raises(ValueError, match="negative distance in row 7"):
        fairk.Instance(minutes, metric="precomputed")
    lone = [[1.5, 3, huge], [2, 1.5, huge], [huge, huge, 1.5]]
    assert fairk.Instance(lone, metric="precomputed").points.tolist() == lone


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_huge_entries_that_vary_make_no_real_entry_noise(dtype):
    X, island = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) // 10
    islands = (0.3 + cdist(X, X)) * np.where(island[:, None] == island, 1, 1e15)
    for matrix in (islands, [[0.5, 1, 1e20], [1, 0.7, 2e20], [1e20, 2e20, 0]]):
        matrix = np.array(matrix, dtype)
        assert np.array_equal(fairk.Instance(matrix, metric="precomputed").points, matrix)
        matrix[1, 0] = -0.3
        with pytest.raises(ValueError, match="negative distance in row 1"):
            fairk.Instance(matrix, metric="precomputed")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("largest", "tolerance"), [(1e-3, 1e-7), (1, 1e-4), (60, 1e-4), (1e9, 1e-4)])
def test_one_tolerance_decides_what_is_noise(dtype, largest, tolerance):
    def read(entry, **keywords):
        matrix = np.array([[entry, largest], [largest, 0]], dtype)
        return fairk.Instance(matrix, metric="precomputed", **keywords).points[0, 0]

    assert read(0.99 * tolerance) == read(-0.99 * tolerance) == 0
    assert read(0.99 * tolerance, as_given=True) == dtype(0.99 * tolerance)
    for real in (1.01 * tolerance, 10 * tolerance, 50 * tolerance):
        assert read(real) == dtype(real)
        with pytest.raises(ValueError, match="negative distance in row 0"):
            read(-real)
