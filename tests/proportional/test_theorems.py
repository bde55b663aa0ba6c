"""The theorems that tie the notions together, and instances whose answers are known by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from reference.instances import METRICS, random_problem, seeds
from sklearn.cluster import KMeans

import fairk

ROUNDING = 1 + 1e-12
TRUE_METRICS = [metric for metric in METRICS if metric != "precomputed"]


def is_resolved(problem):
    """Distances whose squares underflow, or arcs near the unit vectors' rounding, are no metric."""
    small = problem.matrix[problem.matrix > 0].min(initial=1)
    return small > (1e-3 if problem.instance._data.layout.metric.kind == "sphere" else 1e-150)


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=50)
@given(seed=seeds)
def test_greedy_capture_gives_jr_with_at_most_k_more_centres(seed, metric):
    instance, k, centers, *_ = random_problem(seed, metric)
    result = fairk.greedy_capture(instance, k, fixed=centers[:3])
    assert len(result.centers) <= k + len(centers[:3])
    assert fairk.audit_jr(instance, result.centers, k)


@pytest.mark.parametrize("metric", TRUE_METRICS)
@settings(max_examples=50)
@given(seed=seeds)
def test_jr_bounds_the_core_factor(seed, metric):
    problem = random_problem(seed, metric)
    centers = fairk.greedy_capture(problem.instance, problem.k, fixed=problem.centers[:3]).centers
    alpha = fairk.audit_core(problem.instance, centers, problem.k).alpha
    assert alpha <= (1 + np.sqrt(2)) * ROUNDING or not is_resolved(problem)


@pytest.mark.parametrize("metric", TRUE_METRICS)
@settings(max_examples=50)
@given(seed=seeds)
def test_the_factors_bound_each_other_where_candidates_are_points(seed, metric):
    problem = random_problem(seed, metric, own_candidates=True)
    for centers in (problem.centers, fairk.greedy_capture(problem.instance, problem.k).centers):
        report = fairk.audit(problem.instance, centers, problem.k)
        alpha, beta = report.core.alpha, report.individual.alpha
        holds = [
            not report.jr or beta <= 2 * ROUNDING,
            alpha <= 2 * max(beta, 1) * ROUNDING,
            beta <= (1 + alpha) * ROUNDING,
        ]
        assert all(holds) or not is_resolved(problem)


@settings(max_examples=50)
@given(seed=seeds)
def test_whole_weights_are_repeated_rows_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    X, weights, k = rng.integers(0, 8, (40, 2)), rng.integers(0, 5, 40), int(rng.integers(1, 9))

    def answers(instance):
        report = fairk.audit(instance, X[:2], k)
        opened = fairk.greedy_capture(instance, k).center_indices
        return (
            list(opened),
            report.core.alpha,
            report.core.candidate,
            report.jr.radius,
            report.individual.alpha,
        )

    repeated = answers(fairk.Instance(np.repeat(X, weights, axis=0), candidates=X))
    for scale in (1, 0.1, 1 / 3, 1e-310, 1e307):
        assert answers(fairk.Instance(X, sample_weight=weights * scale)) == repeated


def test_points_at_distance_zero_from_the_candidate_count():
    report = fairk.audit_core([[0], [1], [100], [101]], [[0], [1]], 2)
    assert (report.alpha, report.candidate, list(report.members)) == (100, 2, [2, 3])


def test_three_pairs_get_three_centres():
    result = fairk.greedy_capture([[0], [1], [100], [101], [200], [201]], 3)
    assert list(result.center_indices) == [0, 2, 4]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_means_of_equal_rows_lie_on_them(dtype):
    X = np.repeat(np.random.default_rng(0).normal(size=(5, 3)), 100, axis=0).astype(dtype)
    report = fairk.audit(X, KMeans(5, n_init=1, random_state=0).fit(X).cluster_centers_, 5)
    assert (report.core.alpha, report.core.candidate, len(report.core.members)) == (1, None, 0)
    assert "within rounding" in str(report)


@given(seed=seeds)
def test_approval_table_gives_a_committee_with_justified_representation(seed):
    rng = np.random.default_rng(seed)
    approves, k = rng.random((60, 12)) < rng.uniform(0.05, 0.5), int(rng.integers(1, 8))
    committee = fairk.greedy_capture(np.where(approves, 1, 3), k, metric="precomputed").centers
    unrepresented = ~approves[:, committee].any(axis=1)
    assert len(committee) <= k
    assert k * approves[unrepresented].sum(axis=0).max() < 60


def test_no_centre_opens_where_no_large_set_can_reach_one():
    result = fairk.greedy_capture(np.where(np.eye(4), 0, np.inf), 2, metric="precomputed")
    assert len(result.centers) == 0
    assert list(result.labels) == [-1] * 4
