import numpy as np
import pytest
from reference.clouds import blobs, same_partition

import fairk
from fairk._input.points import read_table
from fairk._spectral import settings
from fairk._spectral.find_k.space import searched_rows

X, LABELS = blobs(3, 200)
PEOPLE = np.random.default_rng(0).lognormal(size=len(X))


@pytest.mark.parametrize("scale", [1e-300, 0.3, 1e6, 1e300])
def test_scaling_the_weights_changes_nothing(scale):
    close = blobs(3, 200, apart=5)[0]
    found, scaled = (fairk.find_k(close, sample_weight=weights) for weights in (PEOPLE, scale * PEOPLE))
    assert np.array_equal(scaled.labels, found.labels)
    assert scaled.scores == pytest.approx(found.scores)
    assert scaled.centers == pytest.approx(found.centers)
    assert fairk.find_k(close, sample_weight=np.full(len(X), scale)).scores == fairk.find_k(close).scores


def test_centres_and_shares_are_weighted():
    found = fairk.find_k(X, sample_weight=PEOPLE)
    assert same_partition(found.labels, LABELS)
    means = [np.average(X[j == LABELS], axis=0, weights=PEOPLE[j == LABELS]) for j in range(3)]
    assert found.centers == pytest.approx(np.array(means))
    assert found.niceness.weight == pytest.approx(np.bincount(LABELS, PEOPLE) / PEOPLE.sum())
    assert "of the people" in str(found)


@pytest.mark.parametrize("background", [0, 0.002])
@pytest.mark.parametrize("layout", ["grid", "scattered", "beyond the limit"])
def test_weights_alone_make_clusters(layout, background, monkeypatch):
    places = np.indices((80, 80)).reshape(2, -1).T / 2
    if layout != "grid":
        monkeypatch.setattr(settings, "SEARCHED_ENTRIES", 0)
        places = np.random.default_rng(0).uniform(0, 40, (6000 if layout == "scattered" else 30_000, 2))
    towns = np.array([[10, 10], [30, 12], [20, 30]])
    weights = background + np.exp(-np.square(places[:, None] - towns).sum(axis=2) / 12).sum(axis=1)
    found = fairk.find_k(places, sample_weight=weights)
    assert found.k == len(set(found.predict(towns))) == 3


@pytest.mark.parametrize("weight", [1e-2, 1e-9])
@pytest.mark.parametrize("size", [20, 1000])
def test_a_light_far_group_is_a_cluster_unless_min_weight_says_not(size, weight):
    points = np.vstack([X, np.random.default_rng(1).normal(100, size=(size, 2))])
    weights = np.r_[np.ones(len(X)), np.full(size, weight)]
    assert same_partition(fairk.find_k(points, sample_weight=weights).labels, np.r_[LABELS, [3] * size])
    assert fairk.find_k(points, sample_weight=weights, min_weight=0.05).k == 3


def test_the_sample_of_a_large_table_keeps_a_light_group_and_its_weight(monkeypatch):
    monkeypatch.setattr(settings, "SEARCHED_ENTRIES", 0)
    labels = np.repeat([0, 1, 2], [14_000, 14_000, 2000])
    points = np.random.default_rng(0).normal(np.outer(labels**2, [20, 0]))
    weights = np.array([1, 3, 1e-4])[labels]
    assert np.array_equal(fairk.find_k(points, sample_weight=weights).labels, labels)
    rows, sampled = searched_rows(read_table(points, None, weights), np.random.default_rng(0))
    shares = np.bincount(labels, weights) / weights.sum()
    assert np.bincount(labels[rows], sampled) / sampled.sum() == pytest.approx(shares, rel=0.15)


@pytest.mark.parametrize("place", [X[0], [200, 200]])
def test_a_heavy_single_point_is_no_cluster_and_hides_none(place):
    found = fairk.find_k(np.vstack([X, place]), sample_weight=np.r_[np.ones(len(X)), 1e9])
    assert found.k == 3
    assert same_partition(found.labels[:-1], LABELS)
    assert found.centers[found.labels[-1]] == pytest.approx(place, abs=1e-3)


def test_rows_of_no_weight_only_get_a_label():
    found, without = fairk.find_k(X, sample_weight=LABELS < 2), fairk.find_k(X[LABELS < 2])
    assert np.array_equal(found.labels, without.predict(X))
    assert found.scores == without.scores


@pytest.mark.parametrize("method", ["sdp", "elbow", "gap"])
def test_the_other_methods_take_weights(method):
    found = fairk.find_k(X[::6], sample_weight=1 + PEOPLE[::6], method=method)
    assert same_partition(found.labels, LABELS[::6])


def test_auto_follows_the_weights():
    weights = (LABELS < 2) * PEOPLE
    assert fairk.cluster(X, sample_weight=weights).k == 2
    assert fairk.find_k(fairk.Instance(X, sample_weight=weights)).k == 2


@pytest.mark.parametrize("weights", [[1, -1], [0, 0], [1], [1, np.nan]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        fairk.find_k([[0], [1]], sample_weight=weights)
