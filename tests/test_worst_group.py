"""`WorstGroup`, against enumeration."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from reference import definitions
from reference.instances import stored
from reference.problems import problem_of
from scipy.spatial.distance import cdist

import fairk
from fairk._objectives import settings as budgets
from fairk._objectives.sample import Sample
from fairk._objectives.swap_search import SwapSearch
from fairk._worst_group import read_worst_group


def rank(matrix, heads, chosen):
    """The unreached weight, and the worst group's mean. `heads` is points × groups."""
    now, longest = matrix[:, list(chosen)].min(axis=1), matrix[matrix < np.inf].max()
    counted = heads * (matrix < np.inf).any(axis=1, keepdims=True)
    counted = counted[:, counted.any(axis=0)]
    return heads[now == np.inf].sum(), (np.minimum(now, longest) @ counted / counted.sum(axis=0)).max()


def random_case(seed, n=14, m=8):
    """A matrix, head counts, and the instance and objective that state them."""
    rng = np.random.default_rng(seed)
    X, sites = rng.lognormal(size=(n, 2)), rng.lognormal(size=(m, 2))
    matrix, heads = cdist(X, sites), rng.integers(0, 9, (n, 3)) * 1.0
    if seed % 2:
        labels = (X[:, 0] > 1).astype(int) + (X[:, 1] > 2)
        heads *= np.arange(3) == labels[:, None]
    groups, weights = (labels, heads.sum(axis=1)) if seed % 2 else (fairk.HeadCounts(heads), None)
    if seed % 3 == 0:
        instance = fairk.Instance(X, candidates=sites, sample_weight=weights)
    else:
        matrix[matrix > rng.choice([1, 2, 4])] = np.inf
        form = matrix if seed % 3 == 1 else stored(matrix)
        instance = fairk.Instance(form, metric="precomputed", sample_weight=weights)
    return matrix, heads, instance, fairk.WorstGroup(groups)


@pytest.mark.parametrize("seed", range(12))
def test_no_swap_improves_a_descent(seed):
    matrix, heads, instance, objective = random_case(seed, 70, 20)
    data, groups = read_worst_group(instance._data, objective)
    problem = problem_of(instance, 4, data=data, groups=groups)
    search = SwapSearch(Sample.of_all(problem), np.arange(4), np.arange(20))
    search.descend()
    unreached, mean = rank(matrix, heads, search.free)
    for slot in range(4):
        for site in range(20):
            assert rank(matrix, heads, [site, *np.delete(search.free, slot)]) >= (
                unreached,
                mean * (1 - 1e-5),
            )


def found_and_optimum(seed, **keywords):
    """Under JR, a shortfall, fixed centres and an apportionment, each in some of the cases."""
    matrix, heads, instance, objective = random_case(seed)
    rng, weights, side = np.random.default_rng([seed, 1]), heads.sum(axis=1), np.arange(8) % 2
    k, (jr, is_fixed, has_seats) = int(rng.integers(2, 5)), rng.random(3) < 0.4
    keywords |= {"jr": bool(jr), "shortfall": 0 if rng.random() < 0.25 else None}
    if is_fixed:
        keywords["fixed"] = [0] if instance.metric == "precomputed" else instance.candidates[:1]
    if has_seats:
        keywords["apportion"] = fairk.Apportionment(side, upper={1: 1})

    def is_allowed(chosen):
        if jr and definitions.jr(matrix, matrix[:, chosen].min(axis=1), weights, k)[0] is not None:
            return False
        whole = {"metric": "precomputed", "sample_weight": weights}
        return (
            keywords["shortfall"] is None
            or not fairk.audit_proportional(matrix, chosen, k, **whole).shortfall
        )

    choices = sorted(map(list, combinations(range(8), k)), key=lambda chosen: rank(matrix, heads, chosen))
    choices = [
        each for each in choices if (0 in each or not is_fixed) and (side[each].sum() < 2 or not has_seats)
    ]
    best = next(filter(is_allowed, choices), None)
    if best is None:
        with pytest.raises(fairk.ConstraintError):
            fairk.cluster(instance, k, objective=objective, **keywords)
        return None, None
    result = fairk.cluster(instance, k, objective=objective, **keywords)
    assert sorted(result.center_indices) in choices
    assert is_allowed(result.center_indices.tolist())
    assert result.optimal == keywords.get("exact", False)
    assert (result.lower_bound or 0) <= rank(matrix, heads, choices[0])[1]
    return rank(matrix, heads, result.center_indices), rank(matrix, heads, best)


