"""The shortfall and expanding approvals give exactly what their definitions give."""

import numpy as np
import pytest
from hypothesis import given, settings
from reference import comparisons, definitions, shortfall
from reference.instances import METRICS, Problem, random_problem, seeds

import fairk
from fairk._core.runtime.control import Run
from fairk._input.centers import read_centers
from fairk._proportional.audits import kernels


def places(problem):
    """A number for each candidate's place, and whether a centre stands there."""
    instance = problem.instance
    if instance.candidates is None:
        return np.arange(instance.n_candidates), np.isin(np.arange(instance.n_candidates), problem.centers)
    rows = np.vstack([instance.points, instance.candidates, problem.centers])
    if instance.metric in ("angular", "great_circle"):
        rows = definitions.merged(definitions.unit_vectors(rows, instance.metric))
    numbers = np.unique(rows + 0.0, axis=0, return_inverse=True)[1].ravel()[instance.n_points :]
    of_candidates, of_centers = np.split(numbers, [instance.n_candidates])
    return of_candidates, np.isin(of_candidates, of_centers)


def with_centers(problem, count):
    return problem._replace(centers=problem.centers[:count], to_centers=problem.to_centers[:, :count])


def check(problem, sets_of=shortfall.sets_by_centers):
    instance, k = problem.instance, problem.k
    expected = shortfall.shortfall(
        problem.matrix, problem.to_centers, places(problem)[1], instance.weights, k, sets_of
    )
    report = fairk.audit_proportional(instance, problem.centers, k)
    found = report.shortfall, report.deserved, report.received, report.candidate, report.radius
    assert (*found, list(report.members)) == expected
    assert bool(report) == report.satisfied == (report.shortfall == 0)


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=60)
@given(seed=seeds)
def test_against_every_set_of_points(metric, seed):
    problem = random_problem(seed, metric, largest=8)
    if problem.instance.n_points <= 8:
        check(problem, shortfall.sets_of_points)


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=12)
@given(seed=seeds)
def test_against_every_set_of_centers(metric, instruction_set, seed):
    check(with_centers(random_problem(seed, metric, largest=70), 5))


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=12)
@given(seed=seeds)
def test_the_first_ball_over_a_bound(metric, seed):
    problem, bound = with_centers(random_problem(seed, metric, largest=50), 4), seed % 3
    instance, k = problem.instance, problem.k
    short, _, received, candidate, radius, members = shortfall.shortfall(
        problem.matrix, problem.to_centers, places(problem)[1], instance.weights, k, enough=bound + 1
    )
    centers = read_centers(instance._data, problem.centers, "centers").values
    found = kernels.shortfall_over(instance._data, k, centers, bound, Run())
    expected = (short, candidate, radius, received, members) if short > bound else None
    assert (found and (*found[:4], list(found.members))) == expected
    finite = problem.matrix[problem.matrix < np.inf]
    for start in np.random.default_rng(seed).choice(np.append(finite, 0), 3):
        later = kernels.shortfall_over(instance._data, k, centers, bound, Run(), start=start)
        assert (later is None) == (found is None)
        if later and (later.radius < start or found.radius > start):
            assert later[:4] == found[:4]
        elif later:
            assert (problem.matrix[later.members, later.candidate] <= later.radius).all()
            received = (problem.to_centers[later.members] <= later.radius).any(axis=0).sum()
            due = int(shortfall.in_quotas(instance.weights, k)[later.members].sum())
            assert due - received == later.shortfall > bound


def test_a_start_past_every_distance_to_the_candidates_is_tried_first():
    """A Dask worker holds only some of the candidates, and must name the ball that one process would."""
    data = fairk.Instance(np.arange(11.0)[:, None], candidates=[[5]])._data
    found = kernels.shortfall_over(data, 2, np.array([[100.0], [101.0]]), 0, Run(), start=8)
    assert (found.shortfall, found.radius) == (2, 8)


