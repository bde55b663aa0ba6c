import itertools
import os
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from reference.balance_reference import (
    assign_matrix,
    full_program,
    leaning,
    random_request,
    valid_labelings,
    violation,
)
from reference.definitions import lengths
from reference.floors import assert_successes
from scipy.spatial.distance import cdist

import fairk
from fairk import Balance, Counts, Parity, Shares, balanced_assign, balanced_cluster
from fairk._balance import settings
from fairk._balance.assignment.assigner import Assigner

OBJECTIVES = ["means", "median", "center"]


def test_clusters_meet_their_bounds():
    def check(seed):
        X, k, groups, bounds, slack = random_request(seed, (4, 9) if seed % 2 else (210, 300), 3)
        objective = OBJECTIVES[seed % 3]
        try:
            result = balanced_cluster(X, k, groups, bounds=bounds, slack=slack, objective=objective)
        except fairk.ConstraintError as error:
            assert error.proved
            assert len(X) > 9 or not len(valid_labelings(groups, bounds, k, slack, occupied=True))
            raise
        assert set(result.labels) == set(range(k))
        assert result.verified["violation"] == pytest.approx(
            violation(result.labels, groups, bounds, k), abs=1e-9
        )
        assert result.verified["violation"] <= slack
        assert result.verified["balance"] == fairk.audit_balance(result.labels, groups).balance
        distances = lengths(X, result.centers)
        assert np.array_equal(result.distances, distances[np.arange(len(X)), result.labels])
        if objective == "means":
            assert np.allclose(result.centers, [X[result.labels == c].mean(axis=0) for c in range(k)])
            assert result.assignment_bound == pytest.approx(full_program(distances**2, groups, bounds, slack))
        else:
            assert np.array_equal(result.centers, X[result.center_indices])
            assert len(set(result.center_indices)) == k

    assert_successes(check, range(24), at_least=17)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_local_steps_stay_close_to_linear_programs(monkeypatch, objective):
    X, groups = leaning(300)
    usual = balanced_cluster(X, 3, groups, objective=objective)
    monkeypatch.setattr(settings, "MANY_CELLS", 0)
    local = balanced_cluster(X, 3, groups, objective=objective)
    assert violation(local.labels, groups, Parity(), 3) <= 1e-9
    assert local.assignment_bound <= getattr(local.cost, objective) <= 1.05 * getattr(usual.cost, objective)


def test_the_coding_of_groups_and_the_thread_count_do_not_matter():
    X, groups = leaning(300)
    labels = balanced_cluster(X, 3, groups).labels
    assert np.array_equal(balanced_cluster(X, 3, groups + 1, workers=2).labels, labels)
    assert np.array_equal(balanced_cluster(pd.DataFrame(X), 3, np.array(["f", "m"])[groups]).labels, labels)


@pytest.mark.parametrize(
    "bounds", [Shares(), Shares(0.001, 0.999), Counts(upper=10**6), Balance(0), Parity(0.01)]
)
def test_bounds_with_room_to_spare_change_nothing(bounds):
    X, groups = leaning(600)
    plain = fairk.cluster(X, 3, jr=False)
    result = balanced_assign(X, plain.centers, groups, bounds=bounds)
    assert np.array_equal(result.labels, plain.labels)
    assert result.assignment_bound == pytest.approx(plain.cost.means)
    assert balanced_cluster(X, 3, groups, bounds=bounds).cost.means <= plain.cost.means * 1.001


def test_predict_takes_one_row_and_results_pickle():
    X, groups = leaning(60)
    result = pickle.loads(pickle.dumps(balanced_cluster(X, 3, groups)))
    assert result.predict(X[:1]).tolist() == [cdist(X[:1], result.centers).argmin()]
    assert "balance" in str(result)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "angular", "great_circle", "precomputed"])
def test_every_metric(metric):
    X, groups = leaning(1420)
    X = cdist(X, X).astype(np.float32) if metric == "precomputed" else X
    result = balanced_cluster(X, 3, groups, metric=metric)
    assert fairk.audit_balance(result.labels, groups)
    assert result.assignment_bound <= result.cost.median <= 1.01 * result.assignment_bound


