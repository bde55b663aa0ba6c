"""k-means and its kernels, against plain versions."""

import numpy as np
import pytest
from hypothesis import given, settings
from reference.definitions import lengths
from reference.instances import SHAPES, seeds
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import fairk
from fairk._core.objectives.breathing import costly_points
from fairk._core.runtime import control
from fairk._core.runtime.control import Run
from fairk._objectives.k_means import Means, kmeans, lloyd


@settings(max_examples=15)
@given(seed=seeds)
def test_lloyd_with_bounds_takes_the_steps_of_plain_lloyd(instruction_set, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(100, 6000), rng.integers(1, 7)))
    weights, pinned = rng.random(len(X)) ** 8, rng.integers(3)
    centers = X[: rng.integers(3, 9)].copy()
    found = lloyd(
        fairk.Instance(X, sample_weight=weights)._data, centers, Run(2), pinned=pinned, steps=12, tolerance=0
    )
    for _ in range(12):
        labels = cdist(X, centers).argmin(axis=1)
        for j in range(pinned, len(centers)):
            centers[j] = np.average(X[labels == j], axis=0, weights=weights[labels == j])
    assert np.allclose(found.centers, centers, rtol=0, atol=1e-9)
    assert np.array_equal(found.distances, lengths(X, found.centers).min(axis=1))
    assert found.cost == pytest.approx(weights @ found.distances**2)


@pytest.mark.parametrize("shape", ["normal", "grid", "far", "tails"])
def test_shortlists_keep_the_two_nearest_centers(instruction_set, shape):
    X = SHAPES[shape](np.random.default_rng(0), 3000, 2)
    fit = Means(fairk.Instance(X)._data, 0, Run()).fit(X[:150], steps=3)
    squares = lengths(X, fit.centers, "sqeuclidean")
    assert np.array_equal(fit.labels, squares.argmin(axis=1))
    assert np.array_equal([fit.first, fit.second], np.sort(squares, axis=1)[:, :2].T)


def test_lloyd_gives_an_idle_center_work():
    found = lloyd(fairk.Instance([[0], [1], [10], [11]])._data, np.array([[5.0], [1e6]]), Run())
    assert sorted(found.centers.ravel()) == [0.5, 10.5]


def test_kmeans_costs_no_more_than_ten_runs_of_scikit_learn():
    X = make_blobs(3000, 3, centers=25, random_state=0)[0]
    found = kmeans(fairk.Instance(X)._data, 20, np.random.default_rng(0), Run())
    assert found.cost <= 1.002 * KMeans(20, n_init=10, random_state=0).fit(X).inertia_


def test_wide_kmeans_finds_a_small_far_cluster_and_repeats_itself(instruction_set):
    X, truth = make_blobs([400] * 9 + [3], 70, random_state=0)
    first, second = (fairk.cluster(X, 10, jr=False, workers=workers) for workers in (1, 2))
    assert len(set(zip(truth, first.labels, strict=True))) == len(set(first.labels)) == 10
    assert np.array_equal(first.centers, second.centers)


def test_points_are_drawn_from_costly_clusters_in_proportion_to_their_cost():
    weights, labels, first = (
        np.array([1, 1, 0, 3, 1.0]),
        np.array([0, 1, 1, 1, 2]),
        np.array([1, 5, 9, 5, 0.0]),
    )
    drawn = [costly_points(weights, labels, first, np.full((3, 2), u), 2) for u in np.arange(0.5, 8) / 8]
    assert np.bincount([points[0] for points in drawn]).tolist() == [0, 2, 0, 6]
    assert {points[1] for points in drawn} == {0}


@pytest.mark.parametrize(("pinned", "kept"), [(0, [1, 10, 30]), (1, [0, 10, 30])])
def test_of_two_close_centers_only_one_is_dropped(pinned, kept):
    X = np.array([[0.0], [1], [10], [13], [30]])
    means = Means(fairk.Instance(X, sample_weight=[1, 1, 2, 1, 1])._data, pinned, Run())
    assert means.shrunk(means.fit(X, steps=0), 2).ravel().tolist() == kept


@pytest.mark.parametrize("width", [12, 70])
def test_float32_bounds_leave_the_centers_alike_on_every_instruction_set(width):
    rng = np.random.default_rng(0)
    for X in (rng.normal(size=(1600, width)), rng.integers(2, size=(1600, width))):
        found = set()
        for name in control.INSTRUCTION_SETS:  # the last is the default
            control.use_instruction_set(name)
            found.add(fairk.cluster(X, 9, jr=False).centers.tobytes())
        assert len(found) == 1


def test_an_idle_centre_whose_move_gains_nothing_is_left_alone(monkeypatch):
    means, centers = Means(fairk.Instance([[0], [1], [5]])._data, 0, Run()), np.array([[2.0], [99]])
    stuck = means.fit(centers, steps=0)
    assert stuck.cost > 0 and not stuck.labels.any()
    monkeypatch.setattr(Means, "fit", lambda *_: stuck)
    assert means.converge(centers) is stuck


def test_breathing_ends_even_if_every_breath_gains(monkeypatch):
    X, breaths = np.random.default_rng(0).normal(size=(50, 2)), []
    means = Means(fairk.Instance(X)._data, 0, Run())
    fit = means.fit(X[:3].copy())
    monkeypatch.setattr(
        Means, "fit", lambda *_, **__: breaths.append(0) or fit._replace(cost=0.5 ** len(breaths))
    )
    means.breathe(fit, 2, np.random.default_rng(0))
    assert len(breaths) == 2 * 16  # one in and one out