def towns(rng, n, width, metric, count, m):
    """Towns of unequal size and spread, with centres that ignore their sizes."""
    town = np.minimum(rng.geometric(0.45, n), 6) - 1
    X = (
        3 * rng.normal(size=(6, width))[town]
        + rng.normal(size=(n, width)) * rng.uniform(0.2, 1.5, 6)[town, None]
    )
    X = np.round(4 * X) + 0.0 if rng.random() < 0.3 and metric != "angular" else X
    weights = rng.integers(0, 4, n) if rng.random() < 0.5 else np.ones(n)
    chances = 1 / np.bincount(town)[town]
    rows = rng.choice(n, count, p=chances / chances.sum())
    between = definitions.distances(X, X, "euclidean" if metric == "precomputed" else metric)
    if metric == "precomputed":
        matrix = np.where(rng.random((n, n)) < 0.1, np.inf, between * rng.uniform(1, 1.2, (n, n)))
        columns = np.r_[:m, rows]
        instance = fairk.Instance(matrix[:, columns], metric=metric, sample_weight=weights)
        return Problem(instance, count, m + np.arange(count), matrix[:, rows], instance.points, None)
    instance = fairk.Instance(X, metric=metric, candidates=X[:m], sample_weight=weights)
    return Problem(instance, count, X[rows], between[:, rows], between[:, :m], None)


def by_counting(problem):
    """(shortfall, candidate, radius), from the weight that each set of centres alone would have to serve."""
    quotas, best = shortfall.in_quotas(problem.instance.weights, problem.k), (0, np.inf, -1)
    unopened = np.flatnonzero(~places(problem)[1])
    for inside in shortfall.subsets(len(problem.centers)):
        now = problem.to_centers[:, ~inside].min(axis=1, initial=np.inf)
        for y in unopened:
            nearer = problem.matrix[:, y] < now
            radii = np.sort(problem.matrix[nearer, y])
            held = definitions.weight_up_to(problem.matrix[nearer, y], quotas[nearer], radii)
            short = (
                np.floor(held - definitions.weight_up_to(now[nearer], quotas[nearer], radii)) - inside.sum()
            )
            if len(short) and short.max() > 0:
                best = min(best, (-short.max(), radii[short.argmax()], y))
    return (-best[0], best[2], best[1]) if best[0] else (0, None, None)


@pytest.mark.parametrize(
    ("metric", "width"),
    [
        ("euclidean", 2),
        ("manhattan", 3),
        ("great_circle", 2),
        ("euclidean", 7),
        ("angular", 24),
        ("precomputed", 3),
    ],
)
@settings(max_examples=4)
@given(seed=seeds)
def test_boxes_keys_and_threads(metric, width, seed):
    problem = towns(np.random.default_rng(seed), 900, width, metric, count=4, m=300)._replace(k=7)
    expected, data = by_counting(problem), problem.instance._data
    for workers in (1, 3):
        found = kernels.largest_shortfall(data, problem.k, problem.centers, Run(workers))
        assert (found[:3] if found else (0, None, None)) == expected
        if found:
            first = kernels.shortfall_over(
                data, problem.k, problem.centers, found.shortfall - 1, Run(workers)
            )
            assert first[:4] == found[:4]
    assert kernels.largest_shortfall(data, problem.k, problem.centers, Run(), floor=int(expected[0])) is None


@pytest.mark.parametrize("width", [2, 4, 20])
@pytest.mark.parametrize("far", [1, 1e6, 1e20])
@settings(max_examples=2)
@given(seed=seeds)
def test_huddled_centers_and_outliers(width, far, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, width))
    X[:2] *= far
    centers, candidates = 0.05 * X[-3:], X[:200]
    to_centers, matrix = (definitions.distances(X, sites, "euclidean") for sites in (centers, candidates))
    problem = Problem(fairk.Instance(X, candidates=candidates), 5, centers, to_centers, matrix, None)
    found = kernels.largest_shortfall(problem.instance._data, 5, centers, Run())
    assert found[:3] == by_counting(problem)


@pytest.mark.parametrize(
    ("metric", "width"), [("chebyshev", 30), ("euclidean", 30), ("angular", 120), ("manhattan", 5)]
)
@settings(max_examples=3)
@given(seed=seeds)
def test_ties_at_fractional_distances_and_many_copies(metric, width, seed):
    """Float32 cannot tell these distances from radii just short of them."""
    rng = np.random.default_rng(seed)
    X = 0.1 * np.eye(width)[rng.integers(width, size=(700, 3))].sum(axis=1)
    X[-200:] = X[-1]
    candidates, centers = X[:300], X[rng.choice(700, 3)]
    to_centers, matrix = (definitions.distances(X, sites, metric) for sites in (centers, candidates))
    instance = fairk.Instance(X, metric=metric, candidates=candidates)
    report = fairk.audit_proportional(instance, centers, 5)
    expected = by_counting(Problem(instance, 5, centers, to_centers, matrix, None))
    assert (report.shortfall, report.candidate, report.radius) == expected


