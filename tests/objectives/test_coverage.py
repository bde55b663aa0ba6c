"""The parts of the search for covers, and the stranding in `cluster`, against definitions and HiGHS."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from reference.instances import country, seeds, stored
from scipy import optimize, sparse

import fairk
from fairk._core.coverage.annealing import Annealing
from fairk._core.coverage.dominance import undominated
from fairk._core.runtime.control import Run
from fairk._objectives.coverage import settings as budgets
from fairk._objectives.coverage.covering import Covering, Rows
from fairk._objectives.coverage.programs import integer_plan
from fairk._objectives.coverage.relaxation import relaxed, surrogate_bound
from fairk._objectives.coverage.search import best_plan
from fairk._objectives.coverage.stranding import least_stranding
from fairk._objectives.k_medoids import MEDIAN
from fairk._objectives.problem import Problem


def fewest_stranded(minutes, people, k, fixed=(), limits=()):
    """`limits` are (a row on the sites, its lowest value, its highest)."""
    n, m = minutes.shape
    is_site = np.repeat([1, 0], [m, n])
    reaches = sparse.hstack([sparse.csr_array((minutes < np.inf) * 1.0), sparse.eye_array(n)])
    rows = [(reaches, 1), (is_site, k, k), *((np.pad(row * 1, (0, n)), *sides) for row, *sides in limits)]
    found = optimize.milp(
        np.append(np.zeros(m), people),
        integrality=is_site,
        bounds=(np.isin(np.arange(m + n), fixed), 1),
        constraints=[optimize.LinearConstraint(*each) for each in rows],
    )
    return found.mip_dual_bound


def random_covering(rng, most_sites, **asked):
    reaches = rng.random((rng.integers(1, 40), m := rng.integers(1, most_sites))) < 0.25
    reaches = reaches[reaches.any(axis=1)]
    assume(len(reaches))
    weights, costs = rng.integers(1, 1000, len(reaches)) * 1.0, rng.integers(0, 4, m) * 1.0
    return reaches, Covering(sparse.csc_array(reaches), weights, np.arange(m), costs, **asked)


@settings(max_examples=40)
@given(seed=seeds)
def test_undominated_columns(seed):
    reaches, covering = random_covering(np.random.default_rng(seed), 60)
    sites = [
        (set(np.flatnonzero(column)), cost) for column, cost in zip(reaches.T, covering.costs, strict=True)
    ]

    def is_beaten(ours):
        return any(ours != other and ours[0] <= other[0] and ours[1] >= other[1] for other in sites)

    expected = [
        bool(ours[0]) and sites.index(ours) == j and not is_beaten(ours) for j, ours in enumerate(sites)
    ]
    assert undominated(covering.reach, covering.costs, Run()).tolist() == expected


@settings(max_examples=60)
@given(seed=seeds)
def test_annealing_keeps_its_limit_and_counts_its_losses(seed):
    rng = np.random.default_rng(seed)
    reaches, covering = random_covering(rng, 30, **({"budget": 5} if seed % 2 else {"spare": 900}))
    start, words = covering.greedy(Run()), rng.integers(1, 2**63, 4, np.uint64)
    search = Annealing(
        covering.reach, covering.by_point, covering.weights, covering.costs, start, words, Run()
    )
    alone = reaches[:, start] & (reaches[:, start].sum(axis=1, keepdims=True) == 1)
    assert np.array_equal(search.losses[start], covering.weights @ alone)
    plan = search.cool(covering.budget, covering.spare or -1, 50, 300, 10, 500)
    assert len(set(plan)) == len(plan) and covering.value(plan) <= covering.value(start) < np.inf


@settings(max_examples=60)
@given(seed=seeds)
def test_plans_and_bounds_under_further_rows(seed):
    rng = np.random.default_rng(seed)
    _, plain = random_covering(rng, 7)
    plain = plain.among()
    m, start = len(plain.sites), np.flatnonzero(rng.random(len(plain.sites)) < 0.5)
    matrix = rng.integers(-1, 3, (2, m)) * 1.0
    totals, slack = matrix[:, start].sum(axis=1), rng.choice([0, 1, np.inf], (2, 2))
    rows, (left, cost) = (
        Rows(sparse.csc_array(matrix), totals - slack[0], totals + slack[1]),
        plain.totals(start),
    )
    asked = {"budget": cost} if seed % 2 else {"spare": left}
    covering = Covering(plain.reach, plain.weights, plain.sites, plain.costs, rows=rows, **asked)
    least = min(covering.value(np.flatnonzero(mask)) for mask in itertools.product([0, 1], repeat=m))
    plan, gap = best_plan(covering, rng, Run(), start=start)
    assert (covering.value(plan), gap) == (least, 0)
    assert surrogate_bound(covering, rng.normal(1, 1, len(plain.weights) + 2)) <= least


@pytest.mark.parametrize("has_rows", [False, True])
@pytest.mark.parametrize("share", [None, 0.1, 0])
def test_the_relaxation_comes_close_to_the_simplex_method(share, has_rows):
    (minutes, people), rng = country(0), np.random.default_rng(0)
    reach = sparse.csc_array(minutes < 15)
    asked = {"budget": 25.0} if share is None else {"spare": people[reach.sum(axis=1) > 0].sum() * share}
    covering = Covering(reach, people * 1.0, np.arange(120), rng.uniform(1, 3, 120), **asked)
    covering = replace(covering.among(), **asked)
    plan, (n, m) = covering.greedy(Run()), covering.reach.shape
    spent, left = np.pad(covering.costs, (0, n)), np.pad(covering.weights, (m, 0))
    limits = [(sparse.hstack([covering.reach, sparse.eye_array(n)]), 1, np.inf)]
    limits.append((spent, 0, covering.budget) if share is None else (left, 0, covering.spare))
    if has_rows:
        members = (np.arange(m) % 3 == np.arange(3)[:, None]) * 1.0
        hosted = members[:, plan].sum(axis=1)
        sides = hosted - [0, np.inf, 0], hosted + np.array([np.inf, 0, 0])
        covering = replace(covering, rows=Rows(sparse.csc_array(members), *sides))
        limits.append((np.pad(members, [(0, 0), (0, n)]), *sides))
    least = optimize.milp(left if share is None else spent, bounds=(0, 1), constraints=limits).fun
    assert 0.99 * least <= relaxed(covering, plan, rng, Run()).bound <= covering.value(plan)


@pytest.mark.parametrize(("seed", "k", "fixed"), [(0, 18, []), (2, 20, [3, 50])])
def test_stranding_is_within_a_hundredth_of_the_least(seed, k, fixed):
    minutes, people = country(seed)
    least = fewest_stranded(minutes, people, k, fixed)
    assert least > 0
    asked = {"metric": "precomputed", "sample_weight": people, "jr": False, "fixed": fixed}
    for X, objective in [(minutes, "median"), (stored(minutes), "means"), (stored(minutes), "center")]:
        assert fairk.cluster(X, k, objective=objective, rng=seed, **asked).unreached <= 1.01 * least


def test_stranding_keeps_to_an_apportionment():
    (minutes, people), county = country(0), np.arange(120) % 4
    seats = fairk.Apportionment(county, lower={0: 8}, upper={1: 2})
    plan = fairk.cluster(
        minutes, 18, metric="precomputed", sample_weight=people, jr=False, apportion=seats, fixed=[5]
    )
    hosts = np.bincount(county[plan.centers])
    least = fewest_stranded(minutes, people, 18, [5], [(county == 0, 8, 18), (county == 1, 0, 2)])
    assert hosts[0] >= 8 and hosts[1] <= 2 and plan.unreached <= 1.01 * least


def test_stranding_keeps_to_further_rows():
    (minutes, people), is_early = country(0), np.arange(120) < 30
    data = fairk.Instance(minutes, metric="precomputed", sample_weight=people)._data
    problem = Problem(data, 18, MEDIAN, data.no_centers, np.random.default_rng(0), Run())
    rows = Rows(sparse.csc_array(is_early[None] * 1.0), np.array([12.0]), np.array([np.inf]))
    free = least_stranding(problem, np.arange(18), rows)
    stranded = people[np.isinf(minutes[:, free]).all(axis=1)].sum()
    assert len(set(free)) == 18 and is_early[free].sum() >= 12
    assert stranded <= 1.01 * fewest_stranded(minutes, people, 18, limits=[(is_early, 12, 18)])


def test_a_large_matrix_is_judged_on_a_sample_of_its_rows(monkeypatch):
    minutes, people = country(0)
    monkeypatch.setattr(budgets, "STRANDING_PAIRS", np.isfinite(minutes).sum() // 2)
    result = fairk.cluster(minutes, 18, metric="precomputed", sample_weight=people, jr=False)
    assert result.unreached <= 1.3 * fewest_stranded(minutes, people, 18)


def test_a_failed_solve_keeps_the_plan_and_proves_nothing(monkeypatch):
    covering = Covering(
        sparse.csc_array(np.eye(2, dtype=bool)), np.array([1.0, 2]), np.arange(2), np.ones(2), 1
    )
    plan, bound = integer_plan(covering, np.array([0]), 1e6)
    assert (plan.tolist(), bound) == ([1], 1)
    monkeypatch.setattr("highspy.Highs.run", lambda self: None)
    plan, bound = integer_plan(covering, np.array([0]), 1e6)
    assert (plan.tolist(), bound) == ([0], 0)


def test_a_relaxation_on_sites_that_cover_nothing_still_gives_a_bound(monkeypatch):
    """The plan's one site covers no point, and no other site is drawn."""
    monkeypatch.setattr(budgets, "RELAXED_PAIRS", 0)
    reach, rng = sparse.csc_array(np.eye(2, 3, dtype=bool)), np.random.default_rng(0)
    covering = Covering(reach, np.array([1.0, 2]), np.arange(3), np.ones(3), 1)
    openings, bound = relaxed(covering, np.array([2]), rng, Run())
    assert not openings.any() and bound == pytest.approx(1)
