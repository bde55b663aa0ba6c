import numpy as np
import pandas as pd
import pytest
from reference.clouds import blobs, plain_sigma

import fairk


def test_measures_match_their_definitions():
    X, labels = blobs(4, 40, 3)
    labels[:5] = -1
    found = fairk.check_nice(X, labels)
    means = np.array([X[labels == j].mean(axis=0) for j in range(4)])
    assert len(found) == 4
    for j, cluster in enumerate(found):
        points = X[labels == j] - means[j]
        assert cluster.weight == found.weight[j] == len(points) / len(X)
        assert cluster.sigma == pytest.approx(plain_sigma(points))
        assert cluster.separation == pytest.approx(
            np.sort(np.linalg.norm(means - means[j], axis=1))[1] / cluster.sigma
        )
        lines = np.sort(points @ np.linalg.svd(points)[2].T, axis=0)
        first, last = np.triu_indices(len(points))
        lengths = np.maximum((lines[last] - lines[first]) / lines.std(axis=0), 0.25)
        assert cluster.concentration == pytest.approx(
            ((last - first + 1)[:, None] / lengths).max() / len(points)
        )
        assert cluster.nlsc.status == "holds"


def test_parallel_cigars_have_a_wide_gap_and_little_separation():
    labels = np.repeat([0, 1], 500)
    X = np.random.default_rng(0).normal(size=(1000, 2)) * [10, 1] + np.outer(labels, [0, 8])
    found = fairk.check_nice(X, labels)
    assert found.separation == pytest.approx([0.8, 0.8], rel=0.1)
    assert found.gap == pytest.approx([8, 8], rel=0.1)


def test_a_witness_names_rows_of_x():
    X, labels = blobs(3, 100, apart=200)
    assert set(labels[fairk.check_nice(X, labels > 0).nlsc[1].witness]) in ({1}, {2})


def test_resolution_lowers_the_concentration_of_rounded_values():
    X = blobs(1, 2000, 1)[0].round()
    assert fairk.check_nice(X, np.zeros(2000)).concentration[0] > 1.4
    assert fairk.check_nice(X, np.zeros(2000), resolution=1).concentration[0] < 0.5


def test_lone_clusters_and_single_points():
    assert fairk.check_nice([[0], [1]], [0, 0])[0].separation == np.inf
    found = fairk.check_nice([[0, 0], [0, 0], [1, 1]], [0, 1, 2])
    assert found.sigma.tolist() == [0, 0, 0]
    assert found.separation.tolist() == [0, 0, np.inf]


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical])
def test_text_labels(kind):
    found = fairk.check_nice([[0], [2], [10], [14]], kind(["b", "b", "a", "a"]))
    assert found.label == ("a", "b")
    assert found.sigma.tolist() == [2, 1]
    assert "'a'" in str(found)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0], "shape"),
        ([0, np.nan], "row 1"),
        (["a", None], "row 1"),
        (["a", np.nan], "row 1"),
        (pd.array([0, None]), "row 1"),
        ([-1, -1], "no cluster"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        fairk.check_nice([[0], [1]], labels)


def test_one_cluster_is_apart_from_all_others():
    X, labels = blobs(1, 40, 3)
    assert fairk.check_nice(X, labels).separation.tolist() == [np.inf]


def test_a_long_table_is_cut_short():
    lines = str(fairk.check_nice(*blobs(23, 5, 2))).splitlines()
    assert (len(lines), lines[-1]) == (22, "and 3 more clusters")
