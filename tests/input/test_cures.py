"""The cure that a message gives, followed to the letter, gives the right result."""

import re

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import cosine_similarity

import fairk
from fairk.estimators import BalancedKMeans, FairKMeans, FairKMedoids, GreedyCapture

X = np.random.default_rng(0).normal(size=(40, 3))
MATRIX = cdist(X, X)


def refusal(call, *arguments, **keywords):
    with pytest.raises((ValueError, TypeError)) as caught:
        call(*arguments, **keywords)
    return str(caught.value)


def test_condensed_distances():
    for message in (
        refusal(fairk.cluster, pdist(X), 3, metric="precomputed"),
        refusal(FairKMedoids(3, metric="precomputed").fit, pdist(X)),
    ):
        assert "squareform(X)" in message and "reshape" not in message
    assert "squareform(X)" in refusal(fairk.cluster, pdist(X), 3)
    assert np.allclose(fairk.Instance(squareform(pdist(X)), metric="precomputed").points, MATRIX)


def test_one_dimensional_centres():
    message = refusal(fairk.audit, X, [3, 17], 2)
    assert "X[rows]" in message and "reshape" not in message
    assert "candidates[rows]" in refusal(fairk.cluster, X, 3, fixed=[1], candidates=X[:9])
    assert "X[centers]" in refusal(fairk.audit, X, X[:, 0] > 1, 2)
    message = refusal(fairk.audit, X, X[0], 2)
    assert "(1, -1)" in message and "rows]" not in message
    assert ".centers" in refusal(fairk.audit, X, fairk.greedy_capture(X, 2), 2)


def test_boolean_labels():
    assert "np.asarray(labels, int)" in refusal(fairk.audit, X, X[:2], 2, labels=X[:, 0] > 0)


def test_sparse_features():
    for call in (fairk.Instance, fairk.find_k, FairKMeans().fit):
        message = refusal(call, sparse.csr_array(X))
        assert "TruncatedSVD" in message and "toarray" not in message


@pytest.mark.parametrize(
    "tiny", [X * 1e-170, X * 1e-320, np.c_[X * 1e-170, np.ones(40)], np.vstack([X * 1e-170, [1, 1, 1]])]
)
def test_distances_that_underflow(tiny):
    factor = float(re.search(r"underflow; multiply .* by (\S+)", refusal(fairk.audit, tiny, tiny[:1], 8))[1])
    assert not fairk.audit_jr(tiny * factor, tiny[:1] * factor, 8)
    assert not fairk.audit_jr(tiny, tiny[:1], 8, metric="manhattan")


def test_similarities_with_negative_entries():
    assert "1 - X" in refusal(fairk.Instance, cosine_similarity(X), metric="precomputed")


def test_a_metric_may_not_contradict_an_instance():
    instance = fairk.Instance(X, metric="manhattan")
    for call in (fairk.cluster, fairk.greedy_capture):
        assert "its own metric" in refusal(call, instance, 3, metric="euclidean")
        assert call(instance, 3, metric="l1").cost == call(instance, 3).cost
    assert "its own metric" in refusal(fairk.balanced_cluster, instance, 2, [0, 1] * 20, metric="l2")


@pytest.mark.parametrize("estimator", [FairKMeans, FairKMedoids, GreedyCapture, BalancedKMeans])
@pytest.mark.parametrize("fitted_before", [False, True])
def test_a_failed_fit_leaves_an_estimator_unfitted(estimator, fitted_before):
    model = estimator(2).fit(X) if fitted_before else estimator(2)
    refusal(model.set_params(n_clusters=-1).fit, X)
    for method in (model.predict, model.transform, model.score):
        with pytest.raises(NotFittedError):
            method(X)
