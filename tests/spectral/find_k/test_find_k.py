import pickle

import numpy as np
import pandas as pd
import pytest
from reference.clouds import blobs, same_partition
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist, pdist

import fairk
from fairk._spectral import settings

METHODS = ["nuclei", "sdp", "elbow", "gap"]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def rotation(d):
    return np.linalg.qr(normal(d, d, seed=1))[0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("k", "d"), [(2, 1), (3, 2), (3, 30)])
def test_separated_gaussians(method, k, d):
    labels = np.repeat(np.arange(k), 60)
    X = normal(60 * k, d) + 16 * np.eye(k, d)[labels]
    found = fairk.find_k(X, method=method)
    assert found.k == len(found.niceness) == len(found.nuclei) == k
    assert same_partition(found.labels, labels)
    assert not found.weak
    for j, nucleus in enumerate(found.nuclei):
        assert set(found.labels[nucleus]) == {j}
        assert found.centers[j] == pytest.approx(X[found.labels == j].mean(axis=0))


ONE_CLUSTER = {
    "gaussian": normal(1000, 3),
    "wide gaussian": normal(80, 400),
    "cube": np.random.default_rng(0).random((3000, 3)),
    "square": np.random.default_rng(0).random((12_000, 2)),
    "skewed": np.exp(normal(2000, 2)),
    "coarse grid": normal(3000, 2).round(),
    "coarser grid": (0.5 * normal(3000, 1)).round(),
    "scaled float32 grid": (normal(2000, 3).round() * 0.37 + 11).astype(np.float32),
    "rotated grid": (1.5 * normal(3000, 2)).round() @ rotation(2),
    "rotated coarse grid": (0.6 * normal(3000, 2)).round() @ rotation(2),
    "grid with rounding errors": (normal(2000, 2).round() / 10 + normal(2000, 2, seed=1))
    - normal(2000, 2, seed=1),
    "grid of the last bits": normal(2000, 2) + 4e15,
    "logarithms of counts": np.log1p(np.random.default_rng(0).poisson(3, (2000, 1))),
    "coin flips": normal(1000, 6) > 0,
    "repeated rows": np.repeat(normal(150, 2), 10, axis=0),
    "equal rows": np.full((100, 2), 0.1),
    "one row": [[1, 2]],
    "far outlier": np.vstack([normal(300, 2), [1e9, 0]]),
    "equal rows and an outlier": [[0]] * 99 + [[5]],
}


@pytest.mark.parametrize("name", ONE_CLUSTER)
def test_one_cluster(name):
    assert fairk.find_k(ONE_CLUSTER[name]).k == 1


@pytest.mark.parametrize("name", [name for name in ONE_CLUSTER if name != "coin flips"])  # which is slow
def test_one_cluster_by_peeling(name):
    assert fairk.find_k(ONE_CLUSTER[name], method="sdp").k == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("distance", [300, 1e12])
def test_a_lone_outlier_is_no_cluster(method, distance):
    X, labels = blobs(3, 60)
    found = fairk.find_k(np.vstack([X, [distance, distance]]), method=method)
    assert found.k == 3
    assert same_partition(found.labels[:-1], labels)


