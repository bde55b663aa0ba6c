"""Greedy Capture and the audits give exactly what the definitions give."""

import numpy as np
import pytest
from hypothesis import given, settings
from reference import definitions
from reference.comparisons import check_audits, check_capture
from reference.instances import METRICS, SHAPES, Problem, random_problem, random_weights, seeds

import fairk
from fairk._core.audits import capture, factors
from fairk._core.runtime.control import Run


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=40)
@given(seed=seeds)
def test_audits(seed, metric, instruction_set):
    problem = random_problem(seed, metric)
    check_audits(problem, problem.now)


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=30)
@given(seed=seeds)
def test_audits_of_assigned_labels(seed, metric):
    problem = random_problem(seed, metric)
    n, count = problem.to_centers.shape
    labels = np.random.default_rng(seed).integers(-1 if seed % 2 or not count else 0, count, n)
    now = np.column_stack([problem.to_centers, np.full(n, np.inf)])[np.arange(n), labels]
    check_audits(problem, now, labels=labels)


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=25)
@given(seed=seeds)
def test_greedy_capture(seed, metric, instruction_set):
    check_capture(random_problem(seed, metric))


def large_problem(seed, metric, shape, width, n=2500, m=300, k=4):
    """Enough points for sampled guesses and real threads, with few enough candidates to check."""
    rng = np.random.default_rng(seed)
    X = SHAPES[shape](rng, n, width)
    chosen = rng.choice(n, m, replace=False)
    matrix = definitions.distances(X, X[chosen], metric.replace("precomputed", "euclidean"))
    weights = random_weights(rng, n)
    if metric == "precomputed":
        instance = fairk.Instance(matrix, metric=metric, sample_weight=weights)
    else:
        instance = fairk.Instance(X, metric=metric, candidates=X[chosen], sample_weight=weights)
    centers = np.arange(seed % 3)
    return Problem(instance, k, instance._data.centers_at(centers), matrix[:, centers], matrix, None)


@pytest.mark.parametrize(
    ("metric", "shape", "width", "k"),
    [
        ("euclidean", "normal", 2, 7),
        ("euclidean", "normal", 12, 4),
        ("euclidean", "normal", 64, 12),
        ("euclidean", "far", 50, 5),
        ("manhattan", "grid", 6, 4),
        ("chebyshev", "single", 50, 9),
        ("angular", "normal", 60, 9),
        ("precomputed", "normal", 30, 12),
        ("precomputed", "grid", 3, 9),
    ],
)
def test_larger_instances_on_any_thread_count(metric, shape, width, k, instruction_set):
    problem = large_problem(width + k + len(instruction_set), metric, shape, width, k=k)
    check_capture(problem, workers=(1, 3))
    instance, now = problem.instance, problem.now
    core = definitions.core(problem.matrix, now, instance.weights, k)[:2]
    jr = definitions.jr(problem.matrix, now, instance.weights, k)[:2]
    for workers in (1, 3):
        report = fairk.audit(instance, problem.centers, k, workers=workers)
        assert (report.core.alpha, report.core.candidate) == core
        assert (report.jr.candidate, report.jr.radius) == jr


@pytest.mark.parametrize("shape", ["normal", "grid", "tails"])
def test_capture_of_very_many_centres(shape):
    """Past the first few dozen, centres shorten reaches only within a horizon."""
    X = SHAPES[shape](np.random.default_rng(1), 170, 3)
    matrix = definitions.distances(X, X, "euclidean")
    check_capture(Problem(fairk.Instance(X), 85, X[:0], matrix[:, :0], matrix, matrix))


def test_capture_on_a_lattice(instruction_set):
    """Most candidates tie, and balls hold enough points for one count to clear them."""
    X = np.column_stack(np.divmod(np.arange(14_400), 120)).astype(float)
    candidates = X[np.random.default_rng(len(instruction_set)).choice(len(X), 150, replace=False)]
    matrix = definitions.distances(X, candidates, "manhattan")
    instance = fairk.Instance(X, metric="manhattan", candidates=candidates)
    check_capture(Problem(instance, 8, X[:0], matrix[:, :0], matrix, None))


@pytest.mark.parametrize(
    ("metric", "shape", "width", "k"),
    [
        ("euclidean", "normal", 2, 7),
        ("euclidean", "normal", 40, 5),
        ("euclidean", "far", 12, 9),
        ("manhattan", "grid", 6, 4),
        ("chebyshev", "outliers", 20, 9),
        ("precomputed", "normal", 30, 12),
    ],
)
def test_individual_factor_of_larger_instances_on_any_thread_count(metric, shape, width, k):
    rng = np.random.default_rng(width)
    X, weights = SHAPES[shape](rng, 2500, width), random_weights(rng, 2500)
    between = definitions.distances(X, X, metric.replace("precomputed", "euclidean"))
    instance = fairk.Instance(between if metric == "precomputed" else X, metric=metric, sample_weight=weights)
    now = between[:, :k].min(axis=1)
    expected = definitions.individual(between, now, instance.weights, k)
    for run in (Run(1), Run(3)):
        assert factors.individual(instance._data.index(run), k, now, run) == expected


@pytest.mark.parametrize(("outlier", "columns"), [(1e20, 70), (1e20, 1), (1e60, 1)])
def test_a_ball_that_must_reach_an_outlier(outlier, columns):
    """The filter clamps the outlier, so keys raise a false alarm at every radius on the way to it."""
    X = np.random.default_rng(0).normal(size=(3000, 70))
    X[0, :columns] = outlier
    radii = definitions.distances(X, X[:1], "euclidean").ravel()  # the outlier is each other row's farthest
    radii[0] = radii.max()
    index = fairk.Instance(X)._data.index(Run())
    for run in (Run(1), Run(2)):
        assert capture.jr_violation(index, 1, np.full(3000, np.inf), run) == (radii.argmin(), radii.min())


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "angular"])
@pytest.mark.parametrize(("shape", "n", "m"), [("normal", 45, 0), ("single", 33, 140), ("sparse", 70, 9)])
def test_a_few_very_wide_rows(metric, shape, n, m, instruction_set):
    """They are searched as tables of distances: one to the candidates, and one between the points."""
    rng = np.random.default_rng(n)
    rows = SHAPES[shape](rng, n + m, 1201)
    X, candidates = rows[:n], rows[n:] if m else rows
    instance = fairk.Instance(
        X, metric=metric, candidates=candidates if m else None, sample_weight=rng.integers(0, 4, n)
    )
    matrix, between = definitions.distances(X, candidates, metric), definitions.distances(X, X, metric)
    problem = Problem(instance, 6, candidates[:2], matrix[:, :2], matrix, between)
    check_audits(problem, problem.now)
    check_capture(problem, workers=(1, 2))
