"""`cluster(proportional=...)`, and the fair radii that it rests on."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from reference import definitions, enumeration
from reference.instances import METRICS, both_forms, country, random_problem, seeds, stored
from reference.problems import problem_of
from scipy.spatial.distance import cdist

import fairk
from fairk._proportional.radii import estimated_radii
from fairk.estimators import FairKMeans, FairKMedoids

pytestmark = pytest.mark.filterwarnings("ignore:there are only")
OBJECTIVES = ["means", "median", "center"]


def plain_radii(between, weights, k):
    return np.array([definitions.least_large(column, weights, k) for column in between.T])


def sprawl(n=1500, seed=0):
    """A city that thins out into its countryside."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 2)) * rng.lognormal(0, 1, (n, 1))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
@settings(max_examples=20)
@given(seed=seeds)
def test_the_radii_of_a_small_input_are_exact(metric, seed):
    rng = np.random.default_rng(seed)
    case = enumeration.with_room(random_problem(seed, metric, own_candidates=True), rng, 9)
    weights = case.instance.weights
    radii = estimated_radii(problem_of(case.instance, case.k, rng=rng))
    assert np.array_equal(radii[weights > 0], plain_radii(case.between, weights, case.k)[weights > 0])


def test_estimated_radii_are_near_the_true_ones_and_take_linear_memory():
    X = sprawl(20_000)
    tracemalloc.start()
    try:
        radii = estimated_radii(problem_of(fairk.Instance(X), 10))
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    errors = np.log(radii[:300] / np.sort(cdist(X[:300], X))[:, 1999])
    assert np.abs(errors).mean() < 0.05 and np.abs(errors).max() < 0.7


@pytest.mark.parametrize("metric", [*METRICS, "sparse"])
@settings(max_examples=10)
@given(seed=seeds)
def test_it_has_a_shortfall_of_0_and_figures_in_plain_units(metric, seed):
    case, instance = both_forms(seed, 60) if metric == "sparse" else (random_problem(seed, metric, 60), None)
    case = enumeration.with_room(case, np.random.default_rng(seed), 8)
    result = fairk.cluster(
        instance or case.instance, case.k, objective=OBJECTIVES[seed % 3], proportional=True
    )
    report = fairk.audit(case.instance, result.centers, case.k)
    assert result.verified == {"shortfall": 0, "jr": True}
    assert report.proportional.shortfall == 0
    assert result.cost == report.cost
    assert result.discrepancy == getattr(report.discrepancy, "discrepancy", None)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("power", [0.5, 1])
@pytest.mark.parametrize("seed", range(3))
def test_exact_has_the_least_relative_cost(objective, power, seed):
    X, weights, k = sprawl(14, seed), np.random.default_rng(seed).integers(1, 4, 14) * 1.0, 3
    between = cdist(X, X)
    relative = between / plain_radii(between, weights, k)[:, None] ** power

    def cost(centers):
        now = relative[:, list(centers)].min(axis=1)
        return {"means": weights @ now**2, "median": weights @ now, "center": now.max()}[objective]

    least = min(map(cost, itertools.combinations(range(14), k)))
    asked = {"objective": objective, "proportional": power, "jr": False, "sample_weight": weights}
    result = fairk.cluster(X, k, exact=True, **asked)
    assert cost(result.center_indices) == pytest.approx(least)
    assert "The relative cost is proved optimal" in str(result)
    assert cost(fairk.cluster(X, k, medoids=True, **asked).center_indices) <= 1.01 * least


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("form", ["points", "square", "rectangular", "sparse"])
def test_a_plain_count_confirms_it(objective, form):
    X, k = sprawl(), 25
    sites = X[::3] if form in ("rectangular", "sparse") else X
    matrix = cdist(X, sites)
    given = {"points": X, "sparse": stored(matrix)}.get(form, matrix)
    discrepancies = []
    for asked in ({"jr": False}, {"proportional": 0.5}, {"proportional": True}):
        metric = None if form == "points" else "precomputed"
        found = fairk.cluster(given, k, objective=objective, metric=metric, **asked).centers
        discrepancies.append(
            fairk.audit_discrepancy(X, found if metric is None else sites[found], k).discrepancy
        )
    assert discrepancies[0] > discrepancies[1] >= discrepancies[2]
    assert discrepancies[2] <= 4


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_change_of_units_changes_nothing(objective):
    X, weights = sprawl(400), np.random.default_rng(0).integers(1, 9, 400)
    asked = {"objective": objective, "proportional": True, "medoids": True}
    found = fairk.cluster(X, 8, sample_weight=weights, **asked).center_indices
    for unit in (1e-30, 1609.344):
        again = fairk.cluster(X * unit, 8, sample_weight=weights * unit, **asked).center_indices
        assert sorted(again) == sorted(found)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_copies_of_a_row_do_no_harm(objective):
    """Their radius is 0. They get their centre, and the others are served as well as without them."""
    rest = sprawl(700)
    X = np.vstack([rest, np.full((100, 2), 40.0)])
    result = fairk.cluster(X, 8, objective=objective, proportional=1)
    without = fairk.cluster(rest, 7, objective=objective, proportional=1)
    assert not result.distances[700:].any()
    assert result.cost.median <= 1.1 * without.cost.median


