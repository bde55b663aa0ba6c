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
from fairk._objectives.sample import Sample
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


def test_center_strands_no_more_than_the_default():
    minutes, people = country(3)
    instance = fairk.Instance(stored(minutes), metric="precomputed", sample_weight=people)
    plain, default = (fairk.cluster(instance, 14, jr=jr) for jr in (False, True))
    assert plain.unreached < default.unreached
    assert fairk.cluster(instance, 14, objective="center").unreached <= default.unreached
    assert f"another {default.unreached - plain.unreached:,.0f} people with no centre" in str(default)


def test_center_starts_from_the_default_whatever_its_seeding_draws(monkeypatch):
    seeding, states = Sample.seeds, []

    def drawing(sample, init, farthest=False):
        if farthest:
            sample.problem.rng.random()
        else:
            states.append(sample.problem.rng.bit_generator.state)
        return seeding(sample, init, farthest)

    monkeypatch.setattr(Sample, "seeds", drawing)
    for objective in ("median", "center"):
        fairk.cluster(TWO_TOWNS, 1, metric="precomputed", objective=objective, jr=False)
    default, center = states
    assert center == default


@pytest.mark.parametrize(
    ("weights", "more", "fewest"),
    [(None, "2 points", "1"), ([9] * 10 + [1.25] * 3, "2.5 people", "1.25")],
)
def test_the_report_says_how_many_more_the_constraints_strand(weights, more, fewest):
    def report(k, **asked):
        return str(fairk.cluster(TWO_TOWNS, k, metric="precomputed", sample_weight=weights, **asked))

    assert (
        f"leave another {more} with no centre in reach. The best centres found without them leave {fewest}."
    ) in report(3, fixed=[2])
    assert "constraints leave" not in report(3, fixed=[2], jr=False) + report(4, fixed=[2])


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
