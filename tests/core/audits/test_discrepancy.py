"""The discrepancy and its witness are exactly what the definition gives, on every path."""

import numpy as np
import pytest
from hypothesis import given, settings
from reference import definitions
from reference.instances import METRICS, SHAPES, both_forms, random_problem, random_weights, seeds

import fairk
from fairk._core.audits import discrepancy
from fairk._core.runtime.control import Run


def finding(report):
    return (
        report.discrepancy,
        report.due,
        report.inside,
        report.candidate,
        report.radius,
        list(report.members),
    )


def from_centers(problem, metric):
    """The c × m distances from a problem's centres, each of which is a candidate, to the candidates."""
    if metric == "precomputed":
        return problem.matrix[problem.centers]
    points, candidates = problem.instance._data.points, problem.instance.candidates
    rows = np.vstack([points, candidates, problem.centers])  # so that places are merged as the points' are
    return definitions.distances(rows, candidates, metric)[len(points) + len(candidates) :]


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=30)
@given(seed=seeds)
def test_against_the_definition(seed, metric, instruction_set):
    problem = random_problem(seed, metric, own_candidates=metric == "precomputed")
    instance, centers, k = problem.instance, problem.centers, problem.k
    expected = definitions.discrepancy(problem.matrix, from_centers(problem, metric), instance.weights, k)
    assert finding(fairk.audit_discrepancy(instance, centers, k)) == expected


@settings(max_examples=60)
@given(seed=seeds)
def test_sparse_matrices(seed):
    problem, sparse = both_forms(seed)
    if problem.between is None:
        with pytest.raises(ValueError, match="distances between candidates"):
            fairk.audit_discrepancy(sparse, problem.centers, problem.k)
        return
    expected = definitions.discrepancy(
        problem.matrix, problem.matrix[problem.centers], sparse.weights, problem.k
    )
    assert finding(fairk.audit_discrepancy(sparse, problem.centers, problem.k)) == expected


@pytest.mark.parametrize(
    ("metric", "shape", "width", "k"),
    [
        ("euclidean", "normal", 2, 150),
        ("euclidean", "tails", 2, 40),
        ("euclidean", "far", 3, 40),
        ("euclidean", "grid", 3, 30),
        ("manhattan", "offset", 2, 60),
        ("chebyshev", "outliers", 4, 25),
        ("great_circle", "normal", 2, 100),
        ("angular", "normal", 3, 50),
        ("euclidean", "normal", 12, 80),
        ("manhattan", "grid", 6, 30),
        ("angular", "single", 60, 9),
        ("euclidean", "copies", 2, 9),
    ],
)
def test_nearly_proportional_centres_on_any_thread_count(metric, shape, width, k):
    """Centres that are drawn by weight leave many balls nearly tied. They need not be candidates."""
    rng = np.random.default_rng(width + k)
    X, weights = SHAPES[shape](rng, 3000, width), rng.integers(0, 4, 3000)
    candidates, centers = X[:600], X[rng.choice(3000, k, p=weights / weights.sum())].astype(float)
    table = definitions.distances(np.vstack([X, centers]), candidates, metric)
    lacking, _, inside, candidate, radius, _ = definitions.discrepancy(table[:3000], table[3000:], weights, k)
    data = fairk.Instance(X, metric=metric, candidates=candidates, sample_weight=weights)._data
    for run in (Run(1), Run(3)):
        found = discrepancy.discrepancy(data.index(run), data.sites(centers), k, run)
        assert found == (lacking, candidate, radius, inside)


@pytest.mark.parametrize(
    ("shape", "k", "count"), [("normal", 4, 4), ("grid", 6, 3), ("far", 5, 0), ("tails", 3, 9)]
)
def test_samples_leave_the_result_exact(shape, k, count):
    rng = np.random.default_rng(k)
    X, weights = SHAPES[shape](rng, 4000, 7), random_weights(rng, 4000)
    instance = fairk.Instance(X, candidates=X[:600], sample_weight=weights)
    matrix = definitions.distances(X, X[:600], "euclidean")
    expected = definitions.discrepancy(matrix, matrix[:count], instance.weights, k)
    for risk in (0, 1e-15):
        report = fairk.audit_discrepancy(instance, X[:count], k, risk=risk, workers=2)
        assert (finding(report), report.risk) == (expected, risk)


def test_a_few_very_wide_rows():
    """They are searched as a table of distances, which has no row for a centre."""
    rows = np.random.default_rng(0).normal(size=(50, 1201))
    table = definitions.distances(rows, rows[:45], "euclidean")
    expected = definitions.discrepancy(table[:45], table[45:], np.ones(45), 9)
    assert finding(fairk.audit_discrepancy(rows[:45], rows[45:], 9)) == expected


def test_audit_includes_it_in_few_dimensions_and_for_a_square_matrix():
    X = np.random.default_rng(0).normal(size=(60, 5))
    few, matrix = X[:, :4], definitions.distances(X, X, "euclidean")
    report = fairk.audit(few, few[:3], 6)
    assert finding(report.discrepancy) == finding(fairk.audit_discrepancy(few, few[:3], 6))
    assert str(report).startswith(str(report.discrepancy))
    assert fairk.audit(matrix, [0, 1], 6, metric="precomputed").discrepancy.discrepancy >= 4
    assert fairk.audit(matrix[:, :9], [0, 1], 6, metric="precomputed").discrepancy is None
    assert fairk.audit(X, X[:3], 6).discrepancy is None
    assert fairk.audit(few, few[:3], 10**6 + 1).discrepancy is None
    with pytest.raises(ValueError, match="limited to k = 1,000,000"):
        fairk.audit_discrepancy(few, few[:3], 10**6 + 1)


def test_the_shortfall_tells_the_centres_inside_from_those_received():
    X, centers = np.repeat([[0], [2], [4], [100]], 2, axis=0), np.array([[-1], [100], [150], [200]])
    report = fairk.audit_proportional(X, centers, 4, candidates=[[2]])
    assert (report.deserved, report.received, report.inside) == (3, 1, 0)
    assert "1 is that near to any of them; none is inside the circle itself" in str(report)
    matrix = definitions.distances(X, np.vstack([centers, [[2]]]), "euclidean")
    assert fairk.audit_proportional(matrix, [0, 1, 2, 3], 4, metric="precomputed").inside is None


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=10)
@given(seed=seeds)
def test_the_centres_inside_the_shortfalls_ball(seed, metric):
    problem = random_problem(seed, metric, largest=50, own_candidates=True)
    report = fairk.audit_proportional(problem.instance, problem.centers, problem.k)
    if not report:
        assert report.inside == (from_centers(problem, metric)[:, report.candidate] <= report.radius).sum()


def test_the_report():
    X = [[0], [1], [2], [3], [4], [5], [100], [200]]
    report = fairk.audit_discrepancy(X, [[2], [100], [150], [200]], 4)
    assert "within 3 of site 2 at (2). That circle is due 3 centres, and 1 is inside it" in str(report)
    assert str(report).startswith("75% of the points") and "holds 6 points" in str(report)
    assert "Every circle" in str(fairk.audit_discrepancy(X, X, 8))
    with pytest.raises(TypeError, match="compare its discrepancy"):
        bool(report)
