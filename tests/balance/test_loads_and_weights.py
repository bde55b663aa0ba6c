"""Weights, head counts, loads and lists of bounds, on random requests, against the plain definitions."""

import itertools
import re

import numpy as np
import pytest
from reference.balance_reference import (
    assign_matrix,
    at_centers,
    full_program,
    least_cost,
    random_people,
    valid_labelings,
    violation,
)
from reference.floors import assert_successes
from scipy.spatial.distance import cdist

import fairk
from fairk._balance import settings

pytestmark = pytest.mark.filterwarnings("ignore:each diagonal entry")

OBJECTIVES = ["means", "median", "center"]


def matrix_for(X, count, seed):
    """Distances to some sites; for every fourth seed, some are infinite."""
    rng = np.random.default_rng(seed)
    distances = cdist(X, X[rng.integers(len(X), size=count)] + rng.normal(size=(count, 2)) / 2)
    distances = distances.round() if seed % 7 < 3 else distances
    forbidden = rng.random(distances.shape) < 0.3 * (seed % 4 == 0)
    forbidden[np.arange(len(X)), rng.integers(count, size=len(X))] = False
    return np.where(forbidden, np.inf, distances)


def use_shortlists(monkeypatch):
    for name, value in {
        "FEW_TO_LIST": 0,
        "LARGE_TO_LIST": 0,
        "SHORTLIST": 1,
        "LISTED_ENTRIES": 0,
        "COARSEST": 0,
        "KEPT_ENTRIES": 1,
    }.items():
        monkeypatch.setattr(settings, name, value)


def check_the_refusal(call):
    """It is proved, and the call succeeds with each change that it suggests and a test can read."""
    with pytest.raises(fairk.ConstraintError) as caught:
        call()
    assert caught.value.proved
    changes = str(caught.value).partition("It can be met with")[2].split(", or with")
    for change in changes:
        keywords = {name: eval(value) for name, value in re.findall(r"(\w+)=(True|[\d.e+-]*\d)", change)}
        if keywords:
            call(**keywords)


@pytest.mark.parametrize("seed", range(60))
def test_audits_match_the_definitions(seed):
    X, k, groups, weights, bounds, _ = random_people(seed, (1, 40), 4)
    labels = np.random.default_rng(seed).integers(k, size=len(X))
    report = fairk.audit_balance(labels, groups, bounds, sample_weight=weights, k=k)
    expected = violation(labels, groups, bounds, k, weights)
    assert report.violation == pytest.approx(expected, abs=1e-9)
    assert report.satisfied == (expected <= 1e-9)
    assert report.loads == pytest.approx(np.bincount(labels, weights, k))


@pytest.mark.parametrize("seed", range(70))
def test_small_assignments_match_enumeration(seed):
    X, k, groups, weights, bounds, slack = random_people(seed, (2, 9), 3)
    distances, objective = matrix_for(X, k, seed), OBJECTIVES[seed % 3]

    def call(**changes):
        options = {"bounds": bounds, "slack": slack, "objective": objective, "sample_weight": weights}
        return assign_matrix(distances, groups, **options | changes)

    least = least_cost(
        distances, valid_labelings(groups, bounds, k, slack, weights=weights), objective, weights
    )
    if least == np.inf:
        check_the_refusal(call)
    else:
        result = call()
        assert violation(result.labels, groups, bounds, k, weights) <= slack + 1e-9
        assert getattr(result.cost, objective) == pytest.approx(least)


@pytest.mark.parametrize(
    ("seed", "objective"),
    [
        *((seed, "median") for seed in range(60)),
        (169, "center"),
        (202, "center"),
        (209, "core"),
        (263, "core"),
    ],
)
def test_small_clusterings_are_found_or_proved_impossible(seed, objective):
    X, k, groups, weights, bounds, slack = random_people(seed, (3, 8), 3, candidates=4)
    distances, fixed = matrix_for(X, 4, seed), [3][: seed % 5 == 0]

    def call(k=k, **changes):
        options = {"bounds": bounds, "slack": slack, "sample_weight": weights, "fixed": fixed}
        options["objective"] = objective
        return fairk.balanced_cluster(distances, k, groups, metric="precomputed", **options | changes)

    choices = [[*fixed, *rest] for rest in itertools.combinations(range(4 - len(fixed)), k - len(fixed))]
    least = min(
        least_cost(distances[:, choice], labelings, "median", weights)
        for choice in choices
        for labelings in [valid_labelings(groups, at_centers(bounds, choice), k, slack, True, weights)]
    )
    if least == np.inf:
        check_the_refusal(call)
    else:
        result = call()
        assert result.centers.tolist()[: len(fixed)] == fixed
        assert len(set(result.centers)) == len(set(result.labels[weights > 0])) == k
        assert (
            violation(result.labels, groups, at_centers(bounds, result.centers), k, weights) <= slack + 1e-9
        )
        assert result.cost.median >= least * (1 - 1e-9)


