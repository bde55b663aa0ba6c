import numpy as np
import pytest
from reference.clouds import awkward, blobs, plain_sigma, same_partition

import fairk
from fairk._spectral import settings
from fairk._spectral.subsets import tight_partition as partition


def plain_cost(X, labels):
    return sum((labels == j).sum() * plain_sigma(X[labels == j]) ** 2 for j in set(labels))


@pytest.mark.filterwarnings("ignore:.*distinct")
def test_it_never_costs_more_than_k_means():
    for seed in range(40):
        X = awkward(seed, 80)
        k = 1 + seed % min(len(X), 6)
        found = fairk.tight_partition(X, k)
        assert set(found.labels) == set(range(k))
        assert found.cost == pytest.approx(plain_cost(X, found.labels))
        assert found.cost <= plain_cost(X, fairk.cluster(X, k, jr=False).labels) * (1 + 1e-9)


@pytest.mark.parametrize(("k", "d"), [(2, 1), (5, 2), (8, 10), (4, 300)])
def test_it_recovers_spherical_mixtures(k, d):
    X, labels = blobs(k, 100, d)
    assert same_partition(fairk.tight_partition(X, k).labels, labels)


def test_it_improves_on_k_means():
    X = np.random.default_rng(0).normal(size=(600, 2)) * [2, 1]
    assert fairk.tight_partition(X, 5).cost < 0.99 * plain_cost(X, fairk.cluster(X, 5, jr=False).labels)


def test_equal_rows_fill_every_cluster():
    found = fairk.tight_partition(np.ones((5, 4)), 3)
    assert (set(found.labels), found.cost) == ({0, 1, 2}, 0)


def test_more_clusters_than_rows_are_refused():
    with pytest.raises(ValueError, match="only 2 rows"):
        fairk.tight_partition([[0], [1]], 3)


def test_one_step_at_each_power_costs_no_more_than_k_means(monkeypatch):
    monkeypatch.setattr(settings, "PARTITION_STEPS", 1)
    X = np.random.default_rng(0).normal(size=(400, 3)) * [3, 2, 1]
    assert fairk.tight_partition(X, 4).cost < plain_cost(X, fairk.cluster(X, 4, jr=False).labels)


def test_a_move_that_would_empty_a_cluster_is_undone(monkeypatch):
    monkeypatch.setattr(partition, "_moves", lambda *_: (np.array([1]), np.array([0])))
    points, labels = np.array([[0.0], [9], [1]]), np.array([0, 1, 0])
    shapes = partition._shapes(points, [np.array([0, 2]), np.array([1])])
    shapes, after = partition._step(points, labels, shapes, 1)
    assert ([shape.cost for shape in shapes], after.tolist()) == ([0.5, 0], [0, 1, 0])
