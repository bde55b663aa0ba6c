"""`cluster` where some pairs are unreachable, in dense and sparse matrices."""

import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from reference import enumeration
from reference.instances import both_forms, country, seeds, stored
from scipy import sparse

import fairk
from fairk._core.geometry.strips import Strips
from fairk._core.repair.separation import coalition_weights
from fairk._core.runtime.control import Run
from fairk._objectives.covering import Covering
from fairk._objectives.sample import Sample
from fairk._proportional.search import settings as budgets
from fairk.estimators import FairKMedoids

FAR = np.inf
TWO_TOWNS = np.array([[0, 5, 9, FAR]] * 5 + [[5, 0, 9, FAR]] * 5 + [[FAR, FAR, FAR, 1]] * 2 + [[FAR] * 4])


@pytest.mark.parametrize("objective", ["means", "median", "center"])
@settings(max_examples=15)
@given(seed=seeds)
def test_a_sparse_matrix_gives_fair_centers_that_strand_the_fewest(objective, seed):
    case, instance = both_forms(seed, 4)
    case = enumeration.with_room(case, np.random.default_rng(seed), 3)
    asked = [{"jr": True}, {"shortfall": 0, "jr": True}][seed % 2]
    with warnings.catch_warnings(action="ignore"):
        result = fairk.cluster(instance, case.k, objective=objective, **asked)
    now = case.matrix[:, result.centers].min(axis=1)
    assert np.array_equal(result.distances, now)
    assert enumeration.meets(enumeration.findings(case, now, ["jr"]), {"jr": True})
    if "shortfall" in asked:
        assert fairk.audit_proportional(case.instance, result.centers, case.k)
    else:
        assert enumeration.rank(case, now, objective)[0] == enumeration.optimum(case, objective, asked)[1]


@settings(max_examples=30)
@given(seed=seeds)
def test_separation_weighs_both_forms_alike(seed):
    case, instance = both_forms(seed)
    rng, (n, m) = np.random.default_rng(seed), case.matrix.shape
    rows = np.sort(rng.permutation(n)[: rng.integers(1, n + 1)])
    shares, limits = rng.random(len(rows)), case.now[rows]
    dense, found = (
        coalition_weights(
            Strips(data.geometry, rows, Run()), shares, limits, np.arange(m), seed % 2, 0.0, Run()
        )[0]
        for data in (case.instance._data, instance._data)
    )
    assert np.array_equal(found, dense)


def test_center_strands_no_more_than_the_default():
    minutes, people = country(3)
    instance = fairk.Instance(stored(minutes), metric="precomputed", sample_weight=people)
    plain, default = (fairk.cluster(instance, 14, jr=jr) for jr in (False, True))
    assert plain.unreached < default.unreached
    assert fairk.cluster(instance, 14, objective="center").unreached <= default.unreached
    assert f"a weight of {default.unreached - plain.unreached:,.0f} more unreached" in str(default)


def test_a_large_table_gets_few_fruitless_runs_under_the_cuts(monkeypatch):
    minutes, people = country(3)

    def fruitless_runs():
        runs = []
        monkeypatch.setattr(Covering, "improved_under", lambda _, free, *cuts: runs.append(free) or free)
        monkeypatch.setattr(Covering, "improved", lambda _, free: free)
        fairk.cluster(stored(minutes), 14, metric="precomputed", sample_weight=people)
        return len(runs)

    fewest, most = budgets.REACHING_PATIENCE
    assert fruitless_runs() == most
    monkeypatch.setattr(budgets, "REACHING_PAIRS", np.isfinite(minutes).sum())
    assert fruitless_runs() == fewest


def test_center_starts_from_the_default_whatever_its_seeding_draws(monkeypatch):
    seeding, states = Sample.seeds, []

    def drawing(sample, farthest=False):
        if farthest:
            sample.problem.rng.random()
        else:
            states.append(sample.problem.rng.bit_generator.state)
        return seeding(sample, farthest)

    monkeypatch.setattr(Sample, "seeds", drawing)
    for objective in ("median", "center"):
        fairk.cluster(TWO_TOWNS, 1, metric="precomputed", objective=objective, jr=False)
    default, center = states
    assert center == default


@pytest.mark.parametrize(
    ("weights", "more", "fewest"),
    [(None, "2 points", "1"), ([9] * 10 + [1.25] * 3, "a weight of 2.5", "1.25")],
)
def test_the_report_says_how_many_more_the_constraints_strand(weights, more, fewest):
    def report(k, **asked):
        return str(fairk.cluster(TWO_TOWNS, k, metric="precomputed", sample_weight=weights, **asked))

    assert (
        f"constraints leave {more} more unreached than the best centres found without them, "
        f"which leave {fewest}."
    ) in report(3, fixed=[2])
    assert "more unreached" not in report(3, fixed=[2], jr=False) + report(4, fixed=[2])


def test_memory_follows_the_stored_entries():
    """Only NumPy's arrays are traced. A table of the distances to the centres would take 96 MB."""
    n, m, k = 30_000, 3000, 400
    rng = np.random.default_rng(0)
    columns = (np.arange(n)[:, None] // 10 + np.arange(6)) % m
    X = sparse.csr_array((rng.random(6 * n), columns.ravel(), np.arange(0, 6 * n + 1, 6)), (n, m))
    tracemalloc.start()
    try:
        model = FairKMedoids(k, metric="precomputed").fit(X)
        fairk.audit(X, model.cluster_centers_, k, metric="precomputed")
        model.transform(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 24e6
