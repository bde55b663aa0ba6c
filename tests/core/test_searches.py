"""Greedy Capture and the audits give exactly what the definitions give."""

import numpy as np
import pytest
from hypothesis import given, settings
from reference import definitions
from reference.instances import METRICS, SHAPES, Problem, random_matrix, random_problem, random_weights, seeds

import fairk


def check_audits(problem, now, labels=None):
    instance, k, centers = problem.instance, problem.k, problem.centers
    report = fairk.audit(instance, centers, k, labels=labels)
    core, jr, individual = report.core, report.jr, report.individual
    assert (core.alpha, core.candidate, list(core.members)) == definitions.core(
        problem.matrix, now, instance.weights, k
    )
    assert (jr.candidate, jr.radius, list(jr.members)) == definitions.jr(
        problem.matrix, now, instance.weights, k
    )
    assert bool(jr) == jr.satisfied == (jr.candidate is None)
    if problem.between is None:
        assert individual is None
    else:
        expected = definitions.individual(problem.between, now, instance.weights, k)
        assert (individual.alpha, individual.point, individual.radius) == expected
    assert fairk.in_core(instance, centers, k, core.alpha, labels=labels)
    assert core.alpha == 1 or not fairk.in_core(
        instance, centers, k, np.nextafter(core.alpha, 0), labels=labels
    )
    assert "Core factor" in str(report)


def check_capture(problem, workers=(1,)):
    fixed = problem.centers[:2]
    now = problem.to_centers[:, :2].min(axis=1, initial=np.inf)
    opened = definitions.greedy_capture(problem.matrix, now, problem.instance.weights, problem.k)
    table = np.column_stack([np.full(len(now), np.inf), problem.to_centers[:, :2], problem.matrix[:, opened]])
    assert len(opened) <= problem.k
    for count in workers:
        result = fairk.greedy_capture(problem.instance, problem.k, fixed=fixed, workers=count)
        assert list(result.center_indices[len(fixed) :]) == opened
        assert np.array_equal(result.distances, table.min(axis=1))
        assert np.array_equal(result.labels, table.argmin(axis=1) - 1)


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
    """Enough points for forecasts, the ledger and real threads, with few enough candidates to check."""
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


def ledger_problem(seed):
    """A matrix large enough for the ledger, in either order, whose later centres outgrow its first bins."""
    rng = np.random.default_rng(seed)
    n, m = rng.choice([1024, 1100, 1299, 20_000], p=[0.3, 0.3, 0.3, 0.1]), rng.integers(32, 80)
    X = SHAPES[rng.choice(["normal", "grid", "tails", "far"])](rng, n, rng.choice([2, 20]))
    matrix = random_matrix(rng, n, m) if rng.random() < 0.4 else definitions.distances(X, X[:m], "euclidean")
    instance = fairk.Instance(matrix, metric="precomputed", sample_weight=random_weights(rng, n))
    centers, matrix = np.arange(rng.choice([0, 1, 2, 9])), matrix.astype(float)
    return Problem(instance, int(rng.integers(3, 40)), centers, matrix[:, centers], matrix, None)


@settings(max_examples=4)
@given(seed=seeds)
def test_searches_with_a_ledger(seed, instruction_set):
    problem = ledger_problem(seed)
    check_capture(problem, workers=(1, 2))
    check_audits(problem, problem.now)


@pytest.mark.parametrize("shape", ["normal", "grid", "tails"])
def test_capture_of_very_many_centres(shape):
    """Past the first few dozen, centres serve points only within a horizon."""
    X = SHAPES[shape](np.random.default_rng(1), 170, 3)
    matrix = definitions.distances(X, X, "euclidean")
    check_capture(Problem(fairk.Instance(X), 85, X[:0], matrix[:, :0], matrix, matrix))