@pytest.mark.parametrize("width", [2, 6])
@settings(max_examples=2)
@given(seed=seeds)
def test_a_large_shortfall_and_its_members(width, seed):
    problem = towns(np.random.default_rng(seed), 2500, width, "euclidean", count=3, m=100)._replace(k=60)
    report = fairk.audit_proportional(problem.instance, problem.centers, 60)
    assert (report.shortfall, report.candidate, report.radius) == by_counting(problem)
    members, quotas = report.members, shortfall.in_quotas(problem.instance.weights, 60)
    assert problem.matrix[members, report.candidate].max() == report.radius and quotas[members].all()
    assert int(quotas[members].sum()) == report.deserved
    assert (problem.to_centers[members] <= report.radius).any(axis=0).sum() == report.received


@pytest.mark.parametrize(("metric", "width"), [("euclidean", 2), ("euclidean", 6), ("precomputed", 2)])
@settings(max_examples=3)
@given(seed=seeds)
def test_more_centers_than_fit_in_a_word(metric, width, seed):
    problem = towns(np.random.default_rng(seed), 150, width, metric, count=70, m=6)
    report = fairk.audit_proportional(problem.instance, problem.centers, 70)
    assert (report.shortfall, report.candidate, report.radius) == shortfall.max_flow_shortfall(
        problem.matrix, problem.to_centers, places(problem)[1], problem.instance.weights, 70
    )


def check_approvals(problem):
    instance, k = problem.instance, problem.k
    expected = shortfall.expanding_approvals(problem.matrix, places(problem)[0], instance.weights, k)
    for workers in (1, 2):
        result = fairk.expanding_approvals(instance, k, workers=workers)
        assert list(result.center_indices) == expected
    assert fairk.audit_proportional(instance, result.centers, k)


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=30)
@given(seed=seeds)
def test_expanding_approvals_has_no_shortfall(metric, seed):
    check_approvals(random_problem(seed, metric))


@pytest.mark.parametrize(("metric", "width"), [("euclidean", 2), ("euclidean", 60), ("precomputed", 60)])
def test_expanding_approvals_through_the_tree_and_the_histograms(metric, width):
    check_approvals(towns(np.random.default_rng(1), 1500, width, metric, count=12, m=400))


def test_expanding_approvals_opens_a_wide_row_once():
    X = np.random.default_rng(0).normal(size=(3, 20_000))[[0, 0, 0, 0, 1, 2]]
    assert sorted(fairk.expanding_approvals(X, 6).center_indices) == [0, 4, 5]


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=40)
@given(seed=seeds)
def test_no_shortfall_implies_jr(metric, seed):
    problem = random_problem(seed, metric, largest=50)
    report = fairk.audit(problem.instance, problem.centers, problem.k)
    jr = fairk.audit_jr(problem.instance, problem.centers, problem.k)
    assert bool(jr) == bool(report.jr) and (jr or not report.proportional)


def test_the_last_ball_may_need_the_largest_distance():
    assert fairk.expanding_approvals([[0]] * 6 + [[1], [2]], 3).center_indices.tolist() == [0, 6, 7]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_the_rules_and_audits_on_few_places_with_many_copies(metric):
    for seed in range(300):
        rng = np.random.default_rng(seed)
        spots = rng.integers(0, rng.integers(2, 5), (rng.integers(2, 6), rng.integers(1, 4)))
        X = np.repeat(spots, rng.geometric(0.3, len(spots)), axis=0) * rng.choice([1, 1, 0.1])
        centers = X[:1] + rng.choice([0, 1, 50])
        matrix, to_centers = (definitions.distances(X, sites, metric) for sites in (X, centers))
        instance = fairk.Instance(X, metric=metric)
        problem = Problem(instance, int(rng.integers(1, 6)), centers, to_centers, matrix, matrix)
        check_approvals(problem)
        comparisons.check_capture(problem)
        comparisons.check_audits(problem, problem.now)


def test_expanding_approvals_refuses_a_k_past_its_limit():
    with pytest.raises(ValueError, match="at most 1,000,000"):
        fairk.expanding_approvals([[0], [1]], 10**6 + 1)
