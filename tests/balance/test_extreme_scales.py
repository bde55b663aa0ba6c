"""One huge distance must not swamp the rest, and units must not matter."""

from fractions import Fraction

import numpy as np
import pytest
from reference.balance_reference import assign_matrix, full_program, leaning, random_request, valid_labelings
from scipy.spatial.distance import cdist

from fairk import Counts, Parity, balanced_assign, balanced_cluster

POWERS = {"means": 2, "median": 1}


def spoiled(distances, huge, rng):
    """The distances with huge or tiny entries, in each of several patterns."""
    n, k = distances.shape
    row, column = (np.arange(n) == rng.integers(n))[:, None], np.arange(k) == rng.integers(k)
    scattered = rng.random((n, k)) < 0.3
    yield np.where(row, huge, distances)
    yield np.where(row, huge * (1 + rng.random(k)), distances)
    yield np.where(column, huge, distances)
    yield np.where(scattered, huge, distances)
    yield np.where(scattered, huge ** rng.random((n, k)), distances)
    yield np.where(rng.random((n, 1)) < 0.6, distances / huge, distances)
    yield distances / huge


@pytest.mark.parametrize("objective", POWERS)
@pytest.mark.parametrize("seed", [0, 5, 9, 15, 18, 21, 33, 67])
def test_assignments_match_enumeration_in_exact_arithmetic(seed, objective):
    X, k, groups, bounds, slack = random_request(seed, (5, 9), 3)
    labelings, points = valid_labelings(groups, bounds, k, slack), np.arange(len(X))
    rng, huge = np.random.default_rng(seed), [2.0**31 - 1, 1e20, 1e90, 1e300][seed % 4]
    for distances in spoiled(cdist(X, X[:k] + 0.5), huge, rng):
        result = assign_matrix(distances, groups, bounds=bounds, slack=slack, objective=objective)
        costs = np.array([[int(Fraction(entry) * 2**1074) for entry in row] for row in distances], object)
        costs **= POWERS[objective]
        least, nearest = costs[points, labelings].sum(axis=1).min(), costs.min(axis=1).sum()
        assert (costs[points, result.labels].sum() - least) * 10**6 <= least - nearest
        if 1e-300 < result.assignment_bound < np.inf:
            assert Fraction(result.assignment_bound) * 2 ** (1074 * POWERS[objective]) / least <= 1 + 1e-12


@pytest.mark.parametrize("objective", [*POWERS, "center"])
@pytest.mark.parametrize("huge", [1e9, 1e30, 1e300])
def test_a_huge_entry_that_must_be_paid_leaves_the_rest_cheap(huge, objective):
    X, groups = leaning(300)
    distances, bounds = cdist(X, X[:4]), Counts(lower=1, upper={0: 70, 1: 55})

    def rest(far):
        distances[:, 3] = far
        result = assign_matrix(distances, groups, bounds=bounds, objective=objective)
        assert np.sum(result.labels == 3) == 2
        return np.sum(result.distances[result.labels < 3] ** POWERS.get(objective, 2))

    assert rest(huge) == pytest.approx(rest(100), rel=1e-3)


@pytest.mark.parametrize("objective", POWERS)
@pytest.mark.parametrize("huge", [2**31 - 1, 1e20])
def test_a_huge_row_does_not_change_the_clustering_of_the_others(huge, objective):
    X, groups = leaning(100, 4)
    distances = cdist(X, X[:30] + 0.1)

    def rest(far):
        distances[0] = far
        result = balanced_cluster(distances, 4, groups, metric="precomputed", objective=objective)
        return np.sum(result.distances[1:] ** POWERS[objective])

    assert rest(huge) <= 1.01 * rest(1)


@pytest.mark.parametrize("objective", POWERS)
@pytest.mark.parametrize("far", [1e8, 1e99])
def test_a_far_outlier_does_not_spoil_the_other_clusters(far, objective):
    X, groups = leaning(300, 4)
    without = getattr(balanced_cluster(X[1:], 4, groups[1:], objective=objective).cost, objective)
    X[0] = far
    distances = balanced_cluster(X, 5, groups, objective=objective).distances
    assert np.sum(distances > 100) <= 2
    assert np.sum(distances[distances < 100] ** POWERS[objective]) <= 1.02 * without


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_the_bound_follows_the_units(scale):
    X, groups = leaning(300)
    distances = cdist(X, X[:4])
    expected = full_program(distances**2, groups, Parity()) * scale**2
    bound = assign_matrix(distances * scale, groups, objective="means").assignment_bound
    assert bound == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize("far", [1e8, 1e40])
def test_an_outlier_with_its_own_centre_does_not_upset_the_bound(far):
    X, groups = leaning(600)
    X[0] = far
    expected = full_program(cdist(X, X[:4], "sqeuclidean") / far**2, groups, Parity()) * far**2
    assert balanced_assign(X, X[:4], groups).assignment_bound == pytest.approx(expected)


@pytest.mark.parametrize("far", [1e7, 1e30, 1e300])
def test_huge_distances_that_are_not_needed_act_as_infinite_ones(far):
    X, groups = leaning(600)
    distances = cdist(X, X[:6])
    apart = (np.arange(600) < 300)[:, None] != (np.arange(6) < 3)
    finite, infinite = (assign_matrix(np.where(apart, value, distances), groups) for value in (far, np.inf))
    assert finite.assignment_bound == pytest.approx(infinite.assignment_bound)
    assert finite.cost.median == pytest.approx(infinite.cost.median, rel=1e-3)


@pytest.mark.parametrize("objective", [*POWERS, "center"])
def test_units_do_not_matter(objective):
    X, groups = leaning(400)
    power = 2 if objective == "means" else 1
    small, large = (
        getattr(balanced_cluster(X * scale, 3, groups, objective=objective).cost, objective) / scale**power
        for scale in (1e-5, 1e7)
    )
    assert small == pytest.approx(large, rel=1e-9)


def test_the_bounds_hold_when_the_rescalings_run_out(monkeypatch):
    monkeypatch.setattr("fairk._balance.settings.MOST_RESCALINGS", 1)
    X, groups = leaning(300)
    distances = cdist(X, X[:4])
    distances[:, 3] = 1e30
    result = assign_matrix(distances, groups, bounds=Counts(lower=1))
    assert np.sum(result.labels == 3) == 2