def test_candidates_are_kept_to():
    X, groups = leaning(100)
    sites = np.random.default_rng(0).normal(size=(6, 2)) * 3
    result = balanced_cluster(X, 2, groups, candidates=sites)
    assert np.array_equal(result.centers, sites[result.center_indices])
    pairs = itertools.combinations(sites, 2)
    assert result.cost.means <= 1.02 * min(balanced_assign(X, pair, groups).cost.means for pair in pairs)


def test_groups_that_lie_apart_are_paired_across_the_gap():
    X, _ = leaning(150)
    alone = fairk.cluster(X, 3, jr=False).cost.means
    both = balanced_cluster(
        np.vstack([X, X + np.array([100, 0])]), 3, np.repeat([0, 1], 150), bounds=Parity(1)
    )
    assert both.cost.means <= 300 * 50**2 + 2.5 * alone


@pytest.mark.parametrize(
    ("sizes", "bounds"),
    [
        ((370, 630), Parity(1)),
        ((1077, 2179), Parity(0.999)),
        ((4, 1000, 1000), Parity()),
        ((550, 842), Balance(275 / 421)),
    ],
)
def test_tight_bounds_and_rare_groups(sizes, bounds):
    X = leaning(sum(sizes))[0]
    X, groups, k = (
        X[X[:, 0].argsort()],
        np.repeat(range(len(sizes)), sizes),
        2 if isinstance(bounds, Balance) else 4,
    )
    result = balanced_cluster(X, k, groups, bounds=bounds)
    assert violation(result.labels, groups, bounds, k) <= 1e-9
    assert len(set(result.labels)) == k
    assert result.cost.means < np.square(X - X.mean(axis=0)).sum()


@pytest.mark.parametrize("objective", [*OBJECTIVES, "core"])
def test_equal_rows_still_fill_every_cluster(objective):
    result = balanced_cluster(np.ones((12, 2)), 3, [0, 1] * 6, bounds=Counts(upper=2), objective=objective)
    assert np.bincount(result.labels).tolist() == [4, 4, 4]
    assert result.cost.means == 0


@pytest.mark.parametrize("very_many", [False, True])
def test_many_points_are_explored_on_samples(very_many, monkeypatch):
    if very_many:
        monkeypatch.setattr(settings, "SAMPLED_START", 100)
    X, groups = leaning(45_000)
    result = balanced_cluster(X, 3, groups)
    assert fairk.audit_balance(result.labels, groups)
    assert result.cost.means <= 1.001 * result.assignment_bound
    assert result.cost.means / 45_000 < 1.05 * balanced_cluster(X[:3000], 3, groups[:3000]).cost.means / 3000


def test_unreachable_pairs_are_avoided_or_refused():
    inf = np.inf
    distances = np.array([[0, inf, 5, inf], [inf, 0, 5, inf], [0, inf, inf, 5], [inf, 0, inf, 5]])
    result = balanced_cluster(distances, 2, list("fmfm"), metric="precomputed")
    assert sorted(result.centers) == [2, 3]
    with pytest.raises(fairk.ConstraintError, match="group 'm'"):
        assign_matrix(distances[:, :2], list("fmfm"))
    with pytest.raises(fairk.ConstraintError, match="row 1 of X cannot reach"):
        assign_matrix(distances[:, :1], list("fmfm"))


@pytest.mark.parametrize("medoids", [False, True])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_core_objective_is_never_worse(seed, medoids):
    X, groups = leaning(240, 4, seed)
    options = {"bounds": Parity(0.9), "medoids": medoids}
    default, core = (balanced_cluster(X, 4, groups, objective=name, **options) for name in (None, "core"))
    fixed = balanced_assign(X, default.centers, groups, bounds=Parity(0.9), objective="core")
    before, after = (fairk.audit_core(X, r.centers, 4, labels=r.labels).alpha for r in (default, core))
    assert core.verified["core"] == after <= before
    assert after < before or before == 1
    assert core.assignment_bound is None is fixed.assignment_bound
    assert np.array_equal(fixed.centers, default.centers)
    assert len(set(core.labels)) == 4
    assert all(fairk.audit_balance(result.labels, groups, Parity(0.9)) for result in (core, fixed))


