"""partial=True serves as many as fit, against enumeration and a maximum flow."""

import itertools

import numpy as np
import pytest
from reference.balance_reference import assign_matrix, leaning, random_people, violations
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import fairk
from fairk import Load


@pytest.mark.parametrize("seed", range(60))
def test_small_assignments_serve_the_most_weight(seed):
    X, k, groups, weights, bounds, slack = random_people(seed, (3, 7), 2)
    rng, objective = np.random.default_rng(seed), ["median", "means", "center"][seed % 3]
    distances = np.where(rng.random((len(X), k)) < 0.2, np.inf, cdist(X, X[:k] + 0.5))
    bounds = [*bounds, Load(upper=weights.sum() * 0.8 / k)][-1 - seed % 2 :]
    options = {"bounds": bounds, "slack": slack, "sample_weight": weights, "objective": objective}
    labelings = np.array(list(itertools.product(range(-1, k), repeat=len(X))))
    is_valid = violations(labelings, groups, bounds, k, weights) <= slack + 1e-9
    is_valid &= ((distances[np.arange(len(X)), labelings] < np.inf) | (labelings < 0)).all(axis=1)
    if not is_valid.any():
        with pytest.raises(fairk.ConstraintError):
            assign_matrix(distances, groups, partial=True, **options)
        return
    result = assign_matrix(distances, groups, partial=True, **options)
    assert violations(result.labels[None], groups, bounds, k, weights) <= slack + 1e-9
    assert weights[result.labels >= 0].sum() == pytest.approx(((labelings[is_valid] >= 0) @ weights).max())
    assert result.unreached == pytest.approx(weights[result.labels < 0].sum())
    assert np.array_equal(np.isinf(result.distances), result.labels < 0)


@pytest.mark.parametrize("has_shortlists", [False, True])
def test_equal_points_are_the_most_that_fit_at_the_least_cost(has_shortlists, monkeypatch):
    if has_shortlists:
        monkeypatch.setattr("fairk._balance.settings.FEW_TO_LIST", 0)
        monkeypatch.setattr("fairk._balance.settings.LARGE_TO_LIST", 0)
    rng = np.random.default_rng(0)
    distances, seats = cdist(rng.random((400, 2)), rng.random((20, 2))), rng.integers(5, 35, 20)
    distances[distances > 0.2] = np.inf
    places = np.minimum(distances, 1e6).repeat(seats, axis=1)
    paid = places[linear_sum_assignment(places)]
    result = assign_matrix(distances, None, bounds=Load(upper=seats), partial=True)
    served = result.labels >= 0
    assert served.sum() == (paid < 1e6).sum() < 400
    assert result.distances[served].sum() == pytest.approx(paid[paid < 1e6].sum(), rel=1e-4)
    assert result.assignment_bound == pytest.approx(result.distances[served].sum())
    assert "for those who are served" in str(result)


def test_it_changes_nothing_where_everyone_fits():
    X, groups = leaning(300)
    whole, partial = (fairk.balanced_cluster(X, 3, groups, partial=each) for each in (False, True))
    assert np.array_equal(whole.labels, partial.labels)


@pytest.mark.parametrize("objective", ["means", "median", "center", "core"])
def test_chosen_centres_are_filled_from_nearby(objective):
    X, groups = leaning(300)
    bounds = [fairk.Parity(0.8), Load(upper=50)]
    result = fairk.balanced_cluster(X, 3, groups, bounds=bounds, objective=objective, partial=True)
    assert np.bincount(result.labels + 1).tolist() == [150, 50, 50, 50]
    assert fairk.audit_balance(result.labels, groups, bounds)
    assert result.summary()["mean"] < fairk.balanced_cluster(X, 3, groups).summary()["mean"]


def test_the_largest_sites_within_reach_are_chosen():
    line = np.arange(60.0)[:, None]
    distances, seats = cdist(line, line), np.where(np.arange(60) % 15 == 7, 12, 5)
    instance = fairk.Instance(
        sparse.csr_array(np.where(distances <= 7, distances + 1, 0)), metric="precomputed"
    )
    result = fairk.balanced_cluster(instance, 4, bounds=Load(upper=seats), partial=True)
    assert (sorted(result.centers), result.unreached) == ([7, 22, 37, 52], 12)


def test_a_point_that_fits_nowhere_is_the_one_left_out():
    X, weights = np.arange(5.0)[:, None], [1, 9, 1, 1, 0]
    result = fairk.balanced_assign(X, [[0], [4]], bounds=Load(upper=2), sample_weight=weights, partial=True)
    assert result.labels.tolist() == [0, -1, 0, 1, 1]


def test_nobody_may_fit():
    result = fairk.balanced_assign([[0], [1]], [[0]], bounds=Load(upper=0), partial=True)
    assert (result.labels.tolist(), result.unreached) == ([-1, -1], 2)
    assert "labelled -1" in str(result)


def test_lower_bounds_still_hold():
    with pytest.raises(fairk.ConstraintError, match="need at least 6"):
        fairk.balanced_cluster(np.arange(4.0)[:, None], 2, bounds=Load(lower=3), partial=True)


def test_those_who_find_no_room_are_not_said_to_be_out_of_reach():
    report = str(fairk.balanced_assign([[0], [1], [2], [3]], [[0]], bounds=Load(upper=2), partial=True))
    assert "2 points (50%) got no place." in report
    assert "reach" not in report
