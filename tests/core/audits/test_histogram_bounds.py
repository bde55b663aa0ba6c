"""Searches that use the histogram bounds. Each test asserts that they were in fact used."""

import numpy as np
import pytest
from reference import definitions
from reference.comparisons import check_audits, check_capture
from reference.instances import SHAPES, Problem, random_matrix, random_weights

import fairk
from fairk._core.audits import capture
from fairk._core.runtime.control import Run


def capture_with_histograms(instance, k, workers=1, updates=2):
    """The candidates that Greedy Capture opens. One update fills the histograms, and later ones take off."""
    run = Run(workers)
    opened = capture.greedy_capture(instance._data.index(run), k, None, run)
    assert run.histogram_updates >= updates
    return list(opened)


def check_from_no_centers(instance, k, matrix, updates=2):
    expected = definitions.greedy_capture(matrix, np.full(len(matrix), np.inf), instance.weights, k)
    for workers in (1, 3):
        assert capture_with_histograms(instance, k, workers, updates) == expected


def matrix_problem(seed):
    """A matrix large enough for histograms, in either order, whose later centres outgrow its first bins."""
    rng = np.random.default_rng(seed)
    n, m = rng.choice([1024, 1100, 1299, 20_000], p=[0.3, 0.3, 0.3, 0.1]), rng.integers(32, 80)
    X = SHAPES[rng.choice(["normal", "grid", "tails", "far"])](rng, n, rng.choice([2, 20]))
    matrix = random_matrix(rng, n, m) if rng.random() < 0.4 else definitions.distances(X, X[:m], "euclidean")
    instance = fairk.Instance(matrix, metric="precomputed", sample_weight=random_weights(rng, n))
    centers, matrix = np.arange(rng.choice([0, 1, 2, 9])), matrix.astype(float)
    return Problem(instance, int(rng.integers(3, 40)), centers, matrix[:, centers], matrix, None)


@pytest.mark.parametrize("seed", range(4))
def test_random_matrices(seed, instruction_set):
    problem = matrix_problem([seed, len(instruction_set)])
    capture_with_histograms(problem.instance, problem.k, updates=1)
    check_capture(problem, workers=(1, 2))
    check_audits(problem, problem.now)


@pytest.mark.parametrize(("width", "k"), [(2, 20), (30, 150)])
def test_a_wide_matrix_in_either_order_gives_what_its_coordinates_give(width, k):
    X = np.random.default_rng(k).normal(size=(1500, width))
    matrix = definitions.distances(X, X, "euclidean")
    expected = list(fairk.greedy_capture(X, k).center_indices)
    for ordered in (matrix, matrix.T):
        assert capture_with_histograms(fairk.Instance(ordered, metric="precomputed"), k) == expected


@pytest.mark.parametrize(
    "entries", [[np.finfo(float).max], [0.0, -0.0, -0.0, 0.0, 1], [5e-324, 3.4e38, 3.5e38, np.inf]]
)
def test_entries_at_the_ends_of_the_range(entries):
    matrix = np.random.default_rng(3).choice(entries, (1024, 40))
    problem = Problem(fairk.Instance(matrix, metric="precomputed"), 8, [], matrix[:, :0], matrix, None)
    check_from_no_centers(problem.instance, 8, matrix, updates=1)
    check_audits(problem, problem.now)


def test_an_outlier_among_wide_candidates_can_open():
    """The histograms' margin leaves it out, so nothing may be concluded about it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, 60))
    X[:70] += 300
    matrix = definitions.distances(X, X[65:165], "euclidean")
    check_from_no_centers(fairk.Instance(X, candidates=X[65:165]), 25, matrix)


@pytest.mark.parametrize(
    ("metric", "shape"), [("euclidean", "normal"), ("euclidean", "offset"), ("manhattan", "grid")]
)
def test_wide_points_give_what_their_matrix_gives(metric, shape, instruction_set):
    """Where the candidates are the points, each key is used both ways."""
    rng = np.random.default_rng(len(instruction_set))
    X = SHAPES[shape](rng, int(rng.integers(1100, 1400)), 50)
    weights, matrix = rng.integers(1, 5, len(X)), definitions.distances(X, X, metric)
    expected = fairk.greedy_capture(matrix, 20, metric="precomputed", sample_weight=weights).centers
    for workers in (1, 3):
        instance = fairk.Instance(X, metric=metric, sample_weight=weights)
        assert capture_with_histograms(instance, 20, workers) == list(expected)


def test_narrow_points_use_no_histograms():
    run = Run()
    instance = fairk.Instance(np.random.default_rng(0).normal(size=(2000, 3)))
    capture.greedy_capture(instance._data.index(run), 10, None, run)
    assert run.histogram_updates == 0