@pytest.mark.parametrize("gap", [1e2, 1e4])
def test_no_constant_core_factor_exists_under_bounds(gap):
    X = np.append(np.arange(4), gap + np.arange(4))[:, None]
    result = balanced_cluster(X, 4, list("ffffmmmm"), bounds=Parity(1), objective="core")
    assert result.verified["core"] >= (gap - 3) / 6


def test_k_may_be_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2)) + 30 * np.eye(3, 2).repeat(100, axis=0)
    assert balanced_cluster(X, groups=rng.integers(2, size=300)).k == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, g: balanced_cluster(X, 0, g), "k must be"),
        (lambda X, g: balanced_cluster(X, 2, g[1:]), "59 rows, but X has 60"),
        (lambda X, g: balanced_cluster(X, 2, g, slack=-1), "slack must be"),
        (lambda X, g: balanced_cluster(X, 2, g, objective="mean"), "objective must be.*'core'"),
        (lambda X, g: balanced_cluster(X, 3, g, candidates=X[:2]), "only 2 candidates"),
        (lambda X, g: balanced_cluster(X, 10**30, g), "only 60 points"),
        (lambda X, g: balanced_assign(X, [], g), "centers is empty"),
        (lambda X, g: balanced_assign(X, np.zeros((10**5, 2)), g), "over the limit"),
        (lambda X, g: balanced_cluster(X.repeat(200, axis=0), 1000, g.repeat(200)), "limit of 645"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(*leaning(60))


def test_more_clusters_than_points_are_refused_without_a_search(monkeypatch):
    X, groups = leaning(30_000)
    monkeypatch.setattr("fairk._balance.planner.balanced_centers", None)
    with pytest.raises(fairk.ConstraintError, match=r"only 30,000 points.*k=408\.") as caught:
        balanced_cluster(X, 30_001, groups)
    assert caught.value.proved


def test_k_is_found_on_every_core():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2)) + 20 * np.array([[0, 0], [0, 1], [1, 0]]).repeat(1000, axis=0)
    result = balanced_cluster(X, "auto", workers=-1)
    assert result.k == 3
    assert np.array_equal(result.labels, balanced_cluster(X, "auto").labels)


def test_a_suggested_k_has_candidates_enough():
    X, groups = leaning(60)
    with pytest.raises(fairk.ConstraintError) as caught:
        balanced_cluster(X, 61, groups, candidates=X[:3])
    k = int(re.search(r"k=(\d+)", str(caught.value))[1])
    assert balanced_cluster(X, k, groups, candidates=X[:3]).k == 3


def test_results_do_not_depend_on_numpys_instruction_set():
    script = """
import numpy as np, fairk
rng = np.random.default_rng(0)
X = rng.integers(12, size=(1420, 2))
groups = X[:, 0] + rng.integers(12, size=1420) > 11
for objective in "means", "median", "center", "core":
    print(fairk.balanced_cluster(X, 3, groups, objective=objective).labels.tolist())
"""
    features = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", []))
    usual, plain = (
        subprocess.check_output([sys.executable, "-P", "-c", script], env=os.environ | switch)
        for switch in ({}, {"NPY_DISABLE_CPU_FEATURES": features})
    )
    assert usual == plain


def test_equal_sizes_are_explored_on_samples(monkeypatch):
    X = leaning(3000)[0]
    direct = balanced_cluster(X, 3)
    monkeypatch.setattr(settings, "SAMPLE_BASE", 0)
    sampled = balanced_cluster(X, 3)
    assert set(np.bincount(sampled.labels)) == {1000}
    assert sampled.cost.means <= 1.01 * direct.cost.means


def test_the_core_objective_takes_a_matrix():
    X, groups = leaning(60)
    distances = cdist(X, X)
    result = balanced_cluster(distances, 3, groups, metric="precomputed", objective="core")
    audit = fairk.audit_core(distances, result.centers, 3, labels=result.labels, metric="precomputed")
    assert result.verified["core"] == audit.alpha


