"""The unconstrained searches and their kernels, against plain versions."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from reference import enumeration
from reference.instances import METRICS, SHAPES, random_problem, seeds
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import fairk
from fairk._core.runtime import control
from fairk._core.runtime.control import Run
from fairk._objectives import kmeans, lloyd, read_objective, solve
from fairk._objectives.board import Board
from fairk._objectives.k_means import Means
from fairk._objectives.kcenter import outermost
from fairk._objectives.medoids import recenter
from fairk._objectives.problem import Problem
from fairk._objectives.sample import Sample
from fairk._objectives.sampling import draw, least_of_each


def problem_of(instance, k, objective, seed=0):
    none = instance._data.no_centers
    return Problem(
        instance._data,
        k,
        read_objective(instance._data, objective, True),
        none,
        np.random.default_rng(seed),
        Run(),
    )


@settings(max_examples=15)
@given(seed=seeds)
def test_lloyd_with_bounds_takes_the_steps_of_plain_lloyd(instruction_set, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(100, 6000), rng.integers(1, 7)))
    weights, pinned = rng.random(len(X)) ** 8, rng.integers(3)
    centers = X[: rng.integers(3, 9)].copy()
    found = lloyd(
        fairk.Instance(X, sample_weight=weights)._data, centers, Run(2), pinned=pinned, steps=12, tolerance=0
    )
    for _ in range(12):
        labels = cdist(X, centers).argmin(axis=1)
        for j in range(pinned, len(centers)):
            centers[j] = np.average(X[labels == j], axis=0, weights=weights[labels == j])
    assert np.allclose(found.centers, centers, rtol=0, atol=1e-9)
    assert np.array_equal(found.distances, cdist(X, found.centers).min(axis=1))
    assert found.cost == pytest.approx(weights @ found.distances**2)


@pytest.mark.parametrize("shape", ["normal", "grid", "far", "tails"])
def test_shortlists_keep_the_two_nearest_centers(instruction_set, shape):
    X = SHAPES[shape](np.random.default_rng(0), 3000, 2)
    fit = Means(fairk.Instance(X)._data, 0, Run()).fit(X[:150], steps=3)
    squares = cdist(X, fit.centers, "sqeuclidean")
    assert np.array_equal(fit.labels, squares.argmin(axis=1))
    assert np.array_equal([fit.first, fit.second], np.sort(squares, axis=1)[:, :2].T)


def test_lloyd_gives_an_idle_center_work():
    found = lloyd(fairk.Instance([[0], [1], [10], [11]])._data, np.array([[5.0], [1e6]]), Run())
    assert sorted(found.centers.ravel()) == [0.5, 10.5]


def test_kmeans_costs_no_more_than_ten_runs_of_scikit_learn():
    X = make_blobs(3000, 3, centers=25, random_state=0)[0]
    found = kmeans(fairk.Instance(X)._data, 20, np.random.default_rng(0), Run())
    assert found.cost <= 1.002 * KMeans(20, n_init=10, random_state=0).fit(X).inertia_


@pytest.mark.parametrize("objective", ["means", "median", "center"])
def test_sampling_does_not_miss_a_few_far_points(objective):
    X = np.random.default_rng(0).normal(size=(60_000, 2))
    X[[17, 30_001, 59_000]] = [[1e7, 0], [0, 1e7], [-1e7, 0]]
    assert fairk.cluster(X, 4, objective=objective, jr=False).cost.center < 6


def test_a_sample_estimates_sums_without_bias():
    rng = np.random.default_rng(0)
    importance, values = rng.lognormal(size=300), rng.random(300)
    sums = [values[rows] @ multiples for rows, multiples in (draw(importance, 60, rng) for _ in range(1000))]
    assert np.mean(sums) == pytest.approx(values.sum(), rel=0.02)


@pytest.mark.parametrize("objective", ["means", "median"])
@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=10)
@given(seed=seeds)
def test_no_swap_improves_a_descent(metric, objective, seed):
    case = enumeration.with_room(random_problem(seed, metric), np.random.default_rng(seed), 8)
    problem = problem_of(case.instance, case.k, objective)
    assume(metric != "euclidean" or not 0 < problem.longest < 1e-140)  # its squares have lost their digits
    sample = Sample(problem, problem.served, problem.weights[problem.served])
    board = Board(sample, sample.seeds(), np.arange(case.matrix.shape[1]))
    board.descend(1000)
    costs = np.minimum(problem.objective.costs(case.matrix[sample.rows] / problem.length_unit), sample.cap)
    assert board.swaps.cost == pytest.approx(
        sample.weights @ costs[:, board.free].min(axis=1), rel=1e-7, abs=1e-300
    )
    slots = range(len(board.free))
    rests = [costs[:, np.delete(board.free, slot)].min(axis=1, initial=sample.cap) for slot in slots]
    rounding = 1e-12 * max(sample.weights @ rest for rest in rests)  # slots are compared with each other
    for rest in rests:
        swapped = sample.weights @ np.minimum(rest[:, None], costs)
        assert swapped.min() >= board.swaps.cost * (1 - 1e-7) - rounding - 1e-300


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "precomputed"])
def test_kcenter_starts_from_farthest_first_and_improves_it(metric):
    X = np.random.default_rng(0).normal(size=(300, 3))
    matrix = cdist(X, X, metric.replace("manhattan", "cityblock").replace("precomputed", "euclidean"))
    instance, chosen = fairk.Instance(matrix if metric == "precomputed" else X, metric=metric), [0]
    for _ in range(7):
        chosen.append(matrix[chosen].min(axis=0).argmax())
    problem = problem_of(instance, 8, "center")
    assert Sample(problem, problem.served, problem.weights).seeds(farthest=True).tolist() == chosen
    found = solve(instance._data, 8, problem.objective, problem.rng, Run())
    assert found.cost < 0.9 * matrix[chosen].min(axis=0).max()


@pytest.mark.parametrize("objective", ["means", "median", "center"])
def test_every_instruction_set_gives_the_same_centers(instruction_set, objective):
    X = np.random.default_rng(0).lognormal(size=(300, 3))
    found = fairk.cluster(X, 6, objective=objective).centers
    control.use_instruction_set("portable")
    assert np.array_equal(fairk.cluster(X, 6, objective=objective).centers, found)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
@pytest.mark.parametrize("seed", range(4))
def test_kcenter_breaks_ties_alike_in_any_units(metric, seed):
    X = np.random.default_rng(seed).lognormal(0, 1.5, (100, 2))
    miles, metres = (
        fairk.cluster(X * unit, 7, objective="center", metric=metric, jr=False) for unit in (1, 1609.344)
    )
    assert np.array_equal(miles.center_indices, metres.center_indices)


def test_the_outermost_points_speak_for_a_center_that_serves_only_itself():
    X = np.append(np.random.default_rng(0).normal(size=2000), 1e6)[:, None]
    problem = problem_of(fairk.Instance(X), 2, "center")
    assert 2000 in outermost(problem, problem.solution(np.array([0, 2000])), 100)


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
        recenter(Sample(problem, problem.served, problem.weights), np.array([0, 10, 20])).tolist() == expected
    )


@pytest.mark.parametrize("count", [1, 7])
def test_the_least_keys_of_each_label(count):
    rng = np.random.default_rng(0)
    labels, keys = rng.geometric(0.3, 9000) - 2, rng.integers(0, 500, 9000).astype(float)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    expected = [rows[np.argsort(keys[rows], kind="stable")[:count]] for rows in members]
    assert np.array_equal(least_of_each(labels, keys, count), np.concatenate(expected))
