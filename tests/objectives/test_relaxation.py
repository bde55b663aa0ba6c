"""`bound=True` and the relaxation behind it, against enumeration."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from reference import enumeration
from reference.instances import METRICS, both_forms, country, random_problem, seeds, stored
from reference.magnitudes import KINDS, rational_rank, wide_case
from reference.problems import problem_of
from scipy.spatial.distance import cdist

import fairk
from fairk._core.geometry.strips import Strips
from fairk._core.objectives.earnings import Earnings
from fairk._core.runtime.control import Run
from fairk._objectives import settings as budgets
from fairk._objectives.relaxation import relax
from fairk._objectives.sample import Sample
from fairk._objectives.swap_search import SwapSearch

pytestmark = pytest.mark.filterwarnings("ignore:there are only")


def check_bound(result, matrix, weights, objective, choices, to_fixed=np.inf):
    """The least cost, in rationals, of the choices that strand as little. It must not be under the bound."""
    served = weights > 0
    nearest = (np.minimum(matrix[:, list(each)].min(axis=1, initial=np.inf), to_fixed) for each in choices)
    ranks = [rational_rank(now[served], weights[served], objective) for now in nearest]
    stranded = rational_rank(result.distances[served], weights[served], objective)[0]
    least = min(cost for unreached, cost in ranks if unreached <= stranded)
    assert 0 <= Fraction(result.lower_bound) <= least
    return least


@pytest.mark.parametrize("metric", [*METRICS, "sparse"])
@settings(max_examples=8)
@given(seed=seeds)
def test_earnings_and_pairs_match_a_table(metric, seed):
    case, instance = both_forms(seed) if metric == "sparse" else (random_problem(seed, metric), None)
    data, rng, (n, m) = (instance or case.instance)._data, np.random.default_rng(seed), case.matrix.shape
    run, power = Run(1 + seed % 2), 1 + seed // 2 % 2
    strips = Strips(data.geometry, np.arange(n), run)
    matrix = case.matrix[strips.order]
    factors = rng.uniform(0.5, 2, n) / max(matrix.max(where=matrix < np.inf, initial=0), 1e-140)
    costs, prices = (matrix * factors[:, None]) ** power, rng.random(n) * 0.5
    earnings = Earnings(strips, data.sites(data.centers_at(np.arange(m))), factors, power == 2, run)
    rents = rng.random(m)
    earned, favorites = earnings.at(prices, rents)
    assert earned == pytest.approx(np.maximum(prices[:, None] - costs, 0).sum(axis=0), abs=1e-6)
    profits = np.where(costs <= prices[:, None], earned - rents, -np.inf)
    assert np.array_equal(favorites, np.where(profits.max(axis=1) > -np.inf, profits.argmax(axis=1), -1))
    starts, sites, listed = earnings.pairs(prices, np.arange(0, m, 2))
    for point, row in enumerate(costs[:, ::2]):
        own = slice(starts[point], starts[point + 1])
        assert listed[own] == pytest.approx(np.sort(row[row <= prices[point]]), abs=1e-6)
        assert listed[own] == pytest.approx(row[sites[own]], abs=1e-6)


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=15)
@given(seed=seeds)
def test_the_bound_is_never_over_the_optimum(metric, seed):
    rng = np.random.default_rng(seed)
    case = random_problem(seed, metric, largest=9)
    while case.matrix.shape[1] > 9:
        case = random_problem(rng.integers(2**32), metric, largest=9)
    case, objective = enumeration.with_room(case, rng, 3), str(rng.choice(["means", "median"]))
    fixed = case.centers[: rng.integers(case.k + 1)]
    result = fairk.cluster(case.instance, case.k, objective=objective, fixed=fixed, jr=False, bound=True)
    choices = combinations(range(case.matrix.shape[1]), case.k - len(fixed))
    to_fixed = enumeration.distances_to(case, fixed).min(axis=1, initial=np.inf)
    check_bound(result, case.matrix, case.instance.weights, objective, choices, to_fixed)
    assert result.lower_bound <= getattr(result.cost, objective)
    assert "the best possible" in str(result)


@pytest.mark.parametrize("kind", KINDS)
def test_the_bound_holds_with_huge_values(kind):
    for seed in range(6):
        rng, objective = np.random.default_rng(seed), ["means", "median"][seed % 2]
        matrix, weights, X, keywords = wide_case(kind, rng)
        result = fairk.cluster(
            X, 2, objective=objective, sample_weight=weights, jr=False, bound=True, **keywords
        )
        check_bound(result, matrix, weights, objective, combinations(range(matrix.shape[1]), 2))


@pytest.mark.parametrize("form", [np.asarray, stored])
def test_the_bound_is_tight_with_apportion_fixed_and_unreachable_pairs(form):
    shares = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        matrix = cdist(rng.random((14, 2)), rng.random((9, 2)))
        matrix[matrix > rng.choice([0.3, 0.5, 2])] = np.inf
        weights, labels, fixed = rng.integers(1, 9, 14) * 1.0, np.arange(9) % 3, [0][: seed % 2]
        seats = fairk.Apportionment(labels, lower={1: 2}, upper={0: 1, 2: 1})
        keywords = {"sample_weight": weights, "apportion": seats, "fixed": fixed, "metric": "precomputed"}
        result = fairk.cluster(form(matrix), 4, jr=False, bound=True, **keywords)
        choices = [
            chosen
            for chosen in combinations(range(9), 4)
            if set(fixed) <= set(chosen) and np.bincount(labels[list(chosen)], minlength=3)[[0, 2]].max() <= 1
        ]
        shares.append(result.lower_bound / check_bound(result, matrix, weights, "median", choices))
    assert np.quantile(shares, 0.25) > 0.999


@pytest.mark.parametrize("objective", ["means", "median"])
@pytest.mark.parametrize("k", [3, 100])
def test_the_gap_is_small_in_the_plane_whatever_the_threads(k, objective):
    X = np.random.default_rng(k).lognormal(size=(400, 2))
    one, two = (fairk.cluster(X, k, objective=objective, jr=False, bound=True, workers=n) for n in (1, 2))
    assert one.lower_bound <= getattr(one.cost, objective) < 1.003 * one.lower_bound
    assert one.lower_bound == two.lower_bound
    assert np.array_equal(one.centers, X[two.center_indices])


@pytest.mark.parametrize("fixed", [[], [3, 7]])
def test_the_relaxation_leaves_local_optima(fixed):
    stuck = solved = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        matrix, weights = rng.random((40, 15)), rng.uniform(0.5, 1, 40)
        instance = fairk.Instance(matrix, metric="precomputed", sample_weight=weights)
        problem = problem_of(instance, 4 + len(fixed), fixed=np.array(fixed, np.int64))
        search = SwapSearch(Sample.of_all(problem), np.array([0, 1, 2, 4]), np.arange(15))
        search.descend()
        before = problem.solution(search.free).cost
        relax(search, 5, 0)
        choices = np.array([[*fixed, *chosen] for chosen in combinations(range(15), 4)])
        after, least = (
            problem.solution(search.free).cost,
            (weights @ matrix[:, choices].min(axis=2)).min() + 1e-9,
        )
        assert after <= before
        stuck, solved = stuck + (before > least), solved + (before > least >= after)
    assert solved >= 0.75 * stuck > 0


def test_the_report_gives_the_gap_and_what_it_includes():
    X = [[0]] * 10 + [[1]] * 10 + [[100]] + [[110]]
    plain, fair = (fairk.cluster(X, 3, objective="median", jr=jr, bound=True) for jr in (False, True))
    assert "The cost, 10, is at most 0.001% over the best possible" in str(plain)
    assert "includes its price" not in str(plain)
    assert "includes its price" in str(fair)
    fair = fairk.cluster(X, 3, bound=True)  # the hermits share a centre
    assert "The cost, 100, is at most 910% over the best possible" in str(fair)
    assert fairk.cluster(X, 3).lower_bound is None
    assert fairk.cluster(X, 3, jr=False, bound=True, exact=True).lower_bound == pytest.approx(10)


def test_the_report_says_which_plans_the_bound_is_on():
    X, asked = [[0], [1], [10], [11]], {"objective": "median", "jr": False, "bound": True}
    assert str(fairk.cluster(X, 2, **asked)).endswith("under 1.999.")
    assert str(fairk.cluster(X, 2, fixed=[[50]], **asked)).endswith("19.99, given the same fixed centres.")
    seats = fairk.Apportionment([*"aabb"], lower={"a": 2})
    assert str(fairk.cluster(X, 2, apportion=seats, **asked)).endswith("18.99, given the same apportionment.")


def test_with_proportional_the_bound_is_on_the_plain_cost():
    X = np.random.default_rng(0).lognormal(size=(200, 2))
    plain, relative = (fairk.cluster(X, 8, jr=False, bound=True, proportional=t) for t in (False, 1))
    assert relative.lower_bound == plain.lower_bound < relative.cost.means
    assert "includes its price" in str(relative)


def test_the_report_says_whom_the_bound_is_on_where_people_are_stranded():
    minutes, people = country(0)
    result = fairk.cluster(
        minutes[::4], 5, metric="precomputed", sample_weight=people[::4], jr=False, bound=True
    )
    assert "with 0 for the unreached, is at most" in str(result)
    far = np.inf
    minutes = [[0, 5, 9, far]] * 5 + [[5, 0, 9, far]] * 5 + [[far, far, far, 1]] * 2
    report = str(fairk.cluster(minutes, 3, metric="precomputed", fixed=[2], bound=True))
    assert "Centres without the constraints reach more people, at a cost of at least 26.99, given" in report


def test_refusals(monkeypatch):
    X = np.arange(30.0)[:, None]
    with pytest.raises(ValueError, match=r'not objective="center".*fairk\.cover'):
        fairk.cluster(X, 2, objective="center", bound=True)
    with pytest.raises(TypeError, match="bound"):
        fairk.cluster(X, 2, bound=0.01)
    monkeypatch.setattr(budgets, "BOUND_PAIRS", 400)
    with pytest.raises(ValueError, match="not 30 x 30 at k = 2; pass fewer candidates"):
        fairk.cluster(X, 2, bound=True)


def test_a_bound_of_0_claims_no_gap():
    result = fairk.cluster([[0], [1]], 1, objective="median", bound=True, sample_weight=[1e300, 1e-300])
    assert result.lower_bound == 0 < result.cost.median
    assert "not proved to be near the best possible" in str(result)
