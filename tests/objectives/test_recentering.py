"""The best centre of a given cluster."""

import numpy as np
import pytest
from reference.problems import problem_of
from scipy.spatial.distance import cdist

import fairk
from fairk._objectives.k_medoids import recentered_nearby
from fairk._objectives.recentering import cluster_means, recentered
from fairk._objectives.sample import Sample


@pytest.mark.parametrize("objective", ["means", "median"])
def test_recentering_finds_the_best_site_of_each_cluster(objective):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(30, 5)) + 100 * np.repeat(np.eye(3, 5), 10, axis=0), rng.random(30)
    problem = problem_of(fairk.Instance(X, sample_weight=weights), 3, objective)
    costs = cdist(X, X) ** (2 if objective == "means" else 1) * weights
    expected = [
        first + costs[first : first + 10, first : first + 10].sum(axis=1).argmin() for first in (0, 10, 20)
    ]
    assert (
        recentered_nearby(Sample(problem, problem.served, problem.weights), np.array([0, 10, 20])).tolist()
        == expected
    )


@pytest.mark.parametrize("objective", ["means", "median"])
@pytest.mark.parametrize("huge", [1e12, 1e300])
def test_a_huge_row_does_not_hide_the_best_site(objective, huge):
    instance = fairk.Instance([[9, 1, 5], [9, 2, 5], [huge] * 3], metric="precomputed")
    problem = problem_of(instance, 1, objective)
    assert recentered(problem, problem.data, np.zeros(3, np.int64), np.array([0])).tolist() == [1]


def test_a_far_cluster_does_not_blur_the_other_means():
    vectors = np.array([[1e20], [1.0], [2.0], [4.0]])
    means = cluster_means(vectors, np.array([0, 1, 1, 1]), 2, np.array([1.0, 2, 1, 1]))
    assert means.ravel().tolist() == [1e20, 2]