def test_points_that_are_all_copies_keep_their_plain_cost():
    X = np.repeat([[0], [1], [10]], 5, axis=0)
    assert fairk.cluster(X, 3, proportional=True).cost.means == 0


def test_the_unreached_are_ranked_by_their_real_weights():
    minutes, people = country(0)
    asked = {"metric": "precomputed", "sample_weight": people, "jr": False}
    plain = fairk.cluster(minutes, 18, **asked)
    assert 0 < fairk.cluster(minutes, 18, proportional=1, **asked).unreached <= 1.02 * plain.unreached


def test_what_it_asks_for():
    X = sprawl(200)

    def asked(**keywords):
        return set(fairk.cluster(X, 6, **keywords).verified)

    assert asked(proportional=True) == asked(proportional=True, fixed=[]) == {"shortfall", "jr"}
    assert asked(proportional=np.True_, jr=False) == {"shortfall"}
    assert asked(proportional=1) == asked(proportional=True, fixed=X[:1]) == {"jr"}
    assert asked(proportional=True, apportion=X[:, 0] > 0) == {"jr"}
    assert fairk.cluster(X, 6, proportional=0).cost == fairk.cluster(X, 6).cost


def test_the_report_gives_the_discrepancy_where_audit_would():
    X = sprawl(300)
    result = fairk.cluster(X, 10, proportional=True)
    assert f"(discrepancy {fairk.audit_discrepancy(X, result.centers, 10).discrepancy})" in str(result)
    later = fairk.cluster(changed := X.copy(), 10, proportional=True)
    changed[:] = 0
    assert pickle.loads(pickle.dumps(later)).discrepancy == later.discrepancy == result.discrepancy
    for other in (fairk.cluster(X, 10), fairk.cluster(np.tile(X, 3), 10, proportional=True)):
        assert other.discrepancy is None and "(discrepancy" not in str(other)


@pytest.mark.parametrize(("model", "keywords"), [(FairKMeans, {}), (FairKMedoids, {"objective": "median"})])
def test_the_estimators_take_it(model, keywords):
    X = sprawl(300)
    expected = fairk.cluster(X, 6, proportional=True, **keywords)
    assert np.array_equal(model(6, proportional=True).fit(X).cluster_centers_, expected.centers)


@pytest.mark.parametrize("value", [-0.1, 1.5, np.nan, "yes", None])
def test_a_bad_value_is_refused(value):
    with pytest.raises((TypeError, ValueError), match=r"proportional.* must be a number, from 0 to 1"):
        fairk.cluster([[0], [1]], 1, proportional=value)
