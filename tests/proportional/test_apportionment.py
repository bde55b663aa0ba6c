"""`cluster(apportion=...)`. Every count is taken again from the result's indices."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import enumeration
from reference.floors import assert_successes
from reference.instances import METRICS, country, random_problem, stored

import fairk
from fairk._objectives import settings as budgets

OBJECTIVES = ["means", "median", "center"]


def hosted(indices, labels, count):
    indices = np.asarray(indices, int)
    return np.bincount(labels[indices[indices < len(labels)]], minlength=count)


def random_case(seed, metric, largest):
    """A problem, its candidates' labels, their bounds, and the other keywords."""
    rng = np.random.default_rng(seed)
    problem = random_problem(seed, metric, largest)
    while not 4 <= problem.matrix.shape[1] <= largest or len(problem.matrix) > largest:
        problem = random_problem(rng.integers(2**32), metric, largest)
    problem, m = enumeration.with_room(problem, rng, 4), problem.matrix.shape[1]
    labels = rng.permutation(m) % 3
    lower = rng.integers(0, 2, 3) * (rng.random(3) < 0.6)
    upper = lower + rng.integers(0, 4, 3)
    asked = enumeration.random_request(problem, rng)[0]
    fixed = rng.choice(m, rng.choice([0, 0, 1]))
    return problem, labels, lower, upper, asked, fixed, OBJECTIVES[seed % 3]


def call(problem, labels, lower, upper, asked, fixed, objective, **more):
    bounds = fairk.Apportionment(labels, dict(enumerate(lower.tolist())), dict(enumerate(upper.tolist())))
    keywords = {"jr": False, **asked, "objective": objective, "fixed": problem.instance.locate(fixed), **more}
    return fairk.cluster(problem.instance, problem.k, apportion=bounds, **keywords)


@pytest.mark.parametrize("metric", METRICS)
def test_every_result_has_its_counts_and_passes_the_definitions(metric):
    def check(seed):
        problem, labels, lower, upper, asked, *_ = case = random_case(seed, metric, 60)
        result = call(*case, proportional=[False, 0.5][seed % 2])
        counts = hosted(result.center_indices, labels, 3)
        assert (lower <= counts).all() and (counts <= upper).all()
        assert len(set(result.center_indices.tolist())) == problem.k
        now = problem.matrix[:, result.center_indices].min(axis=1)
        assert result.verified == enumeration.findings(problem, now, asked)
        assert enumeration.meets(result.verified, asked)

    assert_successes(check, range(12), at_least=4)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_exact_equals_enumeration(metric):
    def check(seed):
        problem, labels, lower, upper, asked, fixed, objective = case = random_case(seed, metric, 9)
        scores, others = [], np.setdiff1d(np.arange(len(labels)), fixed)
        for free in itertools.combinations(others, problem.k - len(fixed)):
            counts, now = hosted([*fixed, *free], labels, 3), problem.matrix[:, [*fixed, *free]].min(axis=1)
            found = enumeration.findings(problem, now, asked)
            if (lower <= counts).all() and (counts <= upper).all() and enumeration.meets(found, asked):
                scores.append(enumeration.score(problem, now, objective, asked, found))
        try:
            result = call(*case, exact=True)
        except fairk.ConstraintError as error:
            assert error.proved and not scores
            raise
        assert result.optimal
        found = enumeration.score(problem, result.distances, objective, asked, result.verified)
        assert found == pytest.approx(min(scores), rel=1e-9, abs=0)

    assert_successes(check, range(30), at_least=12)