@pytest.mark.parametrize("width", [2, 3, 8, 40])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_filter_keeps_near_ties(metric, width, instruction_set):
    """Copies of a shape whose sizes differ by less than float32 resolves. Fails with no error margin."""
    for seed in range(8):
        rng = np.random.default_rng(seed)
        shape = rng.normal(size=(12, width))
        X = np.vstack([shape * (1 + 1e-10 * rng.random()) + 9 * rng.normal(size=width) for _ in range(10)])
        matrix = definitions.distances(X, X, metric)
        problem = Problem(fairk.Instance(X, metric=metric), 15, X[::12], matrix[:, ::12], matrix, matrix)
        check_audits(problem._replace(k=30), problem.now)
        check_capture(problem._replace(centers=X[:0], to_centers=matrix[:, :0], k=11))


@pytest.mark.parametrize("width", [2, 9])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_split_filter_keeps_near_ties(metric, width, instruction_set):
    """Copies of a shape so far apart that two float32 parts round them differently. Fails with no margin."""
    rng = np.random.default_rng([width, len(metric), len(instruction_set)])
    shape = rng.normal(size=(300, width))
    X = np.vstack([shape + 1e11 * rng.normal(size=width) for _ in range(5)])
    matrix = definitions.distances(X, X[::20], metric)
    instance = fairk.Instance(X, metric=metric, candidates=X[::20])
    problem = Problem(instance, 12, X[::300], matrix[:, ::15], matrix, None)
    report = fairk.audit_core(instance, problem.centers, 40)
    assert (report.alpha, report.candidate) == definitions.core(matrix, problem.now, instance.weights, 40)[:2]
    check_capture(problem._replace(centers=X[:0], to_centers=matrix[:, :0]))


def test_capture_on_a_lattice(instruction_set):
    """Most candidates tie, and balls hold enough points for one count to clear them."""
    X = np.column_stack(np.divmod(np.arange(14_400), 120)).astype(float)
    candidates = X[np.random.default_rng(len(instruction_set)).choice(len(X), 150, replace=False)]
    matrix = definitions.distances(X, candidates, "manhattan")
    instance = fairk.Instance(X, metric="manhattan", candidates=candidates)
    check_capture(Problem(instance, 8, X[:0], matrix[:, :0], matrix, None))


@pytest.mark.parametrize(("width", "k"), [(2, 20), (30, 150)])
def test_a_wide_matrix_in_either_order_gives_what_its_coordinates_give(width, k):
    X = np.random.default_rng(k).normal(size=(1500, width))
    matrix = definitions.distances(X, X, "euclidean")
    expected = list(fairk.greedy_capture(X, k).center_indices)
    for ordered in (matrix, matrix.T):
        assert list(fairk.greedy_capture(ordered, k, metric="precomputed").centers) == expected


@pytest.mark.parametrize(
    "entries", [[np.finfo(float).max], [0.0, -0.0, -0.0, 0.0, 1], [5e-324, 3.4e38, 3.5e38, np.inf]]
)
def test_the_ledger_takes_entries_at_the_ends_of_the_range(entries):
    matrix = np.random.default_rng(3).choice(entries, (1024, 40))
    problem = Problem(fairk.Instance(matrix, metric="precomputed"), 8, [], matrix[:, :0], matrix, None)
    check_capture(problem)
    check_audits(problem, problem.now)


def test_an_outlier_among_wide_candidates_can_open():
    """The ledger's margin leaves it out, so nothing may be concluded about it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, 60))
    X[:70] += 300
    matrix = definitions.distances(X, X[65:165], "euclidean")
    check_capture(Problem(fairk.Instance(X, candidates=X[65:165]), 25, X[:0], matrix[:, :0], matrix, None))


@pytest.mark.parametrize(
    ("metric", "shape"), [("euclidean", "normal"), ("euclidean", "far"), ("manhattan", "grid")]
)
def test_wide_points_give_what_their_matrix_gives(metric, shape, instruction_set):
    """Where the candidates are the points, the ledger posts each key both ways."""
    rng = np.random.default_rng(len(instruction_set))
    X = SHAPES[shape](rng, int(rng.integers(1100, 1400)), 50)
    weights, matrix = rng.integers(1, 5, len(X)), definitions.distances(X, X, metric)
    expected = fairk.greedy_capture(matrix, 20, metric="precomputed", sample_weight=weights).centers
    for workers in (1, 3):
        found = fairk.greedy_capture(X, 20, metric=metric, sample_weight=weights, workers=workers)
        assert list(found.center_indices) == list(expected)