@pytest.mark.parametrize("seed", range(24))
def test_exact_is_the_optimum(monkeypatch, seed):
    """It starts from any centres, so that the program has work to do."""
    monkeypatch.setattr("fairk._objectives.k_medoids.SwapSearch.descend", lambda *_: None)
    monkeypatch.setattr(budgets, "RELAXING_EFFORT", 0)
    found, optimum = found_and_optimum(seed, exact=True)
    assert found == pytest.approx(optimum, rel=1e-7)


def test_the_heuristic_nearly_always_finds_small_optima_and_its_bound_holds():
    outcomes = [found_and_optimum(seed, bound=seed % 4 < 2) for seed in range(40)]
    assert sum(found == pytest.approx(optimum, rel=1e-9) for found, optimum in outcomes) >= 37


def test_the_best_center_may_be_the_median_under_no_weights_of_the_groups():
    X, side = np.repeat([0, 10], [9, 2])[:, None], np.repeat(["west", "east"], [9, 2])
    sites = [[0, 0], [5, 1], [10, 0]]
    result = fairk.cluster(
        np.hstack([X, 0 * X]), 1, candidates=sites, objective=fairk.WorstGroup(side), bound=True
    )
    assert result.center_indices.tolist() == [1]
    assert 4.8 < result.lower_bound <= 5


def test_a_small_group_counts_on_a_sample(monkeypatch):
    monkeypatch.setattr(budgets, "SWAP_SAMPLE", budgets.Size(20, 0))
    X = np.random.default_rng(0).normal(size=(2000, 2))
    groups = np.where(np.arange(2000) < 5, "few", "many")
    X[:5] = X[:5] / 10 + 2.5
    plain, fair = (
        fairk.cluster(X, 4, objective=goal, jr=False) for goal in ("median", fairk.WorstGroup(groups))
    )
    assert fair.table(groups)["mean"].max() < 0.6 * plain.table(groups)["mean"].max()


def test_labels_go_by_id_and_the_report_names_the_group():
    trips = {"from_id": [*"aabbcc"], "to_id": [*"xyxyxy"], "minutes": [1, 4, 1, 4, 9, 5]}
    town = fairk.Instance.from_pairs(*trips.values(), sample_weight={"a": 5, "b": 5, "c": 1, "d": 0})
    income = {"c": "low", "b": "high", "a": "high"}
    result = fairk.cluster(town, 1, objective=fairk.WorstGroup(income), exact=True)
    assert result.center_ids.tolist() == ["y"]
    assert "Of 2 groups, 'low' has the longest average distance: 5." in str(result)
    assert "The worst group's mean is proved optimal" in str(result)


def test_it_combines_with_proportional():
    X = np.random.default_rng(0).lognormal(size=(150, 2))
    result = fairk.cluster(X, 6, objective=fairk.WorstGroup(X[:, 0] > 1), proportional=True)
    assert result.verified["shortfall"] == 0


def test_nobody_may_be_in_reach():
    nowhere = fairk.Instance(np.full((3, 2), np.inf), metric="precomputed", as_given=True)
    assert fairk.cluster(nowhere, 1, objective=fairk.WorstGroup([0, 1, 1]), bound=True).unreached == 3


