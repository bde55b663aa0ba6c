import numpy as np
import pytest
from scipy.spatial.distance import cdist

import fairk
from fairk import Load

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 2)) * np.where(np.arange(400) < 320, 0.05, 3)[:, None]  # a city and its country
PEOPLE, CAP = RNG.integers(1, 9, 400), Load(upper=3, relative=True)


def in_the_city(result):
    return np.sum(
        np.linalg.norm(X[result.centers] if result.centers.ndim == 1 else result.centers, axis=1) < 0.3
    )


@pytest.mark.parametrize("form", ["means", "median", "center", "matrix"])
def test_centres_meet_the_loads_and_their_shares_together(form):
    instance = fairk.Instance(X, sample_weight=PEOPLE)
    if form == "matrix":
        instance = fairk.Instance(cdist(X, X), metric="precomputed", sample_weight=PEOPLE)
    options = {"bounds": CAP, "objective": "median" if form == "matrix" else form}
    result = fairk.balanced_cluster(instance, 10, proportional=True, **options)
    assert fairk.audit_balance(result.labels, bounds=CAP, sample_weight=PEOPLE, k=10)
    assert (
        result.verified["shortfall"] == fairk.audit_proportional(instance, result.centers, 10).shortfall == 0
    )
    assert result.discrepancy == fairk.audit_discrepancy(instance, result.centers, 10).discrepancy
    assert (
        result.assignment_bound
        <= getattr(result.cost, options["objective"])
        <= 1.01 * result.assignment_bound
    )
    assert len(set(result.labels)) == 10


@pytest.mark.parametrize(
    "options",
    [
        {"proportional": 1},
        {"proportional": True, "fixed": X[:1]},
        {"proportional": True, "bounds": Load(upper=np.full(400, 550))},
    ],
)
def test_a_number_or_a_restricted_choice_asks_for_no_shortfall(options):
    options = {"bounds": CAP, "sample_weight": PEOPLE} | options
    result, plain = (
        fairk.balanced_cluster(X, 10, **options | change) for change in ({}, {"proportional": False})
    )
    assert "shortfall" not in result.verified
    assert in_the_city(result) >= 7 > in_the_city(plain)


def test_those_who_fit_are_served_from_proportional_centres():
    result = fairk.balanced_cluster(X, 10, bounds=Load(upper=30), proportional=True, partial=True)
    assert (result.unreached, fairk.audit_proportional(X, result.centers, 10).shortfall) == (100, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"proportional": 2}, "from 0 to 1"),
        ({"proportional": True, "objective": "core"}, "only one"),
        ({"partial": "yes"}, "partial"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fairk.balanced_cluster(X, 3, **options)


def test_a_shortfall_that_the_search_leaves_is_mended(monkeypatch):
    monkeypatch.setattr("fairk._balanced_cluster.relative_scales", lambda problem, _: None)
    plain, result = (fairk.balanced_cluster(X, 10, bounds=CAP, proportional=each) for each in (False, True))
    assert fairk.audit_proportional(X, plain.centers, 10).shortfall > 0
    assert fairk.audit_proportional(X, result.centers, 10).shortfall == 0
    assert fairk.audit_balance(result.labels, bounds=CAP, k=10)