def counties(n=1200, seed=0):
    """Points, their people, and nine counties, of which the middle one has most of them."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2)) * rng.lognormal(0, 1, (n, 1))
    return X, rng.integers(1, 50, n), np.digitize(X, [-2, 2]) @ [3, 1]


def assert_dues_are_met(result, people, county):
    counts = hosted(result.center_indices, county, 9)
    for label, count in enumerate(counts):
        due = Fraction(result.k * int(people[county == label].sum()), int(people.sum()))
        assert math.floor(due) <= count <= math.ceil(due)
    assert np.array_equal(result.table(county)["hosts"], counts)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("asked", [{}, {"proportional": True}, {"shortfall": 1}, {"core": "best"}])
def test_bare_labels_get_their_dues(objective, asked):
    X, people, county = counties()
    result = fairk.cluster(X, 14, objective=objective, sample_weight=people, apportion=county, **asked)
    assert_dues_are_met(result, people, county)


def test_a_large_input_that_is_only_recentered_keeps_its_dues(monkeypatch):
    monkeypatch.setattr(budgets, "MOST_ROUND_EFFORT", 1)
    monkeypatch.setattr(budgets, "POOL_EFFORT", 1)  # or the first pool would hold every candidate
    X, people, county = counties(3000)
    assert_dues_are_met(fairk.cluster(X, 20, sample_weight=people, apportion=county), people, county)


def test_a_due_that_is_whole_is_met_to_the_seat():
    """A tenth added up 300 times is not 30 in floats. The rows repeat, and each copy has its own label."""
    X, sex = np.random.default_rng(0).integers(0, 3, (600, 1)), np.repeat(["f", "m"], 300)
    result = fairk.cluster(X, 4, sample_weight=np.full(600, 0.1), apportion=sex)
    assert sorted(sex[result.center_indices]) == ["f", "f", "m", "m"]
    assert result.cost.means == 0


def test_it_costs_little_more_than_the_optimum():
    X, people, county = counties(120)
    asked = {"objective": "median", "sample_weight": people, "jr": False}
    asked["apportion"] = fairk.Apportionment(county, lower=1, upper=np.inf)
    assert (
        fairk.cluster(X, 12, **asked).cost.median
        <= 1.01 * fairk.cluster(X, 12, exact=True, **asked).cost.median
    )


def test_a_sparse_matrix_keeps_its_counts_where_people_are_stranded():
    minutes, people = country(0)
    labels = np.arange(120) % 4
    bounds = fairk.Apportionment(labels, lower={0: 9}, upper=pd.Series({1: 1}))
    result = fairk.cluster(stored(minutes), 16, metric="precomputed", sample_weight=people, apportion=bounds)
    counts = hosted(result.centers, labels, 4)
    assert result.unreached > 0 and counts[0] >= 9 and counts[1] <= 1


def test_a_fixed_center_counts_for_the_candidate_that_it_stands_on():
    X, side = [[0], [1], [2], [10], [11], [12]], ["west"] * 3 + ["east"] * 3
    each = fairk.Apportionment(side, lower=1, upper=1)
    assert fairk.cluster(X, 2, apportion=each, fixed=[[12]]).center_indices.tolist() == [5, 1]
    result = fairk.cluster(X, 3, apportion=each, fixed=[[11.5]])
    assert result.center_indices[0] == 6
    assert result.table(side)["hosts"].tolist() == [1, 1]


def test_by_default_an_apportionment_that_rules_out_jr_gives_the_cheapest():
    X, side = [[0]] * 4 + [[10], [11]], ["west"] * 4 + ["east"] * 2
    bounds = fairk.Apportionment(side, upper={"west": 0})
    result = fairk.cluster(X, 2, apportion=bounds)
    assert result.verified == {"jr": False}
    assert "No centres within the apportionment have justified" in str(result)
    with pytest.raises(fairk.ConstraintError, match="apportion may rule them out"):
        fairk.cluster(X, 2, apportion=bounds, jr=True)


def test_the_same_centers_whatever_holds_the_labels():
    X, _, county = counties(200)
    names = [f"county {label}" for label in county]
    frame = pd.DataFrame(X, index=[f"p{row}" for row in range(200)])
    found = fairk.cluster(X, 9, apportion=county).center_indices
    by_id = dict(reversed(list(zip(frame.index, names, strict=True))))
    for same in (names, pl.Series(names), pd.Series(names, frame.index, "category"), by_id):
        assert np.array_equal(fairk.cluster(frame, 9, apportion=same).center_indices, found)


def test_bounds_may_name_labels_that_are_booleans():
    X, is_rural = [[0], [1], [2], [10], [20], [30]], np.arange(6) < 3
    for lower in ({True: 3}, pd.Series({True: 3, False: 0})):
        result = fairk.cluster(X, 4, apportion=fairk.Apportionment(is_rural, lower))
        assert is_rural[result.center_indices].sum() == 3


def test_a_full_table_of_bounds_may_name_a_label_that_has_no_candidate_and_needs_none():
    bounds = fairk.Apportionment(list("aab"), {"a": 2, "b": 0, "c": 0}, {"a": 2, "b": 2, "c": 2})
    assert sorted(fairk.cluster([[0], [1], [9]], 2, apportion=bounds).center_indices) == [0, 1]


def test_hosts_needs_centers_on_the_points():
    X, _, county = counties(200)
    for keywords in ({}, {"candidates": X[:50]}):
        assert "hosts" not in fairk.cluster(X, 4, **keywords).table(county)


@pytest.mark.parametrize(
    ("bounds", "keywords", "message"),
    [
        ({"lower": 2}, {}, "lower bounds need 4 new centres, but k = 3"),
        ({"upper": 1}, {}, "allow 2 new centres, but k = 3"),
        ({"lower": {"a": 10**30}}, {}, "'a' has a lower bound that is over k = 3$"),
        ({"lower": {"a": 2}, "upper": {"a": 1}}, {}, "'a' has a lower bound that is over its upper"),
        ({"lower": {"b": 3}, "upper": 50}, {}, "from 3 to 3 centres"),
        ({}, {"fixed": [[0], [7], [8]]}, "only if it stands on a candidate, and 2 of the 3 did not"),
        ({"lower": {"b": 3}}, {}, "'b' has fewer candidates"),
        ({"upper": {"a": 1}}, {"fixed": [[0], [1]]}, "'a' has more fixed centres"),
        ({"lower": 1}, {"fixed": [[7], [8]]}, "leaves 1 beside the fixed ones"),
    ],
)
def test_bounds_that_cannot_add_up_are_refused_at_once(bounds, keywords, message):
    with pytest.raises(fairk.ConstraintError, match=message) as caught:
        fairk.cluster(
            np.arange(5)[:, None], 3, apportion=fairk.Apportionment(list("aaabb"), **bounds), **keywords
        )
    assert caught.value.proved


@pytest.mark.parametrize(
    ("apportion", "keywords", "message"),
    [
        (list("ab"), {}, "2 values, and must have one for each candidate"),
        (["a", None, "b"], {}, "no value for the candidate 1"),
        (list("ab"), {"candidates": [[0], [1]]}, "only where the candidates are the points"),
        (fairk.Apportionment(list("aab"), lower={"c": 1}), {}, "'c'"),
        (fairk.Apportionment(list("aab"), lower={"a": 0, "b": 1, "c": 1}), {}, "lower has 'c'"),
        (fairk.Apportionment(list("aab"), lower=pd.Series([2, 0], ["a", "a"])), {}, "'a' more than once"),
        (fairk.Apportionment(list("aab"), upper={"a": pd.NA}), {}, "upper must be a whole number"),
        (fairk.Apportionment(list("aab"), lower=[1, 1]), {}, "one number, or a mapping"),
        (fairk.Apportionment(list("aab"), upper=0.5), {}, "upper must be a whole number"),
        (fairk.Apportionment(list("aab"), lower=-1), {}, "lower must be a whole number"),
    ],
)
def test_bad_input_is_refused(apportion, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fairk.cluster([[0], [1], [2]], 2, apportion=apportion, **keywords)