def test_the_core_objective_keeps_to_sites_with_seats_enough():
    X, groups = leaning(80, 4, 1)
    seats = np.where(np.arange(80) % 8, 5, 30)
    result = balanced_cluster(X, 4, groups, bounds=[Parity(0.9), fairk.Load(upper=seats)], objective="core")
    assert (np.bincount(result.labels) <= seats[result.center_indices]).all()


@pytest.mark.parametrize(
    "budgets",
    [{"CORE_ROUNDS": 1}, {"SWAPS_PER_CLUSTER": 0, "CORE_ROUNDS": 0}],
)
def test_the_bounds_hold_when_a_budget_runs_out(budgets, monkeypatch):
    for name, value in budgets.items():
        monkeypatch.setattr(settings, name, value)
    X, seats = leaning(80, 4, 1)[0], np.where(np.arange(80) % 2, 15, 21)
    result = balanced_cluster(X, 4, bounds=fairk.Load(upper=seats), objective="core")
    assert (np.bincount(result.labels) <= seats[result.center_indices]).all()


@pytest.mark.parametrize(("n", "successes"), [(300, 0), (60, 0), (60, 1)])
def test_the_bounds_hold_when_the_searchs_roundings_fail(n, successes, monkeypatch):
    quick, calls = Assigner.quick, itertools.count()
    monkeypatch.setattr(
        Assigner, "quick", lambda *args, **more: quick(*args, **more) if next(calls) < successes else None
    )
    X, groups = leaning(n)
    if successes:
        result = balanced_cluster(X, 3, groups)
    else:
        result = balanced_cluster(cdist(X, X[:12] + 1), 3, groups, metric="precomputed")
    assert fairk.audit_balance(result.labels, groups)
    assert len(set(result.labels)) == 3


def test_steps_that_share_their_shortlists_cost_no_more(monkeypatch):
    X = np.random.default_rng(0).lognormal(size=(600, 2))
    direct = balanced_cluster(X, 12)
    monkeypatch.setattr(settings, "FEW_TO_LIST", 0)
    monkeypatch.setattr(settings, "LARGE_TO_LIST", 0)
    listed = balanced_cluster(X, 12)
    assert set(np.bincount(listed.labels)) == {50}
    assert listed.cost.means <= 1.01 * direct.cost.means


def test_the_core_search_may_forget_its_sites(monkeypatch):
    monkeypatch.setattr(settings, "MOST_SITES", 1)
    X, groups = leaning(240, 4, 1)
    result = balanced_cluster(X, 4, groups, bounds=Parity(0.9), objective="core")
    assert result.verified["core"] == fairk.audit_core(X, result.centers, 4, labels=result.labels).alpha


def test_steps_that_keep_their_counts_stay_close_to_linear_programs(monkeypatch):
    X, groups = leaning(60)
    usual = balanced_cluster(X, 3, groups)
    monkeypatch.setattr(settings, "MANY_CELLS", 0)
    local = balanced_cluster(X, 3, groups)
    assert violation(local.labels, groups, Parity(), 3) <= 1e-9
    assert local.cost.means <= 1.05 * usual.cost.means


def test_sites_whose_seats_hold_everyone_only_in_fractions_are_passed_over():
    seats = fairk.Load(upper=np.where(np.arange(16) < 4, 4.5, 3.9))
    result = balanced_cluster(np.arange(16.0)[:, None], 4, bounds=seats)
    assert sorted(result.center_indices) == [0, 1, 2, 3]
    assert np.bincount(result.labels).tolist() == [4, 4, 4, 4]


@pytest.mark.parametrize("seed", [12, 21])
def test_medoids_stay_distinct_while_the_core_search_wins_back_cost(seed):
    X = np.random.default_rng(seed).random((16, 2))
    groups = X[:, 0] > np.median(X[:, 0])
    result = balanced_cluster(X, 4, groups, objective="core", medoids=True)
    assert len(set(result.center_indices)) == 4
    assert fairk.audit_balance(result.labels, groups)