def test_weights_too_large_to_fill_are_refused_with_a_proof():
    weights = [300_000, 300_001, 300_002]
    with pytest.raises(fairk.ConstraintError) as caught:
        fairk.balanced_cluster([[0], [1], [2]], 2, bounds=fairk.Load(upper=500_000), sample_weight=weights)
    assert caught.value.proved


@pytest.mark.parametrize("most", [10**3, 10**6, 10**9])
@pytest.mark.parametrize("seed", range(2))
def test_weights_the_size_of_populations_fit_loads_with_no_room(seed, most):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(7, 2)), rng.integers(most // 10, most, 7)
    least = min(np.bincount(labels, weights).max() for labels in itertools.product(range(2), repeat=7))
    for call, centers in [(fairk.balanced_cluster, 2), (fairk.balanced_assign, X[:2])]:
        result = call(X, centers, bounds=fairk.Load(upper=least), sample_weight=weights)
        assert np.bincount(result.labels, weights).max() == least
        with pytest.raises(fairk.ConstraintError):
            call(X, centers, bounds=fairk.Load(upper=least - 1), sample_weight=weights)


def test_the_bound_is_the_full_programs(monkeypatch):
    def check(seed):
        monkeypatch.undo()
        X, k, groups, weights, bounds, slack = random_people(seed, (250, 350), 7)
        distances, objective = matrix_for(X, k, seed), OBJECTIVES[seed % 3]
        if seed % 5 < 3:
            use_shortlists(monkeypatch)

        def program(costs):
            return full_program(costs, groups, bounds, slack, weights)

        try:
            result = assign_matrix(
                distances, groups, bounds=bounds, slack=slack, objective=objective, sample_weight=weights
            )
        except fairk.ConstraintError as error:
            assert error.proved or program(distances) < np.inf
            raise
        assert violation(result.labels, groups, bounds, k, weights) <= slack + 1e-9
        bound = result.assignment_bound
        assert bound <= getattr(result.cost, objective) < np.inf
        if objective == "center":
            assert program(np.where(distances <= bound, 0, np.inf)) == 0
            assert program(np.where(distances < bound, 0, np.inf)) == np.inf
        else:
            assert bound == pytest.approx(program(distances ** (2 if objective == "means" else 1)), rel=1e-6)

    assert_successes(check, range(24), at_least=21)


def test_clusters_meet_their_bounds(monkeypatch):
    def check(seed):
        monkeypatch.undo()
        X, k, groups, weights, bounds, slack = random_people(seed, (210, 260), 4, candidates=12)
        options = {
            "bounds": bounds,
            "slack": slack,
            "sample_weight": weights,
            "objective": [*OBJECTIVES, "core"][seed % 4],
        }
        if seed % 3 == 0:
            use_shortlists(monkeypatch)
        try:
            result = fairk.balanced_cluster(X, k, groups, candidates=X[:12], fixed=X[: seed % 2], **options)
        except fairk.ConstraintError as error:
            assert "in 1 cluster" in str(error) or error.proved or "hard to divide" in str(error)
            raise
        missed = violation(result.labels, groups, at_centers(bounds, result.center_indices), k, weights)
        assert result.verified["violation"] == pytest.approx(missed, abs=1e-9)
        assert missed <= slack + 1e-9
        assert len(set(result.center_indices)) == len(set(result.labels[weights > 0])) == k
        assert np.allclose(result.distances, cdist(X, result.centers)[np.arange(len(X)), result.labels])

    assert_successes(check, range(16), at_least=14)


def test_shortlists_leave_out_the_centres_that_a_point_does_not_fit(monkeypatch):
    use_shortlists(monkeypatch)
    X, seats = np.arange(6.0)[:, None], fairk.Load(upper=[4, 4, 9])
    result = fairk.balanced_assign(X, [[0], [3], [50]], sample_weight=[9, 1, 1, 1, 1, 1], bounds=seats)
    assert result.labels.tolist() == [2, 0, 1, 1, 1, 1]
    assert result.assignment_bound == pytest.approx(result.cost.means)


def test_weighted_loads_are_by_default_within_the_heaviest_point_of_their_mean():
    rng = np.random.default_rng(0)
    X, weights = rng.lognormal(size=(300, 2)), rng.integers(1, 20, 300)
    labels = fairk.balanced_cluster(X, 3, sample_weight=weights).labels
    assert np.abs(np.bincount(labels, weights) - weights.sum() / 3).max() <= weights.max()
    assert "met in every cluster. Loads run from" in str(fairk.audit_balance(labels, sample_weight=weights))
