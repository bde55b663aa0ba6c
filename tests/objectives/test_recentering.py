"""The best centre of a given cluster."""

from dataclasses import replace

import numpy as np
import pytest
from reference.problems import problem_of
from scipy.spatial.distance import cdist

import fairk
from fairk._objectives import settings
from fairk._objectives.k_medoids import _refined, k_medoids, recentered_nearby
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


@pytest.mark.parametrize("objective", ["median", "center"])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_shortlist_holds_nearly_the_best_site(metric, objective, monkeypatch):
    monkeypatch.setattr(settings, "RECENTERING_PAIRS", 0)
    X = np.random.default_rng(0).lognormal(0, 0.5, (500, 2))
    matrix = cdist(X, X)
    costs = matrix.sum(axis=0) if objective == "median" else matrix.max(axis=0)
    problem = problem_of(fairk.Instance(X if metric == "euclidean" else matrix, metric=metric), 2, objective)
    start = np.argsort(costs)[-2:]
    moved, idle = recentered(problem, problem.data, np.zeros(500, np.int64), start)
    assert costs[moved] <= 1.02 * costs.min()
    assert idle == start[1]


@pytest.mark.parametrize(("name", "value"), [("MOST_ROUND_EFFORT", 1), ("REFINING_ROUNDS", 0)])
def test_medoids_with_no_time_to_refine_by_swaps(name, value, monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 2)) + 30 * np.repeat(np.eye(3, 2), 100, axis=0)
    usual = fairk.cluster(X, 3, objective="median", jr=False).cost.median
    monkeypatch.setattr(settings, name, value)
    assert fairk.cluster(X, 3, objective="median", jr=False).cost.median == pytest.approx(usual, rel=0.01)


def test_medoids_refined_only_with_nearby_sites(monkeypatch):
    X = np.random.default_rng(0).random((2000, 2))
    usual = fairk.cluster(X, 8, objective="median", jr=False).cost.median
    monkeypatch.setattr(settings, "REFINING_EFFORT", 1)
    problem, start = problem_of(fairk.Instance(X), 8), np.argsort(X.sum(axis=1))[:8]
    refined = _refined(Sample.of_all(problem), start, starts=1)
    assert usual < problem.solution(refined).cost < 0.9 * problem.solution(start).cost


def test_medoids_beside_fixed_centres_on_every_point():
    problem = problem_of(fairk.Instance([[0], [0], [5]], metric="manhattan", candidates=[[0], [5], [9]]), 3)
    assert len(k_medoids(replace(problem, fixed=np.array([[0.0], [5], [9]])), 1)) == 0