CHANGES = {
    "shift": lambda X: X + 1e9,
    "rotate": lambda X: X @ rotation(X.shape[1]),
    "shrink": lambda X: X * 1e-200,
    "enlarge": lambda X: X * 1e90,
    "reverse rows": lambda X: X[::-1],
    "constant column": lambda X: np.c_[X, np.full(len(X), 1e6)],
    "huge constant column": lambda X: np.c_[X * 1e-90, np.full(len(X), 1e99)],
    "round and rotate": lambda X: (0.7 * X).round() @ rotation(X.shape[1]),
    "round": lambda X: X.round(),
    "repeat rows": lambda X: np.repeat(X, 5, axis=0),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("d", [2, 15])
def test_invariances(change, d):
    assert fairk.find_k(CHANGES[change](blobs(6, 80, d)[0])).k == 6


def test_the_largest_drop_in_cost_misleads():
    means = np.repeat([[0, 0], [0, 12], [12, 0], [500, 0], [500, 12], [512, 0]], 80, axis=0)
    X = normal(480, 2) + means
    assert fairk.find_k(X, method="elbow").k == 2
    assert fairk.find_k(X).k == fairk.find_k(X, method="sdp", min_weight=0.16).k == 6


@pytest.mark.parametrize("method", ["nuclei", "sdp"])
def test_two_gaussians_that_no_distance_threshold_separates(method):
    labels = np.repeat([0, 1], 200)
    X = normal(400, 500) + np.outer(labels, np.eye(500)[0] * 10)
    first, second = X[:200], X[200:]
    assert cdist(first, second).min() < np.median(pdist(first))
    assert same_partition(fairk.find_k(X, method=method).labels, labels)


def test_parallel_cigars():
    labels = np.repeat(np.arange(4), 300)
    found = fairk.find_k(normal(1200, 2) * [10, 1] + np.outer(labels, [0, 8]))
    assert same_partition(found.labels, labels)


def test_eight_gaussians_in_1024_dimensions():
    assert fairk.find_k(normal(1000, 1024) + np.repeat(np.eye(8, 1024), 125, axis=0) * 10 / 2**0.5).k == 8


def test_more_clusters_than_one_projection_holds():
    assert fairk.find_k(normal(1200, 60) + np.repeat(np.eye(30, 60), 40, axis=0) * 8).k == 30


def test_a_small_far_cluster_that_samples_miss():
    assert fairk.find_k(np.vstack([normal(100_000, 2), normal(25, 2) + 40])).k == 2


@pytest.mark.parametrize(("d", "k"), [(1, 2), (2, 3), (2, 20)])
def test_sparse_clusters_round_a_dense_one_are_no_background(d, k):
    angles = 2 * np.pi * np.arange(k) / k
    means = np.repeat(60 * np.c_[np.cos(angles), np.sin(angles)][:, :d], 30, axis=0)
    assert fairk.find_k(np.vstack([0.1 * normal(2000, d), means + normal(30 * k, d)])).k == k + 1


@pytest.mark.parametrize("seed", range(3))
def test_scattered_outliers_are_no_cluster(seed):
    assert fairk.find_k(np.vstack([blobs(4, 200, 20)[0], 1000 * normal(30, 20, seed=seed + 1)])).k == 4


@pytest.mark.parametrize("seed", [0, 26, 29])
def test_heavy_tails_join_no_clusters(seed):
    means = np.repeat([[0, 0], [60, 0], [0, 60]], 500, axis=0)
    assert fairk.find_k(means + np.random.default_rng(seed).standard_cauchy((1500, 2))).k == 3


def test_more_clusters_than_nuclei():
    X, labels = blobs(600, 25, apart=14)
    found = fairk.find_k(X)
    assert found.k == pytest.approx(600, abs=5)
    assert len(set(zip(found.labels, labels, strict=True))) < 670


def test_a_patch_of_small_clusters_among_many():
    means = 12 * np.indices((4, 4, 4, 4)).reshape(4, -1).T[:160]
    assert fairk.find_k(np.repeat(means, 13, axis=0) + normal(160 * 13, 4)).k == pytest.approx(160, abs=2)


def test_a_fine_grid_makes_no_clusters_at_close_range():
    assert fairk.find_k(normal(200_000, 1).round(3)).k == 1


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("clusters", [1, 2])
def test_a_grid_whose_step_changes_makes_no_clusters(d, clusters):
    X = 3 * normal(3000, d) + 40 * (np.arange(3000) % clusters)[:, None]
    assert fairk.find_k((1024 + X).astype(np.float16)).k == clusters
    three_digits = np.where(X < 0, X.round(1), X.round())
    assert fairk.find_k(0.37 * (100 + three_digits)).k == clusters


THREE = blobs(3, 300)[0]
DRAWS = np.random.default_rng(2)
DISCRETE = {
    "far values": (3, np.c_[np.repeat([0, 100, 200], 300), normal(900)]),
    "one-hot": (3, np.c_[THREE, np.eye(4)[DRAWS.integers(4, size=900)]]),
    "flags": (3, np.c_[THREE, DRAWS.integers(2, size=(900, 3))]),
    "logarithms of counts": (1, np.c_[np.log1p(DRAWS.poisson(3, 900)), normal(900)]),
    "many values": (1, np.c_[(10 * normal(3000, seed=10)).round(), 10 * normal(3000, seed=1)]),
}


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_columns_count_only_where_means_are_separated(name):
    k, X = DISCRETE[name]
    assert fairk.find_k(X).k == fairk.find_k(X @ rotation(X.shape[1])).k == k


@pytest.mark.parametrize("seed", range(4))
def test_a_valley_between_two_of_several_values_makes_no_clusters(seed):
    assert fairk.find_k(np.random.default_rng(seed).integers(1, 6, (3000, 8))).k == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_flag_beside_a_much_wider_column_makes_no_clusters(seed):
    rng = np.random.default_rng(seed)
    assert fairk.find_k(np.c_[rng.integers(18, 80, 2000), rng.integers(2, size=2000)]).k == 1


def test_small_clusters_of_repeated_rows_stay_whole():
    assert fairk.find_k(np.repeat(blobs(3, 12, apart=30)[0], 20, axis=0)).k == 3


@pytest.mark.parametrize(("flags", "d"), [(1, 150), (2, 2)])
def test_far_apart_values_of_a_flag_separate_clusters(flags, d):
    X = np.c_[20 * (normal(400, flags, seed=1) > 0), normal(400, d)]
    assert fairk.find_k(X).k == 2**flags


def test_clusters_within_clusters():
    X = blobs(2)[0]
    assert fairk.find_k(np.vstack([X, X + 1e9])).k == 4


def test_background_noise_makes_no_cluster():
    X = blobs(4, 200)[0]
    noise = np.random.default_rng(1).uniform(X.min(axis=0) - 3, X.max(axis=0) + 3, (80, 2))
    assert fairk.find_k(np.vstack([X, noise])).k == 4


@pytest.mark.parametrize("k", [2, 3, 5])
def test_a_few_repeated_places(k):
    assert fairk.find_k(np.repeat(normal(k, 2), 40, axis=0)).k == k


@pytest.mark.parametrize("counts", [[40] * 6, [400, 30, 30, 30, 30, 300]])
def test_repeated_places_that_do_not_tail_off_are_no_histogram(counts):
    assert fairk.find_k(np.repeat([[0], [1], [3.1], [7.3], [26], [30]], counts, axis=0)).k == 6


@pytest.mark.parametrize("method", ["elbow", "gap"])
@pytest.mark.parametrize("k", [1, 3])
def test_the_sweep_ends_once_every_point_is_on_a_centre(method, k):
    found = fairk.find_k(np.repeat(normal(k, 2), 40, axis=0), method=method)
    assert found.k == max(found.scores) == k


def test_a_faint_elbow_past_the_usual_sweep_does_not_count(monkeypatch):
    monkeypatch.setattr(settings, "SWEEP", 2)
    X = normal(300, 40) + np.repeat(4 * np.eye(6, 40), 50, axis=0)
    assert fairk.find_k(X, method="elbow", max_k=10).k == 2


def test_peeling_blurs_a_flag():
    assert (
        fairk.find_k(np.c_[normal(300, seed=1) > 0, 0.3 * normal(300)], method="sdp", min_weight=0.4).k == 1
    )


def test_the_search_starts_again_only_so_often(monkeypatch):
    monkeypatch.setattr(settings, "MOST_RESTARTS", 0)
    assert fairk.find_k(DISCRETE["one-hot"][1]).k == 12


@pytest.mark.parametrize("method", ["nuclei", "elbow"])
def test_max_k(method):
    X = blobs(4, 15)[0]
    assert fairk.find_k(X, method=method, max_k=1).k == 1
    assert fairk.find_k(X, method=method, max_k=3).k <= 3
    for unreached in (4, 50):
        assert np.array_equal(
            fairk.find_k(X, method=method, max_k=unreached).labels, fairk.find_k(X, method=method).labels
        )


@pytest.mark.parametrize(
    ("method", "X", "options"),
    [
        ("gap", np.random.default_rng(4).random((30, 2)) ** 3, {}),
        ("elbow", normal(200, 3), {}),
        ("elbow", blobs(5, 12, 3)[0][:44], {"min_weight": 0.2}),
        ("nuclei", blobs(7, 15, apart=5)[0], {}),
    ],
)
def test_a_max_k_at_or_over_the_answer_changes_nothing(method, X, options):
    free = fairk.find_k(X, method=method, **options)
    for max_k in (free.k, 200):
        capped = fairk.find_k(X, method=method, max_k=max_k, **options)
        assert np.array_equal(capped.labels, free.labels)
        assert str(capped) == str(free)


@pytest.mark.parametrize("method", ["elbow", "gap"])
def test_a_cut_answer_is_weak(method):
    found = fairk.find_k(blobs(4, 30)[0], method=method, max_k=3)
    assert (found.k, found.weak) == (3, True)


def test_max_k_lengthens_the_sweep():
    assert fairk.find_k(blobs(64, 4, apart=100)[0], method="elbow", max_k=70, min_weight=0.01).k == 64


def test_max_k_merges_as_ward_does():
    labels = np.repeat(np.arange(20), 30)
    X = 1000 * normal(20, 3)[labels] + normal(600, 3, seed=1)
    assert same_partition(fairk.find_k(X, max_k=6).labels, fcluster(ward(X), 6, "maxclust"))


@pytest.mark.parametrize("method", ["nuclei", "sdp"])
def test_min_weight(method):
    X = blobs(4, 100)[0]
    assert fairk.find_k(X, min_weight=0.25, method=method).k == 4
    assert fairk.find_k(X[:370], min_weight=0.18, method=method).k == 4
    assert fairk.find_k(X[:340], min_weight=0.25, method=method).niceness.weight.min() >= 0.25
    assert fairk.find_k(X, min_weight=1, method=method).k == 1


@pytest.mark.parametrize("d", [2, 300])
def test_min_weight_is_strict_on_separated_clusters(d):
    assert fairk.find_k(blobs(3, 100, d)[0][:290], min_weight=1 / 3).niceness.weight.min() >= 1 / 3


def test_min_weight_allows_for_overlap():
    assert fairk.find_k(blobs(4, 300, apart=4.5)[0], min_weight=0.25).k == 4


def test_the_relaxation_samples_a_large_input():
    X, labels = blobs(3, 10_000)
    assert same_partition(fairk.find_k(X, method="sdp").labels, labels)


def test_the_report():
    assert "well separated" in str(fairk.find_k(blobs(3)[0]))
    assert "max_k" in str(fairk.find_k(blobs(3)[0], max_k=2))
    faint = fairk.find_k(normal(40, 1) + np.repeat([[0], [3.7]], 20, axis=0))
    assert (faint.k, faint.weak) == (2, True)
    assert "weakly supported" in str(faint)
    assert "Column 'income' holds" in str(
        fairk.find_k(pd.DataFrame(normal(200, 2) * [1, 99], columns=["age", "income"]))
    )
    assert "so few points" in str(fairk.find_k(normal(12, 2)))
    assert "Column" not in str(fairk.find_k(normal(200, 2)))


def test_the_evidence_falls_after_k():
    found = fairk.find_k(blobs(5)[0])
    assert list(found.scores) == list(range(2, 11))
    assert [k for k, score in found.scores.items() if score > 0] == [2, 3, 4, 5]
    weakest = found.boundaries[0]
    assert weakest.counts.sum(axis=1) == pytest.approx([100, 100], abs=2)
    assert weakest.edges[0] < 0 < weakest.gap < weakest.edges[-1]


def test_results_repeat_pickle_and_are_frozen():
    X = blobs(5, apart=4)[0].astype(np.float32)
    X.flags.writeable = False
    found = pickle.loads(pickle.dumps(fairk.find_k(X)))
    for same in (X.tolist(), np.asfortranarray(X), pd.DataFrame(X), fairk.Instance(X)):
        again = fairk.find_k(same, workers=2)
        assert np.array_equal(again.labels, found.labels)
        assert again.scores == found.scores
    assert not found.labels.flags.writeable
    assert not found.nuclei[0].flags.writeable


def test_cluster_finds_k_by_itself():
    X, labels = blobs(5)
    found = fairk.cluster(X)
    assert found.k == 5
    assert same_partition(found.labels, labels)


def test_angular_clusters_ignore_the_rows_lengths():
    labels = np.repeat(np.arange(4), 80)
    X = (np.eye(4, 6)[labels] + 0.05 * normal(320, 6)) * np.exp(3 * normal(320, 1, seed=1))
    found = fairk.find_k(X, metric="angular")
    assert same_partition(found.labels, labels)
    assert np.array_equal(fairk.find_k(fairk.Instance(X, metric="angular")).labels, found.labels)
    assert same_partition(fairk.cluster(X, metric="angular").labels, labels)
    with pytest.raises(ValueError, match="row 0"):
        fairk.find_k(np.vstack([np.zeros(6), X]), metric="angular")


def test_progress(capsys):
    fairk.find_k(blobs(2)[0], progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    "bad",
    [
        {"min_weight": 0},
        {"min_weight": 1.5},
        {"max_k": 0},
        {"max_k": 10**9, "method": "elbow"},
        {"max_k": 201, "method": "gap"},
        {"method": "bic"},
        {"metric": "manhattan"},
        {"min_weight": 0.01, "method": "sdp"},
    ],
)
def test_refusals(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        fairk.find_k([[0], [1]], **bad)