@pytest.mark.parametrize(
    ("groups", "weights", "message"),
    [
        (["a", "b"], None, "groups has 2 labels, but there are 3 points"),
        (["a", None, "b"], None, "groups has no label for point 1"),
        (pd.Series([*"aab"], [2, 1, 0]), pd.Series([1, 1, 1]), "in another order"),
        (fairk.HeadCounts([[1, 2], [3, 4]]), None, "groups has 2 rows, but X has 3"),
        (fairk.HeadCounts([[1, 2], [3, 4], [5, 7]]), [1, 1, 1], "head counts there add up to 3"),
        (pd.DataFrame({"young": [1, 3, 5], "old": [2, 4, 7]}), None, "pass fairk.HeadCounts"),
        (["a", "b", "c"], None, "merge some groups"),
    ],
)
def test_bad_groups_are_refused(monkeypatch, groups, weights, message):
    monkeypatch.setattr(budgets, "GROUP_CELLS", 5)
    with pytest.raises(ValueError, match=message):
        fairk.cluster([[0], [1], [2]], 2, objective=fairk.WorstGroup(groups), sample_weight=weights)


@pytest.mark.parametrize("seed", range(8))
def test_no_swap_lowers_the_norm_after_a_descent_on_it(seed):
    rng = np.random.default_rng(seed)
    matrix, counts = (
        rng.random((30, 12)),
        rng.integers(1, 9, (30, 5)) * (rng.random((30, 5)) < 0.5) + np.eye(30, 5),
    )
    counts[:, 0] += counts.sum(axis=1) == 0
    instance = fairk.Instance(matrix, metric="precomputed", sample_weight=counts.sum(axis=1))
    problem = problem_of(instance, 3)
    groups = read_worst_group(problem.data, fairk.WorstGroup(fairk.HeadCounts(counts)))[1]
    search = SwapSearch(Sample.of_all(replace(problem, groups=groups)), np.arange(3), np.arange(12))
    search.swaps.set_norm(2)
    search.descend()

    def norm(chosen):
        return np.linalg.norm(matrix[:, chosen].min(axis=1) @ counts / counts.sum(axis=0), 4)

    assert search.swaps.cost / search.sample.weights.sum() == pytest.approx(norm(search.free), 1e-5)
    swapped = [np.append(np.delete(search.free, slot), site) for slot in range(3) for site in range(12)]
    assert min(map(norm, swapped)) >= norm(search.free) * (1 - 1e-5)


def test_groups_that_live_apart_and_tie_are_each_helped():
    X = (100 * np.arange(4)[:, None] + [0, 1, 2]).reshape(-1, 1)
    problem = problem_of(fairk.Instance(X, sample_weight=[9, 1, 1] * 4), 4)
    sides = fairk.WorstGroup(np.arange(12) // 3 * 2 + np.array([0, 0, 1] * 4))
    groups = read_worst_group(problem.data, sides)[1]
    search = SwapSearch(Sample.of_all(replace(problem, groups=groups)), np.arange(0, 12, 3), np.arange(12))
    search.descend()
    assert sorted(search.free) == [0, 3, 6, 9]  # no one swap lowers the largest mean
    search.even_out(search.movable)
    assert sorted(search.free) == [1, 4, 7, 10]


def test_the_balanced_calls_refuse_it():
    with pytest.raises((TypeError, ValueError), match="objective must be"):
        fairk.balanced_cluster([[0], [1]], 1, [0, 1], objective=fairk.WorstGroup([0, 1]))


def test_too_many_ties_leave_the_result_unproved(monkeypatch):
    monkeypatch.setattr("fairk._proportional.search.settings.MOST_TIES", 0)
    with pytest.warns(UserWarning, match="nearly tie in their worst group's mean"):
        result = fairk.cluster([[0], [1], [5], [9]], 2, objective=fairk.WorstGroup(list("aabb")), exact=True)
    assert not result.optimal


def test_a_worst_mean_of_0_is_proved_at_once():
    result = fairk.cluster(
        [[0], [0], [5], [5], [9]],
        2,
        objective=fairk.WorstGroup(list("aabbb")),
        exact=True,
        sample_weight=[1, 1, 1, 1, 0],
    )
    assert result.optimal and result.cost.median == 0
