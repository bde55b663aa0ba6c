import numpy as np
import pytest
from reference.clouds import blobs, same_partition
from sklearn.datasets import make_circles, make_moons

import fairk
from fairk._core.runtime.control import Run
from fairk._core.spectral.bisection import bisect
from fairk._core.spectral.valleys import joined_groups
from fairk._spectral import settings
from fairk._spectral.find_k.shapes import Neighbors, _are_one_shape


def spirals():
    turns, labels = np.tile(np.linspace(1.5, 8, 150), 3), np.repeat(np.arange(3), 150)
    angles = turns + 2 * np.pi * labels / 3
    return np.random.default_rng(0).normal(
        turns[:, None] * np.c_[np.cos(angles), np.sin(angles)], 0.03
    ), labels


SHAPES = {
    "moons": make_moons(600, noise=0.05, random_state=0),
    "rings": make_circles(600, factor=0.5, noise=0.04, random_state=0),
    "rings beyond the sample": make_circles(12_000, factor=0.5, noise=0.04, random_state=0),
    "spirals": spirals(),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_connected_shape_is_one_cluster(name):
    X, labels = SHAPES[name]
    frame = np.linalg.qr(np.random.default_rng(0).normal(size=(7, 2)))[0].T
    for points in (X, 1e6 + 1e3 * X @ frame):
        found = fairk.find_k(points)
        assert same_partition(found.labels, labels)
        assert not found.convex.any()


def test_touching_clouds_beside_a_ring_stay_apart():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 400)
    ring = rng.normal(3 * np.c_[np.cos(angles), np.sin(angles)], 0.15)
    found = fairk.find_k(np.vstack([ring, rng.normal(np.repeat([[8, 0], [8, 3.2]], 200, axis=0), 0.7)]))
    assert found.convex.tolist() == [False, True, True]
    assert "not convex: cluster 0." in str(found)


def test_cluster_says_when_centres_cannot_follow_the_shapes():
    X = SHAPES["rings"][0]
    assert "not convex" in str(fairk.cluster(X))
    assert "not convex" in str(fairk.balanced_cluster(X, "auto"))
    assert "not convex" not in str(fairk.balanced_cluster(X, 2))
    assert "not convex" not in str(fairk.cluster(X, 2))
    assert "not convex" not in str(fairk.cluster(blobs(3)[0]))


@pytest.mark.parametrize(("gap", "groups"), [(0, 1), (3, 2)])
def test_groups_join_unless_a_valley_parts_them(gap, groups):
    points = np.indices((40, 10), float).reshape(2, -1).T
    labels = (points[:, 0] // 5).astype(np.int64)
    points[200:, 0] += gap
    joined = joined_groups(points, labels, np.full(400, 1.5), 2, 7, Run())
    assert same_partition(joined, np.arange(400) * groups // 400)


@pytest.mark.parametrize("seed", range(10))
def test_bisection_cuts_the_widest_cell_across_its_axis(seed):
    points = np.random.default_rng(seed).normal(size=(200, 3)) * [100, 3, 1]
    cells = [points]
    while len(cells) < 4:
        cell = cells.pop(np.argmax([len(cell) * cell.var(axis=0).sum() for cell in cells]))
        offsets = cell - cell.mean(axis=0)
        sides = offsets @ np.linalg.svd(offsets, full_matrices=False)[2][0] > 0
        cells += [cell[sides], cell[~sides]]
    expected = np.sort([cell.mean(axis=0) for cell in cells], axis=0)
    labels = bisect(points, 4)
    assert np.sort([points[labels == j].mean(axis=0) for j in range(4)], axis=0) == pytest.approx(expected)
    assert not bisect(np.ones((5, 2)), 3).any()


@pytest.mark.parametrize("seed", range(3))
def test_chance_valleys_along_thin_cigars_do_not_cut_them(seed):
    labels = np.repeat(np.arange(3), 150)
    X = np.random.default_rng(seed).normal(np.outer(labels, [0, 10]), [100, 1])
    assert same_partition(fairk.find_k(X).labels, labels)


@pytest.mark.parametrize("step", [(0, 2.1), (6.1, 0)])
def test_ellipses_that_nearly_touch_are_no_band(step):
    rng = np.random.default_rng(0)
    angles, radii = rng.uniform(0, 2 * np.pi, 1200), np.sqrt(rng.random((1200, 1)))
    X = radii * np.c_[3 * np.cos(angles), np.sin(angles)] + np.outer(np.arange(1200) // 400, step)
    assert fairk.find_k(X).convex.tolist() == [True] * 3


def test_a_chance_valley_does_not_cut_a_long_strip():
    assert fairk.find_k(np.random.default_rng(2).random((4000, 2)) * [200, 1]).k == 1


def test_valleys_between_discrete_values_make_no_shapes():
    rng = np.random.default_rng(2)
    assert fairk.find_k(np.c_[rng.integers(12, size=500), 12 * rng.random(500)]).k == 1


def test_min_weight_is_strict_on_shapes():
    assert fairk.find_k(SHAPES["rings"][0], min_weight=0.6).k == 1


@pytest.mark.parametrize("turn", [np.pi, 2 * np.pi])
def test_a_lone_arc_or_ring_is_one_cluster(turn):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, turn, 1000)
    found = fairk.find_k(rng.normal(np.c_[np.cos(angles), np.sin(angles)], 0.05))
    assert found.convex.tolist() == [False]
    assert "its one shape may be several" in str(found)


def test_many_thinly_sampled_clusters_are_no_shape(monkeypatch):
    monkeypatch.setattr(settings, "SHAPE_SAMPLE", 500)
    rng = np.random.default_rng(0)
    assert fairk.find_k(rng.normal(np.repeat(rng.uniform(0, 100, (100, 8)), 30, axis=0))).k == 100


def test_a_few_stray_points_do_not_make_two_clouds_one_shape():
    points = np.random.default_rng(0).normal(np.repeat([[0, 0], [9, 0]], 65, axis=0))
    assert not _are_one_shape(Neighbors(points), np.split(np.arange(130), [70]), hollowness=0.45)
