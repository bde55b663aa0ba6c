from itertools import combinations, pairwise

import numpy as np
import pytest
from reference.clouds import blobs, same_partition
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist

import fairk
from fairk._core.runtime.control import Run
from fairk._core.spectral.linkage import cheapest_merges, cut_scores
from fairk._spectral.find_k.tree import Moments, cut


def topics(seed=0):
    """Four topics of 15 families each, with 15 near-copies in a family, and the topics' labels."""
    rng = np.random.default_rng(seed)
    families = rng.normal(np.repeat(12 * np.eye(4, 5), 15, axis=0))
    spreads = np.repeat(rng.uniform(0.05, 0.5, (60, 1)), 15, axis=0)
    return rng.normal(np.repeat(families, 15, axis=0), spreads), np.repeat(np.arange(4), 225)


def test_separated_clusters_within_clusters_count():
    X, labels = blobs(3, 80)
    found = fairk.find_k(np.vstack([X, X + 500]))
    assert (found.k, found.levels, found.weak) == (6, (2, 6), False)
    assert same_partition(found.at(2), np.repeat([0, 1], len(labels)))
    assert "also support k = 2;" in str(found)


@pytest.mark.parametrize("seed", range(3))
def test_families_of_near_copies_do_not(seed):
    X, labels = topics(seed)
    found = fairk.find_k(X)
    assert same_partition(found.labels, labels)
    assert found.levels[-1] > 12
    assert found.weak


def test_rows_beyond_the_sample_join_their_topic():
    rng = np.random.default_rng(0)
    families = rng.normal(np.repeat(12 * np.eye(5), 60, axis=0))
    spreads = np.repeat(rng.uniform(0.05, 0.5, (300, 1)), 15, axis=0)
    found = fairk.find_k(rng.normal(np.repeat(families, 15, axis=0), spreads))
    assert same_partition(found.labels, np.repeat(np.arange(5), 900))
    assert found.levels[-1] > 5


def test_a_family_inside_a_cluster_is_none():
    rng = np.random.default_rng(0)
    X = blobs(2, 1000, 5)[0]
    assert fairk.find_k(np.vstack([X, rng.normal(X[0], 0.01, (30, 5))])).k == 2


@pytest.mark.parametrize("options", [{}, {"max_k": 2}, {"min_weight": 0.1}, {"method": "elbow"}])
def test_the_levels_nest(options):
    found = fairk.find_k(topics()[0], **options)
    cuts = [found.at(k) for k in range(1, found.levels[-1] + 1)]
    assert found.k in found.levels
    assert np.array_equal(cuts[found.k - 1], found.labels)
    for k, (coarse, fine) in enumerate(pairwise(cuts), 2):
        assert list(dict.fromkeys(fine.tolist())) == list(range(k))
        assert len(set(zip(coarse, fine, strict=True))) == k


@pytest.mark.parametrize(("k", "message"), [(0, "k must be"), (4, "at most 3, the finest level")])
def test_no_level_lies_outside_the_tree(k, message):
    with pytest.raises(ValueError, match=message):
        fairk.find_k(blobs(3)[0]).at(k)


@pytest.mark.parametrize("seed", range(10))
def test_single_points_merge_as_in_scipy(seed):
    X = np.random.default_rng(seed).normal(size=(25, 3))
    merges = cheapest_merges(Moments(np.ones(25), X, np.zeros(25)), np.zeros(25), None, Run())
    for k in range(1, 25):
        assert same_partition(cut(merges, k), fcluster(ward(X), k, "maxclust"))


@pytest.mark.parametrize("seed", range(10))
def test_linked_clusters_merge_by_their_links_over_their_degrees(seed):
    links = np.random.default_rng(seed).random((12, 12))
    merges = cheapest_merges(
        Moments(np.ones(12), np.zeros((12, 1)), np.zeros(12)), np.zeros(12), links, Run()
    )
    links, groups = links + links.T, {j: [j] for j in range(12)}

    def strength(pair):
        first, second = (groups[j] for j in pair)
        return links[np.ix_(first, second)].sum() / (links[first].sum() * links[second].sum())

    for a, b in merges.tolist():
        assert (a, b) == max(combinations(groups, 2), key=strength)
        groups[a] += groups.pop(b)


