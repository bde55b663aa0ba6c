"""`cover`, against enumeration."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from reference import definitions
from reference.instances import country, random_matrix, random_rows, seeds, stored

import fairk
from fairk._objectives.coverage import settings as budgets
from fairk._results.wording import limit

LINE, PEOPLE = [[0], [1], [2], [10], [30]], [40, 10, 25, 20, 5]
FORMS = ["euclidean", "manhattan", "chebyshev", "great_circle", "angular", "dense", "sparse"]


def small_case(rng):
    """An instance with a few candidates, its distances, and one of those to cover within."""
    n, m, form = rng.integers(1, 45), rng.integers(1, 9), rng.choice(FORMS)
    weights = [np.ones(n), rng.integers(0, 9, n) * 1.0, rng.random(n), 10 ** rng.uniform(-3, 3, n)][
        rng.integers(4)
    ]
    weights[0] += not weights.any()
    if form in ("dense", "sparse"):
        X = random_matrix(rng, n, m)
        keywords = {"metric": "precomputed", "as_given": True}
        X = X if form == "dense" else stored(X)
    else:
        rows = random_rows(rng, n + m, form)
        X, keywords = rows[:n], {"metric": form, "candidates": rows[n:]}
    instance = fairk.Instance(X, sample_weight=weights, **keywords)
    matrix = np.column_stack([fairk.assign(instance, instance.locate([j])).distances for j in range(m)])
    return instance, matrix, rng.choice(matrix.ravel())


def every_plan(matrix, within, weights, costs, fixed):
    """The weight covered and the cost, of each set of candidates beside the fixed ones."""
    reaches = (matrix <= within) & (matrix < np.inf)
    free = [j for j in range(matrix.shape[1]) if j not in fixed]
    plans = [list(plan) for size in range(len(free) + 1) for plan in itertools.combinations(free, size)]
    return np.array([(weights[reaches[:, fixed + p].any(axis=1)].sum(), costs[p].sum()) for p in plans]).T


def check_against_enumeration(seed):
    """Check a random call, and return whether its plan was proved best."""
    rng = np.random.default_rng(seed)
    instance, matrix, within = small_case(rng)
    m, weights, question = instance.n_candidates, instance.weights, rng.choice(["k", "budget", "share"])
    fixed = rng.permutation(m)[: rng.choice([0, 0, 1, 2])].tolist()
    costs = [np.ones(m), rng.integers(0, 4, m) * 1.0, rng.random(m)][
        0 if question == "k" else rng.integers(3)
    ]
    covered, spent = every_plan(matrix, within, weights, costs, fixed)
    limit = rng.choice(spent)
    share = min(rng.choice([1, rng.random(), rng.choice(covered) / weights.sum()]), 1)
    asked = {"k": max(int(limit) + len(fixed), 1), "budget": limit, "share": share}[question]
    keywords = {question: asked, "fixed": instance.locate(fixed), "costs": None if question == "k" else costs}
    is_enough = covered >= share * weights.sum() * (1 - 1e-12)
    if question == "share" and not is_enough.any():
        with pytest.raises(fairk.ConstraintError, match="the most that can be") as caught:
            fairk.cover(instance, within, **keywords)
        return caught.value.proved

    plan = fairk.cover(instance, within, **keywords)
    chosen = plan.center_indices.tolist()
    cost, distances = costs[chosen[len(fixed) :]].sum(), matrix[:, chosen].min(axis=1, initial=np.inf)
    assert chosen[: len(fixed)] == fixed and len(set(chosen)) == len(chosen)
    assert np.array_equal(plan.distances, distances)
    assert plan.covered == weights[(distances <= within) & (distances < np.inf)].sum()
    assert plan.summary(within)["covered"] == pytest.approx(plan.covered / weights.sum())
    if question == "share":
        assert plan.covered >= share * weights.sum() * (1 - 2e-12)
        assert plan.cover_bound <= spent[is_enough].min() * (1 + 1e-12) + 1e-15
        assert not plan.optimal or cost == pytest.approx(spent[is_enough].min(), rel=1e-9)
    else:
        limit = asked - len(fixed) if question == "k" else limit
        best = covered[spent <= limit * (1 + 1e-12)].max()
        assert cost <= limit * (1 + 2e-12) and plan.cover_bound >= best * (1 - 1e-12)
        assert not plan.optimal or plan.covered == pytest.approx(best, rel=1e-9)
    assert ("It is proved" in str(plan)) == plan.optimal
    return plan.optimal


@pytest.mark.filterwarnings("ignore:there are only")
@settings(max_examples=150)
@given(seed=seeds)
def test_small_plans_are_proved_best(seed):
    assert check_against_enumeration(seed)


@pytest.mark.filterwarnings("ignore:there are only")
@settings(max_examples=100)
@given(seed=seeds)
def test_the_bound_holds_beyond_the_solver(seed):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"CORE_PAIRS": 0, "PROVED_PAIRS": 0, "RELAXED_PAIRS": 10}.items():
            patch.setattr(budgets, name, value)
        check_against_enumeration(seed)


@pytest.mark.parametrize(
    ("asked", "line"),
    [
        ({"k": 18}, "No plan with as many centres covers over"),
        ({"share": 0.99}, "To cover 99% takes at least "),
        ({"budget": 25, "costs": 1 + np.arange(120) % 7 / 3}, "No plan within the budget covers over"),
        ({"share": 0.93, "costs": 1 + np.arange(120) % 7 / 3}, "takes at least a cost of"),
    ],
)
def test_plans_beyond_the_solver_are_near_the_best(asked, line, monkeypatch, capfd):
    minutes, people = country(0)
    instance = fairk.Instance(minutes, metric="precomputed", sample_weight=people)
    best = fairk.cover(instance, 15, **asked)
    for name, value in {"CORE_PAIRS": 100, "SIMPLEX_EFFORT": 0, "MOST_STEPS": 50}.items():
        monkeypatch.setattr(budgets, name, value)
    plan, again = (fairk.cover(instance, 15, workers=workers, **asked) for workers in (1, 2))
    assert best.optimal and not plan.optimal and line in str(plan)
    assert plan.covered >= 0.98 * best.covered and len(plan.centers) <= len(best.centers) + 2
    assert 0 <= (plan.cover_bound / best.cover_bound - 1) * (-1 if "share" in asked else 1) < 0.15
    assert np.array_equal(plan.centers, again.centers) and capfd.readouterr() == ("", "")


@pytest.mark.parametrize("seed", range(12))
def test_no_swap_that_covers_as_much_shortens_the_distances(seed):
    rng = np.random.default_rng(seed)
    X, within = rng.random((40, 2)), [0, 0.1, 0.3, 0.45][seed % 4]
    matrix, plan = definitions.distances(X, X, "euclidean"), fairk.cover(X, within, k=4)
    for slot, site in itertools.product(range(4), range(40)):
        distances = matrix[:, np.append(np.delete(plan.center_indices, slot), site)].min(axis=1)
        assert (distances <= within).sum() < plan.covered or distances.sum() >= plan.cost.median * (1 - 1e-9)


def test_what_can_cover_no_more_is_spent_on_distance():
    assert fairk.cover(LINE, 100, k=2, sample_weight=PEOPLE).center_indices.tolist() == [0, 3]
    assert len(fairk.cover(LINE, 100, budget=3.5).centers) == 3
    assert len(fairk.cover(LINE, 100, budget=math.inf).centers) == 5
    assert fairk.cover(LINE, 100).center_indices.tolist() == [2]
    assert fairk.cover(LINE, 100, budget=1, costs=[1, 1, 2, 1, 1]).center_indices.tolist() == [1]


def test_the_report_claims_only_what_is_proved():
    plan = fairk.cover(LINE, 1, k=2, fixed=[[20]], sample_weight=PEOPLE)
    assert plan.covered < fairk.cover(LINE, 1, k=2, sample_weight=PEOPLE).covered
    assert str(plan).endswith("covers more, given the same fixed centres.")
    plan = fairk.cover(LINE, 1, share=0.7504, sample_weight=PEOPLE)  # one centre covers 75%
    assert str(plan).endswith("It is proved that no plan with fewer centres covers 75.04%.")


@pytest.mark.parametrize(
    ("bound", "down", "up"),
    [(0, "0", "0"), (0.3, "0.3", "0.3"), (12.346, "12.34", "12.35"), (1234.4, "1,234", "1,235"),
     (999.99, "999.9", "1,000"), (1.23449e-300, "1.234e-300", "1.235e-300"), (math.inf, "inf", "inf")],
)  # fmt: skip
def test_a_printed_bound_is_still_one(bound, down, up):
    assert (limit(bound), limit(bound, upper=True)) == (down, up)


def test_plans_with_no_new_centre():
    for asked in [{"share": 0}, {"budget": 0.5}]:
        plan = fairk.cover(LINE, 1, **asked)
        assert (len(plan.centers), plan.covered, plan.optimal) == (0, 0, True) and "0 centres" in str(plan)
    plan = fairk.cover(LINE, 1.5, k=1, fixed=[[0.5]])
    assert (plan.center_indices.tolist(), plan.covered, plan.optimal) == ([5], 3, True)


@pytest.mark.parametrize("seed", range(10))
def test_a_share_of_0_needs_no_centre_however_the_weights_round(seed):
    weights = np.random.default_rng(seed).random(30)
    plan = fairk.cover(np.arange(30)[:, None], 14, share=0, candidates=[[0]], sample_weight=weights)
    assert not len(plan.centers) and plan.optimal


def test_the_bound_does_not_wait_for_the_relaxation(monkeypatch):
    for name, value in {"MOST_STEPS": 0, "CORE_PAIRS": 0, "PROVED_PAIRS": 0}.items():
        monkeypatch.setattr(budgets, name, value)
    plan = fairk.cover(np.arange(100)[:, None], 2, k=3)
    assert plan.covered == 15 and plan.optimal


def test_sums_may_be_off_by_rounding():
    assert fairk.cover(LINE, 0, budget=0.3, costs=[0.1, 0.2, 1, 1, 1]).covered == 2
    assert len(fairk.cover(np.arange(10)[:, None], 0, share=0.3, sample_weight=[0.1] * 10).centers) == 3


@pytest.mark.parametrize("scale", [1e-300, 1, 1e280])
def test_a_huge_weight_hides_nobody(scale):
    weights = np.array([1e12, 0, 0, 1, 2]) * scale
    plan = fairk.cover(LINE, 1, k=2, sample_weight=weights)
    assert plan.center_indices.tolist() == [0, 4] and plan.optimal
    weights[0] *= 1e12
    assert fairk.cover(LINE, 1, sample_weight=weights).center_indices.tolist() == [0, 3, 4]


def test_copies_of_a_place_open_once_and_the_cheapest():
    with pytest.warns(UserWarning, match="only 2 distinct places"):
        assert len(fairk.cover([[0], [0], [5]], 1, k=3).centers) == 2
    assert fairk.cover([[0], [0], [5]], 1, costs=[2, 1, 1]).center_indices.tolist() == [1, 2]


def test_costs_and_fixed_go_by_id():
    trips = ["x", "x", "y", "y", "z"], ["quay", "mill", "quay", "farm", "farm"], [1, 1, 1, 1, 1]
    town, costs = fairk.Instance.from_pairs(*trips), {"quay": 5, "mill": 1, "farm": 2}
    for form in (costs, pd.Series(costs)):
        assert fairk.cover(town, 1, costs=form).center_ids.tolist() == ["farm", "mill"]
    plan = pickle.loads(pickle.dumps(fairk.cover(town, 1, costs=costs, fixed=["quay"])))
    assert plan.center_ids.tolist() == ["quay", "farm"] and "The new centres cost 2." in str(plan)
    assert fairk.cover(town, 1, fixed=plan.centers).center_ids.tolist() == ["quay", "farm"]
    with pytest.raises(ValueError, match="by its id"):
        fairk.cover(town, 1, costs=[5, 1, 2])
    for column in (np.array, pd.Series, pl.Series):
        assert fairk.cover(LINE, 2, costs=column([3, 3, 1, 1, 1])).center_indices.tolist() == [2, 3, 4]


def test_a_share_out_of_reach_names_one_that_works():
    asked = {"candidates": [[0], [10]], "sample_weight": PEOPLE}
    with pytest.raises(fairk.ConstraintError, match=r"a weight of 70 \(70%\). Pass share=0.7 or less"):
        fairk.cover(LINE, 1, **asked)
    assert fairk.cover(LINE, 1, share=0.7, **asked).covered == 70


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"costs": [1, -1, 1, 1, 1]}, "costs is negative for the candidate 1"),
        ({"costs": [1, np.inf, 1, 1, 1]}, "costs is infinite"),
        ({"costs": [1, np.nan, 1, 1, 1]}, "no value for the candidate 1"),
        ({"costs": [1, 1]}, "one for each candidate"),
        ({"costs": [[1, 1]] * 5}, "candidate"),
        ({"costs": list("abcde")}, "costs"),
        ({"costs": 3}, "costs"),
        ({"share": 90}, "share must be a number, from 0 to 1"),
        ({"k": 2, "share": 0.5}, "both k and share"),
        ({"k": 2, "budget": 3}, "both k and budget"),
        ({"k": 2, "costs": [1] * 5}, "no effect with k"),
        ({"k": 0}, "k must be a whole number"),
        ({"k": 6}, "only 5 candidates"),
        ({"k": 1, "fixed": [[0], [1]]}, "more than k"),
        ({"budget": -1}, "budget must be a number"),
        ({"within": -1}, "within must be a number"),
        ({"within": np.nan}, "within must be a number"),
    ],
)
def test_bad_input_is_refused(asked, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fairk.cover(LINE, **{"within": 1} | asked)


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(budgets, "MOST_PAIRS", 8)
    with pytest.raises(ValueError, match="fewer candidates"):
        fairk.cover(LINE, 1)


def test_tables_give_the_share_covered():
    minutes = np.array([[1, 9], [5, 9], [9, 2], [np.inf, np.inf], [1, 1]])
    today = fairk.assign(minutes, [0, 1], metric="precomputed", sample_weight=[1, 3, 2, 2, 0])
    assert "covered" not in today.summary() and "covered" not in today.table() and today.covered is None
    assert [today.summary(within)["covered"] for within in (0, 2, np.inf)] == [0, 3 / 8, 6 / 8]
    assert today.table(within=2)["covered"].tolist() == [1 / 4, 1]
    assert np.array_equal(today.table(list("aabbc"), 2)["covered"], [1 / 4, 1 / 2, np.nan], equal_nan=True)
    for call in (today.summary, today.table):
        with pytest.raises(ValueError, match="within must be a number"):
            call(within=-1)


def test_sites_may_all_be_free():
    result = fairk.cover([[0], [1], [5], [9]], 1, budget=0, costs=np.zeros(4))
    assert (result.covered, result.optimal) == (4, True)
