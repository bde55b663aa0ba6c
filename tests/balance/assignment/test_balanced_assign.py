import numpy as np
import pytest
from reference.balance_reference import (
    assign_matrix,
    full_program,
    leaning,
    least_cost,
    random_request,
    valid_labelings,
    violation,
)
from reference.floors import assert_successes
from scipy.spatial.distance import cdist

import fairk
from fairk import balanced_assign
from fairk._balance import settings
from fairk._balance.assignment import costs, final

OBJECTIVES = ["means", "median", "center"]


def matrix_for(X, k, seed):
    """Distances to k sites; for every third seed, some are infinite."""
    rng = np.random.default_rng(seed)
    distances = cdist(X, X[rng.integers(len(X), size=k)] + 0.5, "cityblock" if seed % 2 else "euclidean")
    forbidden = rng.random(distances.shape) < 0.3 * (seed % 3 == 0)
    forbidden[np.arange(len(X)), rng.integers(k, size=len(X))] = False
    return np.where(forbidden, np.inf, distances)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(24))
def test_small_assignments_match_enumeration(seed, objective):
    X, k, groups, bounds, slack = random_request(seed, (2, 9), 3)
    distances, options = matrix_for(X, k, seed), {"bounds": bounds, "slack": slack, "objective": objective}
    least = least_cost(distances, valid_labelings(groups, bounds, k, slack), objective)
    if least == np.inf:
        with pytest.raises(fairk.ConstraintError, match="group") as caught:
            assign_matrix(distances, groups, **options)
        assert caught.value.proved
    else:
        result = assign_matrix(distances, groups, **options)
        assert violation(result.labels, groups, bounds, k) <= slack + 1e-9
        assert getattr(result.cost, objective) == pytest.approx(least)


def test_the_bound_is_the_full_programs(monkeypatch):
    def check(seed):
        monkeypatch.undo()
        if seed % 4 == 3:
            monkeypatch.setattr(settings, "SMALL_PROGRAM", 0)
            monkeypatch.setattr(settings, "ROW_PAIR_WORK", np.inf)
        X, k, groups, bounds, slack = random_request(seed, (250, 350), 7)
        distances, objective = matrix_for(X, k, seed), OBJECTIVES[seed // 3 % 3]
        try:
            result = assign_matrix(distances, groups, bounds=bounds, slack=slack, objective=objective)
        except fairk.ConstraintError as error:
            assert error.proved or np.isinf(distances).any()
            raise
        assert violation(result.labels, groups, bounds, k) <= slack + 1e-9
        bound = result.assignment_bound
        assert bound <= getattr(result.cost, objective) < np.inf
        if objective == "center":
            assert full_program(np.where(distances <= bound, 0, np.inf), groups, bounds, slack) == 0
            assert full_program(np.where(distances < bound, 0, np.inf), groups, bounds, slack) == np.inf
        else:
            paid = distances**2 if objective == "means" else distances
            assert bound == pytest.approx(full_program(paid, groups, bounds, slack), rel=1e-7)

    assert_successes(check, range(18), at_least=15)


def test_a_sample_leads_to_the_same_assignment(monkeypatch):
    X, groups = leaning(2000)
    groups[:3] = 2
    direct = balanced_assign(X, X[:3], groups)
    monkeypatch.setattr(settings, "SAMPLED_START", 100)
    assert balanced_assign(X, X[:3], groups).assignment_bound == pytest.approx(direct.assignment_bound)


@pytest.mark.parametrize(("excess", "is_fault"), [(1e-14, False), (1e-6, True)])
def test_a_bound_over_the_cost_is_clamped_only_if_by_rounding(excess, is_fault, monkeypatch):
    monkeypatch.setattr(final, "_dual_bound", lambda *_: 128 * (1 + excess))
    arguments = [[0], [1], [8], [9]], [[0], [9]], list("ffmm")
    if is_fault:
        with pytest.raises(RuntimeError, match="bug in fairk"):
            balanced_assign(*arguments)
    else:
        assert balanced_assign(*arguments).assignment_bound == 128


def test_labels_that_break_the_bounds_are_a_fault_and_no_refusal(monkeypatch):
    wrong = final.Outcome(costs.Assignment(np.array([0, 0, 1, 1]), None, None), 0)
    monkeypatch.setattr("fairk._balance.planner.final_assignment", lambda *_: wrong)
    with pytest.raises(RuntimeError, match="outside the bounds"):
        balanced_assign([[0], [1], [8], [9]], [[0], [9]], list("ffmm"))


def test_highs_takes_the_programs_that_the_interior_point_method_does_not_finish(monkeypatch):
    X, groups = leaning(300)
    expected = balanced_assign(X, X[:3], groups).assignment_bound
    for name, value in {"SMALL_PROGRAM": 0, "ROW_PAIR_WORK": np.inf, "MOST_NEWTON_STEPS": 1}.items():
        monkeypatch.setattr(settings, name, value)
    assert balanced_assign(X, X[:3], groups).assignment_bound == pytest.approx(expected)
