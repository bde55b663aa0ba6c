import numpy as np
import pytest
from reference.clouds import awkward, blobs, plain_sigma, same_partition

import fairk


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
