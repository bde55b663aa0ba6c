import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy.spatial.distance import cdist
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairk
from fairk.estimators import BalancedKMeans, FairKMeans, FairKMedoids, GreedyCapture

RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 2)) + np.repeat([[0, 0], [12, 0], [0, 12]], 80, axis=0)
SCALED = StandardScaler().fit_transform(X)


def expected_failures(estimator):
    if isinstance(estimator, GreedyCapture):
        reason = (
            "the check shuffles the rows, which decides ties, and gives some no weight, which stay candidates"
        )
    else:
        reason = "random starts differ between weighted and repeated rows, as in scikit-learn's KMeans"
    if getattr(estimator, "metric", None) != "precomputed":
        return {"check_sample_weight_equivalence_on_dense_data": reason}
    return {
        "check_clustering": "the check passes coordinates, whatever the metric",
        "check_estimators_nan_inf": "inf means unreachable",
    }


ESTIMATORS = [FairKMeans(), FairKMedoids(), GreedyCapture(), BalancedKMeans()]
ON_MATRICES = [FairKMedoids(metric="precomputed"), GreedyCapture(metric="precomputed")]


@parametrize_with_checks(ESTIMATORS + ON_MATRICES, expected_failed_checks=expected_failures)
@pytest.mark.filterwarnings("ignore:there are only")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_greedy_capture_takes_weights_for_repeated_rows():
    weights = np.random.default_rng(0).integers(1, 5, len(X))
    weighted, repeated = (
        GreedyCapture().fit(X, sample_weight=weights),
        GreedyCapture().fit(X.repeat(weights, 0)),
    )
    assert np.array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    assert [GreedyCapture(1).fit(rows).cluster_centers_.item() for rows in ([[0], [2]], [[2], [0]])] == [0, 2]
    assert GreedyCapture(1).fit([[0], [2], [1]], sample_weight=[1, 1, 0]).cluster_centers_.item() == 1


def test_auto_finds_the_number_of_clusters():
    assert FairKMeans("auto").fit(pd.DataFrame(X, columns=["a", "b"])).n_clusters_ == 3


def test_balanced_kmeans_makes_equal_sizes_or_loads():
    assert set(np.bincount(BalancedKMeans(5).fit_predict(X))) == {48}
    weights = 1 + 9 * (X[:, 0] > 6)
    loads = np.bincount(BalancedKMeans(5).fit_predict(X, sample_weight=weights), weights)
    assert np.abs(loads - weights.sum() / 5).max() <= 10


def test_pipelines_route_groups_and_weights():
    groups, weights = np.where(X[:, 0] > 6, "east", "west"), RNG.integers(1, 9, len(X))
    with sklearn.config_context(enable_metadata_routing=True):
        balanced = make_pipeline(StandardScaler(), BalancedKMeans(3).set_fit_request(sensitive_features=True))
        assert fairk.audit_balance(balanced.fit_predict(X, sensitive_features=groups), groups)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        weighted = make_pipeline(scaler, FairKMeans(4).set_fit_request(sample_weight=True))
        weighted.fit(X, sample_weight=weights)
    assert weighted[-1].inertia_ == fairk.cluster(SCALED, 4, sample_weight=weights).cost.means


@pytest.mark.parametrize("estimator", [FairKMedoids, GreedyCapture])
def test_a_matrix_with_unreachable_pairs(estimator):
    matrix = np.where(cdist(X, X[::4]) < 9, cdist(X, X[::4]), np.inf)
    model = estimator(4, metric="precomputed").fit(matrix)
    assert np.array_equal(model.transform(matrix), matrix[:, model.center_indices_])
    assert np.array_equal(model.predict(matrix), model.labels_)
    assert model.score(matrix) == -model.inertia_


def test_cross_validation_of_a_matrix_holds_out_candidates_too():
    on_matrix = cross_val_score(GreedyCapture(4, metric="precomputed"), cdist(X, X), cv=3)
    assert np.array_equal(on_matrix, cross_val_score(GreedyCapture(4), X, cv=3))


@pytest.mark.parametrize("estimator", [FairKMeans, FairKMedoids, GreedyCapture, BalancedKMeans])
def test_masks_and_column_names_are_not_dropped(estimator):
    with pytest.raises(ValueError, match="masked"):
        estimator(2).fit(np.ma.masked_greater(X, 12))
    frame = pd.DataFrame(X[::8], columns=["a", "b"])
    with pytest.raises(ValueError, match="column names"):
        estimator(2).fit(frame).result_.predict(frame[["b", "a"]])


def test_an_unknown_objective_is_named():
    with pytest.raises(ValueError, match="objective must be"):
        FairKMedoids(2, objective=None).fit(X)


@pytest.mark.parametrize("estimator", [FairKMeans, FairKMedoids])
def test_a_shortfall_is_passed_on(estimator):
    line = [[0], [1], [2], [3], [4], [5], [100], [200]]
    assert (estimator(4).fit(line).cluster_centers_ < 50).sum() == 2
    assert (estimator(4, shortfall=0).fit(line).cluster_centers_ < 50).sum() == 3


@pytest.mark.parametrize("estimator", [FairKMeans, FairKMedoids, GreedyCapture, BalancedKMeans])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_centers_and_distances_have_the_precision_of_the_input(estimator, dtype):
    rows = X.astype(dtype)
    model = estimator(3).fit(rows)
    assert model.result_.centers.dtype == np.float64
    assert model.cluster_centers_.dtype == model.transform(rows).dtype == dtype
    assert np.array_equal(model.cluster_centers_, model.result_.centers.astype(dtype))
    assert np.allclose(model.transform(rows), cdist(rows, model.result_.centers), rtol=1e-7, atol=0)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_float32_frame_gives_float32(library):
    frame = library.DataFrame(dict(zip("ab", X.T.astype(np.float32), strict=True)))
    model = FairKMeans(3).fit(frame)
    assert model.cluster_centers_.dtype == model.transform(frame).dtype == np.float32


def test_a_random_state_means_what_it_does_in_scikit_learn():
    first, second = (FairKMeans(20, random_state=np.random.RandomState(3)).fit(X) for _ in range(2))
    assert first.inertia_ == second.inertia_ != FairKMeans(20).fit(X).inertia_
