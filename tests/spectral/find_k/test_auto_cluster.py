import numpy as np
import pandas as pd
import pytest
from reference.clouds import blobs, same_partition
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairk
from fairk.estimators import AutoCluster


@parametrize_with_checks([AutoCluster()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_keeps_the_shapes_in_a_pipeline():
    (X, labels), (new, truth) = (make_moons(600, noise=0.05, random_state=seed) for seed in (0, 1))
    model = make_pipeline(StandardScaler(), AutoCluster())
    assert same_partition(np.r_[model.fit_predict(X), model.predict(new)], np.r_[labels, truth])
    assert model[-1].n_clusters_ == 2


def test_the_calls_that_bertopic_makes():
    X, labels = blobs(4, d=5)
    model = AutoCluster().fit(X.astype(np.float32), y=None)
    assert same_partition(model.labels_, labels)
    assert model.labels_.flags.writeable
    assert np.array_equal(model.predict(X[:1].astype(np.float32)), model.labels_[:1])


@pytest.mark.parametrize("options", [{"max_k": 2}, {"min_weight": 0.3}, {"metric": "great_circle"}])
def test_the_options_are_those_of_find_k(options):
    X, weights = pd.DataFrame(blobs(4)[0], columns=["lon", "lat"]), 1 + np.arange(400) % 3
    model = AutoCluster(random_state=3, **options).fit(X, sample_weight=weights)
    found = fairk.find_k(X, rng=3, sample_weight=weights, **options)
    assert np.array_equal(model.predict(X), found.labels)
    assert np.array_equal(model.cluster_centers_, found.centers)


def test_a_matrix_is_refused():
    with pytest.raises(ValueError, match="to find k"):
        AutoCluster(metric="precomputed").fit(np.ones((3, 2)))
