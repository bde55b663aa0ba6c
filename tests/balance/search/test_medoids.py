"""Re-centring where the candidates are too many for one table."""

import numpy as np
import pytest
from reference.balance_reference import leaning
from scipy.spatial.distance import cdist

import fairk
from fairk._balance import settings


@pytest.mark.parametrize(("objective", "power"), [("median", 1), ("means", 2)])
@pytest.mark.parametrize("fixed", [None, [[0, 0]]])
def test_each_centre_is_about_the_best_for_its_cluster(objective, power, fixed, monkeypatch):
    monkeypatch.setattr(settings, "MOST_HELD_PAIRS", 0)
    X = leaning(400)[0]
    result = fairk.balanced_cluster(X, 4, objective=objective, medoids=True, fixed=fixed)
    assert len(set(result.center_indices)) == 4
    for cluster in range(len(fixed or []), 4):
        members = result.labels == cluster
        least = (cdist(X, X[members]) ** power).sum(axis=1).min()
        assert np.sum(result.distances[members] ** power) <= 1.02 * least