@pytest.mark.parametrize("seed", range(10))
def test_silhouettes_match_their_definition(seed):
    rng = np.random.default_rng(seed)
    parts = [rng.normal(3 * rng.normal(size=2), size=(rng.integers(2, 20), 2)) for _ in range(9)]
    sizes = np.array([len(part) for part in parts], float)
    means, variances = [part.mean(axis=0) for part in parts], [part.var(axis=0).sum() for part in parts]
    leaves, groups = Moments(sizes, np.array(means), np.array(variances)), np.arange(9) % 3
    merges = cheapest_merges(leaves, groups, None, Run())
    assert same_partition(cut(merges, 3), groups)
    silhouettes = cut_scores(leaves, merges, Run())[0]
    for k in range(2, 10):
        labels, terms = cut(merges, k), []
        clusters = [np.vstack([parts[i] for i in np.flatnonzero(labels == j)]) for j in range(k)]
        for part, label in zip(parts, labels, strict=True):
            distances = [cdist(part, cluster, "sqeuclidean").mean() ** 0.5 for cluster in clusters]
            near = distances.pop(label)
            terms.append((min(distances) - near) / max(min(distances), near))
        assert silhouettes[k] == pytest.approx(np.average(terms, weights=sizes))


@pytest.mark.parametrize("spread", [[1, 1], [10, 0.2]])
def test_a_small_cluster_far_to_the_side_of_a_long_one_counts(spread):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, [10, 1], (3000, 2)), rng.normal([0, 15], spread, (45, 2))])
    assert np.bincount(fairk.find_k(X).labels).tolist() == [3000, 45]


def test_a_small_cluster_beyond_the_shell_of_a_wide_one_counts():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(1700, 100)), rng.normal(12 * np.eye(100)[0], 0.5, (40, 100))])
    assert np.bincount(fairk.find_k(X).labels).tolist() == [1700, 40]


def test_small_cigars_that_point_every_way_are_no_families():
    places = np.repeat(np.indices((6, 6)).reshape(2, -1).T, 30, axis=0)
    deviations = np.where(places.sum(axis=1, keepdims=True) % 2, [2, 0.1], [0.1, 2])
    assert fairk.find_k(np.random.default_rng(0).normal(8 * places, deviations)).k == 36


def test_small_parallel_cigars_are_no_families():
    means = np.repeat(np.indices((6, 6)).reshape(2, -1).T * [30, 6], 30, axis=0)
    assert fairk.find_k(np.random.default_rng(0).normal(means, [4, 0.3])).k == 36


@pytest.mark.parametrize("families", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_near_copies_within_a_cloud_are_no_cluster(seed, families):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 10))
    copies = np.repeat(X[:families], 25, axis=0) + 0.02 * rng.normal(size=(25 * families, 10))
    assert fairk.find_k(np.r_[X, copies]).k == 1


def test_a_small_far_group_stays_whole_beside_clusters_that_touch():
    truth = np.repeat(np.arange(5), [1000, 1000, 1000, 1000, 30])
    means = np.array([[0, 0], [3.8, 0], [40, 0], [0, 40], [60, 60]])
    found = fairk.find_k(np.random.default_rng(0).normal(means[truth]))
    assert found.k == 5
    assert np.array_equal(found.labels == found.labels[-1], truth == 4)


def test_the_tree_the_boundaries_and_the_splits_describe_the_clusters():
    found = fairk.find_k(blobs(2)[0])
    assert "2 pieces" in str(found.tree)
    assert f"{found.boundaries[0].evidence:.1f}" in str(found.boundaries[0])
    assert len(found.splits) == 2
    assert found.splits.max() < 0
